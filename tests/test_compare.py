"""`compare`, through the command line. An exact metric keeps chance out of most answers."""

import json

from improvement.compare.benchmark import changes
from improvement.templates.kinds import choose
from improvement.templates.project import Project
from tests.evidence import EvidenceTest
from tests.support import (
    CONTRACT,
    PROJECT,
    merged,
    python,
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
