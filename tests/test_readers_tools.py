"""The recipes of docs/contract.md, on what the tools really print."""

import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from improvement.base.errors import Stop
from tests import ROOT
from tests.outside import needs
from tests.test_readers import read_number

FIXTURES = ROOT / "tests/fixtures/readers"


def recipe(tool):
    page = (ROOT / "docs/contract.md").read_text(encoding="utf-8")
    return json.loads(re.search(rf"^\| {re.escape(tool)} \|.*`(\{{.*\}})`", page, re.M)[1])


def recorded(name, reader, benchmark=""):
    reader = {k: v.replace("NAME", benchmark) for k, v in reader.items()}
    return read_number(reader, (FIXTURES / name).read_bytes())


class Recorded(unittest.TestCase):
    def test_hyperfine(self):
        self.assertEqual(recorded("hyperfine.json", recipe("hyperfine")), 0.011056482000000001)
        with self.assertRaisesRegex(Stop, "null"):
            recorded("hyperfine.json", {"path": "results[0].stddev"})

    def test_pytest_benchmark(self):
        file, reader = "pytest-benchmark.json", recipe("pytest-benchmark")
        self.assertEqual(recorded(file, reader, "test_parse[a.b/c[1]]"), 6.410000423784367e-08)
        self.assertEqual(recorded(file, reader, "test_parse[x=1]"), 6.609999445572611e-08)
        with self.assertRaisesRegex(Stop, r"test_broken.*test_parse\[x=1\]"):
            recorded(file, reader, "test_broken")

    def test_pyperf(self):
        middle = (1.0385690307757045e-07 + 1.0563476562225338e-07) / 2
        self.assertEqual(recorded("pyperf.json", recipe("pyperf")), middle)

    def test_google_benchmark(self):
        file, reader = "google-benchmark.json", recipe("Google Benchmark")
        name = "BM_sum<int>/8/min_time:0.010/repeats:3"
        self.assertEqual(recorded(file, reader, name), 1.7142086813454314)
        self.assertEqual(recorded(file, reader, name + "_mean"), 1.7639995821101231)
        with self.assertRaisesRegex(Stop, "NaN"):
            recorded(file, {"path": f"benchmarks[name={name}_cv].misses"})

    def test_go(self):
        self.assertEqual(recorded("go-test.txt", recipe("Go"), "Split"), 44.01)
        self.assertEqual(recorded("go-test.txt", recipe("Go"), "SplitNothing"), 0.2252)


class Written(unittest.TestCase):
    def test_line_formats(self):
        for tool, output, number in (
            ("Criterion", b"test NAME ... bench:       7,845 ns/iter (+/- 112)\n", 7845),
            ("`METRIC` lines", b"METRIC NAME_max=9\nMETRIC NAME=1.5\n", 1.5),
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
        self.assertEqual(read_number(recipe("hyperfine"), output), median)
