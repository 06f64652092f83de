"""The decision after each pair: take more, pass, fail, or leave it undecided."""

from collections.abc import Sequence
from typing import NamedTuple

from improvement.base.amounts import exact
from improvement.base.errors import Stop
from improvement.model.series import Medians, Rule
from improvement.verdict.bounds import QUICK_SIGNS, SIGN_TESTS, STUDENT, STUDENT_PROOF, t_needed
from improvement.verdict.evidence import Evidence

LEAST_GAIN = 0.01  # that a comparison calls better

# Standard errors, for stops that promise no error rate: they lose a gain at worst, or confirm the
# size of a proven one. Set on made-up noise, where larger values cost pairs and found little more.
_IMPLAUSIBLE = 2.0
_UNPROMISING = 0.5  # where runs are costly, they are better spent on the next idea
_LAGGING = 2.1
_CLEAR = 3.0
_ODDS = 10.0  # so this stop loses under one in ten of the gains that are twice the minimum
_PAIRS_FOR_ODDS = 5  # fewer say too little of the noise
# Decimal inputs that meet a threshold exactly must not miss it by a rounding error.
_ROUNDING = 1e-9
_MEAN_IS_WORSE = "the candidate's mean is worse"


class Judgement(NamedTuple):
    decision: str  # more, pass, fail or undecided
    why: str
    pairs: int
    gain: float
    interval: tuple[float, float]
    medians: Medians


def judge(rule: Rule, pairs: Sequence[tuple[float, float]], one_order: bool = False) -> Judgement:
    """Judge (control, candidate) pairs. Call it after each, until the decision is not "more".

    `one_order`: the same side has gone first in every pair so far.
    """
    if rule.method not in (*SIGN_TESTS, STUDENT, STUDENT_PROOF) or rule.purpose not in _DECIDERS:
        raise Stop("runner_drift", "a verdict's rule is unknown to this runner; use a newer one")
    seen = Evidence(rule, pairs)
    if seen.steady:
        rule = rule._replace(minimum=rule.steady_minimum)
    if seen.count < rule.repeats:
        decision, why = "more", f"it takes at least {rule.repeats} pairs"
    else:
        decision, why = _DECIDERS[rule.purpose](rule, seen)
    if seen.count >= rule.max_repeats:
        decision = "undecided" if decision == "more" else decision
    elif decision == "pass" and _is_headline(rule, seen) and seen.unbounded():
        decision = "more"
    elif one_order and rule.method in SIGN_TESTS and seen.unbounded() and not seen.steady:
        decision = "more"  # a cost of going first or second would pass for the candidate's own
    return Judgement(decision, why, seen.count, seen.gain, seen.interval(), seen.medians)


def _is_headline(rule: Rule, seen: Evidence) -> bool:
    """Its gain is quoted, so it is worth a real interval."""
    return rule.purpose == "recheck" or (rule.purpose == "baseline" and not seen.steady)


def _win(rule: Rule, seen: Evidence) -> tuple[str, str]:
    if not reaches(seen.gain, rule):
        _, high = seen.around_mean(_UNPROMISING if rule.method == STUDENT_PROOF else _IMPLAUSIBLE)
        hopeless = not reaches(high, rule) or seen.shortfall() > _LAGGING
        if rule.method == QUICK_SIGNS and seen.count >= _PAIRS_FOR_ODDS:
            hopeless |= seen.has_odds_against(rule.minimum, _ODDS)
        return ("fail", _under_minimum(rule)) if hopeless else ("more", "the gain is in doubt")
    if not seen.is_proven_better():
        return "more", "the candidate is not proven better"
    if seen.mean_is_worse:
        return "more", _MEAN_IS_WORSE
    return "pass", "the gain is proven"


def _baseline(rule: Rule, seen: Evidence) -> tuple[str, str]:
    low, high = seen.around_mean(_CLEAR)
    last = seen.count >= rule.max_repeats
    if not reaches(seen.gain, rule):
        return "fail" if last or not reaches(high, rule) else "more", _under_minimum(rule)
    if seen.mean_is_worse:
        return "more", _MEAN_IS_WORSE
    if last or reaches(low, rule):
        return "pass", f"the gain reaches the {exact(rule.minimum, rule.relative)} minimum"
    return "more", "the gain is close to the minimum"


