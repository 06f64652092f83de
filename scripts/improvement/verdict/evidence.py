"""What a series of pairs says about the gain, before anything is decided."""

import math
from collections.abc import Sequence

from improvement.model.series import Medians, Rule
from improvement.readers.members import median
from improvement.verdict.bounds import SIGN_TESTS, STUDENT_PROOF, t_needed, t_to_prove, wins_needed

# Gains are held within this, so that their sums and differences stay finite.
_LARGEST = 1e307
TAIL = 0.025  # of a 95% interval


class Evidence:
    def __init__(self, rule: Rule, pairs: Sequence[tuple[float, float]]) -> None:
        self.rule = rule
        self.count = len(pairs)
        controls, candidates = (sorted(side) for side in zip(*pairs, strict=True))
        self.medians = Medians(median(controls), median(candidates))
        self.worst = candidates[-1 if rule.direction == "lower" else 0]
        self.steady = candidates[0] == candidates[-1] and (
            rule.limit is not None or controls[0] == controls[-1]
        )
        self.gains = sorted([pair_gain(rule, control, candidate) for control, candidate in pairs])
        self.gain = median(self.gains)
        self._sign = -1 if rule.direction == "lower" else 1
        self.mean_is_worse = self._sign * mean_of([finite(new - old) for old, new in pairs]) < 0
        self._sides = controls, candidates
        # A ratio's noise is lopsided; its logarithm's is not. Only a guard reads values <= 0.
        self._logarithmic = rule.relative and min(controls[0], candidates[0]) > 0
        scores = self.gains
        if self._logarithmic:
            scores = [self._sign * (math.log(new) - math.log(old)) for old, new in pairs]
        self._centre = mean_of(scores)
        self._error = _standard_error(scores, self._centre)

    def bounds(self, rate: float) -> tuple[float, float]:
        """Limits on the true gain, each ever wrong with a chance of `rate`; maybe infinite."""
        rule = self.rule
        if rule.method not in SIGN_TESTS:
            return self.around_mean(t_needed(self.count, rate))
        early = SIGN_TESTS[rule.method]
        wins = wins_needed(self.count, rate, rule.repeats, rule.max_repeats, early)
        if wins > self.count:
            return -math.inf, math.inf
        return self.gains[-wins], self.gains[wins - 1]

    def is_proven_better(self) -> bool:
        rule = self.rule
        if rule.method == STUDENT_PROOF:
            return self.around_mean(t_to_prove(self.count, rule.rate, rule.repeats))[0] > 0
        return self.bounds(rule.rate)[0] > 0

    def around_mean(self, errors: float) -> tuple[float, float]:
        """The gains that lie so many standard errors to each side of the mean."""
        if errors == math.inf:
            return -math.inf, math.inf
        if self.gains[0] == self.gains[-1]:
            return self.gain, self.gain
        reach = errors * self._error
        return self._as_gain(self._centre - reach), self._as_gain(self._centre + reach)

    def gain_of_means(self) -> float:
        control, candidate = (mean_of([*map(finite, side)]) for side in self._sides)
        return pair_gain(self.rule, control, candidate)

    def unbounded(self) -> bool:
        """Are there too few pairs for an interval with a guarantee?"""
        return self.bounds(TAIL)[1] == math.inf

    def interval(self) -> tuple[float, float]:
        low, high = self.bounds(TAIL)
        if high == math.inf:
            # Too few pairs for a guarantee. Assume normal noise, and leave room for no gain at
            # all: the order of so few pairs can be all that sets the sides apart.
            low, high = self.around_mean(t_needed(max(self.count, 3), TAIL))
            low, high = min(low, self.gains[0], 0.0), max(high, self.gains[-1], 0.0)
        return finite(min(low, self.gain)), finite(max(high, self.gain))

    def has_odds_against(self, minimum: float, odds: float) -> bool:
        """Whether no gain is so many times likelier than twice the minimum, in normal noise."""
        below = minimum - self._as_gain(self._centre)
        return 2 * minimum * below > math.log(odds) * self._error * self._error

    def shortfall(self) -> float:
        """Standard deviations by which the evidence lags the pace of a proof at max_repeats."""
        last, rate = self.rule.max_repeats, self.rule.rate
        if self.rule.method in SIGN_TESTS:
            pace = min(0.5 + math.sqrt(-math.log(rate) / (2 * last)), 1.0)  # Hoeffding's bound
            wins = sum(gain > 0 for gain in self.gains)
            return 2 * (pace * self.count - wins) / math.sqrt(self.count)
        if not self._error:
            return -math.inf if self.gain > 0 else math.inf
        return t_needed(last, rate) * math.sqrt(self.count / last) - self._centre / self._error

    def _as_gain(self, score: float) -> float:
        if not self._logarithmic:
            return finite(score)
        return self._sign * math.expm1(min(self._sign * score, math.log(_LARGEST)))


def pair_gain(rule: Rule, control: float, candidate: float) -> float:
    """Positive when the candidate is better. Any change from a control of zero is a vast one."""
    reference = control if rule.limit is None else rule.limit
    gain = reference - candidate if rule.direction == "lower" else candidate - reference
    if rule.relative and gain:
        gain = gain / abs(reference) if reference else gain * math.inf
    return finite(gain)


def finite(value: float) -> float:
    return value if -_LARGEST <= value <= _LARGEST else math.copysign(_LARGEST, value)


def mean_of(values: Sequence[float]) -> float:
    count = len(values)
    return math.fsum([value / count for value in values])


def _standard_error(values: Sequence[float], mean: float) -> float:
    count = len(values)
    scale = math.sqrt(count * max(count - 1, 1))
    return math.hypot(*[(value - mean) / scale for value in values])
