"""`calibrate` through the command line, and its estimates against made-up noise."""

import json
import os
import random
import shutil
import unittest
from pathlib import Path

from improvement.calibrate import noise
from improvement.contract.load import load_contract
from improvement.verdict.judge import judge
from improvement.verdict.rules import win_rule
from tests.support import CONTRACT, PROJECT, CampaignTest, merged, posix_only, python, write

# Shell scripts start ten times as fast as Python does.
SHELL = {
    "src/work.sh": "cost=100\n",
    "checks/gate.sh": ". src/work.sh\ntest $cost -gt 0\n",
    "checks/bench.sh": '. src/work.sh\necho "{\\"cost\\": $cost}"\n',
}
TERMS = merged(
    CONTRACT,
    {
        "gates": {"answer": ["sh", "checks/gate.sh"]},
        "benchmark": {"argv": ["sh", "checks/bench.sh"]},
    },
)


def prints(text):
    return {"argv": ["sh", "-c", f"echo {json.dumps(text)}"]}


class Calibration(CampaignTest):
    def calibrate(self, files=None, base=TERMS, **contract):
        write(self.baseline, SHELL | (files or {}))
        file = self.root / "contract.json"
        file.write_text(json.dumps(merged(base, contract)))
        return self.cli("calibrate", "--contract", file, "--baseline", self.baseline)

    def left_behind(self):
        """Beside the cache folder, which the first round takes over."""
        return list((self.root / "tmp").glob("*/calibrate-*"))


class Anywhere(Calibration):
    def test_a_sound_contract_gets_its_figures_and_leaves_nothing(self):
        reply = self.expect(self.calibrate(PROJECT, base=CONTRACT), "ok")
        figures = [reply[key] for key in ("median", "noise", "bias", "smallest_gain", "pairs")]
        self.assertEqual(figures, [100, 0, 0, 0, 10])
        seconds = reply["seconds"]
        self.assertTrue(0 < seconds["clear_win"] < seconds["close_round"] < seconds["campaign"])
        self.assertNotIn("warnings", reply)
        self.assertEqual(self.left_behind(), [])
        found = {p.relative_to(self.baseline).as_posix(): p for p in self.baseline.rglob("*.*")}
        self.assertEqual(found["src/work.py"].read_text(), PROJECT["src/work.py"])
        self.assertEqual(found.keys(), (PROJECT | SHELL).keys() - {"README"})

    def test_a_failing_baseline_keeps_its_log(self):
        reply = self.calibrate(gates={"answer": python("-c", "print('the cause'); 1/0")})
        self.expect(reply, "control_failed", "gate answer")
        log = Path(reply["failure"]["log"])
        self.assertIn("the cause", log.read_text())
        self.assertEqual(self.left_behind(), [])


