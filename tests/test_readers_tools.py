"""The recipes of docs/contract.md, and readers of one member, on what the tools really print."""

import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from improvement.base.errors import Stop
from improvement.model.contract import Reader
from improvement.readers.read import read_amounts
from improvement.templates import tools
from tests import ROOT
from tests.outside import needs
from tests.test_readers import read_number

FIXTURES = ROOT / "tests/fixtures/readers"
MEDIAN = {"path": "results[0].median"}
GO = {"pattern": r"^BenchmarkNAME(?:-\d+)?\s+\d+\s+(\S+) ns/op"}


def recipe(tool):
    page = (ROOT / "docs/contract.md").read_text(encoding="utf-8")
    return json.loads(
        re.search(rf"^\| {re.escape(tool)} \|.*`(\{{.*\}})`", page, re.M)[1].replace("\\|", "|")
    )


def recorded(name, reader, benchmark=""):
    reader = {k: v.replace("NAME", benchmark) for k, v in reader.items()}
    return read_number(reader, (FIXTURES / name).read_bytes())


class Recorded(unittest.TestCase):
    def test_hyperfine(self):
        self.assertEqual(recorded("hyperfine.json", MEDIAN), 0.011056482000000001)
        with self.assertRaisesRegex(Stop, "null"):
            recorded("hyperfine.json", {"path": "results[0].stddev"})

    def test_pytest_benchmark(self):
        file, reader = "pytest-benchmark.json", {"path": "benchmarks[name=NAME].stats.median"}
        self.assertEqual(recorded(file, reader, "test_parse[a.b/c[1]]"), 6.410000423784367e-08)
        self.assertEqual(recorded(file, reader, "test_parse[x=1]"), 6.609999445572611e-08)
        with self.assertRaisesRegex(Stop, r"test_broken.*test_parse\[x=1\]"):
            recorded(file, reader, "test_broken")

    def test_pyperf(self):
        middle = (1.0385690307757045e-07 + 1.0563476562225338e-07) / 2
        self.assertEqual(
            recorded("pyperf.json", {"path": "benchmarks[0].runs[*].values[*]"}), middle
        )

    def test_google_benchmark(self):
        file, reader = "google-benchmark.json", {"path": "benchmarks[name=NAME].real_time"}
        name = "BM_sum<int>/8/min_time:0.010/repeats:3"
        self.assertEqual(recorded(file, reader, name), 1.7142086813454314)
        self.assertEqual(recorded(file, reader, name + "_mean"), 1.7639995821101231)
        with self.assertRaisesRegex(Stop, "NaN"):
            recorded(file, {"path": f"benchmarks[name={name}_cv].misses"})

    def test_go(self):
        self.assertEqual(recorded("go-test.txt", GO, "Split"), 44.01)
        self.assertEqual(recorded("go-test.txt", GO, "SplitNothing"), 0.2252)


class Written(unittest.TestCase):
    def test_the_manual_has_what_calibrate_writes(self):
        for tool in (tool for tool in tools.TOOLS if tool is not tools.LIBTEST):
            self.assertEqual(recipe(tool.name), tool.recipes[0].metric)

    def test_metric_lines(self):
        found = read_amounts(Reader(**recipe("`METRIC` lines")), b"METRIC a=9\nMETRIC b=1.5\n")
        self.assertEqual(found, {"a": (9, ""), "b": (1.5, "")})

    def test_line_formats(self):
        for tool, output, number in (
            ("cachegrind", b"==7== I   refs:      135,775\n", 135775),
            ("timeit", b"100 loops, best of 2: 6.41 nsec per loop\n", 6.41),
            ("Training logs", b"step 1\rstep 2\r\n---\nval_bpb:   0.997900\n", 0.9979),
        ):
            with self.subTest(tool=tool):
                self.assertEqual(read_number(recipe(tool), output), number)


class Live(unittest.TestCase):
    @needs("hyperfine")
    def test_hyperfine(self):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "out")
            argv = ["hyperfine", "-N", "--runs", "2", "--export-json", out, "hyperfine --version"]
            subprocess.run(argv, check=True, capture_output=True)
            output = out.read_bytes()
        median = json.loads(output)["results"][0]["median"]
        self.assertEqual(read_number(MEDIAN, output), median)
