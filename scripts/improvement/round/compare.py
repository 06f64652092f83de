"""The round that `compare` plays: HEAD is the candidate, and BASE is the control."""

from improvement.model.record import Outcome
from improvement.round import failures
from improvement.round.build import build
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.measure import measure
from improvement.round.ready import ready_candidate
from improvement.trees.snapshot import Delta
from improvement.verdict import comparison


def ready_head(context: Context, delta: Delta, control: Side) -> Side | Outcome:
    """With BASE's benchmark. Unless a claim is tried, HEAD first passes its own tests as it is."""
    contract = context.contract
    measured = {path: entry for path, entry in delta.items() if not contract.takes_from_base(path)}
    tested = ready_candidate(context, measured if contract.is_strict else delta, control)
    if not measured and isinstance(tested, Side):
        return Outcome("unchanged", "only files that are measured as in BASE differ")
    if contract.is_strict or measured == delta or isinstance(tested, Outcome):
        return tested
    side = _untested(context, measured, control)
    added = {path: entry for path, entry in delta.items() if path not in context.store.base}
    if isinstance(side, Outcome) and added.keys() - measured.keys():  # its build may list them
        side = _untested(context, measured | added, control)
    return _with_its_cause(side) if isinstance(side, Outcome) else side


def _untested(context: Context, delta: Delta, control: Side) -> Side | Outcome:
    if not context.contract.build and control.workspace.was_built_by_gates():
        return ready_candidate(context, delta, control)
    context.clock.announce("preparing the candidate with the control's benchmark")
    side = context.sides.candidate(delta, control)
    if refusal := build(context, side, control):
        return refusal
    if path := side.workspace.finish_gates({}, control.workspace):
        return failures.mutated(context, side, path)
    return side


def measure_head(context: Context, control: Side, head: Side, delta: Delta) -> Outcome | None:
    """None if HEAD is proven better."""
    contract, taken = context.contract, context.journal.series
    while series := comparison.following(contract, taken, context.clock.left()):
        result = measure(context, series, control, head, comparison.deciding(taken))
        if isinstance(result, Outcome):
            is_swapped = result.code == "benchmark_failed" and any(
                map(contract.takes_from_base, delta)
            )
            return _with_its_cause(result) if is_swapped else result
        taken = context.journal.series
    return comparison.refusal(contract, taken)


def _with_its_cause(refusal: Outcome) -> Outcome:
    return refusal._replace(reason=f"with BASE's benchmark in place of its own, {refusal.reason}")
