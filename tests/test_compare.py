"""`compare`, through the command line. An exact metric keeps chance out of most answers."""

import json
import subprocess

from improvement.compare.benchmark import changes
from improvement.templates.kinds import choose
from improvement.templates.project import Project
from tests.evidence import EvidenceTest, contents
from tests.outside import needs
from tests.support import (
    CONTRACT,
    PROJECT,
    merged,
    posix_only,
    python,
    wait_until,
    work,
    write,
)

TEST = "import unittest, lib\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
BENCH = "import lib\nprint('answer', lib.ANSWER)\nprint('METRIC parse_ms=%s' % lib.COST)\n"


def lib(cost=100, answer=42):
    return {"lib.py": f"COST = {cost}\nANSWER = {answer}\n"}


FLAT = lib() | {"bench.py": BENCH, "tests/test_lib.py": TEST.format("assert lib.ANSWER == 42")}


class Compared(EvidenceTest):
    def setUp(self):
        super().setUp()
        self.env.pop("VIRTUAL_ENV", None)
        self.out = self.root / "comment.md"

    def answer(self, reply, code, exit_code, *words):
        self.assertEqual((reply["code"], reply.exit_code), (code, exit_code), reply)
        self.assertEqual(reply["status"] == "ok", not exit_code)
        for word in words:
            self.assertIn(word, json.dumps(reply))
        return reply


class WithAContract(Compared):
    def compare(self, changes, *flags, files=None, **contract):
        write(self.baseline, PROJECT | (files or {}))
        file = self.root / "contract.json"
        file.write_text(json.dumps(merged(CONTRACT, contract)))
        sides = self.baseline, self.candidate(changes)
        return self.cli("compare", *sides, "--contract", file, *flags)

    def test_the_answers(self):
        self.answer(self.compare(work(80)), "better", 0, "20.0% better than BASE")
        self.answer(self.compare(work(104)), "same", 0, "within the 5% loss allowed")
        self.answer(self.compare(work(104), "--max-loss", "0.03"), "worse", 1, "beyond the 3%")
        self.answer(self.compare({}), "same", 0, "no file differs")

    def test_a_claim_must_be_proven_in_full(self):
        self.answer(self.compare(work(80), "--claim", "0.15"), "better", 0, "15% is proven")
        self.answer(self.compare(work(90), "--claim", "0.15"), "better", 1, "15% is refuted")
        self.answer(self.compare(work(101), "--claim", "0.15"), "same", 1)
        self.answer(self.compare({}, "--claim", "0.15"), "same", 1)

    def test_one_member_that_loses_is_worse_however_little_the_rest_do(self):
        bench = "import sys\nsys.path[0] = 'src'\nimport work\n"
        bench += "for n in range(9): print(f'm{n}={work.COST if n else work.FIRST}')\n"
        metric = {"pattern": r"(?P<name>m\d)=(?P<value>\d+)"}
        files = work(extra="FIRST = 100") | {"checks/bench.py": bench}
        changes = work(101, extra="FIRST = 120")
        reply = self.compare(changes, "--out", self.out, files=files, benchmark={"metric": metric})
        self.assertEqual(self.answer(reply, "worse", 1, "member m0")["members"]["m0"], -0.2)
        self.assertRegex(self.out.read_text("utf-8"), r"(?s)^\*\*Worse.*m0.*worse\).*m8.*same\)")

    def test_the_evidence_verifies_and_a_better_answer_cannot_be_forged(self):
        reply = self.answer(self.compare(work(120), "--state", self.state), "worse", 1)
        self.expect(self.ask("verify", "--head", reply["head"]), "ok")
        self.expect(self.ask("report", "--out", self.root / "report.html"), "ok")
        child = self.root / "child"
        self.expect(self.cli("init", "--parent", self.state, "--state", child), "bad_state")
        self.forge(1, lambda record: record.update(code="same"))
        self.expect(self.ask("verify"), "corrupt", "its evidence denies")

    def test_a_claim_meets_the_holdout(self):
        cost = "import sys\nsys.path[0] = 'src'\nimport work\nprint('{\"cost\": %s}' % work.HELD)\n"
        files = work(extra="HELD = 100") | {"held/bench.py": cost}
        terms = {"files": files, "holdout": {"argv": python("held/bench.py"), "paths": ["held"]}}
        self.answer(self.compare(work(50, extra="HELD = 100"), **terms), "better", 0)
        for held, code, exit_code in ((100, "holdout", 1), (50, "better", 0)):
            self.state = self.root / code
            flags = "--claim", "0.2", "--state", self.state
            self.answer(
                self.compare(work(50, extra=f"HELD = {held}"), *flags, **terms), code, exit_code
            )
            self.expect(self.ask("verify"), "ok")

    def test_slips_are_refused_before_anything_runs(self):
        for flags in (
            ("--max-loss", "5"),
            ("--claim", "15"),
            ("--claim", "nan"),
            ("--claim", "5%"),
        ):
            self.answer(self.compare(work(50), *flags), "usage", 2)
        self.out.write_text("mine")
        self.answer(self.compare(work(50), "--out", self.out), "exists", 1)
        self.answer(self.compare(work(50), "--state", self.baseline), "state_exists", 1)
        self.assertEqual(self.out.read_text(), "mine")


