"""The table of tools, on recorded output. tests/slow/slow_tools.py runs the programs."""

import json
import unittest

from improvement.base.errors import Stop
from improvement.model.contract import Reader
from improvement.readers.read import count_passes, read_amounts
from improvement.templates import passes, tools
from tests import ROOT
from tests.drafted import Drafted
from tests.support import posix_only

FIXTURES = ROOT / "tests/fixtures/readers"


def read(recipe, output):
    amounts = read_amounts(Reader(**recipe.metric), output.encode())
    return {" ".join(name.split()): amount.value for name, amount in amounts.items()}


def recorded(name):
    return (FIXTURES / name).read_text(encoding="utf-8")


class Table(unittest.TestCase):
    def test_each_output_is_one_tools_alone(self):
        for name, tool in [
            ("jmh.txt", tools.JMH),
            ("criterion.txt", tools.CRITERION),
            ("go-test.txt", tools.GO),
            ("google-benchmark.json", tools.GOOGLE_BENCHMARK),
        ]:
            self.assertEqual([t for t in tools.TOOLS if t.results_in(recorded(name))], [tool])

    def test_criterions_middle_estimate_goes_with_the_name_above_it(self):
        found = read(tools.CRITERION.recipes[-1], recorded("criterion.txt"))
        names = ["UnicodeXID/is_xid_start/unicode", "UnicodeXID/is_xid_start/ascii"]
        self.assertEqual(found, dict(zip(names, [71.359, 41.4], strict=True)))

    def test_jmh_is_read_in_the_direction_of_its_mode_and_never_in_part(self):
        _, times, rates = tools.JMH.recipes
        table = recorded("jmh.txt")
        self.assertEqual(rates.direction, "higher")
        self.assertEqual(read(rates, table)["B.sum 1000"], 2050335.839)
        self.assertEqual(len(read(rates, table)), 4)
        mixed = table + "B.other 10   avgt    3    5.784 \u00b1   33.883  ns/op\n"
        for recipe, output in [(times, table), (times, mixed), (rates, mixed)]:
            self.assertRaises(Stop, read, recipe, output)

    def test_criterions_flags_follow_cargos(self):
        for command, start in [
            ("cargo bench", "cargo bench --bench * -- --warm-up-time"),
            ("cargo bench --bench a", "cargo bench --bench a -- --warm-up-time"),
            ("cargo bench -- parse", "cargo bench -- parse --warm-up-time"),
        ]:
            recipe = next(r for r in tools.CRITERION.recipes if r.fits(command.split()))
            asked = tools.CRITERION.argv(recipe, command.split(), {})
            self.assertEqual(" ".join(asked)[: len(start)], start)


class Passes(unittest.TestCase):
    def test_two_tests_pass_and_one_skips(self):
        for pattern, output in [
            (passes.PYTEST, "a.py ..s\n==== 2 passed, 1 skipped in 0.01s ===="),
            (
                passes.UNITTEST,
                "a (T.a) ... ok\nb (T.b) ... skipped 'ok'\nc (T.c)\nIt is. ... ok\nOK",
            ),
            (passes.CARGO, "test result: ok. 1 passed; 0 failed; 1 ignored\n" * 2),
            (passes.GO, "--- PASS: TestA (0s)\n    --- PASS: TestA/b (0s)\n--- SKIP: TestC\nPASS"),
            (passes.CTEST, "1/3 Test #1: a ..   Passed\n" * 2 + "3/3 Test #3: c ...***Skipped"),
            (passes.JAVASCRIPT, " Test Files  1 passed (1)\n      Tests  2 passed | 1 skipped (3)"),
            (passes.JAVASCRIPT, "Test Suites: 1 passed\nTests:  1 skipped, 2 passed, 3 total"),
            (passes.JAVASCRIPT, "# tests 3\n# pass 2\n# skipped 1"),
            (passes.JAVASCRIPT, "  2 passing (4ms)\n  1 pending"),
            (passes.GOOGLETEST, "[  PASSED  ] 2 tests.\n[  SKIPPED ] 1 test"),
            (passes.TAP, "1..3\nok 1 a\nok 2 # SKIP\nok 3"),
        ]:
            self.assertEqual(count_passes(pattern, output.encode()), 2, output)


@posix_only
class Fixing(Drafted):
    def test_a_tool_behind_a_script_is_an_error_until_the_contract_is_fixed(self):
        script = '. src/a.sh; echo "BenchmarkA-2 9 $a ns/op"; echo "BenchmarkB-2 9 400 ns/op"'
        gates = {"tests": ["sh", "-c", ". src/a.sh"]}
        self.template({"src/a.sh": "a=100", "go.sh": script}, "sh go.sh", gates=gates)
        self.refused("go test -bench reports 2", json.dumps("benchmark.same_output: remove it"))
        self.assertEqual(self.fixed()["median"], 200)
        self.assertEqual(
            self.expect(self.evaluate({"src/a.sh": "a=25"}), "gain_proven")["gain"], 0.5
        )
