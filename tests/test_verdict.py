"""What each rule decides on given pairs."""

import itertools
import json
import math
import random
import sys
import unittest

from improvement.base.errors import Stop
from improvement.model.contract import Guard
from improvement.model.series import Rule
from improvement.verdict.bounds import t_needed, wins_needed
from improvement.verdict.evidence import pair_gain
from improvement.verdict.judge import judge
from improvement.verdict.rules import (
    baseline_rule,
    guard_rule,
    least_pairs,
    recheck_rule,
    screen_rule,
    win_rule,
)
from tests.simulated_rounds import BENCHMARK, play

ABSOLUTE = {"min_relative_gain": None, "min_absolute_gain": 2}


def win(over_incumbent=False, max_rounds=10, **keys):
    return win_rule(BENCHMARK._replace(**keys), max_rounds, over_incumbent)


def guard(direction="lower", loss=None, limit=None, **keys):
    spec = Guard("g", BENCHMARK.metric, direction, loss, limit)
    return guard_rule(spec, BENCHMARK._replace(**keys))


def outcome(rule, *pairs):
    verdict = play(rule, itertools.cycle(pairs))
    return verdict.decision, verdict.pairs


class Decisions(unittest.TestCase):
    def check(self, *cases):
        for name, rule, pairs, expected in cases:
            with self.subTest(name):
                self.assertEqual(outcome(rule, *pairs), expected)

    def test_wins(self):
        rarely_awful = [(100, 400)] + [(100, 80)] * 9
        self.check(
            ("exact gain", win(), [(100, 90)], ("pass", 10)),
            ("exact gain, normal", win(noise="normal"), [(100, 90)], ("pass", 3)),
            ("exactly the minimum", win(), [(0.7, 0.665)], ("pass", 10)),
            ("under the minimum", win(), [(100, 96)], ("fail", 3)),
            ("steady no-op", win(), [(100, 99.8), (100.2, 100), (100, 99.9)], ("fail", 3)),
            ("loser with an outlier", win(), [(100, 110), (100, 900)], ("fail", 3)),
            ("tie", win(min_relative_gain=0), [(100, 100)], ("fail", 3)),
            ("tie, normal", win(min_relative_gain=0, noise="normal"), [(1, 1)], ("fail", 3)),
            ("half ties", win(), [(100, 50), (100, 100)], ("undecided", 40)),
            ("worse mean", win(), rarely_awful, ("undecided", 40)),
            ("higher", win(direction="higher"), [(100, 110)], ("pass", 10)),
            ("higher, worse", win(direction="higher"), [(100, 90)], ("fail", 3)),
            ("absolute", win(**ABSOLUTE), [(0, -2), (-1, -4)], ("pass", 10)),
            ("absolute, small", win(**ABSOLUTE), [(0, -1)], ("fail", 3)),
            ("repeats first", win(repeats=15), [(100, 200)], ("fail", 15)),
        )

    def test_steps_over_an_incumbent(self):
        tiny = [(1000, 999), (2000, 1998)]
        self.check(
            ("default step", win(True), [(100, 98), (200, 196)], ("pass", 10)),
            ("under it", win(True), tiny, ("fail", 3)),
            ("any gain when exact", win(True), tiny[:1], ("pass", 10)),
            ("but no tie", win(True), [(5, 5)], ("fail", 3)),
            ("a given step always holds", win(True, min_step_gain=0.01), tiny[:1], ("fail", 3)),
            ("absolute", win(True, **ABSOLUTE), [(5, 4), (6, 5)], ("fail", 3)),
        )

    def test_against_the_baseline(self):
        rule = baseline_rule(BENCHMARK)
        self.check(
            ("clearly over", rule, [(100, 80), (100, 81)], ("pass", 8)),
            ("clearly under", rule, [(100, 99), (100, 98)], ("fail", 3)),
            ("just over", rule, [(100, 90), (100, 99)], ("pass", 40)),
            ("just under", rule, [(100, 91), (100, 100)], ("fail", 40)),
            ("worse mean", rule, [(100, 80), (100, 80), (100, 200)], ("undecided", 40)),
        )

    def test_guards(self):
        self.check(
            ("at the bound", guard(loss=0.1), [(1.0, 1.1)], ("pass", 3)),
            ("past it", guard(loss=0.1), [(100, 111)], ("fail", 3)),
            ("noisy, inside", guard(loss=0.1), [(100, 101), (102, 99)], ("pass", 7)),
            ("noisy, outside", guard(loss=0.1), [(100, 150), (102, 149)], ("fail", 7)),
            ("astride", guard(loss=0.1), [(100, 105), (100, 115)], ("undecided", 40)),
            ("equal for each seed", guard(loss=0, noise="normal"), [(1, 1), (2, 2)], ("pass", 3)),
            ("zero stays zero", guard(loss=0.1), [(0, 0)], ("pass", 3)),
            ("zero grows", guard(loss=0.1), [(0, 1)], ("fail", 3)),
            ("negative, inside", guard("higher", loss=0.1), [(-100, -105)], ("pass", 3)),
            ("negative, outside", guard("higher", loss=0.1), [(-100, -115)], ("fail", 3)),
            ("at the limit", guard(limit=0), [(7, 0), (-9, 0)], ("pass", 1)),
            ("over the limit", guard(limit=50), [(99, 51)], ("fail", 1)),
            ("under a floor", guard("higher", limit=0.9), [(0, 0.8), (0, 0.85)], ("fail", 1)),
        )

    def test_recheck(self):
        rule = recheck_rule(BENCHMARK)
        self.check(
            ("holds", rule, [(100, 80)], ("pass", 8)),
            ("gone", rule, [(100, 100)], ("fail", 7)),
            ("shrunk", rule, [(100, 98)], ("fail", 7)),
            ("near the minimum", rule, [(100, 96), (100, 93)], ("pass", 40)),
            ("drowned", rule, [(100, 70), (100, 110)], ("undecided", 40)),
        )

    def test_a_screen_is_short(self):
        rule = screen_rule(BENCHMARK)
        self.assertEqual(outcome(rule, (100, 80), (100, 81))[1], 3)
        self.assertEqual(outcome(rule, (100, 50), (100, 130))[1], 10)

    def test_least_pairs_is_when_a_perfect_candidate_passes(self):
        for noise, rounds, most in itertools.product(("any", "normal"), (1, 10, 999), (20, 10000)):
            rule = win(max_rounds=rounds, noise=noise, max_repeats=most)
            self.assertEqual(outcome(rule, (2, 1)), ("pass", least_pairs(rule)))

    def test_least_pairs_names_the_max_repeats_that_would_do(self):
        self.assertEqual(least_pairs(win(max_repeats=3)), 8)
        self.assertEqual(outcome(win(max_repeats=7), (2, 1)), ("undecided", 7))
        self.assertEqual(outcome(win(max_repeats=8), (2, 1)), ("pass", 8))
        for noise in ("any", "normal"):
            self.assertGreater(least_pairs(win(false_accept_rate=5e-324, noise=noise)), 40)