class WithABenchmark(Compared):
    def compare(self, changes, *flags, files=FLAT, benchmark="{python} -S bench.py"):
        write(self.baseline, files)
        sides = self.baseline, self.candidate(changes)
        before = [*map(contents, sides)]
        reply = self.cli("compare", *sides, "--benchmark", benchmark, *flags)
        self.assertEqual([*map(contents, sides)], before)
        return reply

    def test_what_a_pull_request_also_changes_is_listed(self):
        changes = lib(80, 43) | {
            "bench.py": BENCH.replace("lib.COST", "1"),
            "tests/test_lib.py": TEST.format("assert lib.ANSWER == 43"),
            "tests/test_new.py": TEST.format("pass"),
            "CHANGES @all.md": "- faster\n",
        }
        reply = self.compare(changes, "--state", self.state, "--out", self.out)
        words = "answer 43", "2 passed, and 1 on BASE", "in BASE: bench.py", "test_new", "CHANGES"
        self.assertEqual(self.answer(reply, "better", 0, *words)["gain"], 0.2)
        self.expect(self.ask("verify"), "ok")
        comment = self.out.read_text("utf-8")
        self.assertTrue(comment.startswith("**Better:** HEAD is 20.0% better than BASE\n"), comment)
        self.assertIn("`@all.md`", comment)
        self.answer(self.compare(changes, "--claim", "0.1"), "gate_failed", 1)

    def test_a_claim_is_held_to_the_same_output(self):
        files = FLAT | {"tests/test_lib.py": TEST.format("assert lib.ANSWER")}
        self.answer(self.compare(lib(50, 43), "--claim", "0.1", files=files), "output_differs", 1)

    def test_a_claim_rests_on_no_file_that_it_may_not_change(self):
        costs = "import pkg, more.work\nprint('METRIC ms=%s' % (pkg.COST * more.work.SIZE))\n"
        files = {"pkg/__init__.py": "COST = 100\n", "more/work.py": "SIZE = 1\n", "bench.py": costs}
        files["tests/test_pkg.py"] = TEST.format("pass").replace("lib", "pkg")
        for cost, size, code, exit_code in [
            (100, 0.5, "same", 1),
            (50, 4, "worse", 1),
            (50, "1 # as it was", "better", 0),
        ]:
            changes = {"pkg/__init__.py": f"COST = {cost}\n", "more/work.py": f"SIZE = {size}\n"}
            self.answer(self.compare(changes, "--claim", "0.2", files=files), code, exit_code)

    def test_bases_failing_tests_leave_their_evidence(self):
        reply = self.compare(lib(), "--state", self.state, files=FLAT | lib(100, 0))
        self.answer(reply, "control_failed", 1, "on BASE")
        self.assertIn("AssertionError", (self.state / reply["failure"]["log"]).read_text())

    def test_failing_tests_are_no_answer(self):
        reply = self.compare(lib(50, 0), "--out", self.out)
        self.answer(reply, "gate_failed", 1, "on HEAD", "AssertionError")
        self.assertRegex(self.out.read_text("utf-8"), r"(?s)^\*\*Rejected.*AssertionError")

    def test_tests_that_rewrite_a_fixture_are_corrected_for(self):
        test = TEST.format("open('tests/data.txt', 'w').write('x')")
        files = FLAT | {"tests/test_lib.py": test, "tests/data.txt": ""}
        self.answer(self.compare(lib(120), "--state", self.state, files=files), "worse", 1)
        self.expect(self.ask("verify"), "ok")

    def test_a_program_that_the_command_starts_is_heads_own(self):
        main = "import lib, time\ntime.sleep({})\nprint(lib.ANSWER)\n"
        files = lib() | {"main.py": main.format(0)}
        reply = self.compare(
            {"main.py": main.format(0.2)}, files=files, benchmark="{python} main.py"
        )
        self.answer(reply, "worse", 1, "none were found")

    def test_a_script_that_may_be_the_benchmark_cannot_hide_a_loss(self):
        files = lib() | {"speed.py": BENCH}
        cheap = {"speed.py": BENCH.replace("lib.COST", "(lib.COST / 2)")}
        dear = {"speed.py": BENCH.replace("lib.COST", "(lib.COST * 2)")}
        how = {"files": files, "benchmark": "{python} -S speed.py"}
        reply = self.compare(lib(120) | cheap, "--state", self.state, **how)
        self.answer(reply, "worse", 1, "as in BASE: speed.py")
        self.expect(self.ask("verify", "--head", reply["head"]), "ok")
        self.answer(self.compare(lib(99) | dear, **how), "worse", 1, "as in HEAD")

    def test_a_smaller_workload_is_no_gain(self):
        bench = BENCH.replace("lib.COST", "(lib.COST * load.SIZE)").replace("lib\n", "lib, load\n")
        files = FLAT | {"bench.py": None, "tools/bench.py": bench, "tools/load.py": "SIZE = 2\n"}
        how = {"files": files, "benchmark": "{python} -S tools/bench.py"}
        reply = self.compare({"tools/load.py": "SIZE = 1\n"}, "--state", self.state, **how)
        self.assertNotIn("pairs", self.answer(reply, "same", 0, "tools/load.py"))
        self.expect(self.ask("verify"), "ok")

    @posix_only
    def test_an_interrupt_leaves_the_evidence(self):
        write(self.baseline, FLAT)
        head = self.candidate({"lib.py": "import time\ntime.sleep(60)\n"})
        flags = "--benchmark", "{python} -S bench.py", "--state", self.state
        process = self.start("compare", self.baseline, head, *flags)
        wait_until(lambda: [*self.root.glob("tmp/compare-*/*/rounds/001/candidate-gate-1.log")])
        process.terminate()
        self.answer(self.finish(process), "interrupted", 1, "run the command again")
        self.assertEqual(self.expect(self.ask("verify"), "ok")["rounds"], 1)

    def test_a_benchmark_that_runs_other_code_gives_no_answer(self):
        files = FLAT | {"bench.py": "print('METRIC parse_ms=5')\n"}
        self.answer(self.compare(lib(500), files=files), "unnoticed", 1, "installed copy")


