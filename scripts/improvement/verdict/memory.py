"""Remembering the control's samples, so that one costly run can turn a candidate away.

The look is no part of the proof, so it leaves the bound as it is. There is none until a round has
taken pairs, with `--retry`, on the shared core, or if the build takes {seed}.
"""

import math

from improvement.model.record import Memory, Record
from improvement.model.series import Look, Rule, Sample, Units
from improvement.verdict.bounds import STUDENT_PROOF
from improvement.verdict.evidence import mean_of, pair_gain
from improvement.verdict.judge import reaches

_MOST_VALUES = 30
# Standard deviations. With these a true gain of twice the minimum passes six times in seven.
_SHORTFALL, _MARGIN = 1.1, 0.8


def after(memory: Memory | None, record: Record) -> Memory | None:
    """Plain arithmetic only, since `state.json` must come out the same on every platform."""
    proof = next((s for s in record.series if s.rule.method == STUDENT_PROOF and not s.warm), None)
    if proof and proof.benchmark == "benchmark" and proof.pairs:
        won = record.status == "accepted"
        return with_pairs(memory, proof.rule, proof.units, proof.values, won=won)
    # A runner that was killed leaves no word of the pairs that it took.
    is_spared = record.counted and not record.series and record.code != "interrupted"
    return memory._replace(spared=memory.spared + 1) if memory and is_spared else memory


def with_pairs(
    memory: Memory | None,
    rule: Rule,
    units: Units | None,
    pairs: list[tuple[float, float]],
    *,
    won: bool,
) -> Memory:
    if not (memory and _of_metric(memory.units) == _of_metric(units)):
        memory = Memory(memory.spared if memory else 0, units, [], 0.0, 0)
    memory = memory._replace(values=[*memory.values, *(old for old, _ in pairs)][-_MOST_VALUES:])
    if not won:
        return memory
    values = [new for _, new in pairs][-_MOST_VALUES:]
    return Memory(memory.spared, units, values, *_pooled(memory, rule))


def look(memory: Memory, rule: Rule, seed: int, sample: Sample) -> Look:
    mean = _mean(memory.values)
    return Look(seed, sample, mean, pair_gain(rule, mean, sample.value), _gain_needed(memory, rule))


def is_promising(rule: Rule, seen: Look) -> bool:
    return reaches(seen.gain, rule._replace(minimum=seen.needed)) or 0 >= seen.gain > seen.needed


def _of_metric(units: Units | None) -> dict[str, str] | None:
    return units.metric if units else None


def _gain_needed(memory: Memory, rule: Rule) -> float:
    """The noise is learnt from controls alone, so a candidate's own earns it nothing."""
    squares, freedom = _pooled(memory, rule)
    if not squares:  # an exact metric
        return rule.steady_minimum
    deviation = math.sqrt(squares / freedom * (1 + 1 / len(memory.values)))
    return min(2 * rule.minimum - _SHORTFALL * deviation, rule.minimum + _MARGIN * deviation)


def _pooled(memory: Memory, rule: Rule) -> tuple[float, int]:
    mean = _mean(memory.values)
    gains = [min(abs(pair_gain(rule, mean, value)), 1e100) for value in memory.values]
    return memory.squares + math.fsum(g * g for g in gains), memory.freedom + len(gains) - 1


def _mean(values: list[float]) -> float:
    """Exactly the value, where they are all one."""
    return values[0] if min(values) == max(values) else mean_of(values)
