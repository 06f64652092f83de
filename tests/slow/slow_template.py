"""`template`, and the ready contracts."""

import json
import os
import re
import unittest

from improvement.templates.compiled import NO_FAILURE
from tests import ROOT
from tests.support import CampaignTest, posix_only, write

PYTHON = {
    "pyproject.toml": "",
    "src/app/__init__.py": "",
    "tests/test_app.py": "def test_app(): pass",
    "bench.py": "",
}
C = {"src/app.c": "", "tests/check.c": ""}
# The project that each ready contract is written for, and its benchmark.
READY = {
    "python": (PYTHON, "{python} bench.py"),
    "cargo": (
        {"Cargo.toml": "", "Cargo.lock": "", "src/main.rs": "", "tests/app.rs": "#[test]"},
        "target/release/app",
    ),
    "go": (
        {
            "go.mod": "module example.test/app",
            "cmd/app/main.go": "package main\nfunc main() {}",
            "internal/core/core.go": "package core",
            "internal/core/core_test.go": "func TestCore(",
        },
        "./app",
    ),
    "make": (C | {"Makefile": "app: src/app.o\ntest: app\n"}, "./app"),
    "cmake": (C | {"CMakeLists.txt": "add_test("}, "build/app"),
    "npm": (
        {
            "package.json": '{"scripts": {"test": "node --test"}}',
            "node_modules/.package-lock.json": "",
            "src/index.js": "",
            "test/app.js": "",
            "bench.js": "",
        },
        "node bench.js",
    ),
}
ELF = b"\x7fELF\0"