class WhatIsTheBenchmark(Compared):
    def test_each_changed_file(self):
        bench = (
            '# see the templates\nimport pkg.perf, workload\nopen("tests/cases"), open("README")\n'
            'open("conf/passes.txt")\n'
        )
        kinds = {
            "benchmark": "README bench.py benchmarks/util.py input.txt tests/cases/a tests/help.py",
            "either": "conf/passes.txt docs/a.md pkg/benchmark.py spec/schema.json workload.py",
            "product": "pkg/__init__.py pkg/perf/a.py pkg/table.txt pyproject.toml vendor/a.py",
            "unknown": "templates/page.html",
        }
        texts = {"bench.py": bench, "workload.py": 'open("a.md")'}
        texts["pkg/__init__.py"] = 'open("passes.txt"), open("spec/schema.json")  # see `README`'
        self.check(kinds, ".github/ci.yml CHANGES docs/b.md", "python bench.py input.txt", texts)
        kinds = {
            "benchmark": "pkg/spec/bench.py tests/data.txt",
            "either": "pkg/spec/rules.py",
            "product": "pkg/__init__.py",
        }
        self.check(kinds, "tests/test_a.py", "env python pkg/spec/bench.py", {})
        kinds = {
            "benchmark": "p/a_test.go p/b_test.go",
            "either": "p/table.txt",
            "product": "go.mod p/a.go q/b.go",
        }
        texts = {"p/a_test.go": "func BenchmarkA(b *testing.B) {"}
        self.check(kinds, "q/b_test.go", "go test ./p -bench=.", texts)

    def check(self, kinds, others, command, texts):
        paths = " ".join([*kinds.values(), others]).split()
        base, head = (self.root / command[:2] / side for side in ("base", "head"))
        write(base, dict.fromkeys(paths, "") | texts)
        write(head, dict.fromkeys(paths, "changed"))
        old, new = Project(str(base), command), Project(str(head), command)
        found = changes([], choose(old)[1], old, new)
        found = {kind: " ".join(paths) for kind, paths in found._asdict().items() if paths}
        self.assertEqual(found, kinds)


