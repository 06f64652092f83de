"""`shared_core_seconds`: both sides at once on one core, and then each alone."""

import json
import random
import unittest

from improvement.model.series import Pair, Sample
from improvement.verdict import plan
from improvement.verdict.rules import win_rule
from improvement.verdict.series import decide
from tests import tiers
from tests.simulated_rounds import BENCHMARK, normal, paired, play
from tests.support import contract_of, python, work

SHARED = {"metric": {"measure": "shared_core_seconds"}, "noise": None}
LOOP = "for _ in range(COST * 10_000): pass\n"
TELLS = """import json, os, socket, sys, time
server = socket.create_server(("127.0.0.1", 7000))
start = time.monotonic()
time.sleep(0.3)
others = [p for p in os.listdir("/proc") if p.isdigit() and int(p) not in (1, os.getpid())]
cores, hashing = len(os.sched_getaffinity(0)), os.environ["PYTHONHASHSEED"]
json.dump([start, time.monotonic(), others, cores, hashing], sys.stderr)
"""


class SharedCore(tiers.Namespaces):
    def test_the_sides_run_at_once_and_apart(self):
        argv = python("checks/tell.py")
        self.init({"checks/tell.py": TELLS}, benchmark=SHARED | {"argv": argv, "max_repeats": 9})
        self.evaluate(work(50))
        series, seeds = self.record(1)["series"][0], set()
        log = (self.state / "rounds/001" / series["log"]).read_bytes()
        overlaps = []
        for pair in series["pairs"]:
            spans = [pair[side]["stderr"] for side in ("control", "candidate")]
            old, new = (json.loads(log[start : start + size]) for start, size in spans)
            overlaps.append(max(old[0], new[0]) < min(old[1], new[1]))
            self.assertEqual(old[2:], [[], 1, str(pair["seed"])])
            self.assertEqual(old[2:], new[2:])
            seeds.add(pair["seed"])
        self.assertTrue(any(overlaps))
        self.assertEqual(len(seeds), len(series["pairs"]))
        self.expect(self.ask("verify"), "ok")

    def test_a_gain_wins_once_it_has_also_run_alone_and_a_sleeper_does_not(self):
        self.init(work(extra=LOOP), benchmark=SHARED)
        sleeps = f"{LOOP}import sys, time\nsys.argv[1:] and time.sleep(0.5)"
        self.expect(self.evaluate(work(10, extra=sleeps)), "no_gain", "run alone, its wall time")
        reply = self.expect(self.evaluate(work(10, extra=LOOP)), "gain_proven")
        self.assertGreaterEqual(reply["runs"], reply["pairs"] + 8)
        merged = self.candidate(work(10, extra=sleeps))
        self.expect(self.ask("recheck", "--tree", merged), "gone", "run alone, its wall time")
        fails = work(5, extra="import sys\nassert not sys.argv[1:], 'broken'")
        self.expect(self.evaluate(fails), "benchmark_failed", "broken")
        self.expect(self.ask("report", "--out", self.root / "report.md"), "ok")
        self.assertIn("CPU time on a shared core", (self.root / "report.md").read_text("utf-8"))
        self.expect(self.ask("verify"), "ok")

    def test_what_cannot_keep_the_sides_apart_is_refused(self):
        wall = {
            "name": "g",
            "metric": {"measure": "wall_seconds"},
            "direction": "lower",
            "limit": 1,
        }
        for contract in (
            {"sandbox": {"network": True}},
            {"sandbox": {"enabled": False}},
            {"guards": [wall]},
            {"guards": [wall | {"metric": SHARED["metric"]}]},
        ):
            self.expect(self.try_init(benchmark=SHARED, **contract), "bad_contract", "cpu_seconds")


class InAWeakerTier(tiers.Landlock):
    def test_init_refuses(self):
        self.expect(self.try_init(benchmark=SHARED), "sandbox_unavailable", "cpu_seconds")


class GivingUp(unittest.TestCase):
    def test_a_no_op_takes_few_pairs_and_twice_the_minimum_is_still_found(self):
        metric = BENCHMARK.metric._replace(measure="shared_core_seconds")
        terms = BENCHMARK._replace(metric=metric, min_relative_gain=0.01, repeats=5, max_repeats=80)
        rule, rng = win_rule(terms, 10, False), random.Random(0)
        no_ops, gains = (
            [play(rule, paired(rng, normal(rng, 0.012), gain)) for _ in range(300)]
            for gain in (0, 0.02)
        )
        self.assertLessEqual(sum(verdict.pairs for verdict in no_ops), 8 * 300)
        self.assertLessEqual(sum(verdict.decision == "pass" for verdict in no_ops), 3)
        self.assertGreaterEqual(sum(verdict.decision == "pass" for verdict in gains), 270)


class Alone(unittest.TestCase):
    """A candidate's time over the control's: on the measure, then alone in CPU and wall time."""

    def share_accepted(self, measure, claimed, cpu, wall, noise):
        benchmark = contract_of().benchmark
        metric = benchmark.metric._replace(field=None, measure=measure)
        terms = benchmark._replace(metric=metric, noise="any", min_relative_gain=0.01)
        contract, rng = contract_of(benchmark=terms._replace(soak_seconds=10)), random.Random(1)

        def fill(series, cpu, deviation, proof=None):
            def sample(cpu, wall):
                speed = 0.05 * rng.lognormvariate(0, deviation)
                return Sample(wall * speed, cpu * speed, 0, {}, (0, 0), cpu * speed)

            while not (series.verdict and series.verdict.code):
                first = rng.choice(["control", "candidate"])
                series.pairs.append(Pair(0, first, 0, sample(1, 1), sample(cpu, wall)))
                series = series._replace(verdict=decide(series, proof))
            return series

        proofs = [fill(plan.proof(contract, "benchmark"), claimed, 0.003) for _ in range(40)]
        soaks = [fill(plan.soak(contract, [proof], 600), cpu, noise, proof) for proof in proofs]
        return sum(soak.verdict.code == "pass" for soak in soaks) / len(soaks)

    def test_an_honest_gain_survives_and_a_misleading_one_does_not(self):
        for noise in (0.02, 0.06):
            self.assertGreaterEqual(
                self.share_accepted("shared_core_seconds", *[0.98] * 3, noise), 0.9
            )
            self.assertGreaterEqual(
                self.share_accepted("shared_core_seconds", *[0.8] * 3, noise), 0.9
            )
            self.assertEqual(self.share_accepted("shared_core_seconds", 0.85, 1, 1, noise), 0)
            self.assertEqual(self.share_accepted("shared_core_seconds", 0.8, 0.8, 1.1, noise), 0)
            self.assertEqual(self.share_accepted("cpu_seconds", 0.8, 0.8, 1.2, noise), 0)
