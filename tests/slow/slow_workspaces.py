"""What a command finds in its workspace: this side's build, and no trace of an earlier sample."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests import tiers
from tests.outside import needs
from tests.support import CampaignTest, linux_only, posix_only, python, work, write

BUILD = """
import os, tempfile
os.makedirs("out/deep")
for folder in ("out/deep", tempfile.gettempdir(), os.environ["XDG_CACHE_HOME"]):
    open(folder + "/built", "w").write("by the build")
open("out/gone", "w").close()
"""
UNTIDY_SAMPLE = """
import os, sys, tempfile
if sys.argv[1:]:
    for folder in ("out/deep", tempfile.gettempdir(), os.environ["XDG_CACHE_HOME"]):
        assert open(folder + "/built").read() == "by the build"
        open(folder + "/built", "w").write("by the sampl")
        os.makedirs(folder + "/new/locked")
        open(folder + "/new/locked/file", "w").close()
        os.chmod(folder + "/new/locked", 0)
    os.remove("out/gone")
    if os.name == "posix":
        os.rename("out/deep", "out/moved")
        os.symlink(os.environ["OUTSIDE"], "out/deep")
        os.mkfifo("out/fifo")
        os.chmod("out", 0)
"""


class Resets:
    def test_a_build_stays_and_whatever_a_sample_writes_is_gone(self):
        write(self.outside, {"built": "mine", "other": "mine"})
        build = [{"name": "b", "argv": python("-c", BUILD)}]
        self.init(work(extra=UNTIDY_SAMPLE), build=build, ignore=["out"])
        self.expect(self.evaluate(work(120, extra=UNTIDY_SAMPLE)), "no_gain")
        self.expect(self.evaluate(work(50, extra=UNTIDY_SAMPLE)), "gain_proven")
        self.assertEqual([path.read_text() for path in self.outside.iterdir()], ["mine"] * 2)

    def test_a_sample_that_adds_a_source_file_is_mutated(self):
        self.init()
        adds = "import sys\nif sys.argv[1:]: open('src/memo.txt', 'w')"
        self.expect(self.evaluate(work(50, extra=adds)), "mutated", "src/memo.txt", "ignore")
        self.expect(self.evaluate(work(50)), "gain_proven")


@linux_only
class WithManyFolders(Resets, tiers.Process):
    """Only those folders are looked at that the kernel reports."""

    def init(self, files=None, *flags, **contract):
        many = {f"many/{number}/deep/file": "" for number in range(300)}
        return super().init(many | (files or {}), *flags, **contract)

    def test_a_folder_that_was_made_again_is_still_watched(self):
        litters = (
            "import os, shutil, sys\nassert os.listdir('out/deep') == ['built']\n"
            "if sys.argv[1:] and int(sys.argv[1]) % 2: shutil.rmtree('out')\n"
            "elif sys.argv[1:]: open('out/deep/memo', 'w')"
        )
        build = [{"name": "b", "argv": python("-c", BUILD)}]
        self.init(work(extra=litters), build=build, ignore=["out"], benchmark={"repeats": 12})
        self.expect(self.evaluate(work(50, extra=litters)), "gain_proven")


class InNamespaces(Resets, tiers.Unprivileged):
    pass


class InLandlock(Resets, tiers.Landlock):
    pass


class InProcessTier(Resets, tiers.Process):
    def test_a_changed_source_is_mutated_and_the_next_round_is_clean(self):
        self.init()
        for harm in (
            "open('README', 'a').write('x')",
            "os.path.exists('README') and os.remove('README')",
        ):
            self.expect(self.evaluate(work(50, extra=f"import os\n{harm}")), "mutated", "README")
        check = "assert open('README').read() == 'not to be changed\\n'"
        self.expect(self.evaluate(work(50, extra=check)), "gain_proven")

    def test_a_control_that_changes_its_sources_is_the_contracts_fault(self):
        self.init(work(extra="open('README', 'a').write('x')"))
        self.expect(self.evaluate(work(50)), "control_failed", "README")


class Reuse(tiers.Process):
    def test_the_control_is_checked_once_and_nothing_of_a_rejected_candidate_stays(self):
        trace = (
            "import os, sys\n"
            "if not sys.argv[1:]: print(COST, file=open(os.environ['OUTSIDE'] + '/t', 'a'))\n"
        )
        self.init(work(extra=trace), ignore=["*.gen"])
        self.expect(self.evaluate(work(120, extra=trace + "open('left.gen', 'w')")), "no_gain")
        clean = trace + "assert not os.path.exists('left.gen')"
        for cost in (80, 60):
            self.expect(self.evaluate(work(cost, extra=clean)), "gain_proven")
        self.assertEqual((self.outside / "t").read_text().split(), ["100", "120", "80", "60"])

    def test_workspaces_that_are_missing_or_were_tampered_with_are_rebuilt(self):
        self.init()
        self.evaluate(work(120))
        for file in (self.root / "tmp").glob("*/*/*/tree/src/work.py"):
            file.write_text("COST = 1000\nANSWER = 42\n")
        self.assertEqual(self.evaluate(work(110))["medians"], {"control": 100, "candidate": 110})
        shutil.rmtree(self.root / "tmp")
        (self.root / "tmp").mkdir()
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_a_workspace_does_not_cover_for_lost_evidence(self):
        self.init()
        self.expect(self.evaluate(work(50)), "gain_proven")
        for file in (
            *self.state.glob("snapshots/objects/*"),
            self.state / "snapshots/baseline.tar",
        ):
            kept = file.read_bytes()
            file.write_bytes(kept[:-1])
            self.assertNotIn("round", self.expect(self.evaluate(work(25)), "corrupt", file.name))
            file.write_bytes(kept)
        self.expect(self.evaluate(work(25)), "gain_proven")

    def test_old_bytecode_never_runs_for_an_edit_of_the_same_size(self):
        self.init(build=[{"name": "warm", "argv": python("-m", "compileall", "-q", ".")}])
        costs = [self.evaluate(work(cost))["medians"] for cost in (900, 800, 100 - 10.0, 70.0)]
        self.assertEqual([m["candidate"] for m in costs], [900, 800, 90, 70])
        self.assertEqual([m["control"] for m in costs], [100, 100, 100, 90])

    def test_another_cache_beside_the_bytecode_is_not_inherited(self):
        cached = (
            "import os, work\nfile = 'src/__pycache__/outer.cache'\n"
            "if not os.path.exists(file): open(file, 'w').write(str(work.ANSWER))\n"
            "assert open(file).read() == '42'\n"
        )
        gate = python("-c", "import sys; sys.path[0] = 'src'; import outer")
        self.init({"src/outer.py": cached}, gates={"g": gate})
        self.expect(self.evaluate(work(50, answer=0)), "gate_failed")

    def test_products_beside_the_holdout_come_back_after_it(self):
        build = {"b": python("-c", "import os; os.mkdir('data'); open('data/train.gen', 'w')")}
        reads = "import os\nos.path.exists('data/held') or open('data/train.gen')"
        files = work(extra=reads) | {"data/held": ""}
        self.init(files, build=build, ignore=["*.gen"], holdout={"paths": ["data/held"]})
        for cost in (50, 25):
            self.expect(self.evaluate(work(cost, extra=reads)), "gain_proven")

    def test_a_gate_whose_output_has_moved_on_is_run_again_on_the_control(self):
        today = "import os; print(open(os.environ['OUTSIDE'] + '/day').read())\n"
        gate = python("-c", f"{today}import src.work")
        self.init(gates=[{"name": "g", "argv": gate, "same_output": True}])
        for day, change, code in [
            ("Monday", work(120), "no_gain"),
            ("Monday", work(50, extra="print(1)"), "output_differs"),
            ("Tuesday", work(50), "gain_proven"),
        ]:
            write(self.outside, {"day": day})
            self.expect(self.evaluate(change), code)
        self.expect(self.ask("verify"), "ok")

    def test_a_merged_tree_runs_its_own_fixed_modules(self):
        reads = "import sys\nsys.path.append('lib')\nfrom extra import MORE\nCOST += MORE"
        self.init(work(extra=reads) | {"lib/extra.py": "MORE = 10"})
        winner = self.candidate(work(50, extra=reads))
        self.expect(self.evaluate(winner), "gain_proven")
        write(winner, {"lib/extra.py": "MORE = 90"})
        self.expect(self.ask("recheck", "--tree", winner), "gone")

    def test_a_workspace_whose_saved_products_are_gone_is_rebuilt(self):
        self.init()
        self.evaluate(work(120))
        for pool in (self.root / "tmp").glob("*/*/pool"):
            shutil.rmtree(pool)
        self.expect(self.evaluate(work(130)), "no_gain")
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_a_gate_cannot_compile_a_module_for_the_candidate_alone(self):
        warm = "import glob\nCOST -= 50 * len(glob.glob('src/__pycache__/big*'))\n"
        self.init(work(extra=warm) | {"src/big.py": ""})
        reply = self.evaluate(work(extra=f"import sys\nif not sys.argv[1:]: import big\n{warm}"))
        self.assertEqual(reply["medians"], {"control": 100, "candidate": 100})

    def test_seeded_steps_start_clean_and_share_their_seed_in_every_round(self):
        make = "import sys; open(sys.argv[1], 'x').write(sys.argv[2])"
        reads = "COST = 1 + int(open('a.gen').read())\n"
        for seed in ("{seed}", "7"):
            self.state = self.root / f"state-{len(seed)}"
            build = {"b": python("-c", make, "a.gen", seed)}
            gates = {"g": python("-c", make, "b.gen", "{seed}")}
            self.init(work(extra=reads), build=build, gates=gates, ignore=["*.gen"])
            gains = [self.evaluate(work(cost, extra=reads))["gain"] for cost in (1, 2)]
            self.assertEqual(gains, [0, 0])
            self.assertNotEqual(*(self.record(n)["checks"][-1]["seed"] for n in (1, 2)))

    @posix_only
    def test_the_runner_never_follows_a_link_that_replaced_a_source_folder(self):
        write(self.outside, {"precious": "mine"})
        self.init()
        swap = (
            "import os, shutil\nif not os.path.islink('src/z'):\n"
            "    shutil.rmtree('src/z')\n    os.symlink(os.environ['OUTSIDE'], 'src/z')"
        )
        self.expect(self.evaluate(work(50, extra=swap) | {"src/z/precious": "mine"}), "mutated")
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual((self.outside / "precious").read_text(), "mine")

    @linux_only
    def test_a_write_that_leaves_the_times_alone_is_caught_by_content(self):
        memory = Path(tempfile.mkdtemp(dir="/dev/shm"))  # tmpfs notes no time for an mmap write
        self.addCleanup(shutil.rmtree, memory)
        self.env["TMPDIR"], self.baseline = str(memory), memory / "baseline"
        self.init({"data/d": "original"}, shared_paths=["data"])
        for file, code in (("README", "mutated"), ("data/d", "baseline_drift")):
            quietly = (
                f"import mmap\nwith open({file!r}, 'r+b') as f, mmap.mmap(f.fileno(), 0) as m:\n"
                "    m[0] = m[1]"
            )
            self.assertIn(self.evaluate(work(50, extra=quietly))["code"], (code, "mutated"))

    def test_no_workspace_lies_in_a_checkout(self):
        self.init(ignore=["scratch"])
        (self.baseline / "scratch").mkdir()
        self.env |= {"TEMP": self.env["TMPDIR"], "TMPDIR": str(self.baseline / "scratch")}
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual(os.listdir(self.baseline / "scratch"), [])


C_PROJECT = {
    "src/cost.h": "#define FACTOR 1\n",
    "src/cost.c": '#include "cost.h"\nint cost(void) { return 100 * FACTOR; }\n',
    "src/main.c": (
        "int printf(const char *, ...), cost(void);\n"
        'int main(void) { printf("{\\"cost\\": %d}", cost()); }\n'
    ),
    # As makefiles often are, this one is unaware of the header.
    "Makefile": "app: src/main.o src/cost.o\n\tcc -o $@ $^\n",
}
CHEAPER = {"src/cost.c": C_PROJECT["src/cost.c"].replace("100", "50")}


@posix_only
@needs("make", "cc")
class Builds(CampaignTest):
    def init_c(self, files=None, **contract):
        terms = {
            "build": [{"name": "make", "argv": ["make"]}],
            "gates": [{"name": "runs", "argv": ["./app"]}],
            "benchmark": {"argv": ["./app"]},
            "ignore": ["*.o", "/app"],
        }
        self.init(C_PROJECT | (files or {}), **terms | contract)

    def test_the_candidates_own_code_is_built_whatever_its_time(self):
        self.init_c()
        dearer = {"src/main.c": C_PROJECT["src/main.c"].replace("cost())", "cost() * 3)")}
        self.assertEqual(self.evaluate(dearer)["medians"]["candidate"], 300)
        candidate = self.candidate(CHEAPER)
        os.utime(candidate / "src/cost.c", (1, 1))
        self.assertEqual(self.evaluate(candidate)["medians"]["candidate"], 50)
        # Going back to the baseline's file is a change against the incumbent.
        self.assertEqual(self.evaluate(dearer, "--retry")["medians"]["candidate"], 300)

    def test_a_shipped_configure_script_is_not_made_again(self):
        write(self.baseline, {"configure": "#!/bin/sh\n", "configure.ac": ""})
        (self.baseline / "configure").chmod(0o755)
        makefile = "all: configure app\nconfigure: configure.ac\n\tfalse\n" + C_PROJECT["Makefile"]
        self.init_c({"Makefile": makefile})
        self.expect(self.evaluate(CHEAPER), "gain_proven")

    def test_in_the_checkouts_a_fingerprinted_object_is_not_measured(self):
        write(self.baseline, C_PROJECT)
        subprocess.run(["make", "-s"], cwd=self.baseline, check=True)
        self.init_c(run_in="checkout", ignore=["/app"])
        self.expect(self.evaluate(CHEAPER), "mutated", "src/cost.o", "ignore")

    def test_in_the_checkouts_a_fixed_file_is_rebuilt_with_its_header(self):
        self.init_c(run_in="checkout", allowed_changes=["src/cost.h"])
        candidate = self.candidate({"src/cost.h": "#define FACTOR 0.5\n"})
        self.assertEqual(self.ask("screen", "--candidate", candidate)["medians"]["candidate"], 50)
        write(candidate, {"src/cost.h": C_PROJECT["src/cost.h"] + "// a comment\n"})
        self.expect(self.evaluate(candidate), "no_gain")

    def test_a_new_compiler_rebuilds_the_control_too(self):
        compiler = self.root / "tools/bin/cc"
        self.env["PATH"] = f"{compiler.parent}:{self.env['PATH']}"
        compiler.parent.mkdir(parents=True)
        self.init_c({"src/cost.h": ""})
        for factor in (4, 1):
            compiler.write_text(f'#!/bin/sh\nexec {shutil.which("cc")} -DFACTOR={factor} "$@"\n')
            compiler.chmod(0o755)
            comment = {"src/cost.c": f"// {factor}\n" + C_PROJECT["src/cost.c"]}
            self.assertEqual(set(self.evaluate(comment)["medians"].values()), {100 * factor})

    def test_a_build_that_cannot_run_twice_can_win(self):
        self.init_c({"Makefile": C_PROJECT["Makefile"] + "\tmkdir folder.o\n"})
        self.expect(self.evaluate(CHEAPER), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    def test_on_both_sides_it_is_the_builds_program_that_is_measured(self):
        debug_build = "cc -o app src/main.c -xc - <<< 'int cost(void) { return 900; }'"
        self.init_c(gates=[{"name": "g", "argv": ["bash", "-c", debug_build]}])
        self.assertEqual(self.evaluate(CHEAPER)["medians"], {"control": 100, "candidate": 50})

    def test_a_binary_that_came_with_the_tree_is_not_measured(self):
        write(self.baseline, {"app": "#!/bin/sh\necho '{\"cost\": 1}'\n"})
        (self.baseline / "app").chmod(0o755)
        self.init_c({"Makefile": "app: src/*.c\n\tcc -o $@ $^\n"}, ignore=[])
        self.expect(self.evaluate(CHEAPER), "control_failed", "app", "ignore")

    def test_a_failed_build_has_its_own_code(self):
        self.init_c()
        self.expect(self.evaluate({"src/cost.c": "nonsense"}), "build_failed", "cost.c")

    def test_in_the_checkouts_a_copied_binary_is_rebuilt(self):
        self.init_c(run_in="checkout")
        self.evaluate({"src/cost.c": C_PROJECT["src/cost.c"] + "\n"})
        self.assertTrue((self.baseline / "app").exists())
        candidate = self.candidate(CHEAPER)
        os.utime(candidate / "src/cost.c", (1, 1))
        self.assertEqual(self.ask("screen", "--candidate", candidate)["medians"]["candidate"], 50)
        write(candidate, {"src/cost.c": C_PROJECT["src/cost.c"], "src/note": ""})
        os.utime(candidate / "src/cost.c", (1, 1))  # taken back, with its old time
        self.assertEqual(self.evaluate(candidate)["medians"]["candidate"], 100)


class InTheCheckouts(CampaignTest):
    def test_screens_and_a_round_at_once_do_not_disturb_each_other(self):
        self.init(run_in="checkout")
        trees = [self.candidate(work(cost)) for cost in (50, 60, 70)]
        running = [
            self.start(command, "--state", self.state, "--candidate", tree)
            for command, tree in zip(("evaluate", "screen", "screen"), trees, strict=True)
        ]
        statuses = [self.finish(process)["status"] for process in running]
        self.assertEqual(statuses, ["accepted", "ok", "ok"])

    def test_files_outside_the_scope_count_and_the_incumbent_must_be_kept(self):
        reads = "open('settings.ini')"
        files = work(extra=reads) | {"settings.ini": ""}
        self.init(files, run_in="checkout", source_paths=["src", "checks"])
        winner = self.candidate(work(50, extra=reads))
        self.expect(self.evaluate(winner), "gain_proven")
        self.expect(self.ask("recheck"), "holds")
        self.expect(self.evaluate(self.baseline), "baseline_drift", "in place")
        write(winner, work(40))
        self.expect(self.evaluate(winner), "incumbent_drift", "src/work.py", "export --round 1")
        write(winner, work(50, extra=reads))
        self.assertEqual(self.expect(self.evaluate(work(25)), "gain_proven")["gain"], 0.5)
        adds = "import sys\nif sys.argv[1:]: open('src/memo', 'w')"
        self.expect(self.evaluate(work(10, extra=adds)), "mutated", "src/memo")
