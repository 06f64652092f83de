import math
import random
import re
import unittest
from html.parser import HTMLParser

from improvement.changes.change import Change, File
from improvement.model.frozen import ContractChange
from improvement.state.campaign import Campaign
from improvement.views.report import diffs, markdown, model, terms
from improvement.views.report.axis import Axis
from tests.evidence import FIXTURE
from tests.support import CampaignTest, linux_only, python, work

HOSTILE = (
    "</title></pre><script>alert(1)</script><img src=x> @octocat #1 GH-2 www.example.com "
    "https://example.com a@example.com [x](y) ``` `a|b\\|` :smile: $x$ deadbeef \u202e\x1b[31m"
)
# Prints what only the holdout knows, and fails a candidate that says so.
HOLDOUT = (
    "import sys\nsys.path[0] = 'src'\nimport work\nprint('SECRET-LOG')\n"
    "assert not hasattr(work, 'OVERFIT'), 'SECRET-FAILURE'\n"
    "print('{\"cost\": %s}' % (work.COST * 7777,))\n"
)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.text = source, [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def round(self, number):
        return Page(self.source.split(f'id="round-{number}">')[1].split("</details>")[0])


class ReportCase(CampaignTest):
    def report(self, ending):
        out = self.root / f"report{ending}"
        out.unlink(missing_ok=True)
        reply = self.expect(self.ask("report", "--out", out), "ok")
        text = out.read_bytes().decode("utf-8")
        self.assertIn(reply["head"], text)
        return text

    def assert_says(self, text, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, text)


class ReportTest(ReportCase):
    def test_a_campaign_with_every_defence(self):
        self.init(
            {"hidden/bench.py": HOLDOUT},
            holdout={"argv": python("hidden/bench.py", "SECRET-ARGV"), "paths": ["hidden"]},
            guards=[{"name": "cap", "metric": "cost", "direction": "lower", "limit": 90}],
            review={"argv": python("-c", "print('reads well')")},
        )
        self.evaluate(work(80) | {"src/new.py": "FIRST = 1\n"}, "--note", "one", "--author", "ann")
        self.evaluate(work(40) | {"src/new.py": "FIRST = 1\n"})
        self.evaluate(work(20, extra="OVERFIT = 1\n"))
        self.evaluate(work(60))  # meets only the incumbent, and is 40% better than the baseline
        page, text = Page(self.report(".html")), self.report(".md")
        for form in (page.text, text):
            self.assert_says(form, "60.0% better than the baseline in cost", "+FIRST = 1")
            self.assert_says(form, "guard cap", "within the limit of 90", "reads well", "ann")
            self.assert_says(form, self.record(1)["sandbox"], "benchmark.min_relative_gain")
        for form in (page.source, text):
            self.assertNotRegex(form, r"SECRET|holdout-against|hidden/|777,700|622,160|311,080")
        self.assert_says(page.round(2).text, "against round 1", "-COST = 80", "pass holdout")
        self.assertNotIn("FIRST", page.round(2).text)
        self.assertIn("fail holdout", page.round(3).text)
        second = page.round(2)
        pairs = [len(s["pairs"]) for s in self.record(2)["series"] if s["benchmark"] != "holdout"]
        self.assertEqual([tag for tag, _ in second.tags].count("circle"), sum(pairs))
        self.assertAlmostEqual(model.read(Campaign(str(self.state))).standings[3].gain, 0.4)
        # Nothing varies, so any step will do; over the baseline it takes the minimum.
        self.assert_says(second.text, "Threshold 0%")
        self.assert_says(page.round(1).text, "Threshold 5%")
        (self.state / "rounds/002/round.json").unlink()
        self.expect(self.ask("report", "--out", self.root / "x.md"), "corrupt", "rounds/002")
        self.assertFalse((self.root / "x.md").exists())

    def test_a_round_that_is_an_error(self):
        self.init(work(answer=0))
        self.expect(self.evaluate(work(50)), "control_failed")
        for form in (Page(self.report(".html")).text, self.report(".md")):
            self.assert_says(form, "control failed", "0 of 20", "AssertionError", "+COST = 50")

    @linux_only
    def test_users_text_stays_text(self):
        self.init(objective=HOSTILE.replace("\x1b", ""))
        files = work(extra=f"raise SystemExit({HOSTILE!r})\n")
        files |= {"src/<b>\udcff\n`|.txt": f"````\n{HOSTILE}\n".encode() + b"\xfe\n"}
        reply = self.evaluate(files, "--note", f"{HOSTILE}\n\n# @two", "--author", HOSTILE)
        self.expect(reply, "gate_failed")
        page, text = Page(self.report(".html")), self.report(".md")
        self.assertFalse({tag for tag, _ in page.tags} & {"script", "img", "link"})
        links = {attrs["href"] for _, attrs in page.tags if "href" in attrs}
        self.assertEqual(links, {"#round-1", "#contract", "#evidence"})
        self.assertIn("default-src 'none'", page.source)
        for form in (page.text, text):
            self.assert_says(form, "<script>alert(1)", r"\u202e\x1b[31m", r"src/<b>\xff\n`|.txt")
            self.assert_says(form, r"+\xfe", "Output of gate answer", "No round has been accepted")
            self.assertTrue(form.replace("\n", "").isprintable())
        prose = re.sub(r"(?s)(`+)(?!`).*?(?<!`)\1(?!`)", "", text)
        self.assertNotRegex(prose, r"[@$\[`]|<script|#1|GH-|example|smile|deadbeef")

    def test_a_signed_score_and_its_next_generation(self):
        signed = {"direction": "higher", "min_relative_gain": None, "min_absolute_gain": 4}
        self.init(work(-10), benchmark=signed)
        self.evaluate(work(5))
        self.evaluate(work(2))
        report = model.read(Campaign(str(self.state)))
        self.assertEqual(report.outcome.figure, "15")
        self.assertEqual([standing.gain for standing in report.standings], [15, 12])
        many = report._replace(
            rounds=[
                report.rounds[n > 1]._replace(number=n, title="é" * 140) for n in range(1, 2001)
            ]
        )
        text = "".join(markdown.render(many))
        self.assertLess(len(text.encode()), 65_536)
        self.assert_says(text, "| 1 | accepted", "| 2000 |", "rounds left out", report.head)
        parent, self.state = self.state, self.root / "next"
        self.init(work(5), "--parent", parent, benchmark=signed | {"min_absolute_gain": 1})
        for form in (Page(self.report(".html")).text, self.report(".md")):
            self.assert_says(form, "Generation 1 won with", "benchmark.min_absolute_gain")
            self.assert_says(form, report.head, "round 1, 15 better than its baseline")
        self.expect(self.ask("report", "--out", self.root / "report.md"), "exists")
        reply = self.ask("report", "--out", self.root / "report.pdf")
        self.assertEqual((reply["code"], reply.exit_code), ("usage", 2))


def added(path, data):
    return Change(path, None, File("file", len(data), "0" * 64, lambda: data))


class PartsTest(unittest.TestCase):
    def test_a_long_file_is_cut_and_hides_no_other(self):
        changes = [added("a", b"x\n" * 5000), added("b", b"-- y\n"), added("c", b"\0")]
        diff = diffs.read(changes, 50, 7, 0)
        self.assertEqual((diff.cut, diff.files[0].added), (True, 5000))
        self.assertEqual(sum(len(file.lines) for file in diff.files), 50)
        self.assertIn("+-- y", diff.files[1].lines)
        self.assertIn("export --round 7", diff.pointer)
        self.assertFalse(diffs.read(changes[1:], 50, 7, 0).cut)
        self.assertTrue(diffs.read([added("wide", b"x" * 9000)], 50, 7, 0).cut)

    def test_an_axis_holds_any_finite_values(self):
        rng = random.Random(1)
        for _ in range(1000):
            pool = [0.0, 5e-324, 1e307, -1e307, rng.uniform(-1, 1) * 10 ** rng.randint(-320, 300)]
            values = rng.choices(pool, k=rng.randint(0, 6))
            axis = Axis([rng.choice(pool)], values, 5)
            self.assertTrue(0 in axis.ticks and 2 <= len(axis.ticks) <= 7, axis.ticks)
            self.assertTrue(all(0 <= axis.depth(value) <= 1 for value in [*values, math.inf]))

    def test_an_outlier_does_not_flatten_the_axis(self):
        axis = Axis([0.05], [0.1, 0.11, 0.12, -40.0], 5)
        self.assertTrue(-0.05 < axis.low < 0 and 0.12 < axis.high < 0.2)

    def test_the_holdouts_terms_are_withheld_from_the_lineage(self):
        frozen = Campaign(str(FIXTURE / "child")).frozen
        changes = [("holdout.min_relative_gain", 0.0777, 0.0177), ("limits.max_rounds", 3, 9)]
        parent = frozen.lineage[0]._replace(contract_changes=[ContractChange(*c) for c in changes])
        (found,) = terms.lineage(frozen._replace(lineage=[parent]))
        self.assertEqual([change.now for change in found.amendments], ["withheld", "9"])
        self.assertNotIn("77", str(found.amendments))
