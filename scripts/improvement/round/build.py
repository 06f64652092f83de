"""The build: the only stage whose products reach the samples."""

from improvement.model.record import Outcome
from improvement.round import failures, steps
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.rebuild import blame_stale_file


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
        if control and side.role == "candidate" and not side.warm:
            return blame_stale_file(context, side, control, path)
        return failures.remade(context, side, path)
    if not context.contract.build:
        return None
    if control and (refusal := _hold_against(context, side, control)):
        return refusal
    context.sides.show(workspace)
    return None


def _hold_against(context: Context, side: Side, control: Side) -> Outcome | None:
    ours, theirs = side.workspace, control.workspace
    if planted := steps.planted(context, side):
        for path in sorted({*planted} - {*steps.planted(context, control)}):
            return failures.mutated(context, side, path, "planted")
    extra = {*ours.additions()} - {*theirs.additions()}
    if among_protected := [path for path in extra if context.contract.protects(path)]:
        ours.drop_from_build(among_protected)
    return None
