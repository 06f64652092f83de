"""What a candidate inherits from the control, with the real build tools."""

from tests.outside import needs
from tests.support import CampaignTest, linux_only

GO_MAIN = """package main
// #cgo CFLAGS: -I${SRCDIR}/../include
// #include "cost.h"
import "C"
import "fmt"
func main() { fmt.Printf(`{"cost": %d, "answer": 42}`, C.COST) }
"""
GO_TEST = """package checks
import ("os/exec"; "strings"; "testing")
func TestAnswer(t *testing.T) {
    out, _ := exec.Command("go", "run", "../src/app").Output()
    if !strings.Contains(string(out), "42") { t.Fatal(string(out)) }
}
"""
BUILD_SCRIPT = """fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    std::fs::copy("src/cost.rs", std::env::var("OUT_DIR").unwrap() + "/cost.rs").unwrap();
}
"""
RUST_MAIN = r"""include!(concat!(env!("OUT_DIR"), "/cost.rs"));
fn main() { println!("{{\"cost\": {}}}", COST); }
"""


@linux_only
class Inherited(CampaignTest):
    def init_with(self, files, build, program, gate=None):
        terms = {"gates": {"g": gate or [program]}, "benchmark": {"argv": [program]}}
        self.init(files, build=build, ignore=["/out", "/Cargo.lock"], **terms)

    @needs("go", "cc")
    def test_go_forgets_test_results_and_outside_headers(self):
        files = {"go.mod": "module m\ngo 1.18\n", "src/include/cost.h": "#define COST 100\n"}
        files |= {"src/app/main.go": GO_MAIN, "checks/app_test.go": GO_TEST}
        build = {"b": ["go", "build", "-o", "out", "./src/app"]}
        self.init_with(files, build, "./out", gate=["go", "test", "./checks"])
        wrong = GO_MAIN.replace("42", "0").replace("C.COST", "C.COST/2")
        self.expect(self.evaluate({"src/app/main.go": wrong}), "gate_failed")
        self.expect(self.evaluate({"src/include/cost.h": "#define COST 50\n"}), "gain_proven")

    @needs("cargo")
    def test_a_cargo_build_script_runs_again(self):
        files = {"Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\n'}
        files |= {"build.rs": BUILD_SCRIPT, "src/main.rs": RUST_MAIN}
        build = {"b": ["cargo", "build", "--offline", "--target-dir", "out/target"]}
        cost = "const COST: u8 = 100;"
        self.init_with(files | {"src/cost.rs": cost}, build, "out/target/debug/app")
        self.expect(self.evaluate({"src/cost.rs": cost.replace("100", "50")}), "gain_proven")
