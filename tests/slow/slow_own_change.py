"""A round's change is shown against its control; the winner's and the limits' are cumulative."""

from tests.evidence import BEST, FIXTURE, EvidenceTest
from tests.support import python, work

TABLE = {"src/table.txt": "".join(f"row {n}\n" for n in range(150))}
ONE_LINE = {"files": 1, "added": 1, "removed": 1}


class OwnChange(EvidenceTest):
    def win(self, **contract):
        self.init(**contract)
        self.expect(self.evaluate(work(80) | TABLE), "gain_proven")

    def test_a_small_step_on_a_large_win_reads_as_small(self):
        self.win()
        step = self.candidate(work(60) | TABLE)
        self.assertEqual(self.ask("screen", "--candidate", step)["changed"], ONE_LINE)
        self.assertEqual(self.expect(self.evaluate(step), "gain_proven")["changed"], ONE_LINE)
        self.assertEqual(self.ask("status", "--round", 2)["changed"], ONE_LINE)
        patch = self.state / "rounds/002/change.patch"
        self.assertIn("-COST = 80\n+COST = 60\n", patch.read_text())
        self.assertNotIn("row", patch.read_text())

        long = {"src/long.txt": "x\n" * 500}  # and it drops the table
        reply = self.expect(self.evaluate(work(60) | long), "no_gain")
        self.assertEqual(reply["changed"], {"files": 2, "added": 500, "removed": 150})
        self.expect(self.ask("verify"), "ok")
        for name in ("report.md", "report.html"):
            self.expect(self.ask("report", "--out", self.root / name), "ok")
            report = (self.root / name).read_text("utf-8").replace("\\", "")
            self.assertIn("2 files, +151 -1", report)
            self.assertIn("1 file changed against round 1", report)
            self.assertIn("export --round 3 --against 2 --patch", report)

        patch.write_bytes(patch.read_bytes().replace(b"-COST = 80", b"-COST = 100"))
        self.forge(2, lambda record: None)
        self.expect(self.ask("verify"), "corrupt", "change.patch does not turn round 1 into")

    def test_an_inherited_incumbent_is_the_control(self):
        self.win()
        parent, self.state = self.state, self.root / "child"
        self.expect(self.ask("init", "--parent", parent), "ready")
        self.assertEqual(self.evaluate(work(60) | TABLE)["changed"], ONE_LINE)
        self.expect(self.ask("verify"), "ok")

    def test_small_steps_do_not_add_up_past_the_policy(self):
        self.win(change_policy={"max_lines": 153})
        reply = self.expect(self.evaluate(work(60, extra="#\n#\n") | TABLE), "policy", "max_lines")
        self.assertEqual(reply["changed"], {"files": 1, "added": 3, "removed": 1})
        self.expect(self.ask("verify"), "ok")

    def test_the_reviewer_sees_the_whole_change(self):
        whole = "import json, sys; sys.exit('+row 149' not in json.load(sys.stdin)['diff'])"
        self.win(review={"argv": python("-c", whole)})
        self.expect(self.evaluate(work(60) | TABLE), "gain_proven")

    def test_format_1_recorded_other_counts_than_are_shown(self):
        self.state = FIXTURE / "state"
        shown = self.ask("status", "--round", BEST)
        flags = ("--against", shown["control"], "--patch", self.root / "patch")
        self.assertEqual(shown["changed"]["files"], self.ask("export", *flags)["files"])
        self.assertNotEqual(shown["changed"], self.record(BEST)["changed"])