@posix_only
class Refusals(Calibration):
    def test_gates_and_benchmark_are_judged_apart(self):
        blind = {"gates": {"answer": ["true"]}, "benchmark": prints('{"cost": 5}')}
        for names in (["gates"], ["benchmark"], ["gates", "benchmark"]):
            reply = self.calibrate(**{name: blind[name] for name in names})
            self.assertEqual(self.expect(reply, "unnoticed", "src/work.sh")["unnoticed_by"], names)

    def test_a_failed_build_does_not_excuse_a_benchmark_that_runs_an_installed_copy(self):
        write(self.root / "installed", {"app": 'echo "{\\"cost\\": 7}"'})
        build = {"copy": ["sh", "-c", "sh -n src/work.sh && cat src/work.sh checks/bench.sh > app"]}
        installed = {"argv": ["sh", str(self.root / "installed/app")]}
        for run_in in ("copy", "checkout"):
            terms = {"build": build, "ignore": ["app"], "run_in": run_in}
            self.expect(self.calibrate(**terms, benchmark={"argv": ["sh", "app"]}), "ok")
            reply = self.expect(self.calibrate(**terms, benchmark=installed), "unnoticed")
            self.assertEqual(reply["unnoticed_by"], ["benchmark"])
        self.assertEqual((self.baseline / "src/work.sh").read_text(), SHELL["src/work.sh"])

    def test_an_absolute_path_is_caught_without_the_sandbox(self):
        argv = ["sh", "-c", f"cd {self.baseline} && sh checks/bench.sh"]
        reply = self.calibrate(benchmark={"argv": argv}, sandbox={"enabled": False})
        self.expect(reply, "unnoticed", "the benchmark did not", "absolute path")

    def test_a_changeable_wrapper_does_not_hide_what_it_runs(self):
        files = {"src/run.sh": 'echo "{\\"cost\\": 7}"'}
        reply = self.calibrate(files, benchmark={"argv": ["sh", "src/run.sh"]})
        self.expect(reply, "ok", "the benchmark noticed only src/run.sh")

    def test_a_pipe_that_hides_a_failure_is_named(self):
        argv = ["sh", "-c", 'echo "{\\"cost\\": 1$(sh checks/bench.sh | wc -l)}"']
        self.expect(self.calibrate(benchmark={"argv": argv}), "ok", "exits with 0 on spoiled")

    def test_gates_that_only_compare_silence(self):
        silent = {"argv": ["sh", "src/work.sh"], "same_output": True}
        reply = self.calibrate(gates={"answer": silent})
        self.assertEqual(
            self.expect(reply, "unnoticed", "prints nothing")["unnoticed_by"], ["gates"]
        )
        self.expect(self.calibrate(gates={"quiet": silent}), "ok")
        loud = silent | {"argv": ["sh", "checks/bench.sh"]}
        self.expect(self.calibrate(gates={"answer": loud, "quiet": silent}), "ok")

    def test_an_acceptance_test_says_nothing_about_spoiled_files(self):
        wanted = {"argv": ["false"], "fails_on_baseline": True}
        self.expect(self.calibrate(gates={"wanted": wanted}), "ok")
        self.expect(self.calibrate(gates={"wanted": wanted, "answer": ["true"]}), "unnoticed")
        passes = wanted | {"argv": ["true"]}
        self.expect(self.calibrate(gates={"wanted": passes}), "control_failed", "yet it passed")

    def test_contracts_that_could_never_accept(self):
        random_output = [
            "sh",
            "-c",
            "od -An -N16 -tx8 -w16 /dev/urandom | tr -d ' ' | tr 0-9 g-p; sh checks/bench.sh",
        ]
        guard = {"name": "size", "metric": "cost", "direction": "lower", "limit": 99}
        for words, contract in {
            "same_output only if a gate": {
                "benchmark": {"argv": random_output, "same_output": True}
            },
            "guard size": {"guards": [guard]},
            "wall_seconds": {"limits": {"wall_seconds": 1e-4}},
            "review.argv": {"review": {"argv": ["no-such-reviewer"]}},
            "EVOLVE-BLOCK-START": {"change_policy": {"editable_regions": True}},
            "protect less": {"protected_paths": ["src"]},
        }.items():
            with self.subTest(words):
                self.expect(self.calibrate(**contract), "cannot_accept", words)
        varying = {"answer": {"argv": random_output, "same_output": True}}
        self.expect(self.calibrate(gates=varying), "cannot_accept", "gate answer", "same_output")

    def test_the_holdout_is_tried_and_its_numbers_stay_out(self):
        files = {"hidden/bench.sh": '. src/work.sh\necho "{\\"cost\\": 4321}"'}
        holdout = {"argv": ["sh", "hidden/bench.sh"], "paths": ["hidden"]}
        self.assertNotIn("4321", str(self.expect(self.calibrate(files, holdout=holdout), "ok")))
        self.expect(self.calibrate(holdout=holdout | {"metric": "typo"}), "control_failed", "typo")
        reply = self.calibrate(holdout=holdout | prints('{"cost": 1}'))
        self.assertEqual(self.expect(reply, "unnoticed")["unnoticed_by"], ["holdout"])

    def test_a_steady_bias(self):
        # Each build takes a ticket, so the second workspace is a little dearer for good.
        tickets = self.root / "outside"
        build = {"ticket": ["sh", "-c", f"echo >> {tickets}/log; wc -l < {tickets}/log > ticket"]}
        argv = ["sh", "-c", '. src/work.sh; echo "{\\"cost\\": $((cost + $(cat ticket)))}"']
        terms = {"build": build, "sandbox": {"writable": [str(tickets)]}}
        reply = self.calibrate(**terms, benchmark={"argv": argv})
        self.assertEqual(self.expect(reply, "ok", "1.0% worse")["bias"], -0.0099)
        os.remove(tickets / "log")
        shutil.rmtree(self.root / "tmp")
        (self.root / "tmp").mkdir()
        strict = {"argv": argv, "min_relative_gain": 0.005}
        self.expect(self.calibrate(**terms, benchmark=strict), "biased", "1.0% worse")

    def test_a_streak_that_ends_is_no_bias(self):
        # As above, but the ticket counts only in about the first thirty pairs.
        outside = self.root / "outside"
        build = {"ticket": ["sh", "-c", f"echo >> {outside}/log; wc -l < {outside}/log > ticket"]}
        script = f". src/work.sh; echo >> {outside}/runs; runs=$(wc -l < {outside}/runs)\n"
        script += 'echo "{\\"cost\\": $((cost + $(cat ticket) * (runs < 65)))}"'
        benchmark = {"argv": ["sh", "-c", script], "min_relative_gain": 0.005}
        reply = self.calibrate(
            build=build, sandbox={"writable": [str(outside)]}, benchmark=benchmark
        )
        self.assertEqual(self.expect(reply, "ok")["bias"], 0)


