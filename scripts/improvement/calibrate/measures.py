"""Choosing how to measure: which clock can resolve the minimum, and what the noise allows."""

import re

from improvement.base.amounts import amount
from improvement.calibrate import noise
from improvement.calibrate.cures import Cure, Edit
from improvement.calibrate.look import Look
from improvement.calibrate.printed import has_word
from improvement.calibrate.unchanged import Measured, measure_benchmark
from improvement.model.contract import Contract, Reader, is_seeded
from improvement.model.series import Rule
from improvement.readers.units import in_base
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.verdict import plan

WALL, CPU, SHARED = "wall_seconds", "cpu_seconds", "shared_core_seconds"  # the most direct first

_MOST_PAIRS = 200
_TIME = (
    r"\w*time|(milli|micro|nano)?(s|secs?|seconds?)|[mnu\u00b5]s|latency|elapsed|duration|wall|cpu"
    r"|ops|\w?[bfqrt]ps|throughput|speed|cycles"
)
_LOSS, _SCORE = "loss|bpb|perplexity|ppl", "acc|accuracy|error|reward|auc|f1|r?mse|mae"


def by_clock(
    context: Context, look: Look, own: Measured, control: Side, copy: Side
) -> dict[str, Measured]:
    """The unchanged copy on each clock that suits it. Empty unless the runner times it."""
    contract = context.contract
    if (measure := contract.benchmark.metric.measure) not in (WALL, CPU, SHARED):
        return {}

    def on(clock: str) -> Measured:
        benchmark = contract.benchmark._replace(metric=Reader(measure=clock))
        frozen = context.frozen._replace(contract=contract._replace(benchmark=benchmark))
        return measure_benchmark(context._replace(frozen=frozen), control, copy, f"{clock}.log")

    alone = on(WALL) if measure == SHARED else own
    found = {clock: _read_as(alone, clock) for clock in (WALL, CPU)}
    if measure == SHARED:
        return found | {SHARED: own}
    return found | ({SHARED: on(SHARED)} if can_share_a_core(contract, context.tier, look) else {})


def can_share_a_core(contract: Contract, tier: str, look: Look) -> bool:
    is_walled = Reader(measure=WALL) in [guard.metric for guard in contract.guards]
    is_apart = tier == "namespaces" and not contract.sandbox.network
    return is_apart and not is_walled and look.computes_on_one_core


def smallest_gains(contract: Contract, clocks: dict[str, Measured]) -> dict[str, float]:
    rule = plan.proof(contract, "benchmark").rule
    return {clock: _smallest(rule, each, rule.max_repeats) for clock, each in clocks.items()}


def of_clock(contract: Contract, look: Look, clocks: dict[str, Measured]) -> Cure | None:
    rule, measure = plan.proof(contract, "benchmark").rule, contract.benchmark.metric.measure
    smallest = smallest_gains(contract, clocks)
    if not (clocks and measure and rule.minimum) or smallest[measure] <= rule.minimum:
        return None
    if not look.computes_on_one_core:
        return None
    allowed = [*clocks][[*clocks].index(measure) :]
    can = (clock for clock in allowed if smallest[clock] <= rule.minimum)
    best = next(can, min(allowed, key=smallest.__getitem__))
    counts = range(rule.max_repeats, max(rule.max_repeats, _MOST_PAIRS) + 1, 20)
    pairs = next(
        (n for n in counts if _smallest(rule, clocks[best], n) <= rule.minimum), counts[-1]
    )
    edits = [Edit("benchmark.metric", {"measure": best})] * (best != measure)
    edits += [Edit("benchmark.max_repeats", pairs)] * (pairs != rule.max_repeats)
    cause = f"{measure} proves no gain under {amount(smallest[measure], rule.relative)}"
    return Cure(cause, edits, False) if edits else None


def of_look(contract: Contract, tier: str, look: Look) -> Cure | None:
    """With no noise measured, the sharpest clock that suits the benchmark."""
    if contract.benchmark.metric.measure != WALL or not can_share_a_core(contract, tier, look):
        return None
    return Cure("it computes on one core", [Edit("benchmark.metric", {"measure": SHARED})], False)


def of_noise(contract: Contract, measured: Measured) -> Cure | None:
    """Times are never near normal, and a coarse one can look exact."""
    benchmark, series = contract.benchmark, measured.series
    reader, units = benchmark.metric, series.units.metric.values() if series.units else []
    name = re.sub(r"\\.", " ", reader.field or reader.path or reader.pattern or "")
    is_time = any(has_word(text, _TIME) for text in (name, *(in_base(u)[1] for u in units)))
    if benchmark.noise == "normal" or reader.measure or is_time:
        return None
    if all(old == new for old, new in series.values):
        cause = "the metric is exact"
    elif has_word(name, _LOSS) or (is_seeded([benchmark]) and has_word(name, _SCORE)):
        cause = "the metric is a score of training"
    else:
        return None
    edits = [Edit("benchmark.noise", "normal"), Edit("benchmark.warmup", None)]
    return Cure(f"{cause}, so fewer runs can decide", edits, False)


def _smallest(rule: Rule, measured: Measured, pairs: int) -> float:
    found = noise.estimate(rule, measured.series.values)
    return noise.smallest_gain(rule._replace(max_repeats=pairs), found)


def _read_as(measured: Measured, clock: str) -> Measured:
    pairs = [
        pair._replace(**{side: s._replace(value=getattr(s, clock)) for side, s in pair.in_order})  # type: ignore[arg-type]
        for pair in measured.series.pairs
    ]
    return measured._replace(series=measured.series._replace(pairs=pairs))
