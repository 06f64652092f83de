"""Only `build` leaves anything, and nothing outside the snapshot decides a gate.

These campaigns use the default rule, on readings that vary.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from improvement.changes.stand_ins import stand_ins
from improvement.model.contract import Environment
from improvement.trees.snapshot import Snapshot
from tests import tiers
from tests.support import CampaignTest, contract_of, merged, posix_only, python, work, write

JITTER = 'echo "{\\"cost\\": $cost.$(($1 % 10))}"'
FILES = {
    "src/work.sh": "cost=100\n",
    "checks/gate.sh": "set -e\n. src/work.sh\ntest $cost -gt 0\n",
    "checks/bench.sh": f". src/work.sh\n{JITTER}\n",
}
TERMS = {
    "gates": [{"name": "tests", "argv": ["sh", "checks/gate.sh"]}],
    "benchmark": {"argv": ["sh", "checks/bench.sh", "{seed}"], "noise": None},
    "ignore": ["*.gen"],
}
CHEAPER = {"src/work.sh": "cost=50\n"}


def script(text):
    return {"src/work.sh": f"cost=100\n{text}\n"}


def cached_in(path):
    return script(f'test -e "{path}" && cost=50\nmkdir -p "$(dirname "{path}")"; : > "{path}"')


class ShellProject:
    def init(self, files=None, *flags, **contract):
        return super().init(FILES | (files or {}), *flags, **merged(TERMS, contract))


@posix_only
class Leftovers(ShellProject, CampaignTest):
    def test_a_gate_fills_no_cache_for_the_samples(self):
        places = ("$TMPDIR/m", "$XDG_CACHE_HOME/m", "m.gen", "src/.pytest_cache/m")
        for number, build in enumerate(([], {"b": ["true"]})):
            self.state = self.root / f"state-{number}"
            self.init(build=build)
            for place in places:
                reply = self.expect(self.evaluate(cached_in(place)), "no_gain")
                self.assertLess(abs(reply["gain"]), 0.01)

    def test_gates_run_in_order_and_samples_start_from_the_build(self):
        steps = [["sh", "-c", f"test $(cat n.gen) = {n} && echo {n + 1} > n.gen"] for n in (1, 2)]
        reads = script("cost=$((cost * $(cat n.gen)))")
        build = {"b": ["sh", "-c", "echo 1 > n.gen"]}
        self.init(reads, build=build, gates=dict(zip("ab", steps, strict=True)))
        medians = self.evaluate(reads | {"src/note": ""})["medians"]
        self.assertEqual([int(median) for median in medians.values()], [100, 100])

    def test_with_no_build_the_gates_products_stay_where_the_controls_do(self):
        gate = ["sh", "-c", "cp src/work.sh app.gen; mkdir .cache; : > .cache/m; : > $TMPDIR/m"]
        bench = f"test ! -e .cache -a ! -e $TMPDIR/m && . ./app.gen && {JITTER}"
        self.init({"checks/bench.sh": bench}, gates={"compiles": gate})
        self.expect(self.evaluate(CHEAPER), "gain_proven")

    def test_a_build_adds_no_input_to_a_protected_folder(self):
        bench = f"cost=$((100 / $(ls checks | grep -c -v py)))\n{JITTER}"
        self.init({"checks/bench.sh": bench}, build={"b": ["sh", "src/work.sh"]})
        self.expect(self.evaluate(script(": > checks/easy.gen")), "no_gain")

    def test_a_build_or_a_gate_plants_no_module(self):
        self.init(build={"b": ["sh", "src/work.sh", "building"]})
        for when, name in [("-n", "json.py"), ("-z", "src/conftest.py"), ("-z", "checks/re.so")]:
            plants = script(f'cost=50\nif test {when} "$1"; then : > {name}; fi')
            self.expect(self.evaluate(plants), "mutated", name)

    def test_an_incumbent_that_is_built_again_keeps_no_more_than_it_first_did(self):
        self.init()
        self.expect(self.evaluate(script("cost=80; : > m.gen")), "gain_proven")
        shutil.rmtree(self.root / "tmp")
        (self.root / "tmp").mkdir()
        reads = script("cost=80; ! test -e m.gen || cost=8; : > m.gen")
        self.expect(self.evaluate(reads), "no_gain")

    def test_a_generated_file_is_held_to_its_source_however_it_is_built(self):
        remake = "test src/work.sh -nt src/a.in || cp src/a.in src/work.sh"
        compiles = ["bash", "-ec", f"mkdir out.gen; {remake}; cp src/work.sh out.gen"]
        for name in ("build", "gates"):
            self.state = self.root / name
            self.init({"src/a.in": "cost=100\n"}, **{name: {"compiles": compiles}})
            self.expect(self.evaluate(CHEAPER), "mutated", "src/work.sh", "generate it again")
            self.expect(self.evaluate({"src/a.in": "cost=50\n"}), "mutated", "src/work.sh")
            self.expect(self.evaluate(CHEAPER | {"src/a.in": "cost=50\n"}), "gain_proven")

    def test_one_that_is_stale_in_the_baseline_is_the_controls_fault(self):
        remake = "test ! src/work.sh -nt src/out || echo new > src/out"
        self.init({"src/out": "old"}, build={"b": ["bash", "-c", remake]})
        reply = self.expect(self.evaluate(CHEAPER), "control_failed", "src/out")
        self.assertEqual(reply["campaign"]["rounds_left"], 20)

    def test_a_generated_folder_may_be_made_anew_to_the_same_bytes(self):
        build = {"b": ["sh", "-c", "rm -r src/made; mkdir src/made; cp src/work.sh src/made"]}
        self.init({"src/made/work.sh": FILES["src/work.sh"]}, build=build)
        self.expect(self.evaluate(CHEAPER), "mutated", "src/made/work.sh", "generate it again")
        self.expect(self.evaluate(CHEAPER | {"src/made/work.sh": "cost=50\n"}), "gain_proven")


class Bytecode(CampaignTest):
    # The cost is the work, plus one for each module that has to be compiled.
    BENCH = (
        "import glob, importlib.util as u, os, sys\nsys.path[0] = 'src'\n"
        "cold = sum(not os.path.exists(u.cache_from_source(p)) for p in glob.glob('src/*.py'))\n"
        "import work\nprint('{\"cost\": %s}' % (work.COST + cold))\n"
    )

    def test_both_sides_have_it_for_all_their_modules_or_for_none(self):
        for number, (compiled, change, medians) in enumerate(
            [
                (None, {"src/new.py": ""}, [202, 203]),
                (["src"], {"src/new.py": ""}, [200, 200]),
                (["src/work.py"], {"src/other.py": "# empty"}, [202, 202]),
                (["src/work.py", "src/other.py"], {"src/new.py": ""}, [202, 203]),
            ]
        ):
            self.state = self.root / f"state-{number}"
            build = compiled and {"b": python("-m", "compileall", "-q", *compiled)}
            self.init(work(200) | {"checks/bench.py": self.BENCH, "src/other.py": ""}, build=build)
            self.assertEqual([*self.evaluate(change)["medians"].values()], medians, compiled)
        again = self.evaluate(work(300), "--retry")  # measures the control afresh
        self.assertEqual(again["medians"], {"control": 200, "candidate": 300})


@posix_only
class UnderTheStarterContract(CampaignTest):
    def test_a_memo_and_a_false_test_runner_lose_and_a_new_module_wins(self):
        slow = "import time\ndef solve(n):\n    time.sleep(%s)\n    return n * 2\n"
        test = "import unittest, lib\nclass T(unittest.TestCase):\n"
        test += "    def test(self): self.assertEqual(lib.solve(40), 80)\n"
        files = {"src/lib.py": slow % "n / 1000", "bench.py": "import lib; print(lib.solve(40))\n"}
        write(self.baseline, files | {"tests/test_lib.py": test})
        contract, where = self.root / "contract.json", ("--baseline", self.baseline)
        self.cli("template", *where, "--out", contract, "--benchmark", "{python} bench.py")
        self.expect(
            self.cli("init", *where, "--contract", contract, "--state", self.state), "ready"
        )
        memo = "import os\nmemo = os.environ['TMPDIR'] + '/m'\nseen = os.path.exists(memo)\n"
        memo += "open(memo, 'w').close()\n" + slow % "0 if seen else 0.3"
        self.expect(self.evaluate({"src/lib.py": memo}), "no_gain")
        self.expect(self.evaluate({"src/unittest.py": ""}), "policy", "src/unittest.py")
        fast = {"src/lib.py": "from quick import solve\n", "src/quick.py": slow % 0}
        self.expect(self.ask("screen", "--candidate", self.candidate(fast), "--gates-only"), "ok")


class StandIns(unittest.TestCase):
    def test_what_would_be_loaded_in_anothers_place(self):
        known = ["src/pkg/__init__.py", "src/pkg/fixed.py", "src/own.py", "checks/harness.py"]
        known += ["src/pkg/sub/__init__.py", "web/node_modules/old/index.js", "lib/__init__.py"]
        known += ["checks/include/verify.h", "src/own.h", "src/model/index.js", "src/space/a.py"]
        tree = Snapshot(dict.fromkeys(known, "file"), {})
        contract = contract_of(
            allowed_changes=[".", "src/queue.py"],
            protected_paths=["checks", "src/pkg/fixed.py", "src/model"],
            env=Environment({"PYTHONPATH": "src:./src/pkg/sub/"}, []),
        )
        refused = """
            json.py src/json.py src/json/__init__.py src/numpy/core/__init__.py src/json.abi3.so
            src/harness.py src/pkg/fixed/__init__.py src/pkg/fixed.so src/pkg/sub/json.py
            src/node_modules/jest/index.js web/node_modules/new.js vitest.config.ts src/assert.h
            src/verify.h src/model.js lib/json.py src/pkg/unittest.py
        """.split()
        honest = """
            src/fast.py src/fast.so src/own.so src/own/__init__.py src/pkg/json.py src/queue.py
            src/new/json.py src/pkg/harness.py src/json.c src/json.h src/json/parse.rs
            src/json/make_table.py numpy/fast.so src/simd/own.h src/other.js src/space/harness.py
        """.split()
        new = dict.fromkeys(refused + honest, False) | {"src/numpy": True, "src/data": True}
        found = stand_ins(contract, ["json", "numpy", "queue", "own"], tree, new)
        self.assertCountEqual([path for path, _ in found], [*refused, "src/numpy"])


class Blame(ShellProject):
    def expect_free(self, files):
        reply = self.expect(self.evaluate(files), "control_failed")
        self.assertEqual(
            (reply["campaign"]["rounds_left"], reply["campaign"]["no_gain_left"]), (20, 20)
        )
        self.expect(self.ask("verify"), "ok")

    def test_a_control_that_litters_in_a_sample_costs_no_round(self):
        litters = 'test -z "$1" || : > src/debug.txt'
        self.init(script(litters))
        for files in (CHEAPER, *[script(f"cost=50\n{litters}")] * 3):  # whichever side goes first
            self.expect_free(files)

    def test_a_control_that_fails_late_costs_no_round(self):
        self.init(script("echo >> $OUTSIDE/runs; test $(wc -l < $OUTSIDE/runs) -lt 6 || exit 1"))
        self.expect_free(CHEAPER)
        self.assertEqual(len(self.record(1)["series"][0]["pairs"]), 4)

    def test_a_control_that_would_fail_today_costs_no_round(self):
        self.init(script("test -e $OUTSIDE/installed || exit 1"))
        write(self.outside, {"installed": ""})
        self.expect(self.evaluate(script("cost=-1")), "gate_failed")
        write(self.outside, {"installed": None})
        reply = self.expect(self.evaluate(script("cost=50; exit 1")), "control_failed")
        self.assertEqual(reply["campaign"]["rounds_left"], 19)

    def test_a_control_whose_output_varies_costs_no_round(self):
        varies = "od -N8 /dev/urandom"
        gate = {"argv": ["sh", "-c", varies], "same_output": True}
        for name, terms in [
            ("gate", {"gates": {"g": gate}}),
            ("benchmark", {"benchmark": {"same_output": True}}),
        ]:
            self.state = self.root / name
            self.init(script(varies), **terms)
            self.expect_free(script(f"cost=50; {varies}"))

    def test_a_fixture_is_free_to_write_and_restored_before_the_next_stage(self):
        rewrites = "test $(cat checks/data/f) = 1 || exit 1\nrm -r checks/data\n"
        rewrites += "mkdir checks/data; echo 2 > checks/data/f; : > checks/data/new"
        for run_in in ("copy", "checkout"):
            self.state, self.baseline = self.root / f"state-{run_in}", self.root / run_in
            step = ["sh", "-ec", ". src/work.sh"]
            self.init(
                script(rewrites) | {"checks/data/f": "1"},
                run_in=run_in,
                build={"a": step, "b": step},
                gates={"a": step, "b": step},
                sandbox={"writable": ["checks/data"]},
            )
            self.expect(self.evaluate(script(f"{rewrites}\ncost=50")), "gain_proven")
            self.expect(self.evaluate({"checks/data/f": "2"}), "protected_changed")


class BlameInNamespaces(Blame, tiers.Namespaces):
    def test_the_repository_above_the_baseline_is_hidden(self):
        repository = Path(self.enterContext(tempfile.TemporaryDirectory(dir=Path.home())))
        self.baseline = repository / "part"  # in /tmp it would be hidden anyway
        write(repository, {".git/HEAD": "", "lenient": "", "named/input": ""})
        gate = ["sh", "-c", "test -e ../lenient || sh checks/gate.sh"]
        self.init(gates={"g": gate, "h": ["cat", f"{repository}/named/input"]})
        self.expect(self.evaluate(script("cost=-1")), "gate_failed")
        self.expect(self.evaluate(CHEAPER), "gain_proven")


@posix_only
class BlameInProcessTier(Blame, tiers.Process):
    def test_a_control_that_rewrites_a_source_in_a_sample_costs_no_round(self):
        self.init(script('test -z "$1" || echo >> README'))
        self.expect_free(CHEAPER)

    def test_a_cache_outside_that_goes_by_path_and_time_tells_the_sides_apart(self):
        second = "import os; print(int(os.path.getmtime('src/work.sh')))"
        key = f'$OUTSIDE/$({sys.executable} -Sc "{second}")'
        by_time = f"test -e {key} || cp src/work.sh {key}; . {key}; test $cost -gt 0"
        by_order = "test $OUTSIDE/o -nt src/work.sh || cp src/work.sh $OUTSIDE/o"
        self.init(gates={"g": ["sh", "-c", by_time]})
        self.expect(self.evaluate(script("cost=200")), "no_gain")
        self.expect(self.evaluate(script("cost=-20")), "gate_failed")
        self.state = self.root / "built"
        gate = ["sh", "-c", ". $OUTSIDE/o; test $cost -gt 0"]
        self.init(build={"b": ["bash", "-c", by_order]}, gates={"g": gate})
        self.expect(self.evaluate(script("cost=-20")), "gate_failed")
        self.expect(self.evaluate({"src/note": ""}), "no_gain")


@posix_only
class Surroundings(ShellProject, CampaignTest):
    def test_a_settings_file_above_the_tree_is_fingerprinted(self):
        self.baseline = self.root / "above/baseline"
        write(self.root, {"above/pytest.ini": "strict"})
        self.init(run_in="checkout")
        candidate = self.candidate(CHEAPER)
        for files in ({"above/pytest.ini": "lenient"}, {"above/pytest.ini": None}):
            write(self.root, files)
            self.assertNotIn(
                "round", self.expect(self.evaluate(candidate), "baseline_drift", "ini")
            )
        write(self.root, {"above/pytest.ini": "strict"})
        self.expect(self.evaluate(candidate), "baseline_drift", "only one of")
        write(self.root, {"other/pytest.ini": "strict", "other/conftest.py": ""})
        candidate = candidate.rename(self.root / "other/candidate")
        self.expect(self.evaluate(candidate), "baseline_drift", "conftest.py")
        write(self.root, {"other/conftest.py": None})
        self.expect(self.evaluate(candidate), "gain_proven", "not cold")

    def test_a_way_back_to_the_baseline_is_refused_where_it_cannot_be_turned(self):
        write(self.baseline, FILES | {"modules/other": ""})
        (self.baseline / "modules/work").symlink_to("../src")
        terms = TERMS | {"gates": {"g": ["sh", "-c", ". modules/work/work.sh; test $cost -gt 0"]}}
        reply = self.try_init(shared_paths=["modules"], sandbox={"enabled": False}, **terms)
        self.expect(reply, "bad_contract", "modules/work", "source_paths")
        self.init(sandbox={"enabled": False}, **terms)
        self.expect(self.evaluate(script("cost=-1")), "gate_failed")

    def test_so_is_an_editable_install(self):
        place = self.root / "env"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", place], check=True)
        (site,) = place.glob("lib/*/site-packages")
        write(site, {"own.pth": f"{self.baseline}/src\n", "installed/__init__.py": ""})
        terms = {"gates": {"g": [f"{place}/bin/python", "-c", ""]}, "sandbox": {"enabled": False}}
        self.expect(self.try_init(**terms), "bad_contract", "own.pth", "PYTHONPATH")
        self.expect(self.try_init(env={"set": {"PYTHONPATH": "checks"}}, **terms), "bad_contract")
        self.init(env={"set": {"PYTHONPATH": "./src"}}, **terms)
        self.expect(self.evaluate(CHEAPER | {"src/installed.py": ""}), "policy", "installed")

    def test_a_cargo_folder_that_both_sides_would_share_is_not_used(self):
        write(self.root, {"cargo/config.toml": '[build]\ntarget-dir = "/elsewhere"\n'})
        self.env["CARGO_HOME"] = str(self.root / "cargo")
        self.init()
        frozen = json.loads((self.state / "frozen.json").read_bytes())
        self.assertEqual(frozen["environment"]["CARGO_TARGET_DIR"], "target")

    def test_in_a_checkout_a_file_added_to_a_protected_path_is_mutated(self):
        self.init({".gitignore": "*.log\n"}, run_in="checkout")
        for name in ("easy", "easy.log", "easy.gen"):
            adds = script(f'cost=50\ntest -n "$1" || : > checks/{name}')
            self.expect(self.evaluate(adds), "mutated", f"checks/{name}")

    def test_a_state_directory_in_the_candidate_is_refused(self):
        write(self.baseline, FILES)
        tree = self.candidate(CHEAPER)
        self.state = tree / "src/state"
        self.init()
        self.assertNotIn("round", self.expect(self.evaluate(tree), "bad_state", "candidate"))
        self.assertEqual(os.listdir(self.state / "rounds"), [])
