"""Giving each side a workspace that holds its tree, and the sandbox's view of it.

Both sides run at one path, by a mount or by a rename before each command. A path can bias a short
benchmark by a few percent, and build products remember theirs.
"""

from contextlib import suppress

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import within
from improvement.model.contract import is_seeded
from improvement.model.frozen import Frozen
from improvement.round import environment
from improvement.round.execution import Executor, Side
from improvement.round.visibility import Visibility
from improvement.state.store import Store
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta
from improvement.workspace.cache_folder import CacheFolder
from improvement.workspace.checkout import Checkout
from improvement.workspace.copy import Copy
from improvement.workspace.workspace import Terms, Workspace

_BASELINE, _OTHERS, _REVIEWER = "w0", ("w1", "w2"), "reviewer"


class Sides:
    """The baseline keeps its copy. The incumbent and the candidate take turns with two more."""

    def __init__(
        self,
        frozen: Frozen,
        store: Store,
        scope: Scope,
        cache: CacheFolder,
        executor: Executor,
        visibility: Visibility,
        checkouts: dict[int, str],
        candidate: str | None,
    ) -> None:
        """`checkouts` are the controls', by round. Without a `candidate`, the last stands in."""
        self._contract, self._scope = frozen.contract, scope
        self._executor, self._visibility = executor, visibility
        self._checkouts, self._candidate = checkouts, candidate or checkouts[max(checkouts)]
        self._terms = _terms(frozen, store, cache, executor, visibility)
        self._copies: dict[str, Copy] = {}
        self._in_checkouts: list[Checkout] = []
        self._controls: dict[int, Side] = {}
        self._worth_keeping: set[str] = set()
        self._failed: set[str] = set()
        holdout = frozen.contract.holdout_paths
        self._concealed: Delta = {p: None for p in store.base if holdout and within(p, holdout)}

    def control(self, number: int, role: str) -> Side:
        """As far on as an earlier round has left it."""
        if number not in self._controls:
            self._controls[number] = self._control(number, role)
        return self._controls[number]

    def _control(self, number: int, role: str) -> Side:
        contract, delta = self._contract, self._terms.store.campaign.delta(number)
        if contract.in_checkouts:
            return self._in_checkout(role, "w1" if number else "w0", self._checkouts[number], delta)
        delta = delta | self._concealed
        copies = [self._copy(name) for name in (_OTHERS if number else [_BASELINE])]
        copy = next((copy for copy in copies if copy.holds(delta)), copies[0])
        copy.tidy()
        # Both sides need one seed, and one that a candidate could have learned is no check.
        if not copy.holds(delta) or is_seeded(contract.build):
            copy.fill(delta)
        elif not copy.passed or is_seeded(contract.gates):
            copy.back_to_build()
        self._worth_keeping.add(copy.name)
        return Side(role, copy)

    def candidate(self, delta: Delta, control: Side, *, warm: bool = False) -> Side:
        if not isinstance(other := control.workspace, Copy):
            return self._in_checkout("candidate", "w2", self._candidate, delta)
        copy = self._copy(next(name for name in _OTHERS if name != other.name))
        copy.tidy()
        (copy.fill_warm if warm else copy.fill)(delta | self._concealed, other)
        return Side("candidate", copy, warm)

    def reviewer(self) -> Side:
        """Among the baseline's files: a reviewer in the tree must not be the candidate's."""
        copy = self._copies[_REVIEWER] = Copy(_REVIEWER, self._terms._replace(mounts=False))
        copy.tidy()
        copy.fill(self._concealed)
        self.show(copy)
        return Side("reviewer", copy)

    def show(self, workspace: Workspace, *, building: bool = False) -> None:
        """Due whenever its files were rewritten. It must be as it was last marked or reset."""
        self.prepare(workspace, building=building)
        workspace.mark()  # showing makes mount points

    def prepare(self, workspace: Workspace, *, building: bool) -> None:
        view = self._visibility.view(workspace, self._executor.tier, building)
        self._executor.prepare(workspace.name, view)

    def set_holdout(self, side: Side, *, present: bool) -> None:
        if isinstance(copy := side.workspace, Copy) and self._concealed:
            copy.add_holdout(self._concealed) if present else copy.remove_holdout()
            self.show(copy)

    def keep(self, winner: Side) -> None:
        self._worth_keeping.add(winner.workspace.name)

    def distrust(self, control: Side) -> None:
        self._failed.add(control.workspace.name)
        control.workspace.forget_gates()

    def close(self, *, keep_failed: bool) -> None:
        """A loser's products are removed at once, however large they are."""
        keep = self._worth_keeping - (set() if keep_failed else self._failed)
        with suppress(OSError, Stop):
            for name, copy in self._copies.items():
                copy.put_away(keep_build=name in keep)
            for checkout in self._in_checkouts:
                disk.remove(checkout.home)
            copies = [self._copy(name) for name in (_BASELINE, *_OTHERS)]
            self._terms.cache.keep_in_pool({name for copy in copies for name, _ in copy.kept()})
            for copy in self._copies.values():
                copy.save()

    def _copy(self, name: str) -> Copy:
        if name not in self._copies:
            self._copies[name] = Copy(name, self._terms)
        return self._copies[name]

    def _in_checkout(self, role: str, name: str, folder: str, delta: Delta) -> Side:
        checkout = Checkout(name, self._terms, folder, self._scope)
        self._in_checkouts.append(checkout)
        checkout.fill(delta)
        return Side(role, checkout)


def _terms(
    frozen: Frozen, store: Store, cache: CacheFolder, executor: Executor, visibility: Visibility
) -> Terms:
    """A control that was built with other tools, values or paths would not be a fair one."""
    contract, tier = frozen.contract, executor.tier
    compilers = environment.compilers(executor.environment) if contract.build else []
    tools = {argv[0]: executor.program_hash(argv[0]) for _, argv, _ in contract.build}
    build: list[object] = [frozen.runner, frozen.interpreter, store.baseline_tree, frozen.shared]
    build += [executor.environment, tools, contract.build, contract.sandbox, visibility.attached]
    build += [contract.allowed_changes, contract.run_in, tier, compilers]
    gates = [store.campaign.frozen_head, contract.gates]
    keys = (disk.sha256([ascii(facts).encode()]) for facts in (build, gates))
    mounts, is_open = tier == "namespaces", tier == "process" or contract.sandbox.writable_outside
    build_key, gates_key = keys
    attached = executor.environments.in_place_of(frozen.baseline.path, visibility.attached)
    places = attached, mounts, bool(is_open)
    return Terms(contract, store, cache, *places, build_key, gates_key, executor.environments)
