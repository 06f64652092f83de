"""Slips that would switch a check off, and the honest contracts that look like them."""

import json
import unittest

from improvement.base.errors import Stop
from improvement.contract.load import load_contract
from improvement.contract.typos import mistyped_paths
from tests.test_contract import GUARD, SMALLEST, edited

SUITE = {"pattern": r"^(?P<name>\S+) (?P<value>\S+) (?P<unit>\S+)"}


def problem(changes):
    try:
        load_contract(json.dumps(edited(changes, SMALLEST)).encode())
    except Stop as stop:
        return stop.reason
    return None


class Slips(unittest.TestCase):
    def test_a_shell_operator_as_a_token(self):
        for operator in ("&&", "||", "|", ";", "&", ">", ">>", "<", "2>&1", "2>/dev/null", "|&"):
            for key in ("gates.0.argv", "benchmark.argv"):
                with self.subTest(operator=operator, key=key):
                    said = problem({key: ["make", "a b", operator, "x"]})
                    self.assertIn(json.dumps(["sh", "-c", f"make 'a b' {operator} x"]), said)
        self.assertIn("&&", problem({"gates.0.argv": ["sh", "-c", "make", "&&", "false"]}))
        self.assertIn("&&", problem({"gates.0.argv": ["find", "-exec", "a", ";", "&&", "b"]}))

    def test_operators_that_a_program_expects(self):
        for argv in (
            ["find", ".", "-exec", "lint", "{}", ";"],
            ["sh", "-c", "make && make test > log"],
            ["sh", "-c", 'join -t "$1" a b', "sh", "|"],
            ["cut", "-d", ";", "-f1", "data"],
            ["check", "--separator", "|"],
            ["cmd.exe", "/c", "a", "&&", "b"],
            ["expr", "2", ">", "1"],
            ["go", "test", "-run", "A|B"],
        ):
            with self.subTest(argv=argv):
                self.assertIsNone(problem({"gates.0.argv": argv}))

    def test_a_loss_that_nothing_can_pass(self):
        higher = GUARD | {"direction": "higher"}
        self.assertIn("write 0.05", problem({"guards": [higher | {"max_relative_loss": 5}]}))
        self.assertIn("write 0.01", problem({"guards": [higher | {"max_relative_loss": 1}]}))
        self.assertIsNone(problem({"guards": [higher | {"max_relative_loss": 0.9}]}))
        self.assertIsNone(problem({"guards": [GUARD | {"max_relative_loss": 1}]}))
        changes = {"benchmark.direction": "higher", "benchmark.max_member_loss": 5}
        self.assertIn("benchmark.max_member_loss", problem(changes))

    def test_readers_of_suites(self):
        self.assertIsNone(problem({"benchmark.metric": SUITE, "benchmark.focus": ["a*"]}))
        self.assertIsNone(problem({"benchmark.same_output": {"pattern": "(a)|(b)"}}))
        for changes, said in (
            ({"benchmark.focus": ["a*"]}, "no named values"),
            ({"benchmark.metric": {"pattern": "(?P<nmae>a)(?P<value>1)"}}, '"nmae"'),
            ({"benchmark.metric": SUITE | {"name": "id"}}, "goes with a path"),
            ({"benchmark.metric": SUITE | {"pick": "first"}}, '"last"'),
            ({"benchmark.metric": {"measure": "wall_seconds", "pick": "last"}}, "remove pick"),
            ({"benchmark.same_output": {"pattern": "a"}}, "0 groups"),
            ({"benchmark.tolerance": 1}, "0.5 at most"),
        ):
            with self.subTest(changes=changes):
                self.assertIn(said, problem(changes))

    def test_an_allowed_path_with_a_typing_error(self):
        files = ["src/parser.py", "src/a.py", "src/lib.c", "src/v1/x", "Makefile"]
        for typed, meant in (
            ("scr", "src"),
            ("srcs", "src"),
            ("Src", "src"),
            ("src/parse.py", "src/parser.py"),
            ("src/parsor.py", "src/parser.py"),
            ("scr/parser.py", "src/parser.py"),
            ("src/parser", "src/parser.py"),
            ("src/parser.yp", "src/parser.py"),
            ("makefile", "Makefile"),
        ):
            with self.subTest(typed=typed):
                self.assertIn(f"and {meant} does", "".join(mistyped_paths([typed], files)))
        honest = [".", "src", "src/fast.py", "src/b.py", "src/lib.h", "src/parser2.py", "src/v2"]
        honest += ["src/_parser.py", "src/parser.pyx"]
        self.assertEqual([*mistyped_paths(honest, files)], [])
