"""Does a series follow the contract, and its verdict follow from its log?"""

import math
from collections.abc import Iterator
from typing import Any

from improvement.audit import logs
from improvement.base.errors import Json, Stop
from improvement.state import readings
from improvement.verdict import series as contest
from improvement.verdict.rules import Rule, guard_rule

Planned = tuple[str, int, Rule, list[Json]]  # the contract's key, the control, the rule, the guards
_EVERY_LOOK = 64


def problems(contract: Json, planned: Planned, series: Json, log: str) -> Iterator[str]:
    key, against, rule, guards = planned
    benchmark, verdict = contract[key], series["verdict"]
    terms = {
        "benchmark": key,
        "against": against,
        "max_ratio": benchmark["max_ratio"],
        "rule": rule._asdict(),
        "guards": {g["name"]: guard_rule(g, benchmark)._asdict() for g in guards},
    }
    if series | terms != series:
        yield "was judged by a rule that the contract does not give"
    pairs, taken = series["pairs"], series["warmup"] + series["pairs"]
    if pairs and len(series["warmup"]) != benchmark["warmup"]:
        yield "has another warm-up than the contract gives"
    if not logs.holds_pairs(log, taken, benchmark["argv"], complete=bool(verdict)):
        yield "has other pairs than its log"
    for pair in taken:
        if not all(_is_read(benchmark, guards, pair[s], log) for s in ("control", "candidate")):
            yield "has a sample that its log does not give"
        if verdict and contest.outputs_differ(pair):
            yield "judged outputs that differ"
    if verdict:
        if not _close(contest.decide(series) | {"why": verdict["why"]}, verdict):
            yield "has a verdict that its samples do not give"
        if any(contest.decide(series | {"pairs": pairs[:n]})["code"] for n in _looks(len(pairs))):
            yield "took pairs after its verdict was clear"


def _is_read(benchmark: Json, guards: list[Json], sample: Json, log: str) -> bool:
    try:
        return sample | readings.read_sample(benchmark, guards, sample, log) == sample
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
