"""`noise: "normal"`: one run for a loser, and only fresh pairs for a winner."""

import math
import random
import unittest
from statistics import fmean

from improvement.verdict.bounds import t_to_prove
from improvement.verdict.rules import win_rule
from tests.evidence import EvidenceTest
from tests.simulated_nights import TRAINING, heavy_tailed, night
from tests.support import CampaignTest, work, write

IN_BENCHMARK = "import sys\nif sys.argv[1:]:\n    "
LIMIT = {"name": "cap", "metric": "cost", "direction": "lower", "limit": 150}


class Look(CampaignTest):
    def test_an_exact_metric_costs_one_run_for_a_loser_and_repeats_pairs_for_a_winner(self):
        self.init(benchmark={"soak_seconds": 1e-3})  # as costly runs leave no time for a soak
        self.assertEqual(self.expect(self.evaluate(work(80)), "gain_proven")["runs"], 3)
        loser = self.expect(self.evaluate(work(90)), "no_gain", "one run was 12.5% worse", "retry")
        self.assertEqual((loser["runs"], loser["pairs"], loser["gain"]), (1, 0, -0.125))
        self.assertEqual(self.record(2)["series"], [])
        winner = self.expect(self.evaluate(work(79)), "gain_proven")
        self.assertEqual((winner["runs"], winner["pairs"]), (4, 3))
        self.assertEqual(winner["gain_over_baseline"], 0.21)
        self.assertEqual(self.expect(self.evaluate(work(90), "--retry"), "no_gain")["pairs"], 3)
        self.assertEqual(self.ask("status")["recent"][1]["gain"], -0.125)
        self.expect(self.ask("verify"), "ok")

    def test_what_the_look_saw_counts(self):
        self.init(benchmark={"same_output": {"pattern": "^(said .*)?{"}}, guards=[LIMIT])
        self.expect(self.evaluate(work(101)), "no_gain")
        for files, code in [
            (work(200), "guard"),
            (work(50, extra=f"{IN_BENCHMARK}sys.exit(3)"), "benchmark_failed"),
            (work(50, extra=f"{IN_BENCHMARK}COST = 'none'"), "bad_metric"),
        ]:
            reply = self.expect(self.evaluate(files), code)
            self.assertEqual(self.record(reply["round"])["series"], [])
        self.expect(self.evaluate(work(200), "--retry"), "duplicate")
        self.expect(self.ask("verify"), "ok")

    def test_a_promising_look_has_its_output_compared(self):
        says = f"{IN_BENCHMARK}print('said', COST > 60)"
        metric, said = {"pattern": r'"cost": (\d+)'}, {"pattern": "^said (.*)"}
        self.init(work(extra=says), benchmark={"metric": metric, "same_output": said})
        self.expect(self.evaluate(work(101, extra=says)), "no_gain")
        self.assertEqual(
            self.expect(self.evaluate(work(50, extra=says)), "output_differs")["runs"], 1
        )
        self.expect(self.evaluate(work(70, extra=says)), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    def test_a_round_without_pairs_leaves_its_rate_to_the_next(self):
        self.init()
        for cost in (101, 102, 103, 50, 40):
            self.evaluate(work(cost))
        rates = [self.record(n)["series"][0]["rule"]["rate"] for n in (1, 4, 5)]
        self.assertEqual(rates, [win_rule(TRAINING, 20, False, n).rate for n in range(3)])


class SecondSeries(CampaignTest):
    def controls_of_a_second_win(self, **contract):
        self.state = self.root / f"state-{self._candidates}"
        self.init(**contract)
        self.expect(self.evaluate(work(50)), "gain_proven")
        reply = self.evaluate(work(20))
        self.expect(self.ask("verify"), "ok")
        return reply["code"], [series["against"] for series in self.record(2)["series"]]

    def test_it_is_taken_only_where_it_can_refuse(self):
        loss = {"name": "g", "metric": "cost", "direction": "lower", "max_relative_loss": 0.1}
        for contract, expected in [
            ({"guards": [LIMIT], "benchmark": {"max_ratio": 50}}, ("gain_proven", [1])),
            ({"guards": [loss]}, ("gain_proven", [1, 0])),
            ({"benchmark": {"max_ratio": 4}}, ("implausible", [1, 0])),
        ]:
            self.assertEqual(self.controls_of_a_second_win(**contract), expected)


class ForgedLook(EvidenceTest):
    def test_verify_reads_the_look_again(self):
        self.init()
        self.evaluate(work(80))
        self.evaluate(work(90))
        sound = {"rounds/002/round.json": (self.state / "rounds/002/round.json").read_bytes()}
        for edit in (
            lambda record: record["look"]["sample"].update(value=91.0),
            lambda record: record["look"].update(remembered=70.0),
            lambda record: record.update(code="timeout"),
            lambda record: record.pop("look"),
        ):
            self.forge(2, edit)
            self.assertIn("round.json", self.expect(self.ask("verify"), "corrupt")["file"])
            write(self.state, sound)


class Rates(unittest.TestCase):
    def test_the_proofs_of_a_campaign_add_up_to_its_rate(self):
        for rounds in (1, 2, 10, 100, 1000):
            rates = [win_rule(TRAINING, rounds, False, n).rate for n in range(rounds)]
            self.assertAlmostEqual(math.fsum(rates), TRAINING.false_accept_rate)

    def test_critical_values_are_those_of_students_table(self):
        # The looks at 3, 4 and 6 pairs get 2/5, 1/5 and 1/14 of the rate.
        for pairs, rate, table in [(3, 0.0125, 9.925), (4, 0.05, 4.541), (6, 0.35, 2.571)]:
            self.assertAlmostEqual(t_to_prove(pairs, rate, 3), table, places=3)

    def test_nights_keep_the_bound(self):
        for options in ({}, {"noisier": 3}, {"noise": heavy_tailed}):
            nights = [night(random.Random(seed), [0.0], **options) for seed in range(200)]
            self.assertLessEqual(fmean(each.false_wins > 0 for each in nights), 0.05)

    def test_twice_the_minimum_gets_past_the_look(self):
        steps = [0.002, *[-0.001] * 20]
        looks = (look for seed in range(1000) for look in night(random.Random(seed), steps)[-1])
        self.assertGreater(fmean(passed for step, passed in looks if step > 0), 0.85)
