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
