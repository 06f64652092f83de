import json
import random
import unittest

from improvement.model.series import Figure, Medians, Verdict
from improvement.views import replies, size

HEAD = "0123456789abcdef" * 4


def verdict(members, guards=None):
    def figures(gains):
        return {n: Figure(g, (g, g), Medians(1, 1), None, "pass") for n, g in gains.items()}

    whole = Verdict("pass", "", 0.123456789, (0.1000001, 0.2000001), 10, Medians(1.23e-5, 1.01e-5))
    return whole._replace(members=figures(members), guards=figures(guards or {}))


def reply_with(found, reason="12.3% better than the baseline", **more):
    left = {"open": True, "rounds_left": 1000, "no_gain_left": 1000, "seconds_left": 86400.1}
    reply = {"status": "accepted", "code": "gain_proven", "reason": reason, "round": 1000}
    reply |= replies.figures(found) | {"gain_over_baseline": 0.123457, "waited": 1234.5}
    reply |= {"changed": {"files": 100, "added": 10000, "removed": 10000}, "holdout": "pass"}
    reply |= {"costs": {"cpu": 0.123457, "memory": 1.23457}, "evidence": "rounds/1000"}
    return reply | {"campaign": left, "head": HEAD} | more


class Size(unittest.TestCase):
    def test_the_worst_member_comes_first_and_then_the_largest_moves(self):
        gains = {f"m{n}": n / 100 for n in range(1, 51)} | {"worst": -0.001}
        shown = size.fit(reply_with(verdict(gains)))["members"]
        self.assertEqual(list(shown), ["worst", *(f"m{n}" for n in range(50, 43, -1))])

    def test_a_guard_that_failed_is_never_left_out(self):
        found = verdict({}, {f"{n} " * 50: -0.5 for n in range(30)})
        found.guards["broken"] = Figure(0.2, (0.2, 0.2), Medians(1, 1), None, "fail")
        self.assertEqual(size.fit(reply_with(found))["guards"]["broken"], 0.2)

    def test_a_reason_outlasts_the_lesser_members(self):
        found, reason = verdict({f"{n}".rjust(50, "x"): n / 100 for n in range(20)}), "y" * 200
        fitted = size.fit(reply_with(found, reason))
        self.assertEqual(fitted["reason"], reason)
        self.assertLessEqual(fitted["members"].keys(), found.members.keys())

    def test_any_names_fit_and_the_worst_stays(self):
        rng = random.Random(1)

        def text():
            return "".join(rng.choices('a"\u00e9\U0001f600', k=rng.choice([1, 8, 40, 300])))

        for _ in range(150):
            members, guards = (
                {text(): rng.uniform(-1, 1) / 1e3 for _ in range(rng.randint(1, 12))}
                for _ in range(2)
            )
            cautions = [text() for _ in range(rng.randint(0, 6))]
            fitted = size.fit(reply_with(verdict(members, guards), text(), cautions=cautions))
            self.assertLess(len(json.dumps(fitted)), size.LIMIT - 1)
            worst = next(iter(fitted["members"].values()))
            self.assertAlmostEqual(worst, min(members.values()), delta=1e-6)
            self.assertEqual((fitted["head"], len(fitted["guards"]) > 0), (HEAD, True))
