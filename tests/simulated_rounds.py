"""Made-up noise, and rounds played on it as the runner plays them."""

import itertools
import math

from improvement.model.contract import Benchmark, Reader
from improvement.verdict.judge import judge

BENCHMARK = Benchmark(
    argv=[],
    metric=Reader(measure="wall_seconds"),
    direction="lower",
    min_relative_gain=0.05,
    min_absolute_gain=None,
    min_step_gain=None,
    repeats=3,
    max_repeats=40,
    warmup=0,
    false_accept_rate=0.05,
    noise="any",
    same_output=False,
    max_ratio=None,
    exclusive=False,
)
# True gain: share of the candidates that a campaign meets.
MIX = {-0.1: 0.3, 0.0: 0.5, 0.1: 0.1, 0.2: 0.1}


def normal(rng, deviation=0.05):
    while True:
        yield rng.gauss(1, deviation)


def heavy_tailed(rng):
    while True:
        yield 1 + 0.03 * rng.paretovariate(1.2)


def two_valued(rng):
    while True:
        yield rng.choice((1.0, 1.3))


def drifting(rng):
    level = 0.0
    while True:
        level += rng.gauss(0.01, 0.03)
        yield math.exp(level + rng.gauss(0, 0.02))


def periodic(*levels):
    def runs(rng):
        for step in itertools.count(rng.randrange(len(levels))):
            yield levels[step % len(levels)] * rng.gauss(1, 0.01)

    return runs


def second_run_faster(rng):
    for level in itertools.cycle((1, 0.95)):
        yield level * rng.gauss(1, 0.005)


NOISES = {
    "normal": normal,
    "heavy-tailed": heavy_tailed,
    "two-valued": two_valued,
    "drifting": drifting,
    "period 2": periodic(1, 1.5),
    "period 3": periodic(1, 1.1, 1.4),
    "period 4": periodic(1, 1.3, 1.1, 1.2),
    "second run faster": second_run_faster,
}


class ControlFirst(tuple):
    """A pair that knows its order; a plain tuple has none."""


class CandidateFirst(tuple):
    pass


def paired(rng, runs, gain=0.0):
    """(control, candidate) from consecutive runs, each pair in the order of a fair coin."""
    for first in runs:
        second = next(runs)
        if rng.random() < 0.5:
            yield ControlFirst((first, second * (1 - gain)))
        else:
            yield CandidateFirst((second, first * (1 - gain)))


def lucky(rng, share, usual_loss):
    """A candidate that halves the time in a share of the pairs, and is a little worse otherwise."""
    for pair in paired(rng, normal(rng, 0.002)):
        yield type(pair)((pair[0], pair[1] * (0.5 if rng.random() < share else 1 + usual_loss)))


def covers(verdict, gain):
    low, high = verdict.interval
    return low - 1e-9 <= gain <= high + 1e-9


def play(rule, source):
    pairs = []
    for pair in source:
        pairs.append(pair)
        orders = set(map(type, pairs))
        verdict = judge(rule, pairs, one_order=orders in ({ControlFirst}, {CandidateFirst}))
        if verdict.decision != "more":
            return verdict
    raise AssertionError("the pairs ran out before a decision")
