"""The verdict on a noisy suite. tests/benchmarks/simulate_suites.py has the full table."""

import math
import random
import unittest

from improvement.readers.units import Amount
from improvement.verdict import suite
from tests.simulated_suites import CHANGES, NOISES, SUITE, play


def codes(change, rounds=100):
    rng, noise = random.Random(1), NOISES["3%, each member its own"]
    return [play(rng, noise, CHANGES[change]).code for _ in range(rounds)]


class Rates(unittest.TestCase):
    def test_noise_in_twenty_members_does_not_block_a_gain(self):
        for change in ("all gain 5%", "one is halved, the rest unchanged"):
            self.assertGreaterEqual(codes(change).count("pass"), 85, change)

    def test_one_slower_member_blocks_it(self):
        found = codes("the same, but one is 20% slower")
        self.assertLessEqual(found.count("pass"), 1)
        self.assertGreaterEqual(found.count("guard"), 90)

    def test_no_change_is_no_gain(self):
        self.assertGreaterEqual(codes("no change").count("no_gain"), 95)


class Mean(unittest.TestCase):
    def test_its_ratio_is_the_mean_of_the_members_ratios_in_any_units(self):
        rng, seconds = random.Random(2), {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}

        def printed(times):
            units = rng.choices([*seconds], k=len(times))
            return {f"m{i}": Amount(times[i] / seconds[u], u) for i, u in enumerate(units)}

        for _ in range(200):
            times = [10 ** rng.uniform(-9, 2) for _ in range(rng.randint(1, 9))]
            ratios = [rng.uniform(0.1, 3) for _ in times]
            sides = printed(times), printed([t * r for t, r in zip(times, ratios, strict=True)])
            units = suite.units([], sides[0], {})
            values = (suite.values(side, units.metric, scale=True) for side in sides)
            old, new = (suite.metric(SUITE, members, units) for members in values)
            self.assertAlmostEqual(new / old, math.prod(ratios) ** (1 / len(ratios)))

    def test_only_the_star_and_the_question_mark_are_special_in_focus(self):
        names = ["parse[big]", "parse[b]", "parseb", "a.b|c", "axb"]
        self.assertEqual(suite.in_focus(["parse[b*]"], names), names[:2])
        self.assertEqual(suite.in_focus(["a.b|c", "parse?"], names), names[2:4])
