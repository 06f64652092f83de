import json
import unittest

from improvement.changes.change import Change
from improvement.changes.policy import check_policy, check_scope
from improvement.model.contract import ChangePolicy
from tests.support import contract_of
from tests.test_patch import file, oversized

NO_RULES = {"max_files": None, "max_lines": None, "denied_patterns": [], "editable_regions": False}
MARKED = b"""\
head
# EVOLVE-BLOCK-START
one
# EVOLVE-BLOCK-END
middle
/* EVOLVE-BLOCK-START */
two
<!-- EVOLVE-BLOCK-END -->
tail
"""


def refusal(check, rules, changes):
    outcome = check(rules, changes)
    return f"{outcome.code} {outcome.reason}" if outcome else "passed"


def added(path, kind="file"):
    return Change(path, None, file(b"x\n", kind))


def edit(old, new):
    return Change("f", file(old), file(new))


class ScopeTest(unittest.TestCase):
    def scope(self, *changes, allowed=("src",), protected=("src/a/tests",)):
        contract = contract_of(allowed_changes=allowed, protected_paths=protected)
        return refusal(check_scope, contract, changes)

    def test_prefixes(self):
        for path, outcome in {
            "src/x": "passed",
            "src/a/tests2": "passed",
            "src2/x": "out_of_scope .*src2/x.*only src",
            "src/a/tests/x": "protected_changed .*src/a/tests/x",
            "src/a": "protected_changed",
        }.items():
            self.assertRegex(self.scope(added(path, "link")), "^" + outcome)

    def test_protected_comes_first(self):
        self.assertRegex(self.scope(added("out"), added("src/a/tests")), "^protected_changed")

    def test_new_self_loading_files_need_their_own_entry(self):
        names = """conftest.py a/ConfTest.PY sitecustomize/__init__.py usercustomize.abi3.so x.pth
            pytest.ini tox.ini x.dist-info/entry_points.txt .cargo/config.toml GNUmakefile"""
        for path in names.split():
            with self.subTest(path):
                self.assertRegex(self.scope(added(path), allowed=["."]), f"^policy .*{path}")
                self.assertEqual(self.scope(added(path), allowed=[path]), "passed")
                for new in (file(b"2"), None):
                    self.assertEqual(self.scope(Change("src/" + path, file(b"1"), new)), "passed")
        self.assertRegex(self.scope(added("src/sitecustomize", "link")), "^policy")

    def test_lookalikes_pass(self):
        for name in ("conftest.md", "my_conftest.py", "conftest/data.py", "depth", "__init__.py"):
            self.assertEqual(self.scope(added("src/" + name)), "passed")

    def test_the_reason_stays_short(self):
        paths = ["😀\udcff" * 200 + str(n) for n in range(500)]
        reason = self.scope(*map(added, paths), allowed=[path + "x" for path in paths])
        self.assertIn("499 more", reason)
        self.assertLess(len(json.dumps(reason)), 500)


class PolicyTest(unittest.TestCase):
    def policy(self, *changes, **rules):
        return refusal(check_policy, ChangePolicy(**NO_RULES | rules), changes)

    def test_nothing_is_read_without_a_line_rule(self):
        change = Change("f", None, oversized("1")._replace(size=1))
        self.assertEqual(self.policy(change), "passed")
        self.assertEqual(self.policy(change, max_files=1), "passed")
        self.assertRegex(self.policy(change, added("g"), max_files=1), "^policy 2 files")

    def test_max_lines_counts_both_ways_over_all_files(self):
        changes = added("e"), edit(b"a\nb\n", b"a\nc\n"), Change("g", file(b"x\n"), None)
        self.assertEqual(self.policy(*changes, max_lines=4), "passed")
        self.assertRegex(self.policy(*changes, max_lines=3), "^policy g:1: .*max_lines")
        self.assertRegex(self.policy(*changes, max_lines=2), "^policy f:2: ")
        self.assertRegex(self.policy(*changes, max_lines=0), "^policy e:1: ")

    def test_denied_patterns(self):
        old = b"a\nimport os\n"
        for new, outcome in {
            b"": "passed",
            old + b"import osmium\r\n": "passed",
            old + b"b\nimport os": "policy f:4: .*denied_patterns",
            old + b"import os\r\n": "policy f:3: .*denied_patterns",
            old + b"\xff\nimport os\n": "policy f:4: .*denied_patterns",
            old + "import \uff4fs\n".encode(): "policy f:3: .*denied_patterns",
            b"\xef\xbb\xbfimport os\n" + old: "policy f:1: .*denied_patterns",
            old + b"#\rimport os\n": "policy f:3: a lone CR",
            old + "//\u2028import os\n".encode(): "policy f:3: a lone CR",
            old + b"#\0\nimport os\n": "policy f: .*NUL",
            "import os\n".encode("utf-16"): "policy f: .*NUL",
        }.items():
            reply = self.policy(edit(old, new), denied_patterns=["never", "^import os$"])
            self.assertRegex(reply, "^" + outcome, new)

    def test_line_rules_fail_closed_on_what_they_cannot_read(self):
        change = Change("f", oversized("1"), oversized("2"))
        for rule in ({"max_lines": 9}, {"denied_patterns": ["x"]}, {"editable_regions": True}):
            self.assertRegex(self.policy(change, **rule), "^policy f: .*over 8 MB")

    def test_a_deletion_adds_no_denied_line(self):
        self.assertEqual(
            self.policy(Change("f", file(b"\0"), None), denied_patterns=["."]), "passed"
        )

    def test_editable_regions(self):
        start, end = b"# EVOLVE-BLOCK-START\n", b"# EVOLVE-BLOCK-END\n"
        for before, after, line in (
            (b"one\n", b"", None),
            (b"two\n", b"middle\ntail\nhead\n", None),
            (b"head", b"HEAD", 1),
            (b"middle\n", b"", 5),
            (b"tail\n", b"tail\nmore\n", 10),
            (b"tail\n", b"", 9),
            (end, b"", 3),
            (end, b"cheat() " + end, 4),
            (end + b"middle\n", b"middle\n" + end, 6),
            (b"head\n" + start, start + b"head\n", 1),
            (b"one\n" + end, end + b"one\n", 4),
            (b"one\n", end + start, 4),
            (b"one\n", start, 3),
            (b"middle\n", start + b"middle\n" + end, 5),
            (b"one\n", b"#\r" + end.replace(b"\n", b"\rcheat()\n"), 3),
        ):
            reply = self.policy(edit(MARKED, MARKED.replace(before, after)), editable_regions=True)
            self.assertRegex(reply, f"^policy f:{line}: " if line else "^passed", after)

    def test_what_has_no_editable_region(self):
        mention = b"EVOLVE-BLOCK-START to EVOLVE-BLOCK-END\n"
        for change in (
            edit(b"a\n", b"b\n"),
            edit(b"EVOLVE-BLOCK-START\na\n", b"EVOLVE-BLOCK-START\nb\n"),
            edit(mention + b"a\n" + mention, mention + b"b\n" + mention),
            Change("f", None, file(b"")),
            Change("f", file(MARKED), None),
            Change("f", file(MARKED), file(MARKED, "exec")),
            Change("f", file(MARKED, "link"), file(MARKED.replace(b"one", b"1"), "link")),
        ):
            self.assertRegex(self.policy(change, editable_regions=True), "^policy f.*editable_")
