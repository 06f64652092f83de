"""What a command gets, and that nothing of it outlives it, in every tier."""

import json
import os
import signal
import subprocess

from improvement.base import locks
from tests import tiers
from tests.support import POSIX, CampaignTest, linux_only, posix_only, python, wait_until, work

# A descendant that holds a lock, and the pipes, for as long as it lives.
LINGERER = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
fd = os.open(os.environ["OUTSIDE"] + "/held", os.O_RDWR | os.O_CREAT)
if os.name == "nt":
    import msvcrt
    os.lseek(fd, 1 << 30, 0)
    msvcrt.locking(fd, msvcrt.LK_LOCK, 1 << 29)
else:
    import fcntl
    if sys.argv[1] == "detach":
        os.setsid()
        if os.fork():
            os._exit(0)
    fcntl.flock(fd, fcntl.LOCK_EX)
open(os.environ["OUTSIDE"] + "/started", "w").close()
time.sleep(300)
"""
LEAVE_ONE = """
import os, subprocess, sys, time
subprocess.Popen([sys.executable, "-S", "checks/linger.py", {how!r}])
while not os.path.exists(os.environ["OUTSIDE"] + "/started"):
    time.sleep(0.005)
{then}
"""


class Commands:
    how = "detach"

    def lingering(self, then, **contract):
        self.init({"checks/linger.py": LINGERER}, **contract)
        return self.candidate(work(50, extra=LEAVE_ONE.format(how=self.how, then=then)))

    def lingers(self):
        self.assertTrue((self.outside / "started").exists())
        return locks.is_held(str(self.outside / "held"))

    def assert_nothing_lingers(self):
        self.assertFalse(self.lingers())

    def start_hanging_round(self):
        candidate = self.lingering("time.sleep(300)")
        runner = self.start("evaluate", "--state", self.state, "--candidate", candidate)
        wait_until((self.outside / "started").exists)
        self.assertTrue(self.lingers())
        return runner, candidate

    def test_no_descendant_outlives_its_command(self):
        self.expect(self.evaluate(self.lingering("sys.exit(3)")), "gate_failed", "exited with 3")
        self.assert_nothing_lingers()

    def test_a_timeout_ends_a_command_that_ignores_sigterm(self):
        then = "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\ntime.sleep(300)"
        seconds = 1.5 if POSIX else 8
        candidate = self.lingering(then, limits={"command_seconds": seconds})
        self.expect(self.evaluate(candidate), "timeout", "limits.command_seconds")
        self.assert_nothing_lingers()

    def test_endless_output_is_cut_at_the_cap(self):
        candidate = self.lingering("while True: print('x' * 999)", limits={"output_bytes": 50_000})
        failure = self.expect(self.evaluate(candidate), "output_limit", "output_bytes")["failure"]
        self.assertLess((self.state / failure["log"]).stat().st_size, 50_500)
        self.assert_nothing_lingers()

    def test_a_killed_runner_leaves_no_process_and_loses_one_round(self):
        runner, candidate = self.start_hanging_round()
        runner.kill()
        runner.communicate()
        wait_until(lambda: not self.lingers())
        self.assertEqual(self.ask("status")["campaign"]["rounds_left"], 19)
        self.expect(self.evaluate(candidate), "duplicate", "interrupted")
        reply = self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual(reply["campaign"]["rounds_left"], 18)

    @posix_only
    def test_sigterm_is_recorded_and_answered(self):
        runner, _ = self.start_hanging_round()
        runner.terminate()
        self.assertEqual(self.expect(self.finish(runner), "interrupted")["round"], 1)
        self.assert_nothing_lingers()
        self.expect(self.ask("verify"), "ok")

    def test_a_command_gets_no_input_the_frozen_environment_and_one_private_path(self):
        probe = (
            "import json, os, sys, tempfile\n"
            "open(os.path.join(tempfile.gettempdir(), 'mine'), 'x')\n"
            "seen = [sys.stdin.read(), os.getcwd(), tempfile.gettempdir(), dict(os.environ)]\n"
            "print(json.dumps(seen), file=open(os.environ['OUTSIDE'] + '/seen', 'a'))"
        )
        self.env |= {"TZ": "at-init", "API_TOKEN": "hunter2"}
        self.init(gates=[{"name": "probe", "argv": python("-c", probe)}])
        self.env["TZ"] = "later"
        where = ("--state", self.state, "--candidate", self.candidate(work(120)))
        with open(__file__) as stdin:
            self.expect(self.cli("evaluate", *where, stdin=stdin), "no_gain")
        control, candidate = (self.outside / "seen").read_text().splitlines()
        self.assertEqual(control, candidate)
        text, _, tmp, environment = json.loads(control)
        self.assertEqual((text, environment["TZ"]), ("", "at-init"))
        self.assertNotIn("API_TOKEN", environment)
        self.assertFalse(os.path.exists(os.path.join(tmp, "mine")))

    def test_a_missing_program_is_named_and_costs_no_round(self):
        self.init(gates=[{"name": "g", "argv": ["no-such-program-here"]}])
        reply = self.expect(self.evaluate(work(50)), "control_failed", "no-such-program-here")
        self.assertEqual(reply["campaign"]["rounds_left"], 20)


class InNamespaces(Commands, tiers.Namespaces):
    pass


class InLandlock(Commands, tiers.Landlock):
    pass


class InProcessTier(Commands, tiers.Process):
    @linux_only
    def test_a_command_that_kills_its_supervisor_leaves_nothing_behind(self):
        candidate = self.lingering("os.kill(os.getppid(), 9)\ntime.sleep(300)")
        self.expect(self.evaluate(candidate), "interrupted")
        self.assert_nothing_lingers()

    @posix_only
    def test_ctrl_c_exits_with_130(self):
        runner, _ = self.start_hanging_round()
        runner.send_signal(signal.SIGINT)
        reply = self.finish(runner)
        self.assertEqual((reply["code"], reply.exit_code), ("interrupted", 130))


class OnPlainPosix(Commands, tiers.PlainPosix):
    how = "stay"  # only Linux and Windows can follow a process into a new session

    def assert_nothing_lingers(self):
        wait_until(lambda: not self.lingers())  # killed, but not this process's to wait for


class Measures(CampaignTest):
    def samples(self, candidate, measure, **benchmark):
        self.init(benchmark={"metric": {"measure": measure}, "max_repeats": 6} | benchmark)
        self.evaluate(work(extra=f"import sys, time\nif sys.argv[1:]:\n    {candidate}"))
        pairs = self.record(1)["series"][0]["pairs"]
        return ([pair[side][measure] for pair in pairs] for side in ("control", "candidate"))

    def test_wall_time_covers_the_command(self):
        _, slept = self.samples("time.sleep(0.1)", "wall_seconds")
        self.assertGreater(min(slept), 0.1)

    @posix_only
    def test_cpu_time_covers_a_child_that_nobody_waits_for(self):
        burn = (
            "import os\n    r, w = os.pipe()\n    if not os.fork():\n"
            "        while time.process_time() < 0.1: pass\n"
            "        os.write(w, b'x'); time.sleep(300)\n    os.read(r, 1)"
        )
        _, burnt = self.samples(burn, "cpu_seconds")
        self.assertGreater(min(burnt), 0.1)

    @posix_only
    def test_peak_memory_is_the_commands_and_not_the_runners(self):
        lean, fat = self.samples("block = b'x' * 60_000_000", "peak_rss_bytes")
        self.assertLess(max(lean), 30_000_000)
        self.assertGreater(min(fat), 60_000_000)

    @linux_only
    def test_a_pair_shares_its_first_core_and_sees_them_all(self):
        check = f"import os\nassert os.sched_getaffinity(0) == {os.sched_getaffinity(0)}"
        self.init(work(extra=check))
        self.expect(self.evaluate(work(120, extra=check)), "no_gain")
        cores = {pair["core"] for pair in self.record(1)["series"][0]["pairs"]}
        self.assertLessEqual(cores, os.sched_getaffinity(0))

    @linux_only
    def test_a_command_inherits_no_descriptor_and_no_ignored_signal(self):
        # Not through a shell, which blocks every signal while it starts a child.
        signals = ["grep", "-cE", r"^Sig(Blk|Ign):\s0+$", "/proc/self/status"]
        gates = [
            {"name": "signals", "argv": signals, "expect_stdout": "^2$"},
            {"name": "descriptors", "argv": ["sh", "-c", "ls /proc/$$/fd; exit 1"]},
        ]
        self.init(gates=gates)
        where = ("--state", self.state, "--candidate", self.candidate(work(50)))
        with open(os.devnull) as extra:
            reply = self.cli(
                "evaluate", *where, pass_fds=[extra.fileno()], stdin=subprocess.DEVNULL
            )
        self.assertEqual(reply["failure"]["output"].split(), ["0", "1", "2"], reply)
