"""A suite, as replies, the terminal and both reports show it."""

import hashlib
import json
import os
import shutil

from improvement.verdict.phrases import TIMES
from improvement.workspace.measuring_lock import measuring_lock
from tests import test_inputs
from tests.evidence import FIXTURE
from tests.support import posix_only, wait_until, work
from tests.test_report import HOSTILE, Page, ReportCase

BENCH = """import sys
sys.path[0] = 'src'
import work
sys.stdout.reconfigure(encoding='utf-8')
for name, ns in work.TIMES.items():
    print(name, 'took', ns, 'ns/op')
print('heap', work.HEAP, 'kB')
"""
SUITE = {"pattern": r"^(?P<name>.+) took (?P<value>\S+) (?P<unit>\S+)"}
HEAP = {
    "name": "heap",
    "metric": {"pattern": r"^heap (\d+)"},
    "direction": "lower",
    "max_relative_loss": 0.5,
}


def suite(heap=2000, **times):
    return work(extra=f"TIMES = {times!a}\nHEAP = {heap}\n")


class Suites(ReportCase):
    def begin(self, files, **benchmark):
        files = files | {"checks/bench.py": BENCH}
        self.init(files, benchmark={"metric": SUITE} | benchmark, guards=[HEAP])

    def test_members_and_guards_go_by_name(self):
        self.begin(suite(small=12400, large=8e6, same=50))
        winner = self.candidate(suite(2400, small=6200, large=2e6, same=50))
        won = self.expect(self.evaluate(winner), "gain_proven")
        gains = {"same": 0, "large": 0.75, "small": 0.5}
        for reply in (won, self.ask("recheck"), self.ask("status")["incumbent"]):
            self.assertEqual((reply["members"], reply["guards"]), (gains, {"heap": -0.2}))
        self.assertIn("cpu", won["costs"])
        incumbent = self.ask("status")["incumbent"]
        self.assertEqual(os.path.realpath(incumbent["location"]), str(winner))
        self.assertEqual(incumbent["fingerprint"], self.record(1)["candidate"]["tree"])
        lost = self.expect(self.evaluate(suite(small=186000, large=2e3, same=50)), "guard")
        self.assertEqual(next(iter(lost["members"].items())), ("small", -29))
        self.assertIn(f"small (30{TIMES} slower, 186 µs/op against 6.2 µs/op)", lost["reason"])
        page, text = Page(self.report(".html")), self.report(".md")
        self.assert_says(
            text.replace("`", ""),
            "## 50.0% better than the baseline in the geometric mean of 3 benchmarks",
            "| small | 12.4 µs/op | 6.2 µs/op | 50.0% better |",
            "| guard heap (within the 50% loss allowed) | 2 MB | 2.4 MB | 20.0% worse |",
            f"| small | 6.2 µs/op | 186 µs/op | 30{TIMES} slower |",
        )
        self.assertIn("large8 ms/op2 ms/op75.0% better", page.text.partition("Winner")[0])
        for form in (page.text, text.replace("`", "")):
            self.assert_says(form, "The evidence was verified", *won["cautions"])
            self.assert_says(form, " ".join(self.record(1)["machine"]["processor"].split()))
        detail = self.ask("status", "--round", 1)
        self.assertEqual(detail["machine"], self.record(1)["machine"])
        self.assertEqual(detail["members"], gains)

    @posix_only
    def test_long_and_hostile_names_stay_short_and_stay_text(self):
        names = [f"{n} {HOSTILE.replace(chr(27), '')} {'é' * 40}" for n in range(40)]
        self.begin(suite(**dict.fromkeys(names, 100)), focus=["1*"])
        reply = self.evaluate(suite(**dict.fromkeys(names, 50) | {names[7]: 104}))
        name, gain = next(iter(self.expect(reply, "gain_proven")["members"].items()))
        self.assertEqual((name[:2], gain), ("7 ", -0.04))
        self.assertEqual(min(self.ask("status")["incumbent"]["members"].values()), -0.04)
        page, text = Page(self.report(".html")), self.report(".md")
        self.assertFalse({tag for tag, _ in page.tags} & {"script", "img"})
        self.assertIn("in the geometric mean of 11 of 40 benchmarks", page.text)
        self.assertLess(len(text.encode()), 65_536)
        self.assert_says(text.partition("Measured")[0], "4.0% worse", "rows left out")
        shown = test_inputs.Terminal.on_a_terminal(self, "status")
        self.assertRegex(shown, r"7 .*100 ns/op +104 ns/op +4.0% worse")


class Circumstances(ReportCase):
    def test_a_wait_for_another_runner(self):
        resource = os.urandom(8).hex()
        self.init(benchmark={"exclusive": resource})
        with measuring_lock(resource, lambda _: None):
            where = "--state", self.state, "--candidate", self.candidate(work(50))
            runner = self.start("evaluate", *where)
            wait_until(lambda: self.ask("status").get("progress", {}).get("waited", 0) > 0.2)
        self.assertGreater(self.finish(runner)["waited"], 0.2)
        for form in (Page(self.report(".html")).text, self.report(".md")):
            self.assert_says(form, "Waited for another runner", "Programs and packages")

    def test_a_refused_file_shows_its_name_and_hash_alone(self):
        self.init()
        self.expect(self.evaluate({"token.txt": "MADE-UP"}), "out_of_scope")
        for form in (Page(self.report(".html")).text, self.report(".md")):
            self.assert_says(form, "token.txt", hashlib.sha256(b"MADE-UP").hexdigest())
            self.assertNotIn("MADE-UP", form)

    def test_format_1_gets_a_table_with_its_guards(self):
        shutil.copytree(FIXTURE / "state", self.state)
        guards = json.loads((self.state / "frozen.json").read_bytes())["contract"]["guards"]
        self.assertTrue(guards)
        table = self.report(".md").partition("Measured")[0]
        self.assert_says(table, *(f"| guard {guard['name']} (within" for guard in guards))
