"""Does a series follow the contract, and its verdict follow from its log?"""

import math
from collections.abc import Iterator
from typing import Any

from improvement.audit import format_1, logs
from improvement.base.errors import Stop
from improvement.model.codec import encode
from improvement.model.contract import Benchmark, Contract, Guard
from improvement.model.series import Look, Sample, Series, Units
from improvement.readers.refusal import Unreadable
from improvement.state import readings
from improvement.state.campaign import Campaign
from improvement.state.readings import STDOUT
from improvement.verdict import plan
from improvement.verdict.series import decide

_EVERY_LOOK = 64


def problems(
    campaign: Campaign, planned: Series, series: Series, log: str, proof: Series | None
) -> Iterator[str]:
    benchmark, verdict = campaign.contract.benchmarks[planned.benchmark], series.verdict
    pairs, taken = series.pairs, series.warmup + series.pairs
    if pairs and len(series.warmup) != (0 if planned.soak else benchmark.warmup):
        yield "has another warm-up than the contract gives"
    if not logs.holds_pairs(log, taken, benchmark.argv, complete=bool(verdict)):
        yield "has other pairs than its log"
    is_old = campaign.frozen.format == 1
    guards = [guard for guard in campaign.contract.guards if guard.name in planned.guards]
    try:
        if not is_old and (units := _units(campaign, planned, guards, series, log)):
            planned = plan.with_units(planned, units)
        samples = (s for pair in taken for _, s in pair.in_order if _is_plain(campaign, s, log))
        is_read = all(_is_read(benchmark, guards, planned.units, each, log) for each in samples)
    except (Stop, Unreadable):
        is_read = False
    if not is_read:
        yield "has a sample that its log does not give"
    if series._replace(warmup=[], pairs=[], verdict=None) != planned:
        yield "was judged by a rule that the contract does not give"
    if verdict:
        plain = (p for p in taken if all(_is_plain(campaign, s, log) for _, s in p.in_order))
        differences = (readings.output_difference(benchmark, pair, log) for pair in plain)
        if campaign.contract.is_strict and any(differences):
            yield "judged outputs that differ"
        if not _close(encode(decide(series, proof)._replace(why=verdict.why)), encode(verdict)):
            yield "has a verdict that its samples do not give"
        if any(decide(series._replace(pairs=pairs[:n]), proof).code for n in _looks(len(pairs))):
            yield "took pairs after its verdict was clear"


def is_logged(contract: Contract, terms: Series, look: Look, log: str) -> bool:
    benchmark, sample = contract.benchmark, look.sample
    start = logs.heading_start(
        log, sample.outputs[STDOUT][0], "candidate", look.seed, benchmark.argv
    )
    if start != 0 or not logs.succeeded(log, sum(sample.stderr)):
        return False
    is_masked = readings.is_masked(contract, log, *sample.outputs.values())
    return is_masked or _is_read(benchmark, plan.limits(contract), terms.units, sample, log)


def _units(
    campaign: Campaign, planned: Series, guards: list[Guard], series: Series, log: str
) -> Units | None:
    incumbent = campaign.record(planned.against) if planned.against else None
    if incumbent and incumbent.format > 1:  # one that was inherited from format 1 has none
        return plan.baseline_units(incumbent, planned.benchmark)
    if not (taken := series.warmup + series.pairs):
        return series.units  # with no whole pair, nothing rests on them
    if not _is_plain(campaign, taken[0].control, log):
        return series.units
    benchmark = campaign.contract.benchmarks[planned.benchmark]
    return readings.units_of(benchmark, guards, taken[0].control, log)


def _is_plain(campaign: Campaign, sample: Sample, log: str) -> bool:
    return not readings.is_masked(campaign.contract, log, *sample.outputs.values())


def _is_read(
    benchmark: Benchmark, guards: list[Guard], units: Units | None, sample: Sample, log: str
) -> bool:
    if not units:
        return format_1.read_sample(benchmark, guards, sample, log) == sample
    found = readings.read_sample(benchmark, guards, units, sample, log)
    # A geometric mean takes logarithms, which another platform may round otherwise.
    if found.members and math.isclose(found.value, sample.value, rel_tol=1e-13):
        found = found._replace(value=sample.value)
    return found == sample


def _looks(pairs: int) -> set[int]:
    """Earlier counts of pairs. Each costs a pass over them, so the long ones are thinned out.

    That loses nothing of the bound on false accepts, which holds wherever a series stops.
    """
    halves = ((pairs - 1) >> shift for shift in range((pairs - 1).bit_length()))
    return {*range(1, min(pairs, _EVERY_LOOK + 1)), *halves}


def _close(found: Any, recorded: Any) -> bool:
    """Another platform's libm may differ in the last digits."""
    if isinstance(found, dict):
        is_like = found.keys() == recorded.keys()
        return is_like and all(_close(item, recorded[key]) for key, item in found.items())
    if isinstance(found, list):
        return all(_close(*items) for items in zip(found, recorded, strict=True))
    if isinstance(found, float):
        return math.isclose(found, recorded, rel_tol=1e-9, abs_tol=1e-12)
    return bool(found == recorded)
