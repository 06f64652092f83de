"""Giving each side a workspace that holds its tree."""

from improvement.base.errors import Json
from improvement.round.execution import Side
from improvement.round.trial import Trial
from improvement.trees.snapshot import Delta
from improvement.workspace.checkout import Checkout
from improvement.workspace.copy import Copy
from improvement.workspace.space import Space


def stand_up_control(trial: Trial, number: int, role: str = "control") -> Side:
    delta = trial.campaign.delta(number)
    trial.clock.announce(f"preparing the {role}")
    if trial.in_checkouts:
        name = "w1" if number else "w0"
        return _side(trial, role, _checkout(trial, name, trial.checkout_of(number), delta))
    delta = delta | trial.concealed
    copies = [trial.copy(name) for name in (("w1", "w2") if number else ("w0",))]
    copy = next((copy for copy in copies if copy.holds(delta)), copies[0])
    copy.tidy()
    # Both sides need one seed, and one that a candidate could have learned is no check.
    if not copy.holds(delta) or _is_seeded(trial.contract["build"]):
        copy.become(delta)
    elif _is_seeded(trial.contract["gates"]):
        copy.undo_gates()
    return _side(trial, role, copy)


def stand_up_candidate(
    trial: Trial, delta: Delta, control: Side | None
) -> tuple[Side, set[str] | None]:
    """Starts from the control's products; also returns what `Copy.become` does."""
    trial.clock.announce("preparing the candidate")
    if trial.in_checkouts:
        folder = trial.checkout or trial.checkout_of(trial.incumbent)
        return _side(trial, "candidate", _checkout(trial, "w2", folder, delta)), None
    donor = control.space if control and isinstance(control.space, Copy) else None
    copy = trial.copy("w2" if donor and donor.name == "w1" else "w1")
    copy.tidy()
    stale = copy.become(delta | trial.concealed, donor)
    return _side(trial, "candidate", copy), stale


def rebuild_cold(trial: Trial, side: Side) -> None:
    assert isinstance(side.space, Copy)
    side.space.reset()
    side.space.become(side.space.snapshot.delta)
    trial.show(side.space)


def set_holdout(trial: Trial, side: Side, *, present: bool) -> None:
    assert isinstance(side.space, Copy) or not trial.concealed
    if isinstance(side.space, Copy) and trial.concealed:
        trial.check_untouched(side)
        if present:
            side.space.add_holdout(trial.concealed, trial.scope.holdout)
        else:
            side.space.remove_holdout()
        trial.show(side.space)


def _is_seeded(steps: list[Json]) -> bool:
    return any("{seed}" in word for step in steps for word in step["argv"])


def _side(trial: Trial, role: str, space: Space) -> Side:
    trial.show(space)
    return Side(role, space)


def _checkout(trial: Trial, name: str, folder: str, delta: Delta) -> Checkout:
    space = Checkout(trial.slot, name, trial.store, folder, trial.scope)
    space.become(delta, trial.contract["allowed_changes"])
    return space
