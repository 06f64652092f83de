"""What a comparison on a shared core does not see in its CPU times: waiting, and a second core."""

import math
from statistics import fmean, stdev

from improvement.model.series import Pair, Series
from improvement.verdict.soak import typical

ONE_CORE = 1.15  # CPU time over wall time, beyond which a sample has used a second core

_NEGLIGIBLE = 0.25  # of the loss allowed
_CLEAR, _POSSIBLE = 3.0, 2.0  # standard errors


def differs(series: Series) -> bool:
    """Whether the sides clearly do more than compute on one core, so that wall time must decide."""
    alone = (sample for pair in series.warmup for _, sample in pair.in_order)
    if any(sample.cpu_seconds > ONE_CORE * sample.wall_seconds for sample in alone):
        return True
    more, error = _more(series.pairs)
    return abs(more) > max(_NEGLIGIBLE * -series.rule.minimum, _CLEAR * error)


def may_hide_a_loss(series: Series, gain: float) -> bool:
    more, error = _more(series.pairs)
    return gain - more - _POSSIBLE * error < series.rule.minimum


def _more(pairs: list[Pair]) -> tuple[float, float]:
    """How much longer the candidate waited, over the control's CPU time, and the error of that."""
    if all(sample.queued_seconds for pair in pairs for _, sample in pair.in_order):
        return typical([*map(_by_queue, pairs)])
    found = [*map(_by_turns, pairs)]
    return fmean(found), stdev(found) / math.sqrt(len(pairs)) * (1 + 4 / len(pairs))


def _by_queue(pair: Pair) -> float:
    old, new = (
        sample.wall_seconds - sample.cpu_seconds - (sample.queued_seconds or 0.0)
        for sample in (pair.control, pair.candidate)
    )
    return (new - old) / pair.control.cpu_seconds


def _by_turns(pair: Pair) -> float:
    """Two that only compute get equal turns, give or take a few milliseconds.

    So one ends later by just its extra work, at the share of the core that other programs leave it.
    """
    old, new = pair.control, pair.candidate
    first = min(old, new, key=lambda sample: sample.wall_seconds)
    slowness = max(first.wall_seconds / first.cpu_seconds - 1, 1)
    work = (new.cpu_seconds - old.cpu_seconds) * slowness
    return (new.wall_seconds - old.wall_seconds - work) / old.cpu_seconds