def _guard(rule: Rule, seen: Evidence) -> tuple[str, str]:
    low, high = (seen.gain, seen.gain) if seen.steady else seen.bounds(rule.rate)
    if rule.limit is None:
        bound = f"the {exact(abs(rule.minimum), rule.relative)} loss allowed"
    else:
        bound = f"the limit of {rule.limit:.10g}"
    if reaches(low, rule):
        return "pass", f"the reading is within {bound}"
    if not reaches(high, rule):
        return "fail", f"the reading is beyond {bound}"
    return "more", f"it is undecided, since the reading is not shown to be within {bound}"


def _limit(rule: Rule, seen: Evidence) -> tuple[str, str]:
    bound = f"the limit of {rule.limit:.10g}"
    if seen.gains[0] < 0:
        return "fail", f"a sample read {seen.worst:.10g}, which is beyond {bound}"
    return "pass", f"every sample is within {bound}"


def _member(rule: Rule, seen: Evidence) -> tuple[str, str]:
    """Only the estimate must be within the bound: to prove it of twenty would block real wins."""
    bound = f"benchmark.max_member_loss ({exact(abs(rule.minimum), True)})"
    if reaches(seen.gain, rule):
        return "pass", f"its loss is within {bound}"
    # A refusal promises no error rate, so the quicker of the two tests will do.
    high = min(seen.bounds(rule.rate)[1], seen.around_mean(t_needed(seen.count, rule.rate))[1])
    if seen.steady or not reaches(high, rule):
        return "fail", f"its loss is beyond {bound}"
    return "more", f"its loss may be beyond {bound}"


def _recheck(rule: Rule, seen: Evidence) -> tuple[str, str]:
    low, high = seen.bounds(rule.rate)
    if not reaches(high, rule):
        return "fail", _under_minimum(rule)
    if seen.mean_is_worse:
        return "more", _MEAN_IS_WORSE
    # Stopping as soon as the estimate touched the minimum would flatter it.
    if low > 0 and reaches(seen.gain if seen.count >= rule.max_repeats else low, rule):
        return "pass", "the gain holds"
    return "more", "the gain is shown neither to hold nor to be gone"


def _screen(rule: Rule, seen: Evidence) -> tuple[str, str]:
    low, high = seen.around_mean(_IMPLAUSIBLE)
    if not reaches(high, rule):
        return "fail", _under_minimum(rule)
    if high - low <= max(abs(seen.gain), rule.minimum):
        return "pass", "the estimate is close enough to rank by"
    return "more", "the estimate is rough"


def _compare(rule: Rule, seen: Evidence) -> tuple[str, str]:
    """It passes as better or the same; with a claim, only by proving that."""
    allowed = f"the {exact(-rule.minimum, True)} loss allowed"
    if seen.unbounded():
        return "more", "there are too few pairs for an interval"
    (low, high), is_last = seen.interval(), seen.count >= rule.max_repeats
    if high < 0 and not reaches(seen.gain, rule):
        is_clear = not reaches(min(high, seen.around_mean(_IMPLAUSIBLE)[1]), rule)
        return "fail" if is_clear or is_last else "more", f"that is beyond {allowed}"
    if rule.claim is not None:
        claim = f"the claim of {exact(rule.claim, True)}"
        if high < rule.claim:
            return "fail", f"{claim} is refuted"
        if seen.mean_is_worse:
            return "more", _MEAN_IS_WORSE
        proven = seen.bounds(rule.rate)[0]
        if reaches(proven, rule._replace(purpose="win", minimum=rule.claim)):
            return "pass", f"{claim} is proven"
        return "more", f"{claim} is not proven"
    if not reaches(low, rule):
        return "more", f"the loss may be beyond {allowed}"
    if not reaches(seen.gain_of_means(), rule):
        return "more", f"the typical run is within {allowed}, but the mean is not"
    if seen.gain >= LEAST_GAIN and low <= 0 and not is_last and seen.around_mean(1)[0] > 0:
        return "more", "it may yet prove better"
    return "pass", f"it is within {allowed}"


def reaches(gain: float, rule: Rule) -> bool:
    # A tie is no gain, even with a minimum of zero.
    if gain <= 0 and rule.purpose not in ("guard", "member", "compare"):
        return False
    return gain >= rule.minimum - _ROUNDING * abs(rule.minimum)


def _under_minimum(rule: Rule) -> str:
    if not rule.minimum:
        return "there is no gain"
    return f"the gain is under the {exact(rule.minimum, rule.relative)} minimum"


_DECIDERS = {
    "win": _win,
    "baseline": _baseline,
    "guard": _guard,
    "limit": _limit,
    "member": _member,
    "recheck": _recheck,
    "screen": _screen,
    "compare": _compare,
}
