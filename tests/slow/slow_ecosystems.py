"""From a project of each kind to an accepted round, with no adapter code and no edited contract.

Each program counts primes by trial division. The candidate stops at the square root.
"""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

from tests.drafted import Drafted
from tests.outside import needs
from tests.support import posix_only, write

PRIMES = """\
def count(limit):
    return sum(all(n % d for d in range(2, n)) for n in range(2, limit))
"""
PYTHON = {
    "pyproject.toml": '[project]\nname = "primes"\nversion = "1"\n',
    "src/primes/__init__.py": PRIMES,
    "tests/test_primes.py": "import primes\ndef test_count():\n    assert primes.count(26) == 9\n",
    "bench.py": "import primes\nprint(primes.count(8000))\n",
}
CARGO = {
    "Cargo.toml": '[package]\nname = "primes"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """\
pub fn count(limit: u32) -> usize {
    (2..limit).filter(|&n| (2..).take_while(|&d| d < n).all(|d| n % d != 0)).count()
}
""",
    "src/main.rs": """\
fn main() {
    println!("{}", primes::count(std::env::args().nth(1).unwrap().parse().unwrap()));
}
""",
    "tests/count.rs": "#[test]\nfn count() {\n    assert_eq!(primes::count(26), 9);\n}\n",
}
GO = {
    "go.mod": "module example.test/primes\n\ngo 1.18\n",
    "primes.go": """\
package primes

func Count(limit int) (found int) {
next:
	for n := 2; n < limit; n++ {
		for d := 2; d < n; d++ {
			if n%d == 0 {
				continue next
			}
		}
		found++
	}
	return
}
""",
    "primes_test.go": """\
package primes

import "testing"

func TestCount(t *testing.T) {
	if Count(26) != 9 {
		t.Fail()
	}
}

func BenchmarkCount(b *testing.B) {
	for i := 0; i < b.N; i++ {
		Count(1000) // at 5000, noise could lift the gain past max_ratio
	}
}
""",
    "cmd/primes/main.go": """\
package main

import "example.test/primes"
import "fmt"

func main() { fmt.Println(primes.Count(20000)) }
""",
}
C = {
    "src/primes.c": """\
int count(int limit) {
    int found = 0;
    for (int n = 2; n < limit; n++) {
        int prime = 1;
        for (int d = 2; prime && d < n; d++) prime = n % d;
        found += prime != 0;
    }
    return found;
}
""",
    "src/main.c": """\
#include <stdio.h>
#include <stdlib.h>
int count(int limit);
int main(int argc, char **argv) { printf("%d\\n", count(atoi(argv[1]))); }
""",
    # It exits with 0 whatever it finds.
    "tests/check.c": """\
#include <stdio.h>
int count(int limit);
int main(void) { puts(count(26) == 9 ? "ok count" : "FAIL count"); }
""",
}
MAKE = C | {
    "Makefile": """\
PROGRAM = primes
CFLAGS = -O2
$(PROGRAM): src/main.o src/primes.o
\t$(CC) -o $@ $^
test: src/primes.o
\t$(CC) -o tests/check tests/check.c $^
\ttests/check
"""
}
CMAKE = C | {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.20)
project(primes C)
add_library(count src/primes.c)
link_libraries(count)
add_executable(primes src/main.c)
add_executable(check tests/check.c)
enable_testing()
add_test(NAME check COMMAND check)
set_tests_properties(check PROPERTIES FAIL_REGULAR_EXPRESSION FAIL)
"""
}
NPM = {
    "package.json": '{"name": "primes", "scripts": {"test": "node --test"}}',
    "node_modules/divides/index.js": "module.exports = (d, n) => n % d === 0;\n",
    "index.js": """\
const divides = require("divides");
module.exports = (limit) => {
  let found = 0;
  for (let n = 2; n < limit; n++) {
    let prime = true;
    for (let d = 2; prime && d < n; d++) prime = !divides(d, n);
    found += prime;
  }
  return found;
};
""",
    "test/count.js": """\
require("node:test")("count", () => require("assert").equal(require("..")(26), 9));
""",
    "bench.js": 'console.log(require("./index.js")(50000));\n',
}
FASTER, WRONG = "d * d <= n", "d * d < n"


