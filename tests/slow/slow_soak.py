"""A would-be winner goes on running, and whatever that shows counts."""

from tests.support import CampaignTest, posix_only, work, write

BENCH = """. src/work.sh
runs=$(($(cat "$RUNS/$COST" 2>/dev/null || echo 0) + 1))
echo $runs > "$RUNS/$COST"
[ $runs = 25 ] && eval "$RARELY"
echo "cost $COST.$((runs % 3)) exact $COST size ${SIZE:-1} answer ${ANSWER:-42}"
"""


def reader(name):
    return {"pattern": rf"{name} (\S+)"}


@posix_only
class Soak(CampaignTest):
    """A candidate counts its runs outside the sandbox, so its rare one is no matter of luck."""

    def begin(self, limits=None, **benchmark):
        write(self.root, {"runs/made": ""})
        terms = {"argv": ["sh", "checks/bench.sh"], "metric": reader("cost"), "noise": None}
        self.init(
            {"checks/bench.sh": BENCH, "src/work.sh": "COST=100"},
            benchmark=terms | {"same_output": reader("answer"), "soak_seconds": 200} | benchmark,
            guards=[{"name": "size", "metric": reader("size"), "direction": "lower", "limit": 5}],
            env={"set": {"RUNS": str(self.root / "runs")}},
            sandbox={"writable": [str(self.root / "runs")]},
            limits=limits or {},
        )

    def attempt(self, cost, rarely="", *flags):
        return self.evaluate({"src/work.sh": f"COST={cost} RARELY='{rarely}'"}, *flags)

    def test_a_win_rests_on_sixty_runs(self):
        self.begin()
        reply = self.expect(self.attempt(80), "gain_proven")
        self.assertEqual((reply["pairs"], reply["runs"]), (11, 60))
        self.assertEqual((self.root / "runs/80").read_text(), "60\n")
        self.assertLess(self.expect(self.attempt(90), "no_gain")["runs"], 20)
        self.expect(self.ask("report", "--out", self.root / "report.html"), "ok")
        self.expect(self.ask("verify"), "ok")

    def test_one_bad_run_after_the_proof_refuses(self):
        self.begin()
        for cost, rarely, code, word in [
            (80, "exit 1", "benchmark_failed", "exited with 1"),
            (81, "ANSWER=41", "output_differs", "41"),
            (82, "SIZE=6", "guard", "beyond the limit"),
            (83, "COST=9000", "no_gain", "the mean of 120 runs is worse"),
        ]:
            self.assertEqual(self.expect(self.attempt(cost, rarely), code, word)["pairs"], 11)
        self.expect(self.attempt(82, "SIZE=6", "--retry"), "duplicate")
        self.expect(self.ask("verify"), "ok")

    def test_a_candidate_that_only_seemed_exact_is_refused(self):
        self.begin(noise="normal", metric=reader("exact"))
        self.assertEqual(self.expect(self.attempt(90), "gain_proven")["pairs"], 3)
        self.expect(self.attempt(80, "COST=600"), "no_gain", "vary after all")
        self.expect(self.ask("verify"), "ok")

    def test_it_keeps_to_its_seconds(self):
        self.begin(soak_seconds=1e-3)
        self.assertEqual(self.expect(self.attempt(80), "gain_proven")["runs"], 11)
        self.expect(self.ask("verify"), "ok")

    def test_the_default_applies_to_a_plain_contract(self):
        self.init(benchmark={"noise": None, "soak_seconds": None})
        reply = self.expect(self.evaluate(work(50)), "gain_proven")
        seconds = [
            pair[side]["wall_seconds"]
            for series in self.record(1)["series"]
            for pair in series["pairs"]
            for side in ("control", "candidate")
        ]
        self.assertTrue(reply["runs"] == 60 or sum(seconds) >= 10, reply)
