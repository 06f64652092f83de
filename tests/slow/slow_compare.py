"""`compare` with a contract that it drafts, on folders and on revisions."""

import subprocess

from tests.evidence import contents
from tests.outside import needs
from tests.support import (
    posix_only,
    wait_until,
    write,
)
from tests.test_compare import BENCH, FLAT, TEST, Compared, lib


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