class Figures(unittest.TestCase):
    def test_gain_is_the_median_of_the_pairs(self):
        verdict = judge(win(), [(100, 50), (10, 9), (20, 16)])
        self.assertEqual((verdict.gain, verdict.medians), (0.2, (20, 16)))
        self.assertEqual(pair_gain(win(direction="higher"), 100, 150), 0.5)

    def test_few_pairs_never_rule_out_a_gain_of_zero(self):
        self.assertEqual(judge(win(), [(2, 1)] * 7).interval, (0, 0.5))
        self.assertEqual(judge(win(), [(2, 1)] * 8).interval, (0.5, 0.5))

    def test_any_finite_input_gives_finite_figures(self):
        rng = random.Random(1)
        sizes = [0.0, 5e-324, 1e-300, 1.0, 3.0, 1e300, sys.float_info.max]
        for _ in range(1500):
            keys = {"noise": rng.choice(["any", "normal"]), **rng.choice([{}, ABSOLUTE])}
            direction = keys["direction"] = rng.choice(["lower", "higher"])
            others = [
                make(BENCHMARK._replace(**keys))
                for make in (baseline_rule, recheck_rule, screen_rule)
            ]
            guards = [guard(direction, *bound, noise=keys["noise"]) for bound in [(0,), (None, 1)]]
            rule = rng.choice([win(**keys), *others, *guards])
            values = [rng.choice(sizes) * rng.choice([1, 1, -1]) for _ in range(3)]
            pairs = [rng.choices(values, k=2) for _ in range(rng.randint(1, 12))]
            verdict = judge(rule, pairs)
            low, high = verdict.interval
            self.assertTrue(all(map(math.isfinite, (low, high, *verdict.medians))), (rule, pairs))
            self.assertTrue(low <= verdict.gain <= high, (rule, pairs))


class Records(unittest.TestCase):
    def test_a_rule_survives_json(self):
        for rule in (win(True), guard(limit=3), guard(loss=0.1), screen_rule(BENCHMARK)):
            self.assertEqual(Rule(**json.loads(json.dumps(rule._asdict(), allow_nan=False))), rule)

    def test_an_unknown_method_is_not_guessed_at(self):
        with self.assertRaises(Stop):
            judge(win()._replace(method="signs-0"), [(2, 1)])

    def test_the_named_methods_keep_their_critical_values(self):
        wins = [wins_needed(pairs, 0.005, 3, 40) for pairs in (9, 10, 14, 18, 21, 30, 40)]
        self.assertEqual(wins, [10, 10, 13, 16, 18, 24, 30])
        for n in (3, 4, 10, 40, 1000):
            t = t_needed(n, 0.005)
            explained = t * t / (n - 1 + t * t) * n / (n + 0.02)
            mixture = math.sqrt(0.02 / (n + 0.02)) * (1 - explained) ** (-n / 2)
            self.assertAlmostEqual(2 * mixture - 1, 200, places=5)

    def test_the_named_methods_keep_their_stopping_points(self):
        """Old records are recomputed: a change here needs a new method name, not a new figure."""
        for noise, method, expected in (
            ("any", "signs-1", [1094, 1464, 1495, 980]),
            ("normal", "student-1", [1143, 1454, 1534, 1123]),
            ("normal", "student-2", [498, 1401, 1573, 1279]),
        ):
            rng, keys = random.Random(0), BENCHMARK._replace(noise=noise)
            source = iter(lambda rng=rng: (1 + rng.random() / 5, 0.95 + rng.random() / 5), None)
            rules = (
                win(noise=noise)._replace(method=method, rate=0.005),
                baseline_rule(keys),
                recheck_rule(keys),
                guard(loss=0, noise=noise),
            )
            taken = [sum(play(rule, source).pairs for _ in range(40)) for rule in rules]
            self.assertEqual(taken, expected)
