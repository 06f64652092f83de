"""Suites, units and limits through the command line, with the default test of signs."""

from improvement.state.records import seal
from tests.evidence import EvidenceTest, sha256
from tests.support import RUNNER, linux_only, python, work, write

PRINTS = (
    "import sys\nsys.path[0] = 'src'\nSEED = int(sys.argv[1])\nexec(open('src/out.py').read())\n"
)
BLIND = """
import os, runpy, sys
del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
from improvement import process
def start(*terms, real=process.start):
    launcher = real(*terms)
    launcher.measures_memory = False
    return launcher
process.start = start
runpy.run_path(sys.argv[0], run_name="__main__")
"""
LINES = {"pattern": r"^(?P<name>\w+): (?P<value>\S+)"}
ERRORS = {"name": "errors", "metric": {"pattern": r"^errors (\d+)"}, "direction": "lower"}


def prints(*lines):
    """Each line is an f-string, which may use SEED."""
    return {"src/out.py": "".join(f"print(f{line!r})\n" for line in lines)}


def suite(**times):
    return prints(*(f"{name}: {time}" for name, time in times.items()))


class SuiteTest(EvidenceTest):
    def begin(self, files, benchmark=(), **contract):
        benchmark = {"metric": LINES, "noise": None, **dict(benchmark)}
        contract = {"limits": {"max_rounds": 8}, "benchmark": benchmark, **contract}
        return self.init({"checks/bench.py": PRINTS} | files, **contract)

    def verdict(self, number, series=0):
        return self.record(number)["series"][series]["verdict"]

    def expect_forged(self, number, edit, words):
        sound = self.unsealed(f"rounds/{number:03}/round.json")
        with self.subTest(words=words):
            self.forge(number, edit)
            self.expect(self.ask("verify"), "corrupt", words)
        self.forge(number, lambda record: (record.clear(), record.update(sound)))


