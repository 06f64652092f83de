import copy
import json
import random
import re
import unittest

from improvement.base.errors import Stop
from improvement.contract.keys import CONTRACT
from improvement.contract.load import MAX_BYTES, load_contract
from improvement.contract.schema import schema_text
from improvement.model.codec import encode
from tests import ROOT
from tests.outside import needs

SMALLEST = {
    "schema_version": 1,
    "objective": "Parse caf\u00e9 menus faster",
    "source_paths": ["src", "tests"],
    "allowed_changes": ["src"],
    "protected_paths": ["tests"],
    "gates": [{"name": "tests", "argv": ["{python}", "-m", "unittest"]}],
    "benchmark": {
        "argv": ["{python}", "tests/bench.py"],
        "metric": "seconds",
        "direction": "lower",
        "min_relative_gain": 0.05,
        "repeats": 5,
    },
    "limits": {
        "max_rounds": 3,
        "max_no_gain": 2,
        "wall_seconds": 600,
        "command_seconds": 60,
        "output_bytes": 100000,
    },
}
TEXT = json.dumps(SMALLEST, indent=2, ensure_ascii=False)
GUARD = {"name": "memory", "metric": {"measure": "peak_rss_bytes"}, "direction": "lower"}
OUT = {"path": "a[0]", "file": "{out}"}
DROP = object()

FULL = {
    "$schema": "contract.schema.json",
    "shared_paths": [".venv", "src/data"],
    "ignore": ["*.log"],
    "run_in": "copy",
    "env": {"set": {"A": "1", "_JAVA_OPTIONS": "-Xmx1g", "_note": ["why"]}, "pass": ["TOKEN"]},
    "build": {"_note": 1, "make": ["make"], "warm": {"argv": ["x"], "expect_stdout": "ok"}},
    "gates.0.same_output": True,
    "benchmark.argv": ["bench", "--json={out}"],
    "benchmark.metric": OUT,
    "benchmark.same_output": {"pattern": "^sum (.*)"},
    "benchmark.min_step_gain": 0.02,
    "benchmark.max_ratio": 10,
    "benchmark.exclusive": "gpu0",
    "benchmark._note": {"anything": None},
    "guards": [GUARD | {"limit": -1}],
    "holdout": {"paths": ["hidden"], "repeats": 50},
    "change_policy": {"max_files": 2, "denied_patterns": [r"\bos\b"], "editable_regions": True},
    "review": {"argv": ["review"]},
    "sandbox": {"require": "landlock", "writable": ["~/.cache", "/var/x", "C:\\cache"]},
}


def edited(changes, base=SMALLEST):
    contract = copy.deepcopy(base)
    for path, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        place = contract
        for step in steps:
            place = place[step]
        if value is DROP:
            del place[last]
        else:
            place[last] = copy.deepcopy(value)
    return contract


def loaded(data):
    return encode(load_contract(data))


def load(changes):
    return loaded(json.dumps(edited(changes)).encode())


