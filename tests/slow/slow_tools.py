"""Each benchmark tool, really run: under its own command, and behind a script.

Every suite has two members, which count the primes below two limits.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.drafted import Drafted
from tests.outside import needs
from tests.slow.slow_ecosystems import CARGO, FASTER, GO, MAKE, NPM, PYTHON
from tests.support import merged, posix_only, write

DEBIANS_CRATES = "/usr/share/cargo/registry"
PYTHON_FILE = "src/primes/__init__.py"


@posix_only
class Tools(Drafted):
    def cured(self, files, command, *words):
        """Makes the changes that `calibrate` shows, as a user would by hand."""
        self.file.unlink(missing_ok=True)
        self.template(files, command)
        reply = self.expect(self.calibrate(), "cannot_accept", *words)
        contract = self.contract
        for problem in reply["problems"]:
            key, verb, value = re.fullmatch(
                r"(\S+): (add|set it to|remove it) ?(.*)", problem
            ).groups()
            holder = contract["benchmark"] if key.startswith("benchmark.") else contract
            key = key.removeprefix("benchmark.")
            old = holder.pop(key, [])
            if value:
                holder[key] = old + json.loads(value) if verb == "add" else json.loads(value)
        self.file.write_text(json.dumps(contract))
        return contract

    def behind_a_script(self, files, command, *words):
        return self.cured(files | {"go.sh": command}, "sh go.sh", *words)

    def sees_the_gain(self, file, *members):
        """One screen shows that the tool is read; a calibration would take too long."""
        contract = self.contract
        contract["benchmark"] |= {"repeats": 3, "max_ratio": 1e6}
        self.file.write_text(json.dumps(contract))
        where = ("--baseline", self.baseline, "--state", self.state)
        self.expect(self.cli("init", "--contract", self.file, *where), "ready")
        source = (self.baseline / file).read_text()
        faster = source.replace("d < n", FASTER).replace("(2, n)", "(2, int(n**0.5) + 1)")
        reply = self.ask("screen", "--candidate", self.candidate({file: faster}))
        self.assertGreater(self.expect(reply, "ok")["gain"], 0.3)
        names = [re.sub(r"-\d+$", "", name) for name in reply.get("members", ())]  # Go's cores
        self.assertEqual(sorted(names), sorted(members))

    @needs(module="pytest_benchmark")
    def test_pytest_benchmark(self):
        test = (
            "import primes, pytest\n@pytest.mark.parametrize('n', [900, 1000])\n"
            "def test_speed(benchmark, n):\n    benchmark(primes.count, n)\n"
        )
        files, pytest = PYTHON | {"perf/test_speed.py": test}, f"{sys.executable} -m pytest perf"
        self.behind_a_script(files, pytest, "pytest-benchmark reports 2", "PYTEST_ADDOPTS")
        self.cured(files, pytest, "reports 2", "--benchmark-max-time")
        self.sees_the_gain(PYTHON_FILE, "test_speed[900]", "test_speed[1000]")

    @needs(module="pyperf")
    def test_pyperf(self):
        script = (
            "import primes, pyperf\nrunner = pyperf.Runner(processes=1)\n"
            "for n in 900, 1000:\n    runner.bench_func(f'to {n}', primes.count, n)\n"
        )
        files, command = PYTHON | {"speed.py": script}, f"{sys.executable} speed.py"
        self.behind_a_script(files, command, "pyperf reports 2")
        self.cured(files, command, "reports 2", "--min-time")
        self.sees_the_gain(PYTHON_FILE, "to 900", "to 1000")

    @needs(module="pytest")
    def test_timeit(self):
        timeit = f"{sys.executable} -m timeit -n 2 -s 'import primes' 'primes.count(1000)'"
        self.behind_a_script(PYTHON, f"{timeit}\n{timeit}", "timeit reports 2")
        self.file.unlink()
        self.template(PYTHON, timeit)
        self.sees_the_gain(PYTHON_FILE)

    @needs("go")
    def test_go(self):
        second = "func BenchmarkFew(b *testing.B) { for i := 0; i < b.N; i++ { Count(2000) } }\n"
        files = GO | {"primes_test.go": GO["primes_test.go"] + second}
        contract = self.behind_a_script(files, "go test -bench=. ./...", "reports 2", "-benchtime")
        self.assertEqual(contract["benchmark"]["argv"][-2:], ["sh", "go.sh"])
        self.sees_the_gain("primes.go", "BenchmarkCount", "BenchmarkFew")

    @needs("cargo")
    def test_criterion(self):
        if not (
            list(Path(DEBIANS_CRATES).glob("criterion-*")) or "IMPROVEMENT_TESTS" in os.environ
        ):
            self.skipTest("needs librust-criterion-dev")
        bench = """\
