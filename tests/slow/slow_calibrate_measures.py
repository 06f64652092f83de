"""`calibrate --fix` chooses the clock and the test, and keeps answers that look like results."""

import json

from tests import tiers
from tests.support import CONTRACT, PROJECT, CampaignTest, merged, posix_only, python, work, write


class Fixing(CampaignTest):
    def fix(self, files, **benchmark):
        write(self.baseline, PROJECT | files)
        file = self.root / "contract.json"
        terms = {"benchmark": {"noise": None, "min_relative_gain": 0.01} | benchmark}
        file.write_text(json.dumps(merged(CONTRACT, terms)))
        reply = self.cli("calibrate", "--contract", file, "--baseline", self.baseline, "--fix")
        return self.expect(reply, "ok"), json.loads(file.read_text())["benchmark"]


@posix_only
class Noise(Fixing):
    def test_exact_metrics_and_scores_of_training_are_normal_and_times_never(self):
        for line, pattern, noise in [
            ("size $COST", r"size (\S+)", "normal"),
            ("val_loss $COST.$$", r"val_loss (\S+)", "normal"),
            ("cost $COST.$$", r"cost (\S+)", None),
            ("took $COST ms", r"took (\S+)", None),
            ("apply_millis $COST.$$", r"apply_millis (\S+)", None),
            ("elapsed $COST", r"elapsed (\S+)", None),
        ]:
            files = {"src/work.sh": "COST=1000", "checks/bench.sh": f". src/work.sh\necho {line}"}
            argv = ["sh", "checks/bench.sh"]
            fixed = self.fix(files, argv=argv, metric={"pattern": pattern})[1]
            self.assertEqual(fixed.get("noise"), noise, line)

    def test_a_metric_line_that_tells_no_direction_stays_an_answer(self):
        script = '. src/work.sh\necho "METRIC total_ms=$COST.$$"\necho "METRIC checksum=$SUM"'
        files = {"src/work.sh": "COST=900 SUM=7", "checks/bench.sh": script}
        terms = {"metric": {"measure": "wall_seconds"}, "same_output": True}
        self.fix(files, argv=["sh", "checks/bench.sh"], **terms)
        where = "--contract", self.root / "contract.json", "--baseline", self.baseline
        self.expect(self.ask("init", *where), "ready")
        self.expect(self.evaluate({"src/work.sh": "COST=500 SUM=0"}), "output_differs")
        self.expect(self.evaluate({"src/work.sh": "COST=500 SUM=7"}), "gain_proven")


class Clocks(Fixing, tiers.Namespaces):
    # No clock can reach these tests' minimum, but the least bias would, and refuse the contract.
    runner = tiers.scene("no-bias")
    TERMS = {"argv": python("checks/bench.py"), "metric": {"measure": "wall_seconds"}}  # noqa: RUF012

    def test_a_program_that_computes_gets_the_sharpest_clock_that_it_needs(self):
        files = work(extra="for _ in range(1_000_000): pass")  # so that it outweighs a late wake-up
        reply, fixed = self.fix(files, **self.TERMS, min_relative_gain=1e-5)
        gains = reply["smallest_gains"]
        self.assertEqual([*gains], ["wall_seconds", "cpu_seconds", "shared_core_seconds"])
        self.assertEqual(gains[fixed["metric"]["measure"]], min(gains.values()))
        self.assertEqual(fixed["max_repeats"], 200)

    def test_a_program_that_waits_keeps_its_wall_time(self):
        files = work(extra="import time\ntime.sleep(0.1)")
        reply, fixed = self.fix(files, **self.TERMS, min_relative_gain=1e-5)
        self.assertEqual([*reply["smallest_gains"]], ["wall_seconds", "cpu_seconds"])
        self.assertEqual(fixed["metric"], self.TERMS["metric"])