class Template(CampaignTest):
    def setUp(self):
        super().setUp()
        self.env.pop("VIRTUAL_ENV", None)
        self.count = 0

    def template(self, files, benchmark, *flags):
        self.count += 1
        self.baseline = self.root / f"project-{self.count}"
        self.out = self.root / f"contract-{self.count}.json"
        write(self.baseline, files)
        for name in (name for name, content in files.items() if content == ELF):
            (self.baseline / name).chmod(0o755)
        flags += ("--benchmark", benchmark.replace("ROOT", str(self.baseline))) if benchmark else ()
        return self.cli("template", "--baseline", self.baseline, "--out", self.out, *flags)

    def contract(self, files, benchmark, *flags, says=""):
        self.expect(self.template(files, benchmark, *flags), "ok", says)
        return json.loads(self.out.read_bytes())

    def test_the_ready_contracts_are_what_it_writes(self):
        for kind, project in READY.items():
            with self.subTest(kind):
                self.contract(*project, says=f"a {kind} contract")
                ready = ROOT / "contracts" / f"{kind}.json"
                if os.environ.get("REWRITE_CONTRACTS"):
                    ready.write_bytes(self.out.read_bytes())
                self.assertEqual(ready.read_text(), self.out.read_text(), "REWRITE_CONTRACTS=1")

    def test_what_it_cannot_know_is_an_error_that_names_the_flag(self):
        for flag, arguments in [
            ("--benchmark", (PYTHON, None)),
            ("--benchmark", (PYTHON, "python 'open")),
            ("--allow", ({"pyproject.toml": ""}, "python -V")),
            ("--allow scr", (PYTHON, "python bench.py", "--allow", "scr")),
            ("--allow ..", (PYTHON, "python bench.py", "--allow", "..")),
            ("uv sync", (PYTHON, "uv run bench.py")),
            ("npm install", ({"package.json": '{"dependencies": {"a": "1"}}'}, "node .")),
            ("package.json", ({"package.json": "[]"}, "node .")),
        ]:
            with self.subTest(flag):
                reply = self.template(*arguments)
                self.assertEqual(reply["status"], "error")
                self.assertIn(flag, reply["reason"])
                self.assertFalse(self.out.exists())

    def test_it_never_overwrites_and_ignores_its_own_file(self):
        write(self.baseline, PYTHON)
        out = self.baseline / "contract.json"
        command = ("template", "--baseline", self.baseline, "--out", out, "--benchmark", "true")
        self.expect(self.cli(*command), "ok")
        self.assertIn("/contract.json", json.loads(out.read_bytes())["ignore"])
        out.write_text("mine")
        self.expect(self.cli(*command), "exists")
        self.assertEqual(out.read_text(), "mine")

    @posix_only
    def test_the_projects_own_interpreter_runs_everything(self):
        files = PYTHON | {"env/pyvenv.cfg": "", "env/bin/python": "", "old/pyvenv.cfg": ""}
        contract = self.contract(files, "python ROOT/bench.py {seed}", says="env/bin/python")
        self.assertEqual(contract["benchmark"]["argv"], ["env/bin/python", "./bench.py", "{seed}"])
        steps = contract["build"] + contract["gates"]
        self.assertEqual({step["argv"][0] for step in steps}, {"env/bin/python"})
        self.assertEqual(contract["shared_paths"], ["env"])
        self.assertIn("/old/", contract["ignore"])
        piped = self.contract(files, "{python} bench.py < /dev/null")["benchmark"]["argv"]
        self.assertEqual(piped, ["sh", "-c", '"env/bin/python" bench.py < /dev/null'])

    def test_what_the_benchmark_names_is_protected_unless_it_is_allowed_by_name(self):
        files = {"main.py": "", "core.py": "", "data/in.txt": "", ".gitignore": "data"}
        command = "python main.py --input=data/in.txt"
        contract = self.contract(files, command, says="main.py, so it needs its own --allow")
        self.assertEqual(contract["allowed_changes"], ["."])
        self.assertEqual(contract["protected_paths"], [".gitignore", "data/in.txt", "main.py"])
        self.assertTrue(contract["gates"][0]["same_output"])
        contract = self.contract(files, command, "--allow", "main.py")
        self.assertEqual(contract["protected_paths"], ["data/in.txt"])

    def test_a_flat_project_may_gain_a_module_and_nothing_else_may_change(self):
        files = dict.fromkeys(["core.py", "test_core.py", "speed.py", "Makefile", "docs/a.py"], "")
        files["speed.py"] = "import pyperf"
        contract = self.contract(files, "make run", says="may change core.py, and add files")
        self.assertEqual(contract["allowed_changes"], ["."])
        protected = ["Makefile", "docs", "speed.py", "test_core.py"]
        self.assertEqual(contract["protected_paths"], protected)

    def test_go_run_becomes_a_build_step_whose_main_is_protected(self):
        main = "package main\nfunc main() {}"
        files = {"go.mod": "module m", "core/core.go": "", "cmd/load/m.go": main, "main.go": main}
        for target, driver in [
            ("./cmd/load", "cmd/load/m.go"),
            ("m/cmd/load", "cmd/load/m.go"),
            (".", "main.go"),
            ("main.go", "main.go"),
        ]:
            with self.subTest(target):
                contract = self.contract(files, f"go run {target} 9")
                self.assertEqual({*contract["protected_paths"]}, {"go.mod", driver})
                self.assertEqual(contract["build"][-1]["argv"][-1], target)
                self.assertEqual(contract["benchmark"]["argv"], ["./benchmark.exe", "9"])

    def test_cargo_builds_the_benchmark_without_running_it(self):
        for command, step in [
            ("cargo bench --bench a -- x", "cargo bench --bench a --no-run"),
            ("cargo +new run --release --bin a input", "cargo +new build --release --bin a"),
            ("target/debug/examples/a", "cargo build --profile dev --example a"),
        ]:
            contract = self.contract(READY["cargo"][0], command)
            self.assertEqual(contract["build"][-1]["argv"], step.split())

    def test_any_other_project_gets_a_contract_to_finish(self):
        files = {"lib/a.rb": "", "bench.rb": "", "README": ""}
        contract = self.contract(files, "ruby bench.rb", says="a generic contract; add its `build`")
        self.assertEqual(contract["allowed_changes"], ["lib"])
        self.assertEqual(contract["gates"][0]["argv"], ["ruby", "bench.rb"])

    def test_product_code_that_is_named_like_a_test_is_listed(self):
        paths = ["src/app/benchmark.py", "src/app/json_spec.py", "src/app/spec"]
        files = PYTHON | dict.fromkeys([*paths[:2], "src/app/spec/a.py"], "")
        self.contract(files, "python bench.py", "--allow", "src", says=", ".join(paths))
        contract = self.contract(files, "python bench.py", "--allow", "src", "--allow", paths[2])
        self.assertNotIn(paths[2], contract["protected_paths"])

    def test_a_reply_with_much_to_say_stays_within_its_size(self):
        names = [f"src/application/{kind}_{n}_spec.py" for kind in ("a", "b") for n in range(4)]
        files = PYTHON | dict.fromkeys([*names, "src/application/driver.py", "Makefile"], "")
        command = "python ROOT/src/application/driver.py"
        self.contract(files, command, says="protected unless")

    def test_with_no_tests_and_timings_the_user_must_supply_a_gate(self):
        command = "python -m timeit 'import core'"
        reply = self.expect(self.template({"core.py": ""}, command), "ok", "supply a gate")
        self.assertNotIn("gate", str(reply["assumed"]))
        for command, *flags in (["calibrate"], ["init", "--state", self.state]):
            reply = self.cli(command, "--contract", self.out, "--baseline", self.baseline, *flags)
            self.expect(reply, "bad_contract", "gates")

    def test_a_tools_own_command_is_asked_for_a_short_sample_unless_it_sets_the_length(self):
        for command, asked in [
            ("hyperfine a b", "hyperfine --export-json {out} --min-runs=2 --max-runs=5 a b"),
            ("hyperfine -r 9 a", "hyperfine --export-json {out} -r 9 a"),
            ("go test -bench=. .", "go test -run=^$ -benchtime=50ms -bench=. ."),
            ("python3.11 -m timeit f()", "python3.11 -m timeit --repeat=1 f()"),
            ("pyperf command -p 2 true", "pyperf command --output {out} -p 2 true"),
        ]:
            with self.subTest(command):
                benchmark = self.contract(PYTHON, command, says="reports")["benchmark"]
                self.assertEqual(benchmark["argv"], asked.split())
                self.assertEqual(
                    {"measure", "same_output"} & {*benchmark, *benchmark["metric"]}, set()
                )
        for command in ("hyperfine a | cat", "pytest --benchmark-disable", "go test -benchmem"):
            self.assertIn("measure", self.contract(PYTHON, command)["benchmark"]["metric"])

    def test_tests_and_settings_stay_protected_when_everything_is_allowed(self):
        contract = self.contract(PYTHON | {"src/app/tests/a.txt": ""}, "true", "--allow", ".")
        protected = ["bench.py", "pyproject.toml", "src/app/tests", "tests"]
        self.assertEqual(contract["protected_paths"], protected)

    def test_a_defence_that_would_reject_honest_work_stays_off(self):
        contract = self.contract(PYTHON | {"src/app/fork.py": "os._exit(0)"}, "python bench.py")
        denied = contract["change_policy"]["denied_patterns"]
        self.assertEqual([pattern for pattern in denied if re.search(pattern, "os._exit(0)")], [])

    def test_the_benchmark_chooses_between_kinds(self):
        files = READY["make"][0] | READY["cmake"][0] | PYTHON
        for kind in ("make", "cmake", "python"):
            self.contract(files, READY[kind][1], says=f"built as a {kind} project")

    @posix_only
    def test_programs_built_in_the_checkout_are_ignored(self):
        files = READY["make"][0] | {"app": ELF, "tests/check": ELF, ".gitignore": "check"}
        contract = self.contract(files, "./app")
        self.assertLessEqual({"/app", "/tests/check"}, {*contract["ignore"]})
        self.assertNotIn("app", contract["protected_paths"])

    def test_npm_tests_that_lint_audit_and_write_in_node_modules(self):
        scripts = {"pretest": "npm run lint", "test": "npm run only", "posttest": "aud"}
        manifest = json.dumps({"scripts": scripts | {"only": "nyc tape test"}})
        files = {"package.json": manifest} | {f"node_modules/.bin/{n}": "" for n in ("nyc", "tape")}
        contract = self.contract(READY["npm"][0] | files, "node bench.js")
        self.assertEqual(contract["gates"][0]["argv"], ["npm", "test", "--ignore-scripts"])
        self.assertRegex("# pass  153", contract["gates"][0]["passes"])
        self.assertIn("node_modules", contract["protected_paths"])
        self.assertNotIn("shared_paths", contract)

    def test_a_unittest_suite_that_runs_nothing_does_not_pass(self):
        files = PYTHON | {"tests/test_app.py": "import unittest"}
        self.contract(files, "python bench.py")
        reply = self.cli("calibrate", "--contract", self.out, "--baseline", self.baseline)
        self.expect(reply, "control_failed", "passes", "Ran 0 tests")


class MakeOutput(unittest.TestCase):
    def test_failures_are_told_from_passes(self):
        passes = [
            "",
            "ok 1",
            "12 passed, 0 failed",
            "Passed: 12 Failed: 0",
            "# FAIL:  0",
            "XFAIL: a",
        ]
        passes += ["test_failure ... ok", "PASSED: 16\nFAILED: 0", "cc -o fail1 fail1.c"]
        failures = ["FAIL count", "ok 1\nnot ok 2", "11 passed, 1 failed", "Passed: 1 Failed: 2"]
        failures += ["parse ... FAILED", "[  FAILED  ] a", "2 tests failed", "# FAIL:  1"]
        failures += ["make: Nothing to be done for 'test'.", "make: 'test' is up to date."]
        for text in passes + failures:
            self.assertEqual(bool(re.search(NO_FAILURE, text, re.MULTILINE)), text in passes, text)
