"""The baseline against an unchanged copy of itself, which goes a candidate's way."""

import os
from typing import NamedTuple, TypeVar

from improvement.base.errors import Stop
from improvement.calibrate import noise
from improvement.model.contract import Contract
from improvement.model.record import Outcome
from improvement.model.series import Series
from improvement.round.build import build
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.gates import pass_gates
from improvement.round.holdout import holdout_present
from improvement.round.measure import measure
from improvement.round.ready import COSTLY_BUILD_SECONDS, ready_candidate
from improvement.verdict import plan
from improvement.verdict.judge import judge
from improvement.verdict.rules import screen_rule

LEAST_PAIRS, STEADY_PAIRS, MOST_PAIRS = 3, 10, 30
SECONDS = 10  # a slow benchmark gets fewer pairs
UNSTEADY = (
    "keep timings and unseeded chance out of the output; "
    "remove same_output only if a gate without it tests the answers"
)

T = TypeVar("T")


class Measured(NamedTuple):
    series: Series
    pair_seconds: float


def check_reviewer(context: Context) -> None:
    """It is not run, as it may cost money, but one that is missing would never approve."""
    review = context.contract.review
    if review and (name := review.argv[0]) not in context.programs:
        if not os.path.isfile(os.path.join(context.baseline, name)):
            raise Stop("cannot_accept", f"review.argv: {name} is not installed; correct it")


def without_acceptance_tests(context: Context, contract: Contract) -> Context:
    """The control has shown that the `fails_on_baseline` gates do, and so would a copy."""
    contract = contract._replace(gates=[g for g in contract.gates if not g.fails_on_baseline])
    return context._replace(frozen=context.frozen._replace(contract=contract))


def ready_copy(context: Context, control: Side) -> Side:
    """A costly build is not done twice: the copy then starts from the control's products."""
    built = control.workspace.built
    if built and built.seconds > COSTLY_BUILD_SECONDS and not context.contract.in_checkouts:
        copy = context.sides.candidate({}, control, warm=True)
        if not (build(context, copy, control) or pass_gates(context, copy, control)):
            return copy
    return _unless_refused(ready_candidate(context, {}, control))


def take_pairs(
    context: Context, key: str, count: int, control: Side, other: Side, log: str = ""
) -> Measured | Outcome:
    """Exactly so many: no rule, and no guard, decides before the last."""
    contract, started = context.contract, context.clock.spent()
    rule = screen_rule(contract.benchmarks[key])._replace(repeats=count, max_repeats=count)
    series = plan.new_series(contract, key, 0, rule, contract.guards if key == "benchmark" else [])
    guards = {n: own._replace(repeats=count, max_repeats=count) for n, own in series.guards.items()}
    taken = measure(context, series._replace(guards=guards, log=log or series.log), control, other)
    if isinstance(taken, Outcome):
        return taken
    return Measured(taken, (context.clock.spent() - started) / len(taken.pairs + taken.warmup))


def measure_benchmark(context: Context, control: Side, copy: Side, log: str = "") -> Measured:
    def with_more(earlier: Measured, count: int) -> Measured:
        if count <= 0:
            return earlier
        rest = _unless_refused(take_pairs(context, "benchmark", count, control, copy, log))
        pairs = earlier.series.pairs + rest.series.pairs
        return rest._replace(series=rest.series._replace(pairs=pairs))

    first = _unless_refused(take_pairs(context, "benchmark", LEAST_PAIRS, control, copy, log))
    pairs = first.series.pairs
    readings = {str([sample.value, sample.guards]) for pair in pairs for _, sample in pair.in_order}
    wanted = STEADY_PAIRS if len(readings) == 1 else MOST_PAIRS
    taken = with_more(first, min(wanted, int(SECONDS / first.pair_seconds)) - LEAST_PAIRS)
    # A bias can refuse the contract. A real one lasts through as many pairs again; luck does not.
    rule, values = plan.proof(context.contract, "benchmark").rule, taken.series.values
    return with_more(taken, len(values)) if noise.estimate(rule, values).bias else taken


def measure_holdout(context: Context, control: Side, copy: Side) -> Measured:
    with holdout_present(context, [control, copy]):
        return _unless_refused(take_pairs(context, "holdout", LEAST_PAIRS, control, copy))


def check_guards(context: Context, measured: Measured) -> list[str]:
    """Refuses a guard that the baseline breaks, and warns of those that noise keeps undecided."""
    warnings, series, count = [], measured.series, len(measured.series.pairs)
    for name, rule in series.guards.items():
        found = judge(rule._replace(repeats=count, max_repeats=count), series.guard_values(name))
        if found.decision == "fail":
            raise Stop(
                "cannot_accept",
                f"the baseline itself fails the guard {name}: at {found.medians.candidate:.4g}, "
                f"{found.why}; loosen it, unless candidates are meant to cure that",
            )
        if found.decision != "pass" and count >= STEADY_PAIRS:
            warnings.append(
                f"{count} pairs left the guard {name} undecided; widen its bound in guards"
            )
    return warnings


def _unless_refused(result: T | Outcome) -> T:
    """Whatever rejects the copy would reject any candidate, so the contract is at fault."""
    if not isinstance(result, Outcome):
        return result
    remedy = "no candidate could win like this"
    if result.code == "output_differs":
        remedy = UNSTEADY
    cause = result.reason.replace("the candidate", "the copy")
    reason = f"an unchanged copy of the baseline is rejected ({result.code}): {cause}; {remedy}"
    raise Stop("cannot_accept", reason, failure=result.failure)
