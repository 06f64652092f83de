"""What a Mac does otherwise, each fact imitated on Linux. No Mac has run these."""

import json
import shutil
import time

from tests import tiers
from tests.support import linux_only, python, work

# As Apple's make would judge the rule `TARGET: SOURCE`, with `cp` for its recipe.
MAKE = """
import os, shutil, sys, time
target, source = map(os.path.expandvars, sys.argv[1:])
if not os.path.exists(target) or int(os.path.getmtime(source)) > int(os.path.getmtime(target)):
    time.sleep(1.05 - time.time() % 1)  # so that the round goes on within this second
    shutil.copyfile(source, target)
"""
CLEANER = """
import os, time
for folder, _, names in os.walk("{}"):
    for name in names:
        if os.lstat(f"{{folder}}/{{name}}").st_mtime < time.time() - 3 * 86400:
            os.unlink(f"{{folder}}/{{name}}")
"""
# Slow the first time that this very file is started.
FIRST_LAUNCH = """
import os
info = os.stat("a.gen")
seen = f"{os.environ['OUTSIDE']}/{info.st_ino}-{info.st_mtime_ns}"
print('{"cost": %d}' % (int(open("a.gen").read().split()[2]) + 300 * (not os.path.exists(seen))))
open(seen, "w")
"""


@linux_only
class OnAMac(tiers.Process):
    runner = tiers.scene("macos")

    def test_a_socket_fits_below_a_long_temporary_folder(self):
        long = self.root / "var/folders/zz" / ("x" * 30) / "T"
        long.mkdir(parents=True)
        self.env["TMPDIR"] = str(long)
        manages = (
            "import multiprocessing as m\nwith m.get_context('fork').Manager() as manager:\n"
            "    assert len(manager.address) < 104"
        )
        self.init(gates={"g": python("-c", manages)})
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_the_nightly_cleaner_finds_nothing_in_the_middle_of_a_round(self):
        self.init(gates={"g": python("-c", CLEANER.format(self.root / "tmp"))})
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.expect(self.evaluate(work(20)), "gain_proven")

    def test_a_workspace_is_written_anew_before_it_looks_old(self):
        self.init()
        self.evaluate(work(120))
        (file,) = (self.root / "tmp").glob("*/*/w0/tree/README")
        self.runner, now = tiers.scene("macos+days-later"), time.time()
        self.evaluate(work(130))
        self.assertGreater(file.stat().st_ctime, now)

    def test_a_name_cannot_stand_in_for_another_by_its_case(self):
        self.init({"src/data/d": ""}, shared_paths=["src/data"])
        self.expect(self.evaluate(work(50) | {"src/Data/d": "1"}), "policy", "ignores case")
        self.expect(self.evaluate(work(50) | {"src/Database": "1"}), "gain_proven")

    def test_bytecode_outside_the_tree_is_never_the_other_sides(self):
        self.init(work(500), env={"set": {"PYTHONPYCACHEPREFIX": str(self.outside)}})
        for control, cost in ((500, 400), (400, 300), (300, 200)):
            medians = self.evaluate(work(cost))["medians"]
            self.assertEqual(medians, {"control": control, "candidate": cost})

    def test_make_sees_a_change_within_the_second_of_the_last_build(self):
        files = {"Makefile": "", "checks/make.py": MAKE}
        build = {"make": python("checks/make.py", "$OUTSIDE/built.py", "src/work.py")}
        gate = python("-c", "import os; exec(open(os.environ['OUTSIDE'] + '/built.py').read())")
        self.init(files, build=build, gates={"g": gate})
        self.expect(self.evaluate(work(50, extra="1 / 0")), "gate_failed", "ZeroDivisionError")

    def test_make_remakes_a_generated_file_that_was_edited_by_hand(self):
        files = {"Makefile": "", "checks/make.py": MAKE, "src/z.in": work()["src/work.py"]}
        self.init(files, build={"make": python("checks/make.py", "src/work.py", "src/z.in")})
        both = work(50) | {"src/z.in": work(90)["src/work.py"]}
        self.expect(self.evaluate(both), "mutated", "src/work.py")

    def test_evidence_reaches_the_drive(self):
        self.init()
        self.expect(self.evaluate(work(50)), "gain_proven")
        synced = (self.root / "tmp/synced").read_text()
        for name in ("frozen.json", "round.json", "state.json", "benchmark-against-0.log"):
            self.assertRegex(synced, rf"(?m)^51 .*{name}")

    def test_a_first_launch_is_not_measured(self):
        build = {"b": ["cp", "src/work.py", "a.gen"]}
        self.init({"checks/bench.py": FIRST_LAUNCH}, build=build, benchmark={"noise": "any"})
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertNotRegex(json.dumps(self.record(1)["series"][0]["pairs"]), r'": (350|400)[.,]')
        self.expect(self.ask("verify"), "ok")

    def test_a_missing_python_names_the_cure(self):
        self.env["PATH"] = str(self.outside)
        shutil.copy(shutil.which("true"), self.outside / "python3")
        self.init(gates={"g": ["python", "checks/gate.py"]})
        self.expect(self.evaluate(work(50)), "control_failed", "python3", "{python}")
