"""A night of costly runs, refereed as a campaign with `noise: "normal"` is."""

import random
from typing import NamedTuple

from improvement.model.series import Sample
from improvement.verdict import memory
from improvement.verdict.judge import judge
from improvement.verdict.rules import win_rule
from tests.simulated_rounds import BENCHMARK

TRAINING = BENCHMARK._replace(noise="normal", min_relative_gain=None, min_absolute_gain=0.001)
NOISE, ROUNDS = 0.0005, 100


class Night(NamedTuple):
    ideas: int
    progress: float
    false_wins: int
    passed_look: list[tuple[float, bool]]  # each step that got a look


def night(rng, steps, runs=100, noise=random.Random.gauss, noisier=1):
    """`noisier` is how many times as noisy as the first control each candidate is."""
    known, level, spread = None, 1.0, NOISE
    ideas, proofs, wins, looks = 0, 0, [], []
    while runs > 0 and ideas < ROUNDS:
        step, ideas, pairs = rng.choice(steps), ideas + 1, []
        rule = win_rule(TRAINING, ROUNDS, bool(wins), proofs)
        if known:
            runs -= 1
            sample = Sample(0, 0, 0, {}, (0, 0), noise(rng, level - step, NOISE * noisier))
            looks.append((step, memory.is_promising(rule, memory.look(known, rule, 0, sample))))
            if not looks[-1][1]:
                continue
        decision, proofs = "more", proofs + 1
        while decision == "more" and (runs := runs - 2) >= 0:
            pairs.append((noise(rng, level, spread), noise(rng, level - step, NOISE * noisier)))
            decision = judge(rule, pairs).decision
        if pairs:
            known = memory.with_pairs(known, rule, None, pairs, won=decision == "pass")
        if decision == "pass":
            level, spread, wins = level - step, NOISE * noisier, [*wins, step]
    return Night(ideas, sum(wins), sum(step <= 0 for step in wins), looks)


def heavy_tailed(rng, centre, deviation):
    """Student's t with three degrees of freedom, scaled to that deviation."""
    return centre + deviation * rng.gauss() / (2 * rng.gammavariate(1.5, 1)) ** 0.5