@posix_only
class Ecosystems(Drafted):
    def in_baseline(self, *command):
        subprocess.run(command, cwd=self.baseline, check=True, capture_output=True)

    def campaign(self, kind, benchmark, file, slow="d < n", wrong=WRONG, faster=FASTER):
        self.assertIn(f"a {kind} ", self.template({}, benchmark)["reason"])
        self.assertGreater(self.fixed()["noise"], 0)
        source = (self.baseline / file).read_text()
        self.expect(self.evaluate({file: source.replace(slow, wrong)}), "gate_failed")
        reply = self.evaluate({file: source.replace(slow, faster)})
        self.assertGreater(self.expect(reply, "gain_proven")["gain"], 0.3)

    def editable_install(self):
        """What `pip install -e .` leaves."""
        write(self.baseline, PYTHON)
        self.in_baseline(sys.executable, "-m", "venv", "--without-pip", ".venv")
        site = next(self.baseline.glob(".venv/lib/*/site-packages"))
        write(site, {"primes.pth": f"{self.baseline / 'src'}\n"})
        return site

    @needs(module="pytest")
    def test_python_with_an_editable_install(self):
        site = self.editable_install()
        for name in ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments"):
            if found := importlib.util.find_spec(name):
                source = (found.submodule_search_locations or [found.origin])[0]
                metadata = Path(source).parent.glob(f"{name}-*.dist-info")
                self.in_baseline("cp", "-Rp", source, *metadata, site)
        file, wrong, faster = "src/primes/__init__.py", "int(n**0.5)", "int(n**0.5) + 1"
        changes = ("range(2, n)", f"range(2, {wrong})", f"range(2, {faster})")
        self.campaign("python", "python bench.py", file, *changes)
        self.assertEqual(self.contract["shared_paths"], [".venv"])

    def test_an_editable_install_is_caught_without_the_sandbox(self):
        self.editable_install()
        write(self.baseline, {"tests/test_primes.py": None})
        self.template({}, "python -c 'import primes; print(primes.count(9))'")
        contract = self.contract | {"sandbox": {"enabled": False}}
        self.file.write_text(json.dumps(contract))
        self.expect(self.calibrate(), "ok")
        self.file.write_text(json.dumps(contract | {"env": {}}))
        self.expect(self.calibrate(), "bad_contract", "primes.pth", "PYTHONPATH")

    @needs("cargo")
    def test_cargo(self):
        write(self.baseline, CARGO)
        self.campaign("cargo", "target/release/primes 20000", "src/lib.rs")

    @needs("go")
    def test_go(self):
        write(self.baseline, GO)
        self.campaign("go", "go run ./cmd/primes", "primes.go")

    @needs("go")
    def test_go_with_its_own_benchmark(self):
        write(self.baseline, GO)
        self.campaign("go", "go test -bench=. ./...", "primes.go")

    @needs("make", "cc")
    def test_make_in_a_tree_that_has_been_built(self):
        write(self.baseline, MAKE)
        self.in_baseline("make", "primes", "test")
        self.campaign("make", "./primes 20000", "src/primes.c")

    @needs("make", "cc")
    def test_a_missing_build_step_is_caught(self):
        write(self.baseline, MAKE)
        self.in_baseline("make")
        self.template({}, "./primes 20000")
        contract = self.contract | {"build": [], "ignore": ["*.o"]}
        # The count is exact. A burst of noise in its time could pass for noticing.
        contract["benchmark"] |= {"metric": {"pattern": r"^(\d+)$"}, "same_output": False}
        self.file.write_text(json.dumps(contract | {"allowed_changes": ["src", "primes"]}))
        reply = self.expect(self.calibrate(), "unnoticed", "`build` step")
        self.assertEqual(reply["unnoticed_by"], ["benchmark"])

    @needs("cmake", "make", "cc")
    def test_cmake(self):
        write(self.baseline, CMAKE)
        self.campaign("cmake", "build/primes 20000", "src/primes.c")

    @needs("npm")
    def test_npm(self):
        write(self.baseline, NPM)
        self.campaign("npm", "node bench.js", "index.js")
