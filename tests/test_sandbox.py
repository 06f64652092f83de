"""What each tier denies, and that ordinary work goes on in it."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from tests import tiers
from tests.support import CampaignTest, python, work, write

ORDINARY = """
import multiprocessing, os, pty, shutil, socket, subprocess, sys, tempfile
if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]
    copy = shutil.copy("README", tempfile.mkdtemp())
    open(copy, "a").write("a copy of a fixture is writable")
    os.makedirs("out/a")
    open("out/a/f", "w").close()
    os.rename("out/a/f", "out/f")
    os.rename("out/a", "out/b")
    thread = f"/proc/self/task/{os.getpid()}/comm"  # as CUDA's driver opens it, or fails to start
    os.write(os.open(thread, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666), b"cuda")
    for fd in pty.openpty():
        os.close(fd)
    subprocess.run("echo hi > /dev/null; echo there > /dev/stderr", shell=True, check=True)
"""
DENIED = """
import sys
def denied(path, mode):
    try:
        open(path, mode).close()
    except OSError:
        return True
for path in {reads}:
    assert denied(path, "r"), "read " + path
for path in {writes}:
    assert denied(path, "r+"), "wrote " + path
"""


NO_ZOMBIES = """
import ctypes
action = (ctypes.c_long * 19)()  # glibc's struct sigaction
action[17] = 2  # SA_NOCLDWAIT
assert ctypes.CDLL(None).sigaction(17, action, None) == 0
"""
OWN_HANDLER = """
import signal, subprocess
signal.signal(signal.SIGCHLD, lambda *_: None)
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
subprocess.run("true | cat & wait", shell=True, check=True)
"""


class Confined:
    def test_a_sample_cannot_hide_its_children_from_a_guard(self):
        memory = {"name": "m", "metric": {"measure": "peak_rss_bytes"}, "direction": "lower"}
        self.init(guards=[memory | {"limit": 1e9}])
        self.expect(self.evaluate(work(50, extra=NO_ZOMBIES)), "bad_metric", "SIGCHLD")
        self.expect(self.evaluate(work(50, extra=OWN_HANDLER)), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    def test_it_may_where_no_usage_is_read(self):
        self.init()
        self.expect(self.evaluate(work(50, extra=NO_ZOMBIES)), "gain_proven")

    def test_ordinary_work_needs_no_key(self):
        gates = [{"name": "g", "argv": python("checks/ordinary.py")}]
        self.init({"checks/ordinary.py": ORDINARY}, gates=gates)
        self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual(
            (self.record(1)["sandbox"], self.ask("status")["sandbox"]), (self.tier,) * 2
        )

    def test_the_state_the_checkouts_and_the_other_side_are_out_of_reach(self):
        home = self.root / "home"
        write(home, {"notes": ""})
        self.env["HOME"] = str(home)
        self.init(
            {"private.txt": "", "data/d": ""}, source_paths=["src", "checks"], shared_paths=["data"]
        )
        self.evaluate(work(120))
        candidate = self.candidate({})
        (control,) = (self.root / "tmp").glob("*/*/w0/tree/src/work.py")
        reads = [
            self.state / "frozen.json",
            self.baseline / "private.txt",
            candidate / "README",
            control,
        ]
        trial = DENIED.format(reads=list(map(str, reads)), writes=["data/d", str(home / "notes")])
        write(candidate, work(50, extra=f"{trial}\nopen({str(home / 'notes')!r})"))
        self.expect(self.evaluate(candidate), "gain_proven")

    def test_a_refused_write_names_the_key_that_allows_it(self):
        self.env["HOME"] = str(self.root / "home")
        (self.root / "home").mkdir()
        writes = work(extra="import os\nopen(os.path.expanduser('~/cache'), 'w')")
        self.init(writes)
        self.expect(self.evaluate(work(50)), "control_failed", "sandbox.writable")
        self.state = self.root / "opened"
        self.init(writes, sandbox={"writable": ["~"]})
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_a_virtual_environment_is_visible_wherever_it_lies(self):
        for place in (self.root / "env", self.baseline / ".venv"):
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", place], check=True)
            (packages,) = place.glob("lib/*/site-packages")
            write(packages, {"installed.py": ""})
        for number, program in enumerate((".venv/bin/python", str(self.root / "env/bin/python"))):
            self.state = self.root / f"state-{number}"
            gates = [{"name": "g", "argv": [program, "-c", "import installed"]}]
            self.init(gates=gates, ignore=[".venv"])
            self.expect(self.evaluate(work(50)), "gain_proven")


class InNamespaces(Confined, tiers.Namespaces):
    def test_sources_are_read_only(self):
        self.init(build={"b": ["true"]})
        trial = DENIED.format(reads=[], writes=["checks/gate.py", "src/work.py"])
        self.expect(self.evaluate(work(50, extra=trial)), "gain_proven")

    def test_an_absolute_path_into_the_baseline_reaches_the_side_being_measured(self):
        bench = (
            f"exec(open({str(self.baseline / 'src/work.py')!r}).read())\n"
            f"print('{{\"cost\": %d}}' % COST)"
        )
        self.init({"checks/bench.py": bench})
        self.assertEqual(self.evaluate(work(50))["medians"], {"control": 100, "candidate": 50})

    def test_root_in_another_users_private_folder_gets_a_tier_that_works(self):
        if os.geteuid():
            self.skipTest("needs root")
        self.baseline = self.root / "theirs/project"
        self.baseline.mkdir(parents=True)
        os.chown(self.baseline.parent, 4242, 4242)
        self.baseline.parent.chmod(0o700)
        self.assertNotEqual(self.try_init()["sandbox"], "namespaces")
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_a_command_has_no_capability_with_which_to_undo_a_mount(self):
        self.init(gates={"g": ["grep", "-E", "^CapEff:\\s0+$", "/proc/self/status"]})
        self.expect(self.evaluate(work(50)), "gain_proven")

    def test_the_folders_above_the_tree_cannot_be_swapped(self):
        if self.root.parent != Path("/tmp"):
            self.skipTest("elsewhere those folders are read-only")
        self.init()
        swap = f"import os\nos.rename({str(self.root)!r}, '/tmp/x')\n"
        back = f"os.rename('/tmp/x', {str(self.root)!r})"
        self.expect(self.evaluate(work(50, extra=swap + back)), "mutated", "moved")

    def test_the_hosts_network_needs_the_key(self):
        with socket.create_server(("127.0.0.1", 0), backlog=64) as server:
            connects = f"import socket\nsocket.create_connection({server.getsockname()}).close()"
            self.init(work(extra=connects))
            self.expect(self.evaluate(work(50)), "control_failed", "sandbox.network")
            self.state = self.root / "opened"
            self.init(work(extra=connects), sandbox={"network": True})
            self.expect(self.evaluate(work(50)), "gain_proven")

    def test_shared_memory_does_not_outlast_a_command(self):
        name = f"/dev/shm/{self.root.name}"
        creates = (
            "import ctypes, os\n"
            f"assert os.readlink('/proc/self/ns/ipc') != {os.readlink('/proc/self/ns/ipc')!r}\n"
            f"open({name!r}, 'x')\nassert ctypes.CDLL(None).shmget(1234, 64, 0o3600) >= 0"
        )
        self.init(work(extra=creates))
        self.expect(self.evaluate(work(50, extra=creates)), "gain_proven")
        self.assertFalse(os.path.exists(name))


class AsAnOrdinaryUser(Confined, tiers.Unprivileged):
    pass


class InLandlock(Confined, tiers.Landlock):
    def test_the_incumbents_checkout_and_the_supervisor_are_out_of_reach(self):
        self.init()
        winner = self.candidate(work(90))
        self.expect(self.evaluate(winner), "gain_proven")
        if tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 12):
            signals = work(10, extra="import os\nos.kill(os.getppid(), 0)")
            self.expect(self.evaluate(signals), "gate_failed", "PermissionError")
        trial = DENIED.format(reads=[str(winner / "README")], writes=[])
        self.expect(self.evaluate(work(50, extra=trial)), "gain_proven")

    def test_require_is_honoured_in_every_round(self):
        self.runner, denying = CampaignTest.runner, self.runner
        reply = self.try_init(sandbox={"require": "namespaces"})
        if reply["status"] != "ready":
            self.skipTest("this machine denies namespaces")
        self.runner = denying
        self.expect(self.evaluate(work(50)), "sandbox_unavailable", "sandbox.require")
        self.assertEqual(self.ask("status")["campaign"]["rounds_left"], 20)
