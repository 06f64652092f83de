"""Does a series follow the contract, and its verdict follow from its log?"""

import math
from collections.abc import Iterator
from typing import Any

from improvement.audit import logs
from improvement.base.errors import Stop
from improvement.model.codec import encode
from improvement.model.contract import Benchmark, Contract, Guard
from improvement.model.series import Sample, Series
from improvement.state import readings
from improvement.verdict.series import decide, outputs_differ

_EVERY_LOOK = 64


def problems(contract: Contract, planned: Series, series: Series, log: str) -> Iterator[str]:
    if series._replace(warmup=[], pairs=[], verdict=None) != planned:
        yield "was judged by a rule that the contract does not give"
    benchmark, verdict = contract.benchmarks[planned.benchmark], series.verdict
    guards = [guard for guard in contract.guards if guard.name in planned.guards]
    pairs, taken = series.pairs, series.warmup + series.pairs
    if pairs and len(series.warmup) != benchmark.warmup:
        yield "has another warm-up than the contract gives"
    if not logs.holds_pairs(log, taken, benchmark.argv, complete=bool(verdict)):
        yield "has other pairs than its log"
    for pair in taken:
        if not all(_is_read(benchmark, guards, sample, log) for _, sample in pair.in_order):
            yield "has a sample that its log does not give"
        if verdict and outputs_differ(pair):
            yield "judged outputs that differ"
    if verdict:
        if not _close(encode(decide(series)._replace(why=verdict.why)), encode(verdict)):
            yield "has a verdict that its samples do not give"
        if any(decide(series._replace(pairs=pairs[:n])).code for n in _looks(len(pairs))):
            yield "took pairs after its verdict was clear"


def _is_read(benchmark: Benchmark, guards: list[Guard], sample: Sample, log: str) -> bool:
    try:
        return readings.read_sample(benchmark, guards, sample, log) == sample
    except Stop:
        return False


def _looks(pairs: int) -> set[int]:
    """Earlier counts of pairs. Each costs a pass over them, so the long ones are thinned out.

    That loses nothing of the bound on false accepts, which holds wherever a series stops.
    """
    halves = ((pairs - 1) >> shift for shift in range((pairs - 1).bit_length()))
    return {*range(1, min(pairs, _EVERY_LOOK + 1)), *halves}


def _close(found: Any, recorded: Any) -> bool:
    """Another platform's libm may differ in the last digits."""
    if isinstance(found, dict):
        return all(_close(item, recorded[key]) for key, item in found.items())
    if isinstance(found, list):
        return all(_close(*items) for items in zip(found, recorded, strict=True))
    if isinstance(found, float):
        return math.isclose(found, recorded, rel_tol=1e-9, abs_tol=1e-12)
    return bool(found == recorded)
