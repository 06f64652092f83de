"""A candidate may first be built on the control's products. That can only turn it away."""

import os

from tests.evidence import EvidenceTest
from tests.support import RUNNER, posix_only

ALWAYS_COSTLY = (
    "-c",
    f"import sys\nsys.path[0] = {os.path.dirname(RUNNER)!r}\n"
    "import improvement_runner, improvement.round.ready\n"
    "improvement.round.ready.COSTLY_BUILD_SECONDS = 0\nimprovement_runner.main()",
)
# A sloppy build: it knows that a.gen comes from src/a, and makes b.gen only once, and logs.
BUILD = """test a.gen -nt src/a || { test -e a.gen && echo again; cp src/a a.gen; }
od -N8 /dev/urandom > log.gen
test -e b.gen || cp src/b b.gen
test -e a.gen -a ! -e src/c -o ! -e done.gen && touch done.gen"""
BENCH = 'echo "{\\"cost\\": $(($(cat a.gen) + $(cat b.gen))).$(($1 % 10))}"'


@posix_only
class Shortcut(EvidenceTest):
    runner = ALWAYS_COSTLY

    def setUp(self):
        super().setUp()
        self.init(
            {"src/a": "100", "src/b": "100"},
            ignore=["*.gen"],
            build={"b": ["bash", "-c", BUILD]},
            gates={"g": ["sh", "-c", "test $(cat b.gen) -gt 0"]},
            benchmark={"argv": ["sh", "-c", BENCH, "-", "{seed}"], "noise": None},
        )

    def builds(self, reply):
        checks = self.record(reply["round"])["checks"]
        own = (c for c in checks if (c["side"], c["kind"]) == ("candidate", "build"))
        return ["warm" if check["warm"] else "cold" for check in own]

    def test_a_loser_is_not_built_cold(self):
        reply = self.expect(self.evaluate({"src/a": "120"}), "no_gain", "--retry")
        self.assertEqual((self.builds(reply), round(reply["gain"], 1)), (["warm"], -0.1))
        self.assertIn("again", (self.state / "rounds/001/warm-candidate-build-1.log").read_text())
        self.assertEqual(self.builds(self.evaluate({"src/a": "120"}, "--retry")), ["cold"])
        self.expect(self.ask("verify"), "ok")

    def test_a_stale_build_cannot_win(self):
        for files, code in [({"src/b": "200"}, "no_gain"), ({"src/b": "0"}, "gate_failed")]:
            reply = self.expect(self.evaluate({"src/a": "50"} | files), code)
            self.assertEqual(self.builds(reply), ["warm", "cold"])
        self.assertNotIn("gain", reply)
        self.assertLess(self.record(1)["gain"], -0.2)
        self.expect(self.ask("verify"), "ok")

    def test_with_no_product_changed_or_a_failed_build_it_is_decided_cold(self):
        for files in ({"src/b": "50"}, {"src/b": "50", "src/a": "50", "src/c": ""}):
            reply = self.expect(self.evaluate(files), "gain_proven")
            self.assertEqual(self.builds(reply), ["warm", "cold"])
            self.assertFalse(any(s["warm"] for s in self.record(reply["round"])["series"]))

    def test_a_win_rests_on_fresh_pairs_alone(self):
        reply = self.expect(self.evaluate({"src/a": "50"}), "gain_proven")
        warm, cold = self.record(1)["series"]
        self.assertEqual((warm["warm"], len(cold["pairs"])), (True, reply["pairs"]))
        self.assertLess(len(warm["pairs"]), reply["pairs"])
        self.expect(self.ask("verify"), "ok")
        self.forge(1, lambda record: record["series"].pop())
        self.expect(self.ask("verify"), "corrupt", "rounds/001")

    def test_a_screen_stays_warm(self):
        reply = self.ask("screen", "--candidate", self.candidate({"src/a": "50", "src/b": "50"}))
        self.assertAlmostEqual(reply["gain"], 0.25, delta=0.01)
