"""What a would-be winner's further pairs must show: no rare bad run, and no misleading measure.

All of this can only remove an acceptance, so its constants promise no error rate.
"""

import math
from collections.abc import Sequence
from statistics import fmean, median, stdev

from improvement.model.series import Pair, Rule, Series
from improvement.verdict.bounds import STUDENT_PROOF
from improvement.verdict.evidence import Evidence, pair_gain

RUNS = 60  # these miss a fault that shows in one run of twenty less than one time in twenty
_OF_BUDGET = 0.25  # the rest is for the later stages
_LEAST_ALONE, _MOST_ALONE = 8, 40
# A gain on the shared core of this much or more must show alone, beyond doubt. Noise would not
# let a smaller one do that, so it need only not be contradicted.
_MUST_SHOW = 0.05
_REFUTED, _SHOWN, _DOUBTED = 3.0, 2.5, 2.0  # standard errors
_NORMAL_MAD = 1.4826

Finding = tuple[str | None, str]  # "pass", a round's code, or None for more pairs; and why


def judge_soak(proof: Series, soak: Series) -> Finding:
    terms, pairs = soak.soak, soak.pairs
    assert terms
    usual = 2 * median(pair.control.wall_seconds for pair in proof.pairs + pairs)
    has_budget = soak.seconds + usual < terms.budget * _OF_BUDGET
    has_time = has_budget and soak.seconds < terms.seconds
    runs, is_worse = terms.runs + len(pairs), _is_worse(proof.rule, proof.values + soak.values)
    # A mean that looks worse gets more pairs, since one outlier on a busy machine can do that.
    wants_more = has_time and runs < RUNS * (2 if is_worse else 1)
    alone = _alone(proof, soak, terms.measure, is_last=not wants_more)
    if alone[0] not in ("pass", None):
        return alone
    if not (alone[0] or has_budget):
        return "max_repeats", "too little of limits.wall_seconds is left to run each side alone"
    if wants_more or not alone[0]:
        return None, "it takes more runs"
    if _is_worse(proof.rule, proof.values + soak.values, leeway=1):
        return "no_gain", f"the typical run is better, but the mean of {runs} runs is worse"
    if _only_seemed_exact(proof, soak):
        return "no_gain", f"its readings vary after all, and {runs} runs prove no gain"
    return "pass", f"it holds over {runs} runs"


def _only_seemed_exact(proof: Series, soak: Series) -> bool:
    """A t test takes a few equal gains for certainty, but chance can give them too."""
    rule = proof.rule
    if rule.method != STUDENT_PROOF or len(set(Evidence(rule, proof.values).gains)) > 1:
        return False
    return not Evidence(rule, proof.values + soak.values).is_proven_better()


def _is_worse(rule: Rule, values: Sequence[tuple[float, float]], leeway: float = 0) -> bool:
    """`leeway` is in standard errors of the control's, which a candidate cannot inflate."""
    scale = max(abs(value) for pair in values for value in pair) or 1.0  # so that nothing overflows
    old, new = ([value / scale for value in side] for side in zip(*values, strict=True))
    gain: float = pair_gain(rule._replace(relative=False), fmean(old), fmean(new))
    noise: float = min(
        stdev(old), stdev([a - b for a, b in zip(old, new, strict=True)]) / math.sqrt(2)
    )
    return gain < -leeway * noise * math.sqrt(2 / len(values))


def _alone(proof: Series, soak: Series, measure: str | None, *, is_last: bool) -> Finding:
    """CPU time sees no waiting, and on a shared core the sides also share a cache."""
    if measure == "cpu_seconds":
        return _holds("wall", proof.pairs + soak.pairs, 0.0, is_last=is_last)
    if measure != "shared_core_seconds":
        return "pass", ""
    if len(pairs := soak.pairs) < _LEAST_ALONE:
        return None, ""
    claimed = median(1 - new / old for old, new in proof.values)
    busy = median(min(p.control.cpu_seconds / p.control.wall_seconds, 1) for p in pairs)
    is_last = len(pairs) >= (min(len(proof.pairs), _MOST_ALONE) if is_last else _MOST_ALONE)
    # While the estimate is under half of the claim, pairs are worth more than the time they take.
    seen = _gains("CPU", pairs)
    is_short = seen[0] < claimed / 2 and len(pairs) < 2 * _MOST_ALONE
    cpu = _holds("CPU", pairs, claimed, is_last=is_last and not is_short)
    if cpu[0] == "pass" and is_short:
        cpu = None, ""
    if cpu[0] == "pass" and claimed >= _MUST_SHOW and not _is_shown(seen, claimed):
        why = "the gain on the shared core does not show when each side runs alone"
        cpu = ("max_repeats" if len(pairs) >= 2 * _MOST_ALONE else None), why
    wall = _holds("wall", pairs, claimed * busy, is_last=is_last)
    return min(cpu, wall, key=lambda found: (found[0] == "pass", found[0] is None))


def _holds(clock: str, pairs: list[Pair], claimed: float, *, is_last: bool) -> Finding:
    """Run alone, an honest gain may shrink, but not to half."""
    gain, error = _gains(clock, pairs)
    if gain + (_DOUBTED if is_last else _REFUTED) * error < claimed / 2:
        change = f"{abs(math.expm1(-gain)):.1%} {'better' if gain > 0 else 'worse'}"
        return "no_gain", f"run alone, its {clock} time is {change}, which contradicts that"
    is_clear = gain - _SHOWN * error > min(claimed - _MUST_SHOW, 0)
    return ("pass" if is_clear or is_last else None), ""


def _is_shown(seen: tuple[float, float], claimed: float) -> bool:
    gain, error = seen
    return gain > max(_SHOWN * error, claimed / 2)


def _gains(clock: str, pairs: list[Pair]) -> tuple[float, float]:
    field = f"{clock.lower()}_seconds"
    return typical(
        [math.log(getattr(p.control, field) / getattr(p.candidate, field)) for p in pairs]
    )


def typical(values: list[float]) -> tuple[float, float]:
    """A mean and its standard error, neither of which an outlier moves far."""
    middle = median(values)
    reach = 2 * _NORMAL_MAD * median(abs(value - middle) for value in values)
    clipped = [min(max(value, middle - reach), middle + reach) for value in values]
    # A spread taken from few pairs is often too small.
    return fmean(clipped), stdev(clipped) / math.sqrt(len(values)) * (1 + 4 / len(values))