class InARepository(Compared):
    def git(self, *words, folder=None):
        settings = "-c user.name=n -c user.email=n@example.com -c protocol.file.allow=always"
        argv = ["git", *settings.split(), *map(str, words)]
        subprocess.run(argv, cwd=folder or self.baseline, check=True, capture_output=True)

    def commit(self, files, folder=None):
        write(folder or self.baseline, files)
        for words in ("init -b main", "add -Af", "commit -m change"):
            self.git(*words.split(), folder=folder)

    def compare(self, *words, folder=None, benchmark="{python} -S bench.py"):
        before, flags = contents(self.baseline), ["--benchmark", benchmark] * bool(benchmark)
        reply = self.cli("compare", *words, *flags, cwd=folder or self.baseline)
        self.assertEqual(contents(self.root / "baseline"), before)
        self.assertEqual([*self.root.glob("tmp/compare-*")], [])
        return reply


@posix_only
@needs("git")
class Revisions(InARepository):
    def test_revisions_and_the_working_tree(self):
        self.commit(FLAT | {"bench.py": None, ".gitattributes": "tests export-ignore\n"})
        self.commit(lib(150))
        write(self.baseline, lib(75) | {"bench.py": BENCH, "main/note": ""})
        self.answer(self.compare("HEAD~1", "HEAD"), "worse", 1, "50.0% worse")
        self.answer(self.compare("HEAD", "."), "better", 0, "50.0% better")
        self.answer(self.compare("main", "."), "usage", 2, "./main")
        self.answer(self.compare("--", "HEAD"), "usage", 2)
        self.answer(self.compare("HEAD~2", "HEAD"), "usage", 2, "neither a folder nor")

    def test_a_benchmark_that_head_brings_is_run_whole_on_both(self):
        reads = "sum(int(open(name).read()) for name in glob.glob('benchmarks/*.txt'))"
        bench = f"import glob, lib\nprint('METRIC ms=%s' % (1 + lib.COST * {reads}))\n"
        self.commit(FLAT | {"bench.py": None})
        self.commit(lib(300) | {"benchmarks/run.py": bench, "benchmarks/n.txt": "2"})
        flags = "--benchmark", "{python} -S benchmarks/run.py"
        reply = self.cli("compare", "HEAD^", "HEAD", *flags, cwd=self.baseline)
        self.answer(reply, "worse", 1, "ran HEAD's benchmarks/n.txt")
        folder = self.candidate({"benchmarks/run.py": None})
        self.answer(
            self.cli("compare", folder, self.baseline, *flags), "control_failed", 1, "lacks"
        )

    def test_a_program_that_head_deletes_is_not_lent_back(self):
        self.commit(lib() | {"main.py": BENCH})
        self.commit({"main.py": None})
        self.git("checkout", "HEAD^")
        flags = "main^", "main", "--benchmark", "{python} -S main.py"
        self.answer(self.cli("compare", *flags, cwd=self.baseline), "benchmark_failed", 1)

    def test_a_project_below_the_top_of_a_shallow_clone_with_a_submodule(self):
        origin, part = self.root / "origin", self.root / "part"
        self.commit({"cost.py": "COST = 100\n"}, part)
        self.commit({"README": ""}, origin)
        files = FLAT | {"lib.py": "from part.cost import COST\nANSWER = 42\n"}
        write(origin / "project", files)
        self.git("submodule", "add", part, "project/part", folder=origin)
        self.commit({}, origin)
        self.commit({"cost.py": "COST = 200\n"}, origin / "project/part")
        self.git("push", "origin", "HEAD:refs/heads/slow", folder=origin / "project/part")
        self.commit({}, origin)
        self.git("clone", "--depth", "2", origin.as_uri(), self.baseline, folder=self.root)
        project = self.baseline / "project"
        self.answer(self.compare("HEAD^", "HEAD", folder=project), "io", 1, "git submodule update")
        self.git("submodule", "update", "--init")
        self.answer(self.compare("HEAD^", "HEAD", folder=project), "worse", 1)
