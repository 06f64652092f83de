"""How often a comparison gives each answer, on made-up noise."""

import random
import unittest
from collections import Counter
from functools import partial

from improvement.model.contract import ALONE, Comparison, Reader
from improvement.model.series import Pair, Sample
from improvement.verdict import comparison
from improvement.verdict.series import decide
from tests.simulated_rounds import BENCHMARK, NOISES, ControlFirst, normal, paired
from tests.support import contract_of


def contract(claim=None, measure="wall_seconds"):
    benchmark = BENCHMARK._replace(repeats=5, metric=Reader(measure=measure))
    return contract_of(benchmark=benchmark, comparison=Comparison(0.05, claim, [], []))


def sample(cpu, wall, value, queued=None):
    return Sample(wall, cpu, 0, {}, (0, 0), value, queued_seconds=queued)


def play(terms, next_pair):
    """`next_pair` is given the series, and whether the pair is the warm-up."""
    taken = []
    while series := comparison.following(terms, taken, 600):
        if not series.soak:
            series.warmup.append(next_pair(series, True))
        while not (series.verdict and series.verdict.code):
            series.pairs.append(next_pair(series, False))
            series = series._replace(verdict=decide(series, comparison.deciding(taken)))
        taken.append(series)
    return taken


def rounds(noise, gain, claim=None, count=150):
    rng = random.Random(3)

    def next_pair(source, *_):
        first = "control" if isinstance(values := next(source), ControlFirst) else "candidate"
        return Pair(0, first, 0, *(sample(value, value, value) for value in values))

    sources = (paired(rng, noise(rng), gain) for _ in range(count))
    return [play(contract(claim), partial(next_pair, source)) for source in sources]


def answers(noise, gain):
    return Counter(map(comparison.answer, rounds(noise, gain)))


def quiet(rng):
    return normal(rng, 0.01)


class Rates(unittest.TestCase):
    def test_little_noise_gives_the_right_answer_in_few_pairs(self):
        for gain, right in ((0, "same"), (-0.02, "same"), (-0.1, "worse"), (0.05, "better")):
            self.assertGreaterEqual(answers(quiet, gain)[right], 143, gain)
        self.assertLess(sum(len(taken[0].pairs) for taken in rounds(quiet, 0)), 7 * 150)

    def test_no_noise_makes_a_wrong_answer_likely(self):
        for name, noise in NOISES.items():
            no_op, loss = answers(noise, 0), answers(noise, -0.06)
            self.assertLessEqual(no_op["better"] + no_op["worse"], 10, name)
            self.assertLessEqual(loss["better"] + loss["same"], 7, name)

    def test_much_noise_is_unsure(self):
        self.assertGreater(answers(lambda rng: normal(rng, 0.2), 0)["unsure"], 100)

    def test_a_claim_is_not_proven_by_its_estimate(self):
        def proven(gain):
            taken = rounds(normal, gain, 0.15)
            return sum(not comparison.refusal(contract(0.15), each) for each in taken)

        self.assertLessEqual(proven(0.149), 7)
        self.assertGreaterEqual(proven(0.22), 143)


class OnASharedCore(unittest.TestCase):
    def answer(
        self, *, work=1.0, sleep=0.0, cores=1, neighbours=0, is_child=False, turn=0.0, seed=0
    ):
        """HEAD's work and sleep are multiples of BASE's work."""
        rng, turns = random.Random(seed), 2 + neighbours

        def next_pair(series, is_warmup):
            old, new = rng.gauss(1, 0.005), rng.gauss(work, 0.005)
            walls, queued = (old, new / cores + sleep), (None, None)
            if series.shared_core and not is_warmup:
                both = min(old, new) * turns
                walls = [both + (cpu - min(old, new)) * (turns - 1) for cpu in (old, new)]
                walls[1] += rng.choice((-turn, turn))
                queued = queued if is_child else (walls[0] - old, walls[1] - new)
                walls[1] += sleep
            values = walls if series.benchmark == ALONE else (old, new)
            samples = map(sample, (old, new), walls, values, queued)
            return Pair(0, rng.choice(["control", "candidate"]), 0, *samples)

        taken = play(contract(measure="shared_core_seconds"), next_pair)
        self.shared_pairs = len(taken[0].pairs)
        return comparison.answer(taken), comparison.deciding(taken).benchmark

    def test_it_decides_only_where_both_sides_just_compute(self):
        for how in ({}, {"neighbours": 3}, {"neighbours": 3, "is_child": True}):
            self.assertEqual(self.answer(**how), ("same", "benchmark"))
            self.assertEqual(self.answer(work=1.3, **how), ("worse", "benchmark"))
            self.assertEqual(self.answer(work=0.7, **how), ("better", "benchmark"))
            self.assertEqual(self.answer(sleep=0.1, **how), ("worse", ALONE))
        self.assertEqual(self.answer(work=1.2, cores=2), ("better", ALONE))

    def test_a_clear_wait_ends_it_however_open_the_cpu_time_is(self):
        self.assertEqual(self.answer(work=1.05, sleep=1), ("worse", ALONE))
        self.assertEqual(self.shared_pairs, 6)

    def test_coarse_turns_do_not_hide_a_wait(self):
        for is_child in (False, True):
            how = [{"is_child": is_child, "turn": 0.06, "seed": seed} for seed in range(40)]
            self.assertGreater(sum(self.answer(**each)[0] == "same" for each in how), 38)
            self.assertGreater(sum(self.answer(sleep=0.08, **e)[0] == "worse" for e in how), 38)