def places(value, path=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield f"{path}{key}"
            yield from places(item, f"{path}{key}.")


def damaged(count):
    rng = random.Random(1)
    full = edited(FULL)
    spots = list(places(full))
    values = [DROP, None, True, 0, -1, 0.5, 3, 1e99, "", "x", "..", [], ["x"], [1], {}, {"x": 1}]
    return [edited({rng.choice(spots): rng.choice(values)}, full) for _ in range(count)]


class ContractCase(unittest.TestCase):
    def problems(self, data):
        with self.assertRaises(Stop) as caught:
            load_contract(data if isinstance(data, bytes) else json.dumps(edited(data)).encode())
        stop = caught.exception
        self.assertEqual(stop.code, "bad_contract")
        self.assertIn(stop.details["problems"][0], stop.reason)
        self.assertLess(len(json.dumps({"reason": stop.reason, **stop.details})), 3900)
        self.assertTrue(stop.reason.encode().decode().isprintable())
        return stop.details["problems"]

    def assert_one(self, data, where, says):
        problems = self.problems(data)
        self.assertEqual([problem.split(": ")[0] for problem in problems], [where], problems)
        self.assertIn(says, problems[0])


class Result(unittest.TestCase):
    def test_every_key_is_filled(self):
        gate = {"expect_stdout": None, "same_output": False, "fails_on_baseline": False}
        gate |= {"tolerance": 0}
        benchmark = {
            "focus": [],
            "max_member_loss": 0.05,
            "tolerance": 0,
            "metric": {"field": "seconds"},
            "min_absolute_gain": None,
            "min_step_gain": None,
            "max_repeats": 40,
            "warmup": 0,
            "false_accept_rate": 0.05,
            "noise": "any",
            "same_output": False,
            "max_ratio": None,
            "exclusive": True,
            "soak_seconds": 10,
        }
        policy = {"max_files": None, "max_lines": None, "denied_patterns": []}
        expected = SMALLEST | {
            "shared_paths": [],
            "ignore": [],
            "run_in": "copy",
            "env": {"set": {}, "pass": []},
            "build": [],
            "gates": [SMALLEST["gates"][0] | gate],
            "benchmark": SMALLEST["benchmark"] | benchmark,
            "guards": [],
            "holdout": None,
            "change_policy": policy | {"editable_regions": False},
            "review": None,
            "sandbox": {"enabled": True, "require": "process", "network": False, "writable": []},
        }
        self.assertEqual(load({}), expected)

    def test_optional_keys(self):
        contract = load(FULL)
        self.assertEqual(json.loads(json.dumps(contract, allow_nan=False)), contract)
        self.assertNotRegex(json.dumps(contract), "_note|\\$schema")
        self.assertEqual(contract["env"]["set"], {"A": "1", "_JAVA_OPTIONS": "-Xmx1g"})
        self.assertEqual(contract["benchmark"]["metric"], OUT)
        self.assertEqual(contract["guards"], [GUARD | {"limit": -1, "max_relative_loss": None}])
        self.assertEqual(contract["sandbox"]["writable"], FULL["sandbox"]["writable"])
        self.assertEqual(
            contract["build"],
            [
                {"name": "make", "argv": ["make"], "expect_stdout": None},
                {"name": "warm", "argv": ["x"], "expect_stdout": "ok"},
            ],
        )

    def test_paths_are_normalised(self):
        contract = load({"source_paths": ["./"], "allowed_changes": ["./a", "a/", "b\\c//d"]})
        self.assertEqual(contract["source_paths"], ["."])
        self.assertEqual(contract["allowed_changes"], ["a", "b/c/d"])

    def test_allowed_changes_may_contain_the_scope(self):
        self.assertEqual(load({"allowed_changes": ["."]})["allowed_changes"], ["."])

    def test_a_whole_number_may_have_a_point(self):
        self.assertIs(load({"benchmark.repeats": 5.0})["benchmark"]["repeats"], 5)

    def test_tokens_stay_as_written(self):
        for argv in (["C:\\Program Files\\t.exe"], ["py", "-c", "if x:\n\ty()", "", "\t", "{a}"]):
            self.assertEqual(load({"benchmark.argv": argv})["benchmark"]["argv"], argv)

    def test_the_holdout_inherits(self):
        contract = load(FULL)
        own = {"paths": ["hidden"], "repeats": 50, "max_repeats": 50, "soak_seconds": 0}
        self.assertEqual(contract["holdout"], contract["benchmark"] | own)

    def test_a_holdout_with_its_own_minimum_inherits_no_gain(self):
        holdout = load(FULL | {"holdout": {"min_absolute_gain": 0, "same_output": False}})[
            "holdout"
        ]
        keys = ("min_relative_gain", "min_absolute_gain", "min_step_gain", "same_output")
        self.assertEqual([holdout[key] for key in keys], [None, 0, None, False])

    def test_however_an_editor_saved_it(self):
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
            for newline in ("\n", "\r\n", "\r"):
                data = TEXT.replace("\n", newline).encode(encoding)
                self.assertEqual(loaded(data), load({}))


class Refusals(ContractCase):
    def test_a_bad_value_is_named_by_its_key_path(self):
        for path, value, says in (
            ("schema_version", 2, "write 1"),
            ("schema_version", True, "write 1"),
            ("objective", " ", "goal"),
            ("objective", "\ud800", "surrogate"),
            ("limits", DROP, "missing; add an object with max_rounds"),
            ("source_paths", "src", "a list of paths"),
            ("source_paths.0", "/src", "absolute"),
            ("source_paths.0", "C:\\src", "absolute"),
            ("source_paths.0", "~/src", "absolute"),
            ("source_paths.0", "src\\..\\..", '".."'),
            ("source_paths.0", "src\tests", "single backslash"),
            ("allowed_changes.0", "src/*.py", "pattern"),
            ("allowed_changes", [], "at least one"),
            ("allowed_changes", ["src2"], "outside source_paths"),
            ("protected_paths", ["fixtures"], "outside source_paths"),
            ("gates", [], "at least one"),
            ("gates", {"_note": ""}, "at least one"),
            ("gates", {"name": "t", "argv": ["x"]}, "one command"),
            ("gates", SMALLEST["gates"] * 2, "used twice"),
            ("gates.0.argv", "pytest -k 'a b'", '["pytest", "-k", "a b"]'),
            ("gates.0.argv", ["make test"], '["make", "test"]'),
            ("gates.0.argv", "py tests\\a.py", '["py", "tests\\\\a.py"]'),
            ("gates.0.argv", "make && ./t", '["sh", "-c", "make && ./t"]'),
            ("gates.0.argv", "echo 'open", "list of tokens"),
            ("gates.0.argv", [""], "program"),
            ("gates.0.argv.1", "a\0b", "NUL"),
            ("gates.0.argv.1", 4, "in quotes"),
            ("gates.0.argv.1", "tests\run.py", "single backslash"),
            ("gates.0.argv.1", "my tests\bench.py", "single backslash"),
            ("gates.0.expect_stdout", "(", "regular expression"),
            ("gates.0.expect_stdout", "[[:digit:]]", "regular expression"),
            ("gates.0.expect_stdout", "a{99999999999}", "regular expression"),
            ("gates.0.expect_stdout", "\bOK\b", "single backslash"),
            ("benchmark.direction", "Lower", 'write "lower"'),
            ("benchmark.repeats", 2, "at least 3"),
            ("benchmark.repeats", 3.5, "whole"),
            ("benchmark.repeats", "5", 'the text "5"'),
            ("benchmark.repeats", 10**400, "too large"),
            ("benchmark.warmup", True, "found true"),
            ("benchmark.max_repeats", 4, "5 or more"),
            ("benchmark.max_ratio", 1, "above 1"),
            ("benchmark.false_accept_rate", 5, "0.5 at most"),
            ("benchmark.min_relative_gain", float("nan"), "NaN"),
            ("benchmark.min_relative_gain", 5, "write 0.05"),
            ("benchmark.metric", {}, "exactly one"),
            ("benchmark.metric", {"path": "a", "pattern": "(a)"}, "exactly one"),
            ("benchmark.metric", {"measure": "wall_seconds", "file": "x"}, "remove file"),
            ("benchmark.repeat", 3, 'did you mean "repeats"'),
            ("max_rounds", 3, 'move it into "limits"'),
            ("limits.wall_seconds", float("inf"), "too large"),
            ("limits.remarks", "", "comment"),
        ):
            with self.subTest(path=path, says=says):
                self.assert_one({path: value}, re.sub(r"\.(\d+)", r"[\1]", path), says)

    def test_keys_that_do_not_fit_together(self):
        both = GUARD | {"limit": 1, "max_relative_loss": 0}
        acceptance = {"gates.0.same_output": True, "gates.0.fails_on_baseline": True}
        for changes, where, says in (
            ({"benchmark.min_absolute_gain": 0, "holdout": {}}, "benchmark", "exactly one"),
            ({"benchmark.min_relative_gain": DROP}, "benchmark", "exactly one"),
            ({"benchmark.metric": OUT}, "benchmark.metric.file", "benchmark.argv"),
            ({"benchmark.same_output": OUT}, "benchmark.same_output.file", "benchmark.argv"),
            ({"benchmark.metric": {"path": "a["}}, "benchmark.metric.path", "[key=value]"),
            ({"benchmark.metric": {"pattern": "a"}}, "benchmark.metric.pattern", "0 groups"),
            ({"benchmark.metric": OUT | {"file": "{out}.json"}}, "benchmark.metric.file", "fixed"),
            ({"holdout": {"metric": OUT}}, "holdout.metric.file", "holdout.argv"),
            ({"holdout": {"max_repeats": 3}}, "holdout.max_repeats", "5 or more"),
            ({"holdout": {"paths": ["h"]}, "run_in": "checkout"}, "holdout.paths", "run_in"),
            ({"holdout": {"paths": ["."]}}, "holdout.paths", "would hide"),
            ({"guards": [GUARD]}, "guards[0]", "exactly one"),
            ({"guards": [both]}, "guards[0]", "exactly one"),
            ({"guards": [GUARD | {"limit": 1, "metric": OUT}]}, "guards[0].metric.file", "{out}"),
            ({"shared_paths": ["src"]}, "allowed_changes", "shared_paths"),
            ({"shared_paths": ["tests"]}, "protected_paths", "shared_paths"),
            (acceptance, "gates[0].same_output", "fails_on_baseline"),
            ({"sandbox": {"enabled": False, "require": "landlock"}}, "sandbox.require", "enabled"),
            ({"sandbox": {"writable": ["../cache"]}}, "sandbox.writable[0]", ".."),
            ({"env": {"set": {"JOBS": 4}}}, "env.set.JOBS", "in quotes"),
            ({"env": {"pass": ["A=1"]}}, "env.pass[0]", "name of a variable"),
            ({"limits.max_round": 3, "limits.max_rounds": DROP}, "limits.max_round", "mean"),
        ):
            with self.subTest(where=where, says=says):
                self.assert_one(changes, where, says)

    def test_all_problems_come_at_once(self):
        changes = {"objective": 1, "benchmark.noise": "x", "benchmark.max_repeats": 3}
        problems = self.problems(changes | {"allowed_changes": ["lib"]})
        self.assertCountEqual([p.split(":")[0] for p in problems], [*changes, "allowed_changes"])

    def test_a_flood_of_problems_stays_short(self):
        problems = self.problems({"\U0001f600" * 99 + f"k{n}": 1 for n in range(500)})
        self.assertIn("more problems", problems[-1])

    def test_damage_gives_a_whole_contract_or_problems(self):
        for contract in damaged(500):
            data = json.dumps(contract).encode()
            try:
                found = loaded(data)
            except Stop:
                self.problems(data)
            else:
                self.assertEqual(list(found), list(CONTRACT.schema["properties"]))
                json.dumps(found, allow_nan=False)


class Syntax(ContractCase):
    def test_the_likely_cause(self):
        for old, new, says in (
            ('"objective"', '// why\n  "objective"', "line 3, column 3: JSON has no comments"),
            ("100000", "100000,", "comma before"),
            ('"unittest"', '"unittest",', "comma before"),
            ('"lower"', "\u201clower\u201d", "curly"),
            ('"lower"', '"lower\u201d', "curly"),
            ('"lower"', "'lower'", "single quotes"),
            ('"lower"', "lower", "double quotes"),
            ('"lower"', "True", "write true"),
            ('"lower",', '"lower"', "comma"),
            ('"lower"', '"lower', "not closed"),
            ('"lower"', '\u00a0"lower"', "U+00A0"),
            ("tests/bench.py", "src\\main.py", "single backslash"),
            ("tests/bench.py", "C:\\users", "single backslash"),
            ("tests/bench.py", "src\\", "single backslash"),
            ("0.05", "0,05", "like 0.05"),
            ("0.05", "5%", "like 0.05"),
            (TEXT, " ", "empty"),
            (TEXT, TEXT[:-1], "ends too early"),
            (TEXT, TEXT + "}", "follows the end"),
            (TEXT, f"```json\n{TEXT}\n```", "Markdown"),
            (TEXT, "[]", "an object with schema_version"),
        ):
            with self.subTest(new=new[:40]):
                self.assert_one(TEXT.replace(old, new).encode(), "contract", says)

    def test_a_legacy_encoding(self):
        self.assert_one(TEXT.encode("cp1252"), "contract", "line 3 is not utf-8")

    def test_a_repeated_key(self):
        data = TEXT.replace('"repeats": 5', '"repeats": 5, "repeats": 5').encode()
        self.assert_one(data, "benchmark.repeats", "twice")

    def test_overlong_numbers(self):
        for number in ("9" * 5000, "0." + "0" * 400 + "1"):
            data = TEXT.replace("0.05", number).encode()
            self.assert_one(data, "benchmark.min_relative_gain", "too long")

    def test_limits(self):
        self.assertEqual(loaded(TEXT.encode().ljust(MAX_BYTES)), load({}))
        self.assert_one(TEXT.encode().ljust(MAX_BYTES + 1), "contract", str(MAX_BYTES))
        self.assertEqual(load({"_deep": json.loads("[" * 31 + "]" * 31)}), load({}))
        self.assert_one({"_deep": json.loads("[" * 32 + "]" * 32)}, "contract", "32 levels")
        self.assert_one(b"[" * MAX_BYTES, "contract", "32 levels")


class Published(unittest.TestCase):
    PAGE = ROOT / "docs/contract.md"

    def test_the_schema_file_is_current(self):
        self.assertTrue(
            (ROOT / "contracts/contract.schema.json").read_text(encoding="utf-8") == schema_text(),
            "in scripts/, run: "
            "python -m improvement.contract.schema > ../contracts/contract.schema.json",
        )

    @needs(module="jsonschema")
    def test_the_schema_agrees_with_the_loader(self):
        from jsonschema import Draft202012Validator

        schema = json.loads(schema_text())
        Draft202012Validator.check_schema(schema)
        validator = Draft202012Validator(schema)
        for contract in [SMALLEST, edited(FULL), *damaged(150)]:
            try:
                load_contract(json.dumps(contract).encode())
            except Stop:
                continue
            validator.validate(contract)
        for changes in (
            {"limit": 1},
            {"gates": []},
            {"gates.0.argv": "make"},
            {"benchmark.repeats": 2},
            {"benchmark.metric": {}},
            {"benchmark.min_absolute_gain": 1},
        ):
            self.assertFalse(validator.is_valid(edited(changes)), changes)

    def test_the_reference_has_every_key(self):
        page = self.PAGE.read_text(encoding="utf-8")
        keys = set(re.findall(r"properties\.(\w+)$", "\n".join(places(CONTRACT.schema)), re.M))
        self.assertIn("fails_on_baseline", keys)
        self.assertEqual([key for key in keys if not re.search(rf"[`.]{key}`", page)], [])

    def test_the_reference_example_loads(self):
        example = re.search(r"```json\n(.*?)```", self.PAGE.read_text(encoding="utf-8"), re.S)[1]
        self.assertEqual(loaded(example.encode())["benchmark"]["max_repeats"], 40)
