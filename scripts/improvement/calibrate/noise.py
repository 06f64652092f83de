"""What pairs of the baseline against itself say about a benchmark. Pure."""

import math
from collections.abc import Sequence
from itertools import permutations
from statistics import NormalDist, median
from typing import NamedTuple

from improvement.model.series import Rule
from improvement.verdict.bounds import SIGN_TESTS, SIGNS, t_needed, wins_needed
from improvement.verdict.evidence import Evidence, pair_gain

Pairs = Sequence[tuple[float, float]]

_FALSE_ALARM = 0.001  # in each direction
_POWER = NormalDist().inv_cdf(0.9)
_MOST_PAIRS = 1000  # beyond this the boundary is slow to compute, and the estimate errs high
_CLEAR = 3


class Noise(NamedTuple):
    spread: float  # the standard deviation of a pair's gain
    bias: float  # the second workspace's steady gain over the first; 0 unless that is proven
    least_bias: float  # the size that it is proven to have


def estimate(rule: Rule, pairs: Pairs) -> Noise:
    count = len(pairs)
    seen = Evidence(rule._replace(method=SIGNS, repeats=count, max_repeats=count), pairs)
    low, high = (seen.gain, seen.gain) if seen.steady else seen.bounds(_FALSE_ALARM)
    least = max(low, -high, 0.0)
    bias = seen.gain if least else 0.0
    sizes = sorted(abs(gain - bias) for gain in seen.gains)
    if rule.method not in SIGN_TESTS:
        return Noise(math.hypot(*sizes) / math.sqrt(count), bias, least)
    # A sign test does not feel outliers, so neither does this: it scales the upper quartile.
    return Noise(sizes[count * 3 // 4] / NormalDist().inv_cdf(7 / 8), bias, least)


def between_seeds(rule: Rule, pairs: Pairs) -> float:
    """The standard deviation of a pair's gain if its two sides had different seeds."""
    gains = [pair_gain(rule, ours, theirs) for (ours, _), (theirs, _) in permutations(pairs, 2)]
    return math.hypot(*gains) / math.sqrt(len(gains))


def smallest_gain(rule: Rule, noise: Noise) -> float:
    """The true gain that about nine rounds in ten prove by `max_repeats`, if noise is normal."""
    last = min(rule.max_repeats, _MOST_PAIRS)
    if rule.method in SIGN_TESTS:
        share = (wins_needed(last, rule.rate, min(rule.repeats, last), last) - 0.5) / last
        # On the arcsine scale, a share of wins has a deviation that depends on `last` alone.
        angle = math.asin(math.sqrt(min(share, 1))) + _POWER / (2 * math.sqrt(last))
        chance = min(math.sin(min(angle, math.pi / 2)) ** 2, 0.9 ** (1 / last))
        deviations = NormalDist().inv_cdf(chance)
    else:
        needed = t_needed(last, rule.rate)
        deviations = (needed + _POWER * math.sqrt(1 + needed**2 / (2 * last))) / math.sqrt(last)
    return deviations * noise.spread + abs(noise.bias)


def shift(rule: Rule, noise: Noise, pairs: Pairs) -> float:
    """The gain in `pairs` if it is clearly more than noise, and otherwise 0."""
    gains = [pair_gain(rule, *pair) - noise.bias for pair in pairs]
    one_way = min(gains) > 0 or max(gains) < 0
    return median(gains) if one_way and abs(median(gains)) > _CLEAR * noise.spread else 0.0
