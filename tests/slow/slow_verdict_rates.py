"""The promised error rates: exactly where they can be counted, else by seeded simulation."""

import math
import random
import unittest
from collections import Counter
from fractions import Fraction
from functools import partial
from statistics import fmean

from improvement.model.contract import Guard
from improvement.verdict.bounds import t_needed, wins_needed
from improvement.verdict.judge import judge
from improvement.verdict.rules import guard_rule, recheck_rule, win_rule
from tests.simulated_rounds import BENCHMARK, NOISES, covers, lucky, normal, paired, play

GUARD = Guard("memory", BENCHMARK.metric, "lower", 0.1, None)
WIN = win_rule(BENCHMARK, 10, False)
STUDENT = BENCHMARK._replace(noise="normal")
# With no minimum, nothing but the proof stands between noise and a win.
NO_MINIMUM = {"min_relative_gain": 0}


def exact_chance(rule, decision, heads, tails, pairs=()):
    """Of the decision, over every run of a fair coin that picks one of two pairs."""
    reached = judge(rule, pairs).decision if pairs else "more"
    if reached != "more":
        return reached == decision
    return fmean(exact_chance(rule, decision, heads, tails, (*pairs, p)) for p in (heads, tails))


class Rates(unittest.TestCase):
    def setUp(self):
        self.rng = random.Random(0)

    def rounds(self, count, rule, noise, gain=0.0):
        return [play(rule, paired(self.rng, noise(self.rng), gain)) for _ in range(count)]

    def assert_rare(self, events, rate):
        """At most the rate, allowing three standard errors for the simulation."""
        events = list(events)
        self.assertLessEqual(fmean(events), rate + 3 * math.sqrt(rate * (1 - rate) / len(events)))

    def test_a_fair_coin_reaches_the_boundary_at_just_under_the_rate(self):
        for rate, first, last in [(0.005, 3, 40), (0.05, 3, 40), (0.025, 20, 30), (1e-4, 3, 200)]:
            runs, crossed = Counter({0: 1}), Fraction(0)
            for pairs in range(1, last + 1):
                runs += Counter({wins + 1: ways for wins, ways in runs.items()})
                needed = wins_needed(pairs, rate, first, last)
                ways = sum(runs.pop(wins) for wins in list(runs) if wins >= needed)
                crossed += Fraction(ways, 2**pairs)
            self.assertTrue(0.7 * rate < crossed <= rate, (rate, float(crossed)))

    def test_the_worst_noise_fools_each_rule_within_its_rate(self):
        short = BENCHMARK._replace(max_repeats=10)
        for rule, decision, heads, tails in [
            (win_rule(short, 1, False), "pass", (100, 10), (100, 100.001)),
            (win_rule(short, 1, False), "pass", (100, 10), (100, 100)),
            (recheck_rule(short), "pass", (100, 10), (100, 100)),
            (recheck_rule(short), "fail", (100, 95), (100, 500)),
        ]:
            with self.subTest(rule=rule.purpose, decision=decision, tails=tails):
                self.assertTrue(0.02 < exact_chance(rule, decision, heads, tails) <= 0.05)

    def test_no_ops_win_few_campaigns(self):
        rule = win_rule(BENCHMARK._replace(**NO_MINIMUM), 5, False)
        sources = {
            name: lambda n=noise: paired(self.rng, n(self.rng)) for name, noise in NOISES.items()
        }
        sources["excellent one run in ten"] = partial(lucky, self.rng, 0.1, 0.001)
        sources["excellent in half, else a little worse"] = partial(lucky, self.rng, 0.5, 0.01)
        every = []
        for name, source in sources.items():
            won = [
                any(play(rule, source()).decision == "pass" for _ in range(5)) for _ in range(160)
            ]
            every += won
            with self.subTest(name):
                self.assert_rare(won, 0.05)
        self.assert_rare(every, 0.05)

    def test_the_interval_covers_where_a_round_stops(self):
        for name, noise in NOISES.items():
            with self.subTest(name):
                self.assert_rare((not covers(v, 0) for v in self.rounds(300, WIN, noise)), 0.05)
            with self.subTest(name, gain=0.1):
                verdicts = self.rounds(200, WIN, noise, 0.1)
                self.assert_rare((not covers(v, 0.1) for v in verdicts), 0.05)

    def test_the_interval_is_not_misled_by_one_excellent_run_in_ten(self):
        verdicts = [play(WIN, lucky(self.rng, 0.1, 0.01)) for _ in range(200)]
        self.assert_rare((not covers(v, -0.01) for v in verdicts), 0.05)

    def test_real_gains_are_found_and_losers_are_cheap(self):
        for name in ("normal", "heavy-tailed", "drifting", "second run faster"):
            with self.subTest(name):
                better = self.rounds(50, WIN, NOISES[name], 0.2)
                self.assertGreater(fmean(v.decision == "pass" for v in better), 0.9)
                self.assertLess(fmean(v.interval[1] - v.interval[0] for v in better), 0.3)
                worse = self.rounds(50, WIN, NOISES[name], -0.1)
                self.assertLess(fmean(v.pairs for v in worse), 4.5)

    def test_normal_noise_rarely_reaches_the_t_boundary_however_long(self):
        def reaches(rate):
            total = squares = 0.0
            for n in range(1, 61):
                value = self.rng.gauss()
                total, squares = total + value, squares + value * value
                if n > 1 and total > t_needed(n, rate) * math.sqrt(
                    (n * squares - total**2) / (n - 1)
                ):
                    return True
            return False

        self.assert_rare((reaches(0.05) for _ in range(2000)), 0.05)

    def test_normal_no_ops_win_within_the_rate(self):
        for direction in ("lower", "higher"):
            rule = win_rule(STUDENT._replace(**NO_MINIMUM, direction=direction), 1, False)
            verdicts = self.rounds(400, rule, normal)
            self.assert_rare((v.decision == "pass" for v in verdicts), 0.05)
            self.assert_rare((not covers(v, 0) for v in verdicts), 0.05)

    def test_long_runs_need_few_pairs(self):
        rule, noise = win_rule(STUDENT, 10, False), partial(normal, deviation=0.01)
        better = self.rounds(200, rule, noise, 0.1)
        self.assertEqual({v.decision for v in better}, {"pass"})
        self.assertLess(fmean(v.pairs for v in better), 4.3)
        worse = self.rounds(200, rule, noise, -0.1)
        self.assertEqual({(v.decision, v.pairs) for v in worse}, {("fail", 3)})

    def test_guards_and_rechecks_err_within_the_rate_at_their_bound(self):
        cases = [(BENCHMARK, noise, 25) for noise in NOISES.values()], [(STUDENT, normal, 200)]
        for case in cases:
            passed, gone = [], []
            for benchmark, noise, count in case:
                passed += self.rounds(count, guard_rule(GUARD, benchmark), noise, -0.101)
                gone += self.rounds(count, recheck_rule(benchmark), noise, 0.05)
            self.assert_rare((v.decision == "pass" for v in passed), 0.05)
            self.assert_rare((v.decision == "fail" for v in gone), 0.05)

    def test_a_guard_well_inside_its_bound_does_not_delay_a_win(self):
        noise = partial(normal, deviation=0.005)
        for benchmark, pairs in (BENCHMARK, 10), (STUDENT, 4):
            verdicts = self.rounds(100, guard_rule(GUARD, benchmark), noise)
            self.assertGreater(
                fmean(v.decision == "pass" and v.pairs <= pairs for v in verdicts), 0.95
            )

    def test_a_recheck_reports_the_gain_to_within_a_point(self):
        verdicts = self.rounds(300, recheck_rule(BENCHMARK), normal, 0.08)
        self.assertAlmostEqual(fmean(v.gain for v in verdicts), 0.08, delta=0.01)