class Members(SuiteTest):
    def test_the_mean_wins_only_with_every_member_there_and_none_slower(self):
        self.begin(suite(a="10 us", b="100 ms", c="1 s"))
        self.expect(self.evaluate(suite(a="1 us", b="10 ms", c="1.1 s")), "guard", "member c")
        self.expect(self.evaluate(suite(a="1 us", b="10 ms")), "bad_metric", "lacks 'c'")
        self.expect(self.evaluate(suite(a="1 us", b="1 MB", c="1 s")), "bad_metric", "'MB'")
        self.expect(self.evaluate(suite(a="0 us", b="9 ms", c="1 s")), "bad_metric", "'a' is 0")
        reply = self.expect(self.evaluate(suite(a="5 us", b="0.1 s", c="500 ms")), "gain_proven")
        self.assertAlmostEqual(reply["gain"], 1 - 0.25 ** (1 / 3), 5)
        verdict = self.verdict(5)
        found = {
            n: (m["gain"], m["medians"]["candidate"], m["unit"])
            for n, m in verdict["members"].items()
        }
        self.assertEqual(found, {"a": (0.5, 5, "us"), "b": (0, 100, "ms"), "c": (0.5, 0.5, "s")})
        self.assertEqual((verdict["unit"], round(verdict["medians"]["control"])), ("us", 10_000))
        self.expect(self.ask("verify"), "ok")

        def of(record):
            return record["series"][0]

        for edit, words in (
            (lambda r: of(r)["pairs"][0]["candidate"]["members"].update(b=99), "a sample"),
            (lambda r: of(r)["verdict"]["members"]["b"].update(gain=0.1), "a verdict"),
            (lambda r: of(r)["verdict"]["members"].update(d=verdict["members"]["a"]), "a verdict"),
            (lambda r: of(r)["member_rule"].update(minimum=-0.5), "a rule"),
            (lambda r: of(r)["units"]["metric"].update(a="ns"), "a rule"),
            (lambda r: r["costs"].update(cpu=0.001), "other figures"),
            (lambda r: r.pop("cautions"), "other cautions"),
        ):
            self.expect_forged(5, edit, words)

    def test_focus_and_losses_against_the_incumbent_and_the_baseline(self):
        self.begin(suite(hot=100, cold=100, warm=100), {"focus": ["h*"]})
        self.expect(self.evaluate(suite(hot=100, cold=10, warm=10)), "no_gain")
        reply = self.expect(self.evaluate(suite(hot=50, cold=104, warm=50)), "gain_proven")
        self.assertEqual(reply["gain"], 0.5)
        slower = self.candidate(suite(hot=20, cold=104, warm=60))
        self.expect(self.ask("screen", "--candidate", slower), "guard", "member warm")
        self.expect(self.evaluate(slower), "guard", "round 2", "member warm")
        self.expect(self.evaluate(suite(hot=20, cold=108, warm=50)), "guard", "baseline", "cold")
        self.expect(self.ask("verify"), "ok")

    def test_max_ratio_holds_for_each_member(self):
        self.begin(suite(a=1000, b=1, c=1), {"max_ratio": 100})
        self.expect(self.evaluate(suite(a=1, b=1, c=1)), "implausible", "member a")

    def test_init_refuses_a_mistyped_allowed_path(self):
        self.expect(self.try_init(allowed_changes=["scr"]), "bad_contract", "and src does")

    def test_a_focus_that_matches_nothing_costs_no_round(self):
        self.begin(suite(a=1, b=1), {"focus": ["c*"]})
        self.expect(self.evaluate(suite(a=0.5, b=0.5)), "control_failed", "'c*'", "'a', 'b'")

    def test_a_win_says_what_it_costs_and_does_not_cover(self):
        self.begin(suite(a=2), sandbox={"enabled": False})
        hungry = {"src/out.py": "x = b'x' * (64 << 20); print('a: 1')"}
        self.expect(self.evaluate(hungry), "gain_proven")
        record = self.record(1)
        labels = {caution.partition(":")[0] for caution in record["cautions"]}
        self.assertEqual(labels - {"memory", "time"}, {"sandbox", "output", "tests"})
        self.assertTrue("memory" in labels or record["costs"]["memory"] > 2, record["costs"])

    def test_memory_that_cannot_be_measured_decides_nothing(self):
        memory = {"name": "memory", "metric": {"measure": "peak_rss_bytes"}, "limit": 1e12}
        write(self.root, {"blind.py": BLIND})
        self.begin(suite(a=2))
        self.runner = (str(self.root / "blind.py"), RUNNER)
        self.expect(self.evaluate(suite(a=1)), "gain_proven")
        self.assertNotIn("memory", self.record(1)["costs"])
        self.assertIn("memory: not measured on this platform", self.record(1)["cautions"])
        self.state = self.root / "guarded"
        self.expect(self.try_init(guards=[ERRORS | memory]), "bad_contract", "cannot measure")
        self.runner = (RUNNER,)
        self.begin(suite(a=2), guards=[ERRORS | memory])
        self.runner = (str(self.root / "blind.py"), RUNNER)
        self.expect(self.evaluate(suite(a=1)), "control_failed", "cannot measure peak_rss_bytes")


