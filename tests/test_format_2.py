"""A state directory of format 2 opens whole: a first look, a soak, and a step over a winner."""

from tests import ROOT
from tests.support import CampaignTest

FIXTURE = ROOT / "tests/fixtures/format-2"


class Format2(CampaignTest):
    def test_it_verifies_exports_and_reports(self):
        self.state = FIXTURE / "state"
        self.expect(self.ask("verify", "--head", (FIXTURE / "head").read_text().strip()), "ok")
        self.expect(self.ask("export", "--tree", self.root / "best"), "ok")
        self.assertIn("COST = 60", (self.root / "best/src/work.py").read_text())
        self.expect(self.ask("report", "--out", self.root / "report.md"), "ok")
        self.assertIn("40.0% better", (self.root / "report.md").read_text("utf-8"))

    def test_so_does_a_child_that_went_on_from_it(self):
        self.state = FIXTURE / "child"
        for file, rounds in (("head", 3), ("child-head", 4)):
            reply = self.ask("verify", "--head", (FIXTURE / file).read_text().strip())
            self.assertEqual(self.expect(reply, "ok")["pinned_rounds"], rounds)
        for flags, cost in (((), 30), (("--round", 3), 60)):
            self.expect(self.ask("export", *flags, "--tree", self.root / str(cost)), "ok")
            self.assertIn(f"COST = {cost}", (self.root / f"{cost}/src/work.py").read_text())
        self.expect(self.ask("report", "--out", self.root / "report.md"), "ok")
        for words in ("70.0% better", "round 3, 40.0% better", "summed over 2 generations"):
            self.assertIn(words, (self.root / "report.md").read_text("utf-8"))
