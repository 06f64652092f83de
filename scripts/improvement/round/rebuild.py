"""Building a side once more, to see what its build does. Nothing that this makes is kept.

A would-be winner is built with its files' times in reverse order, which finds a generated file that
was edited by hand, unless the build does nothing the second time.
"""

from collections.abc import Sequence

from improvement.model.contract import Gate, Step
from improvement.model.record import Outcome
from improvement.round import failures, steps
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.workspace.workspace import Rebuilt


def check_generated(context: Context, winner: Side) -> Outcome | None:
    """Finds a generated file that was edited by hand, whatever order a checkout writes files in.

    The first build had the changed files newest; this one has them oldest.
    """
    workspace = winner.workspace
    if not (context.contract.build or workspace.was_built_by_gates()):
        return None
    workspace.begin_rebuild(oldest=list(workspace.snapshot.delta))
    path = _rebuild(context, winner).damaged
    return failures.remade(context, winner, path) if path else None


def blame_stale_file(context: Context, candidate: Side, control: Side, path: str) -> Outcome:
    """The candidate's build changed `path`. So may the control's, with the same files newest."""
    changed = control.workspace.snapshot.differing(candidate.workspace.snapshot)
    if path not in changed and not context.contract.in_checkouts:
        control.workspace.begin_rebuild(newest=changed)
        if stale := _rebuild(context, control).damaged:
            failures.remade(context, control, stale)
    return failures.remade(context, candidate, path)


def always_rewritten(context: Context, control: Side) -> frozenset[str]:
    """The products that change although no source has, such as logs and time stamps."""
    workspace = control.workspace
    assert workspace.built
    if (known := workspace.built.always_rewritten) is not None:
        return known
    workspace.begin_rebuild()
    damaged, rewritten = _rebuild(context, control)
    if damaged:
        failures.remade(context, control, damaged)
    workspace.note_always_rewritten(rewritten)
    return rewritten


def _rebuild(context: Context, side: Side) -> Rebuilt:
    """Many a build cannot run twice, as with `mkdir build`, and is then tried from nothing."""
    if not _run_steps(context, side):
        side.workspace.clear_products()
        _run_steps(context, side)
    rebuilt = side.workspace.end_rebuild()
    if not rebuilt.damaged:
        context.sides.show(side.workspace)
    return rebuilt


def _run_steps(context: Context, side: Side) -> bool:
    building: Sequence[Step | Gate] = context.contract.build or context.contract.gates
    context.sides.prepare(side.workspace, building=bool(context.contract.build))
    runs = (
        steps.run_step(context, side, "rebuild", number, step)
        for number, step in enumerate(building, 1)
    )
    return all(ran.finished.exit_code == 0 for ran in runs)
