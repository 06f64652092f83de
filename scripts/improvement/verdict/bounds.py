"""Critical values that stay valid however often they are consulted.

Recorded verdicts are recomputed from the method's name, so other constants need another name.

`t_needed` solves 2E - 1 = 1/rate for t, where, with n pairs and c = _PRECISION,

    E = sqrt(c / (n + c)) * (1 - n / (n + c) * t^2 / (n - 1 + t^2)) ^ (-n / 2)

E is the likelihood ratio of the scale-free data, averaged over normal effect sizes of variance 1/c.
It is the mean of two halves, for positive and for negative effects. With no true effect each half
is a martingale that starts at 1, so by Ville's inequality it ever reaches 1/rate with a chance of
at most rate. While t > 0 the negative half is at most 1, and a worse candidate only lowers t.
"""

import math
from functools import lru_cache
from itertools import pairwise

SIGNS = "signs-1"
EARLY_SIGNS = "signs-2"  # for a comparison, which is usually clear at the first chance
QUICK_SIGNS = "signs-3"  # for a win on a shared core: it gives up sooner, and proves as signs-1
# The share of the rate that each may spend from the start.
SIGN_TESTS = {SIGNS: 0.0, EARLY_SIGNS: 0.625, QUICK_SIGNS: 0.0}
STUDENT = "student-1"
STUDENT_PROOF = "student-2"  # for a win; its intervals are those of student-1

# Precision of the normal mixture over effect sizes: wide, since costly runs seek large effects.
_PRECISION = 0.02
_NEGLIGIBLE = 1e-12


def wins_needed(pairs: int, rate: float, first: int, last: int, early: float = 0.0) -> int:
    """A count of wins that a fair coin ever reaches with a chance of at most `rate`.

    It is checked from pair `first` on, and is pairs + 1 while no count is rare enough.
    """
    return _boundary(max(16, 1 << pairs.bit_length()), rate, first, last, early)[pairs]


@lru_cache(maxsize=64)
def _boundary(length: int, rate: float, first: int, last: int, early: float) -> tuple[int, ...]:
    """Spends the rest of the rate evenly up to pair `last`, by following every run of tosses.

    Plain arithmetic only, which every platform rounds alike.
    """
    needed = [1]
    fewest, chances = 0, [1.0]  # of having `fewest` wins, one more, ..., and no proof so far
    spent = 0.0
    for pairs in range(1, length):
        chances = [(won + lost) / 2 for won, lost in pairwise([0.0, *chances, 0.0])]
        if chances[0] < rate * _NEGLIGIBLE:  # cheaper to count as errors than to follow
            spent += chances.pop(0)
            fewest += 1
        allowed = rate * (early + (1 - early) * min(pairs / last, 1.0))
        while pairs >= first and len(chances) > 1 and spent + chances[-1] <= allowed:
            spent += chances.pop()
        needed.append(fewest + len(chances))
    return tuple(needed)


def t_needed(pairs: int, rate: float) -> float:
    """A t statistic that normal noise ever reaches with a chance of at most `rate`.

    It is where a mixture of likelihood ratios is worth 1/rate, and infinite while none is.
    """
    floor = _PRECISION / (pairs + _PRECISION)
    unexplained = math.pow(2 * math.sqrt(floor) * rate / (1 + rate), 2 / pairs)
    if unexplained <= floor:
        return math.inf
    return math.sqrt((pairs - 1) * (1 - unexplained) / (unexplained - floor))


@lru_cache(maxsize=1024)
def t_to_prove(pairs: int, rate: float, first: int) -> float:
    """As `t_needed`, by giving each look from pair `first` on a share of the rate.

    The shares add up to one, and the early ones are large, since each run is costly.
    """
    share = 2 * rate * first * (first + 1) / (pairs * (pairs + 1) * (pairs + 2))
    if share < _NEGLIGIBLE:  # too little for the sum below to resolve
        return t_needed(pairs, rate)
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _t_tail(angle, pairs - 1) > share else (low, angle)
    return math.sqrt(pairs - 1) * math.tan(high)


def _t_tail(angle: float, freedom: int) -> float:
    """The chance that Student's t exceeds sqrt(freedom) * tan(angle), by its finite series."""
    is_odd, cosine = freedom % 2, math.cos(angle)
    term, total = cosine if is_odd else 1.0, 0.0
    for step in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (step + 1) / (step + 2)
    inside = math.sin(angle) * total
    return (1 - (2 / math.pi * (angle + inside) if is_odd else inside)) / 2