fn suite(c: &mut criterion::Criterion) {
    for (name, n) in [("few", 900), ("a name that is too long for its line", 1000)] {
        c.bench_function(name, |b| b.iter(|| primes::count(n)));
    }
}
criterion::criterion_group!(benches, suite);
criterion::criterion_main!(benches);
"""
        manifest = CARGO["Cargo.toml"] + (
            '[dev-dependencies]\ncriterion = "0.3"\n[[bench]]\nname = "suite"\nharness = false\n'
            "[profile.release]\nopt-level = 0\n"
        )
        sources = '[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = '
        files = {"Cargo.toml": manifest, "benches/suite.rs": bench}
        files[".cargo/config.toml"] = f'{sources}"{DEBIANS_CRATES}"\n'
        self.cured(CARGO | files, "cargo bench", "Criterion reports 2", "--measurement-time")

    @needs("make", "c++")
    def test_google_benchmark(self):
        bench = (
            '#include <benchmark/benchmark.h>\nextern "C" int count(int);\n'
            "void Count(benchmark::State& state) { for (auto _ : state) count(state.range(0)); }\n"
            "BENCHMARK(Count)->Arg(2000)->Arg(3000);\nBENCHMARK_MAIN();\n"
        )
        rules = "suite: src/speed.cc src/primes.o\n\t$(CXX) -o $@ $^ -lbenchmark\n"
        rules += "bench: suite\n\t./suite\n"
        files = MAKE | {"src/speed.cc": bench, "Makefile": MAKE["Makefile"] + rules}
        self.template(files, "make bench")
        self.fixed("Google Benchmark reports 2", "each sample compiles")
        self.assertIn("src/speed.cc", self.contract["protected_paths"])
        shutil.rmtree(self.state)
        self.sees_the_gain("src/primes.c", "Count/2000", "Count/3000")

    @needs("hyperfine", "make", "cc")
    def test_hyperfine(self):
        command = "hyperfine -N './primes 15000' './primes 20000'"
        self.behind_a_script(MAKE, f"{command} --runs 2", "hyperfine reports 2")
        self.file.unlink()
        self.template(MAKE, command)
        self.sees_the_gain("src/primes.c", "./primes 15000", "./primes 20000")

    @needs("valgrind", "make", "cc")
    def test_cachegrind(self):
        command = "valgrind --tool=cachegrind ./primes 3000"
        self.cured(MAKE, command, "cachegrind reports", "--log-fd")
        contract = self.behind_a_script(MAKE, command, "cachegrind reports", "VALGRIND_OPTS")
        self.assertIn("pattern", contract["benchmark"]["same_output"])
        self.sees_the_gain("src/primes.c")

    @needs("npm", "vitest")
    def test_vitest(self):
        bench = (
            'import { bench, describe } from "vitest";\nimport count from "./index.js";\n'
            'describe("primes", () => { for (const n of [2000, 3000])\n'
            "  bench(`to ${n}`, () => count(n), { time: 30, warmupTime: 10 }) });\n"
        )
        installed = Path(shutil.which("vitest")).resolve().parents[1]
        shutil.copytree(installed, self.baseline / "node_modules", symlinks=True)
        manifest = {"scripts": {"test": "node --test test/count.js", "bench": "vitest bench"}}
        files = NPM | {"package.json": json.dumps(manifest), "speed.bench.mjs": bench}
        self.behind_a_script(files, "npm run bench", "vitest reports 2", "higher")
        self.cured(files, "npm run bench", "vitest reports 2", "--outputJson")
        self.sees_the_gain("index.js", "to 2000", "to 3000")


@posix_only
class PackageManagers(Drafted):
    def in_baseline(self, *command):
        subprocess.run(command, cwd=self.baseline, env=self.env, check=True, capture_output=True)

    def python_campaign(self, command, *install):
        test = "import unittest, primes\nclass T(unittest.TestCase):\n"
        test += "    def test(self): self.assertEqual(primes.count(26), 9)\n"
        bench = "import primes\nprint('METRIC size_bytes=%d' % len(open(primes.__file__).read()))\n"
        manifest = PYTHON["pyproject.toml"] + 'requires-python = ">=3.8"\n'
        files = {"tests/test_primes.py": test, "bench.py": bench, "pyproject.toml": manifest}
        write(self.baseline, PYTHON | files | {PYTHON_FILE: PYTHON[PYTHON_FILE] + "# unused\n" * 9})
        self.env["XDG_CACHE_HOME"] = str(self.root / "cache")
        self.in_baseline(*install)
        self.campaign(command, PYTHON_FILE, PYTHON[PYTHON_FILE], "def count(limit): return 0\n")

    def campaign(self, command, file, right, wrong):
        self.template({}, command)
        exact = {"benchmark": {"noise": "normal", "repeats": 3, "warmup": 0}}
        self.file.write_text(json.dumps(merged(self.contract, exact)))
        self.fixed("METRIC")
        self.expect(self.evaluate({file: wrong}), "gate_failed")
        self.expect(self.evaluate({file: right}), "gain_proven")

    @needs("uv")
    def test_uv_run(self):
        self.python_campaign("uv run bench.py", "uv", "sync", "--offline", "-p", sys.executable)

    @needs("poetry")
    def test_poetry(self):
        self.python_campaign("poetry run python bench.py", "poetry", "install", "--no-root")

    @needs("pnpm")
    def test_a_pnpm_workspace(self):
        scripts = {"test": "node --test", "bench": "node bench.js"}
        library = "module.exports = (n) => n * 2;\n"
        files = {
            "package.json": json.dumps(
                {"scripts": scripts, "dependencies": {"core": "workspace:*"}}
            ),
            "pnpm-workspace.yaml": "packages: [packages/*]\n",
            "packages/core/package.json": '{"name": "core", "version": "1.0.0"}',
            "packages/core/index.js": library + "// unused\n" * 9,
            "test/core.js": 'require("assert").equal(require("core")(2), 4);\n',
            "bench.js": 'const { size } = require("fs").statSync(require.resolve("core"));\n'
            "console.log(`METRIC size_bytes=${size}`);\n",
        }
        write(self.baseline, files)
        self.in_baseline("pnpm", "install", "--offline", "--store-dir", self.root / "store")
        self.campaign(
            "pnpm run bench", "packages/core/index.js", library, "module.exports = Number;"
        )