class Estimates(unittest.TestCase):
    def setUp(self):
        self.random = random.Random(1)

    def rule(self, **benchmark):
        changes = {"benchmark": {"min_relative_gain": None, "min_absolute_gain": 0} | benchmark}
        return win_rule(
            load_contract(json.dumps(merged(CONTRACT, changes)).encode()).benchmark, 10, False
        )

    def pairs(self, count, gain=0.0):
        return [(0.0, -self.random.gauss(gain, 1)) for _ in range(count)]

    def test_noise_alone_is_rarely_called_bias_and_a_bias_is_found(self):
        rule = self.rule(noise="any")
        found = [noise.estimate(rule, self.pairs(30)) for _ in range(1000)]
        self.assertLessEqual(sum(bool(each.bias) for each in found), 5)
        self.assertAlmostEqual(sum(each.spread for each in found) / 1000, 1, delta=0.05)
        self.assertAlmostEqual(noise.estimate(rule, self.pairs(30, 2)).bias, 2, delta=0.5)

    def test_noise_alone_is_rarely_taken_for_noticing_spoiled_files(self):
        rule = self.rule(noise="any")
        usual = [noise.estimate(rule, self.pairs(30)) for _ in range(300)]
        self.assertEqual(sum(bool(noise.shift(rule, u, self.pairs(5))) for u in usual), 0)
        self.assertGreater(sum(bool(noise.shift(rule, u, self.pairs(5, 5))) for u in usual), 290)

    def test_the_smallest_gain_is_mostly_proven_and_half_of_it_mostly_not(self):
        def wins(rule, gain):
            pairs = self.pairs(rule.max_repeats, gain)
            decisions = (judge(rule, pairs[:n]).decision for n in range(3, len(pairs) + 1))
            return next(decision for decision in decisions if decision != "more") == "pass"

        for kind in ("any", "normal"):
            rule = self.rule(noise=kind)
            gain = noise.smallest_gain(rule, noise.Noise(1, 0, 0))
            self.assertGreaterEqual(sum(wins(rule, gain) for _ in range(100)), 82, kind)
            self.assertLess(sum(wins(rule, gain / 2) for _ in range(60)), 30, kind)
