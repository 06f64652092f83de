"""The build: the only stage whose products reach the samples."""

from improvement.model.record import Outcome
from improvement.round import failures, steps
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.workspace.copy import Copy

_REMADE = (
    "the build gave the fingerprinted file {} other bytes on the {}'s side; if it is generated, "
    "edit its source and generate it again, or put it under the contract's `ignore`"
)


def build(context: Context, side: Side, control: Side | None) -> Outcome | None:
    """A candidate's products are held against its `control`'s."""
    workspace, seconds = side.workspace, 0.0
    context.sides.show(workspace, building=bool(context.contract.build))
    for number, step in enumerate(context.contract.build, 1):
        ran = steps.run_step(context, side, "build", number, step)
        symptom = steps.symptom_of(context, ran, "build", step)
        context.journal.note_check(steps.check_of(side, ran, "build", step, passed=not symptom))
        if symptom:
            return failures.of_command(context, side, ran, symptom)
        seconds += ran.finished.wall_seconds
    if path := workspace.finish_build(seconds):
        return failures.charge(context, side, Outcome("mutated", _REMADE.format(path, side.role)))
    if not context.contract.build:
        return None
    if control and (refusal := _hold_against(context, side, control)):
        return refusal
    context.sides.show(workspace)
    return None


def _hold_against(context: Context, side: Side, control: Side) -> Outcome | None:
    ours, theirs = side.workspace, control.workspace
    if not (isinstance(ours, Copy) and isinstance(theirs, Copy)):
        return None
    if planted := steps.planted(context, side):
        for path in sorted({*planted} - {*steps.planted(context, control)}):
            return failures.mutated(context, side, path, "planted")
    extra = {*ours.additions()} - {*theirs.additions()}
    ours.drop_from_build([path for path in extra if context.contract.protects(path)])
    return None


def check_generated(context: Context, winner: Side) -> Outcome | None:
    """Finds a generated file that was edited by hand, whatever order a checkout writes files in.

    The first build had the changed files newest; this one has them oldest. It is allowed to fail,
    since many builds cannot run twice, and nothing that it makes is kept.
    """
    workspace = winner.workspace
    if not context.contract.build:
        return None
    workspace.make_changes_oldest()
    context.sides.show(workspace, building=True)
    for number, step in enumerate(context.contract.build, 1):
        steps.run_step(context, winner, "second-build", number, step)
    if path := workspace.finish_second_build():
        return Outcome("mutated", _REMADE.format(path, winner.role))
    return None
