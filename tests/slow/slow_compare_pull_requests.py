"""`compare` on pull requests that add the benchmark, or move what it reads."""

import json
import os

from tests.outside import needs
from tests.slow import slow_compare
from tests.support import CONTRACT, PROJECT, merged, posix_only, python, write
from tests.test_compare import BENCH, TEST


def package(cost, answer=42):
    return {"lib/__init__.py": f"COST = {cost}\nANSWER = {answer}\n"}


def bench(size, first="import glob"):
    return f"import lib\n{first}\nprint('METRIC ms=%s' % (1 + lib.COST * {size}))\n"


ANSWERS = TEST.format("assert all(int(n) == lib.ANSWER for n in open('tests/data/answers.txt'))")
LIBRARY = package(100) | {"tests/test_lib.py": ANSWERS, "tests/data/answers.txt": "42\n"}


@posix_only
@needs("git")
class PullRequests(slow_compare.InARepository):
    def pull(self, base, head, *flags):
        self.commit(LIBRARY | base)
        self.commit(head)
        return self.compare("HEAD^", "HEAD", *flags)

    def test_data_that_only_a_helper_names_cannot_hide_a_loss(self):
        helper = "import glob\nSIZE = len(glob.glob('{}/*.txt'))\n"
        base = {"tests/helper.py": helper.format("samples"), "samples/a.txt": ""}
        base["bench.py"] = bench("SIZE", "from tests.helper import SIZE")
        moved = {"tests/helper.py": helper.format("corpus"), "samples/a.txt": None}
        self.answer(self.pull(base, package(200) | moved | {"corpus/a.txt": ""}), "worse", 1)

    def test_a_new_benchmark_leaves_bases_fixtures_as_they_are(self):
        head = package(50, 43) | {"tests/data/answers.txt": "43\n"}
        head["bench.py"] = bench("len(open('tests/data/size.txt').read())")
        self.answer(self.pull({"tests/data/size.txt": "x"}, head), "better", 0)
        self.answer(self.compare("HEAD^", "HEAD", "--claim", "0.1"), "gate_failed", 1, "on HEAD")

    def test_a_new_benchmark_does_not_hide_a_broken_fixture(self):
        head = {"tests/data/answers.txt": "43\n", "bench.py": BENCH + "open('tests/test_lib.py')\n"}
        self.answer(self.pull({}, head), "gate_failed", 1, "on HEAD")

    def test_a_new_input_does_not_bring_heads_script(self):
        base = {"benchmarks/run.py": bench(1)}
        head = package(200) | {"benchmarks/run.py": "import lib\nprint('METRIC ms=101')\n"}
        command = "{python} -S -m benchmarks.run benchmarks/new.txt"
        self.commit(LIBRARY | base)
        self.commit(head | {"benchmarks/new.txt": ""})
        self.answer(self.compare("HEAD^", "HEAD", benchmark=command), "worse", 1)

    def test_a_new_helper_that_may_be_the_product_is_not_given_to_base(self):
        head = {"bench.py": bench("SIZE", "from workload import SIZE"), "workload.py": "SIZE = 1\n"}
        self.answer(self.pull({}, head), "control_failed", 1, "commit that to BASE")

    def test_a_folder_of_inputs_that_git_ignores_is_not_measured_as_empty(self):
        base = {"bench.py": bench("len(glob.glob('corpus/*'))"), ".gitignore": "corpus\n"}
        self.commit(LIBRARY | base)
        self.commit(package(200))
        write(self.baseline, {"corpus/a": ""})
        command = "INPUT=corpus {python} -S bench.py"
        for sides in (("HEAD^", "HEAD"), ("HEAD^", ".")):
            self.answer(self.compare(*sides), "control_failed", 1, "INPUT=corpus")
            self.answer(self.compare(*sides, benchmark=command), "worse", 1)

    def test_an_ignored_folder_beside_the_script_is_seen_too(self):
        script = bench("len([*Path(__file__).parent.glob('cases/*')])", "from pathlib import Path")
        self.commit(LIBRARY | {"perf/bench.py": script, ".gitignore": "cases\n"})
        self.commit(package(200))
        write(self.baseline, {"perf/cases/a": ""})
        reply = self.compare("HEAD^", "HEAD", benchmark="{python} -S -m perf.bench")
        self.answer(reply, "control_failed", 1, "INPUT=perf/cases")

    def test_a_new_benchmark_does_not_run_on_data_that_it_has_outgrown(self):
        head = {"bench.py": bench("len(open('cases.txt').read())"), "cases.txt": "a"}
        reply = self.pull({"cases.txt": ""}, package(200) | head)
        self.answer(reply, "control_failed", 1, "also changes cases.txt")

    def test_data_of_the_products_beside_the_benchmarks_input_is_heads(self):
        reads = "ANSWER = 42\nCOST = int(open('data/cost_%s.txt' % 'en').read())\n"
        base = {"lib/__init__.py": reads, "data/cost_en.txt": "100", "data/sample.txt": "a"}
        base["bench.py"] = bench("len(open('data/sample.txt').read())")
        self.answer(self.pull(base, {"data/cost_en.txt": "200"}), "worse", 1)
        self.commit({"data/sample.txt": "aaa"})
        self.answer(self.compare("HEAD^", "HEAD"), "same", 0)

    def test_files_that_nothing_reads_take_no_gain_from_the_started_program(self):
        self.commit(LIBRARY | {"main.py": bench(2), "VERSION": "1"})
        self.commit({"main.py": bench(1), "VERSION": "2"})
        self.answer(self.compare("HEAD^", "HEAD", benchmark="{python} -S main.py"), "better", 0)

    def test_a_claim_runs_bases_tests_on_bases_examples(self):
        test = TEST.format("assert open('examples/a.txt').read() == '{}'")
        base = {"bench.py": BENCH, "examples/a.txt": "1", "tests/test_lib.py": test.format(1)}
        head = package(50) | {"examples/a.txt": "2", "tests/test_lib.py": test.format(2)}
        self.answer(self.pull(base, head, "--claim", "0.2"), "better", 0)

    @needs("make", "cc")
    def test_a_claim_builds_heads_settings_with_the_new_files_that_they_name(self):
        rules = "run: bench.c src/w.c {0}\n\tcc -o run bench.c src/w.c {0}\ntest: run\n\t./run\n"
        main = (
            '#include <stdio.h>\nextern int cost;\nint main() { printf("METRIC ms=%d\\n", cost); }'
        )
        base = {"Makefile": rules.format(""), "bench.c": main, "tests/a.c": ""}
        self.commit(base | {"src/w.c": "int cost = 100;\n"})
        head = {"Makefile": rules.format("tests/extra.c"), "tests/extra.c": "int extra;\n"}
        self.commit(head | {"src/w.c": "int cost = 50;\n"})
        reply = self.compare("HEAD^", "HEAD", "--claim", "0.2", benchmark="./run")
        self.answer(reply, "better", 0)

    def test_folders_that_a_benchmark_passes_over_are_no_inputs(self):
        script = bench(1, "import glob\nSKIPPED = '.git', '__pycache__', 'node_modules'")
        self.commit(LIBRARY | {"bench.py": script})
        self.commit(package(200))
        write(self.baseline, {"__pycache__/a.pyc": "", "node_modules/a/index.js": ""})
        self.answer(self.compare("HEAD^", "HEAD"), "worse", 1)

    @needs("make")
    def test_a_rule_that_asks_less_of_the_benchmark_cannot_hide_a_loss(self):
        rule = "bench:\n\t@python3 -S bench.py {}\n"
        script = bench("int(sys.argv[1])", "import sys")
        self.commit(LIBRARY | {"bench.py": script, "Makefile": rule.format(9)})
        self.commit(package(200) | {"Makefile": rule.format(1)})
        self.answer(self.compare("HEAD^", "HEAD", benchmark="make bench"), "worse", 1)

    def test_a_new_benchmark_in_a_package_below_src(self):
        project = {"pyproject.toml": "", "src/lib/__init__.py": "COST = 100\n"}
        self.commit(project)
        self.commit({"src/lib/__init__.py": "COST = 200\n", "src/lib/bench.py": bench(1)})
        self.answer(self.compare("HEAD^", "HEAD", benchmark="{python} -m lib.bench"), "worse", 1)

    def test_nothing_is_written_through_a_link_that_base_tracks(self):
        mine = self.root / "mine"
        write(mine, {"a.txt": "mine"})
        write(self.baseline, LIBRARY)
        os.symlink(mine, self.baseline / "corpus")
        self.commit({})
        os.unlink(self.baseline / "corpus")
        self.commit({"corpus/a.txt": "", "corpus/b.txt": "", "bench.py": BENCH + "DATA = 'corpus'"})
        self.answer(self.compare("HEAD^", "HEAD"), "bad_baseline", 1)
        self.assertEqual({p.name: p.read_text() for p in mine.iterdir()}, {"a.txt": "mine"})

    def test_nothing_is_written_into_a_shared_folder(self):
        script = PROJECT["checks/bench.py"] + "DATA = 'corpus'\n"
        self.commit(PROJECT | {"checks/bench.py": None})
        self.commit({"checks/bench.py": script, "corpus/a.txt": "", "corpus/b.txt": ""})
        write(self.baseline, {"corpus/a.txt": "not committed", "corpus/b.txt": None})
        terms = {"shared_paths": ["corpus"], "benchmark": {"argv": python("checks/bench.py")}}
        (file := self.root / "contract.json").write_text(json.dumps(merged(CONTRACT, terms)))
        self.answer(self.compare("HEAD^", "HEAD", "--contract", file, benchmark=None), "same", 0)
