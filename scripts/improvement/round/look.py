"""One run of the candidate, which the control's remembered samples may turn away."""

from improvement.base.errors import Stop
from improvement.model.record import Outcome
from improvement.model.series import Pair, Series
from improvement.round import samples
from improvement.round.context import Context
from improvement.round.execution import Side, fresh_seed
from improvement.round.measure import check_same_output, check_untouched, even_out_bytecode
from improvement.verdict import memory, plan
from improvement.workspace.measuring_lock import measuring_lock


def look(context: Context, control: Side, candidate: Side) -> Outcome | None:
    if not (series := plan.look(context.contract, context.summary)):
        return None
    even_out_bytecode(control, candidate)
    with measuring_lock(context.contract.benchmark.exclusive, context.clock.wait):
        context.clock.announce("taking a first look")
        refusal = _look(context, series, control, candidate)
    return check_untouched(context, [control, candidate]) or refusal


def _look(context: Context, series: Series, control: Side, candidate: Side) -> Outcome | None:
    seed = fresh_seed()
    if isinstance(taken := _run(context, series, candidate, seed), Outcome):
        _run(context, series, control, seed)  # if it fails too, the fault is the contract's
        return taken
    ran, sample = taken
    assert context.summary.memory
    seen = memory.look(context.summary.memory, series.rule, seed, sample)
    context.journal.note_look(seen)
    if refusal := plan.refusal_at_look(series, seen):
        return refusal
    if not context.contract.benchmark.same_output:
        return None
    # What a winner printed is always compared, here too.
    if isinstance(theirs := _run(context, series, control, seed), Outcome):
        return theirs
    pair, guards = Pair(seed, "candidate", None, theirs[1], sample), plan.limits(context.contract)
    return check_same_output(context, series, guards, control, pair, ran)


def _run(context: Context, series: Series, side: Side, seed: int) -> samples.Taken | Outcome:
    guards = plan.limits(context.contract)
    (taken,) = samples.take(context, series, guards, [side], seed, None)
    if isinstance(taken, Outcome):
        return taken
    try:
        return taken[0], samples.read(context, series, guards, side, taken)
    except Stop as stop:
        return samples.unreadable(context, side, taken[0], stop)