class Limits(SuiteTest):
    def counting(self, cost, breaks_at):
        """Errors in just that one of its own samples, counted in a file outside."""
        count = self.root / "open" / f"count-{self._candidates}"
        source = f"f = open({str(count)!r}, 'a'); f.write('x')\n"
        source += f"print('cost: {cost}'); print('errors', int(f.tell() == {breaks_at}))\n"
        return self.candidate({"src/out.py": source})

    def test_one_sample_breaks_a_limit_for_good(self):
        (self.root / "open").mkdir()
        sandbox = {"writable": [str(self.root / "open")]}
        guards = [ERRORS | {"limit": 0}]
        self.begin(prints("cost: 100", "errors 0"), {"warmup": 1}, guards=guards, sandbox=sandbox)
        for breaks_at in (1, 6):  # the warm-up, and a later sample
            tree = self.counting(50, breaks_at)
            self.expect(self.evaluate(tree), "guard", "errors", "a sample read 1")
            self.expect(self.evaluate(tree, "--retry"), "duplicate", "fix the cause")
        self.expect(self.evaluate(self.counting(50, 0)), "gain_proven")
        self.assertEqual(self.verdict(3)["guards"]["errors"]["decision"], "pass")
        self.expect(self.evaluate(self.counting(20, 2)), "guard", "round 3")
        self.expect(self.ask("recheck", "--tree", self.counting(50, 3)), "guard", "errors")
        self.expect(self.ask("verify"), "ok")

    @linux_only
    def test_a_limit_holds_in_the_sample_whose_usage_is_watched(self):
        (self.root / "open").mkdir()
        memory = {"name": "memory", "metric": {"measure": "peak_rss_bytes"}, "limit": 1e12}
        guards = [ERRORS | {"limit": 0}, ERRORS | memory]
        sandbox = {"writable": [str(self.root / "open")]}
        ready = self.begin(prints("cost: 100", "errors 0"), guards=guards, sandbox=sandbox)
        if ready["sandbox"] == "process":
            self.skipTest("no sample is watched in this tier")
        tree = self.counting(50, ready["least_pairs"] + 1)
        self.expect(self.evaluate(tree), "guard", "errors", "usage.log")
        self.expect(self.evaluate(tree, "--retry"), "duplicate")
        self.expect(self.ask("verify"), "ok")

    def test_a_limit_stays_in_the_baselines_unit(self):
        guard = {"name": "wait", "metric": {"pattern": r"^wait (\S+)"}, "direction": "lower"}
        self.begin(prints("cost: 100", "wait 400 ms"), guards=[guard | {"limit": 500}])
        self.expect(self.evaluate(prints("cost: 50", "wait 0.6 s")), "guard", "read 600")
        self.expect(self.evaluate(prints("cost: 50", "wait 900 us")), "gain_proven")
        self.expect(self.evaluate(prints("cost: 25", "wait 950 us")), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    def test_a_baseline_that_changes_its_unit_gives_a_bound_no_meaning(self):
        wavers = prints("cost: {'999 us' if SEED % 2 else '1 ms'}")
        self.begin(wavers, {"min_relative_gain": None, "min_absolute_gain": 1, "repeats": 40})
        self.expect(self.evaluate(prints("cost: 1 us")), "control_failed", "one unit")

    def test_a_guard_holds_for_each_member_and_on_recheck(self):
        each = {"pattern": r"^allocs (?P<name>\w+) (?P<value>\d+)"}
        guard = {"name": "allocs", "metric": each, "direction": "lower", "max_relative_loss": 0}
        self.begin(prints("cost: 100", "allocs a 0", "allocs b 9"), guards=[guard])
        more = self.candidate(prints("cost: 50", "allocs a 1", "allocs b 1"))
        self.expect(self.evaluate(more), "guard", "allocs: a")
        self.expect(self.evaluate(prints("cost: 50", "allocs a 0", "allocs b 1")), "gain_proven")
        self.expect(self.ask("recheck", "--tree", more), "guard", "allocs: a")
        self.expect(self.ask("verify"), "ok")

    def test_the_holdout_keeps_the_limits_that_its_control_keeps(self):
        def out(cost, errors):
            size = "size {9 if sys.argv[2:] else 1}"
            return prints(f"cost: {cost}", f"errors {{{errors} if sys.argv[2:] else 0}}", size)

        size = ERRORS | {"name": "size", "metric": {"pattern": r"^size (\d+)"}, "limit": 5}
        holdout = {"argv": python("checks/bench.py", "{seed}", "held")}
        self.begin(out(100, 0), guards=[ERRORS | {"limit": 0}, size], holdout=holdout)
        tree = self.candidate(out(50, 3))
        self.expect(self.evaluate(tree), "holdout")
        self.expect(self.evaluate(tree, "--retry"), "duplicate", "holdout")
        self.expect(self.evaluate(out(50, 0)), "gain_proven")
        self.expect(self.ask("verify"), "ok")


class Answers(SuiteTest):
    def test_a_wrong_answer_is_not_cleared_by_a_retry(self):
        same = {"same_output": {"pattern": "^(?!cost)(.*)"}, "tolerance": 1e-9}
        self.begin(prints("cost: 100", "n 7", "sum\t{0.1 + 0.2}"), same)
        for files, code, words in (
            (prints("cost: 50", "n 7", "sum\t0.31"), "output_differs", "0.31"),
            (prints("cost: 50", "n 7"), "output_differs", "control printed"),
            (work(answer=0), "gate_failed", "answer"),
        ):
            tree = self.candidate(files)
            self.expect(self.evaluate(tree), code, words)
            self.expect(self.evaluate(tree, "--retry"), "duplicate", code)
        self.expect(self.evaluate(prints("cost: 50", "n 7", "sum\t0.3")), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    def test_verify_refuses_a_later_round_for_a_refuted_tree(self):
        self.begin(suite(a=2))
        tree = self.candidate(suite(a=3))
        self.expect(self.evaluate(tree), "no_gain")
        self.expect(self.evaluate(tree, "--retry"), "no_gain")
        first = self.unsealed("rounds/001/round.json")
        first |= {"code": "output_differs", "series": [], "costs": None}
        first |= dict.fromkeys(("gain", "interval", "pairs", "medians", "gain_over_baseline"))
        write(self.state, {"rounds/001/round.json": seal(first)})
        self.forge(2, lambda record: record.update(previous=sha256(seal(first))))
        self.expect(self.ask("verify"), "corrupt", "refuted")

    def test_a_gate_with_a_tolerance(self):
        gate = {"name": "sum", "argv": python("src/sum.py"), "same_output": True, "tolerance": 1e-9}
        self.begin(suite(a=2) | {"src/sum.py": "print(0.1 + 0.2)"}, gates=[gate])
        self.expect(self.evaluate({"src/sum.py": "print(0.31)"}), "output_differs", "0.31")
        self.expect(self.evaluate(suite(a=1) | {"src/sum.py": "print(0.3)"}), "gain_proven")
        self.expect(self.ask("verify"), "ok")
        self.expect_forged(2, lambda r: r["checks"][-1].pop("control_stdout"), "without passing")

    def test_fewer_tests_passed_fails_the_gate(self):
        def tests(out, err):
            source = f"import sys; print('{out} passed'); print('{err} passed', file=sys.stderr)"
            return {"src/tests.py": source}

        gate = {"name": "tests", "argv": python("src/tests.py"), "passes": r"(\d+) passed"}
        self.begin(suite(a=2) | tests(70, 8), gates=[gate])
        self.expect(self.evaluate(suite(a=1) | tests(71, 8)), "gain_proven")
        self.expect(self.evaluate(suite(a=0.5) | tests(71, 7)), "gate_failed", "78 of", "79")
        self.expect(self.ask("verify"), "ok")
        self.expect_forged(2, lambda r: [c.update(passes=79) for c in r["checks"]], "other tests")
        self.expect_forged(1, lambda r: r["checks"][-1].update(control_passes=1), "misreports")

    def test_a_new_test_does_not_make_up_for_a_skipped_one(self):
        gate = {"name": "tests", "argv": python("src/tests.py"), "passes": r"(\d+) passed"}
        self.begin(suite(a=2) | {"src/tests.py": "print('7 passed, 1 skipped')"}, gates=[gate])
        for said in ("7 passed, 2 skipped", "8 passed, 1 skipped\n--- SKIP: TestHas"):
            reply = self.evaluate(suite(a=1) | {"src/tests.py": f"print({said!r})"})
            self.expect(reply, "gate_failed", "skipped 2 tests")
        self.expect(
            self.evaluate(suite(a=1) | {"src/tests.py": "print('8 passed')"}), "gain_proven"
        )
        self.expect(self.ask("verify"), "ok")

    def test_a_count_that_finds_no_test_is_the_contracts_fault(self):
        gate = {"name": "tests", "argv": python("checks/gate.py"), "passes": r"(\d+) passed"}
        self.begin(suite(a=2), gates=[gate])
        self.expect(self.evaluate(suite(a=1)), "control_failed", "passes")
