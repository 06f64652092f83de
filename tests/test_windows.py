"""What only Windows can show, and the pure parts of its launcher. `.ci/wine` runs them all."""

import json
import locale
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

from improvement import process
from improvement.base import disk, locks
from improvement.base.errors import Stop
from improvement.model.contract import Sandbox
from improvement.process import limits
from improvement.process.command import Command
from improvement.process.windows_programs import command_line, environment_block
from tests import ROOT, tiers
from tests.support import RUNNER, CampaignTest, python, wait_until, work, write

WINDOWS = sys.platform == "win32"
windows_only = unittest.skipUnless(WINDOWS, "needs Windows")
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


def under_wine():
    import ctypes

    return hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


class InFolder(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp(prefix="ir-")).resolve()
        self.addCleanup(shutil.rmtree, self.root, ignore_errors=True)


class Strings(unittest.TestCase):
    def test_a_batch_file_is_refused_what_quotes_cannot_hold(self):
        for word in ('a"&calc', "%PATH%", "100%", "a\nb", "a\rb", "a\x1ab"):
            with self.subTest(word), self.assertRaises(ValueError) as refusal:
                command_line(r"C:\x.CMD", ["fine", word], "cmd.exe")
            self.assertIn(repr(word), str(refusal.exception))
        with self.assertRaises(ValueError):
            command_line(r"C:\%TEMP%\x.bat", [], "cmd.exe")

    def test_a_batch_file_gets_quotes_around_all_but_plain_words(self):
        words = ["run", "--fast", r"src\a.js", "", "a&b", "a=b", "c:\\my files\\"]
        self.assertEqual(
            command_line(r"C:\x.cmd", words, "cmd.exe"),
            (
                "cmd.exe",
                r'"cmd.exe" /d /e:on /v:off /s /c '
                r'""C:\x.cmd" run --fast src\a.js "" "a&b" "a=b" "c:\my files\\""',
            ),
        )

    def test_of_two_spellings_of_a_variable_the_later_stands(self):
        block = environment_block({"PATH": "frozen", "a": "1", "Path": "set"})
        self.assertEqual(block, "a=1\0Path=set\0\0")


class Removal(InFolder):
    def test_a_tree_deeper_than_the_longest_path_is_removed(self):
        top, spare = self.root / "top", self.root / "spare"
        write(top, {"file": ""})
        for _ in range(50):  # built from the inside out, so that no long path is ever named
            spare.mkdir()
            top.rename(spare / ("d" * 100))
            spare.rename(top)
        self.assertEqual(len(disk.remove(str(top))), 1)
        self.assertEqual(os.listdir(self.root), [])

    def test_read_only_files_are_removed_and_listed(self):
        write(self.root, {"top/a/b": ""})
        (self.root / "top/a/b").chmod(0o400)
        self.assertEqual(disk.remove(f"{self.root}/top"), [f"{self.root}/top/a/b"])
        self.assertEqual(os.listdir(self.root), [])


@windows_only
class Launching(InFolder):
    def run_command(self, *argv, env=None, stdin=None, output_bytes=1 << 24):
        own = {"SYSTEMROOT": os.environ["SYSTEMROOT"]} | (env or {})
        command = Command("w", argv[0], [*argv], own, str(self.root), stdin, 60, output_bytes, None)
        out, err = bytearray(), bytearray()
        finished = process.launcher("process", True).run(command, out.extend, err.extend, int)
        return finished, bytes(out), bytes(err)

    def output(self, *argv, **options):
        finished, out, err = self.run_command(*argv, **options)
        self.assertEqual((finished.exit_code, err), (0, b""), finished)
        return out.strip()

    def test_only_the_process_tier_exists(self):
        self.assertEqual(process.start(Sandbox(True, "process", False, [])).tier, "process")
        with self.assertRaisesRegex(Stop, "Linux only"):
            process.start(Sandbox(True, "landlock", False, []))

    def test_any_argument_reaches_a_program_as_it_is(self):
        rng = random.Random(1)
        letters = '\\\\"" \t\n&|^%!aé日😀'
        words = ["".join(rng.choices(letters, k=rng.randrange(7))) for _ in range(500)]
        self.assertEqual(json.loads(self.output(sys.executable, "-Sc", ECHO, *words)), words)

    def test_a_batch_file_passes_its_arguments_on_and_runs_none_of_them(self):
        script = f'@"{sys.executable}" -S echo.py %*\r\n'
        write(self.root, {"my tools/pass.cmd": script, "echo.py": ECHO})
        words = [f"a{sign}echo>ran" for sign in ("&", "&&", "|", "||", "^&", ")&(", " & ")]
        words += ["", "two words", "!SYSTEMROOT!", "a^b", "a=b;c,d", "<in", "c:\\my files\\", "é日"]
        self.assertEqual(json.loads(self.output("my tools/pass", *words)), words)
        for word in ('"&echo>ran&"', "%SYSTEMROOT%", "a\necho>ran", "a\r\necho>ran"):
            finished, *_ = self.run_command("my tools/pass.cmd", word)
            self.assertEqual(finished.problem, "not_started")
            self.assertIn(repr(word), finished.detail)
        self.assertEqual(sorted(os.listdir(self.root)), ["echo.py", "my tools"])

    def test_a_batch_file_gives_its_exit_code(self):
        write(self.root, {"fail.bat": "@exit /b 7\r\n"})
        self.assertEqual(self.run_command("./fail.bat")[0].exit_code, 7)

    def test_programs_are_found_by_the_commands_own_path_and_pathext(self):
        files = ("tool.cmd", "one/tool", "one/tool.vbs", "two/tool.bat", "two/tool.cmd")
        write(self.root, {name: f"@echo {name}\r\n" for name in files})
        path = f'.;{self.root / "one"};"{self.root / "two"}"'
        for endings, found in ((".VBS;.CMD;.BAT", b"two/tool.cmd"), (".BAT", b"two/tool.bat")):
            self.assertEqual(self.output("TOOL", env={"Path": path, "PATHEXT": endings}), found)
        for name in ("./tool", ".\\tool.cmd", str(self.root / "tool")):
            self.assertEqual(self.output(name), b"tool.cmd")

    def test_the_runners_folders_and_path_are_never_searched(self):
        write(self.root, {"runner/here.cmd": "@echo\r\n", "tree.cmd": "@echo\r\n"})
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.root / "runner")
        for name in ("here.cmd", "./here.cmd", "python.exe", "cmd", "tree.cmd", "./tree.cmd. "):
            finished, *_ = self.run_command(name, env={"PATH": ".;"})
            self.assertEqual(finished.problem, "not_started", name)

    def test_a_file_that_is_no_program_does_not_start(self):
        write(self.root, {"text.exe": "text"})
        self.assertEqual(self.run_command("./text.exe")[0].problem, "not_started")

    def test_input_is_empty_or_the_given_file(self):
        data = b"a\r\n\x1a\xff\n"
        write(self.root, {"input": data})
        argv = sys.executable, "-Sc", "import sys; print(sys.stdin.buffer.read().hex())"
        self.assertEqual(self.output(*argv), b"")
        self.assertEqual(self.output(*argv, stdin=str(self.root / "input")), data.hex().encode())

    def test_both_streams_arrive_whole_up_to_exactly_the_cap(self):
        code = "import os\nfor n in range(200): os.write(1 + n % 2, bytes([65 + n % 50]) * 5000)"
        argv = sys.executable, "-Sc", code
        finished, *streams = self.run_command(*argv, output_bytes=1_000_000)
        wanted = [b"".join(bytes([65 + n % 50]) * 5000 for n in range(k, 200, 2)) for k in (0, 1)]
        self.assertEqual((finished.exit_code, streams), (0, wanted))
        finished, *streams = self.run_command(*argv, output_bytes=999_999)
        self.assertEqual((finished.problem, sum(map(len, streams))), ("output_limit", 999_999))

    def test_a_descendant_cannot_break_away_from_the_job(self):
        child = "import time; f = open('held', 'w'); print(flush=True); time.sleep(300)"
        parent = (
            "import subprocess as s, sys\n"
            f"start = lambda flags: s.Popen([sys.executable, '-Sc', {child!r}], stdout=s.PIPE,"
            " creationflags=s.DETACHED_PROCESS | flags).stdout.readline()\n"
            "try: start(s.CREATE_BREAKAWAY_FROM_JOB)\n"
            "except OSError: start(0)"
        )
        self.output(sys.executable, "-Sc", parent)
        os.unlink(self.root / "held")  # refused while any process has it open

    def test_too_many_processes_are_stopped(self):
        sleeper = "[sys.executable, '-Sc', 'import time; time.sleep(50)']"
        code = f"import subprocess as s, sys\n[s.Popen({sleeper}) for _ in range(4)][0].wait()"
        with mock.patch.object(limits, "MOST_PROCESSES", 3):
            finished, *_ = self.run_command(sys.executable, "-Sc", code)
        self.assertEqual(finished.problem, "resource_limit")
        self.assertIn("processes at once", finished.detail)

    def test_filling_the_disk_is_stopped(self):
        def small_disk(_):
            taken = sum(path.stat().st_size for path in self.root.iterdir())
            return {"disk": limits.Supply(10**6, 10**6 - taken)}

        code = "import time\nwith open('big', 'wb') as f: f.write(bytes(10**6))\ntime.sleep(50)"
        with mock.patch.object(limits, "disk_supplies", small_disk):
            finished, *_ = self.run_command(sys.executable, "-Sc", code)
        self.assertEqual(
            finished[1:3], ("resource_limit", "took 1 MB of disk, of 1 MB that were free")
        )

    def test_cpu_and_memory_are_measured_or_read_zero(self):
        code = "import time\nblock = b'x' * 60_000_000\nwhile time.process_time() < 0.2: pass"
        finished, *_ = self.run_command(sys.executable, "-Sc", code)
        if under_wine() and (finished.cpu_seconds, finished.peak_rss_bytes) == (0, 0):
            self.skipTest("Wine keeps no account of a job")
        self.assertGreaterEqual(finished.cpu_seconds, 0.2)
        self.assertGreater(finished.peak_rss_bytes, 60_000_000)


@windows_only
class Files(InFolder):
    def test_a_file_is_replaced_once_its_reader_lets_go(self):
        write(self.root, {"state.json": "old", "draft": "new"})
        paths = str(self.root / "draft"), str(self.root / "state.json")
        with open(paths[1]) as reader:
            self.assertRaises(PermissionError, os.replace, *paths)
            threading.Timer(0.1, reader.close).start()
            disk.rename(*paths)
        self.assertEqual(disk.read(paths[1]), b"new")

    def test_a_held_lock_can_be_written_and_read(self):
        path = str(self.root / "lock")
        fd = locks.acquire(path)
        os.write(fd, b"progress")
        self.assertEqual((locks.acquire(path), locks.is_held(path)), (None, True))
        self.assertEqual(disk.read(path), b"progress")
        os.close(fd)
        self.assertFalse(locks.is_held(path))

    def test_one_reader_does_not_take_another_for_a_writer(self):
        write(self.root, {"lock": ""})
        path = str(self.root / "lock")
        self.addCleanup(os.close, locks.acquire(path, shared=True))
        code = "from improvement.base import locks as l\n"
        code += f"print(l.is_held({path!r}), l.acquire({path!r}))"
        said = subprocess.check_output([sys.executable, "-Sc", code], cwd=ROOT / "scripts")
        self.assertEqual(said.split(), [b"False", b"None"])

    def test_removal_does_not_reach_through_a_junction(self):
        if under_wine():
            self.skipTest("Wine has no junctions")
        write(self.root, {"data/kept": "x", "tree/own": ""})
        process.link(str(self.root / "data"), str(self.root / "tree/data"))
        self.assertEqual((self.root / "tree/data/kept").read_text(), "x")
        disk.remove(str(self.root / "tree"))
        self.assertEqual(
            (os.listdir(self.root), os.listdir(self.root / "data")), (["data"], ["kept"])
        )

    def test_paths_compare_without_case_and_across_drives(self):
        for path, inside in ((r"c:\WORK\Src\a", "Src/a"), (r"C:\work", "."), (r"D:\work\a", None)):
            self.assertEqual(disk.relative_to(path, r"C:\work"), inside)
        self.assertIsNone(disk.relative_to(r"C:\workshop", r"C:\work"))
        self.assertEqual(disk.relative_to(r"C:\work", "C:\\"), "work")


@windows_only
class Campaigns(CampaignTest):
    def test_a_checkout_is_the_same_in_any_spelling(self):
        self.init(allowed_changes=[".\\src\\"])
        write(self.baseline, work(50))
        self.state = str(self.state).upper().replace("\\", "/")
        self.expect(self.evaluate(str(self.baseline).swapcase() + "\\"), "gain_proven")

    def test_a_protected_path_in_the_wrong_case_is_refused(self):
        reply = self.try_init(allowed_changes=["."], protected_paths=["Checks"])
        self.expect(reply, "bad_contract", "protected_paths: Checks")

    def test_a_measure_that_reads_zero_gives_no_verdict(self):
        if not under_wine():
            self.skipTest("only Wine reads zero")
        guard = {"name": "memory", "metric": {"measure": "peak_rss_bytes"}, "direction": "lower"}
        self.init(guards=[guard | {"limit": 1000}])
        reply = self.expect(self.evaluate(work(50)), "control_failed", "cannot measure peak_rss")
        self.assertEqual(reply["campaign"]["rounds_left"], 20)

    def test_no_text_depends_on_the_code_page(self):
        text = "größe-日本語-😀"
        self.assertRaises(UnicodeError, text.encode, locale.getencoding())
        self.baseline, self.state = self.root / text, self.root / f"state {text}"
        self.env["TMPDIR"] = str(self.root / f"tmp {text}")
        os.mkdir(self.env["TMPDIR"])
        check = f"import os, sys; assert sys.argv[1] == os.environ['WORD'] == {text!a}"
        gate = {"name": text, "argv": python("-c", check, text)}
        self.init(objective=text, gates=[gate], env={"set": {"WORD": text}})
        reply = self.evaluate(work(50) | {f"src/{text}.txt": text}, "--note", text)
        self.expect(reply, "gain_proven")
        status = self.ask("status")
        self.assertEqual((status["objective"], status["recent"][0]["note"]), (text, text))
        self.expect(self.ask("verify"), "ok")
        self.expect(self.ask("export", "--tree", self.root / "out"), "ok")
        self.assertEqual((self.root / f"out/src/{text}.txt").read_bytes(), text.encode())
        contract = json.loads((self.root / "contract.json").read_bytes())
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):  # Notepad's and PowerShell's
            file, self.state = self.root / f"{encoding}.json", self.root / encoding
            file.write_text(json.dumps(contract, ensure_ascii=False), encoding)
            self.expect(self.ask("init", "--contract", file, "--baseline", self.baseline), "ready")
            self.assertEqual(self.ask("status")["objective"], text)

    def test_a_reader_that_holds_state_json_costs_no_round(self):
        self.init()
        where = ("--state", self.state, "--candidate", self.candidate(work(50)))
        with open(self.state / "state.json"):
            runner = self.start("evaluate", *where)
            wait_until((self.state / "state.json.tmp").exists)
            self.assertEqual(self.ask("status")["incumbent"]["round"], 1)
        self.expect(self.finish(runner), "gain_proven")
        self.expect(self.ask("verify"), "ok")

    def test_a_shared_folder_is_linked_or_the_reply_says_what_to_do(self):
        gate = {"name": "data", "argv": python("-c", "open('data/big')")}
        self.init({"data/big": "x"}, shared_paths=["data"], gates=[gate])
        for _ in range(2 if under_wine() else 0):  # a failed try must leave no empty folder
            reply = self.expect(self.evaluate(work(50)), "io", "shared_paths", "NTFS")
            self.assertEqual(reply["campaign"]["rounds_left"], 20)
        if not under_wine():
            self.expect(self.evaluate(work(50)), "gain_proven")
        self.assertEqual((self.baseline / "data/big").read_text(), "x")


# Presses Ctrl-C for all that share the runner's console, which is a hidden one of its own.
PRESS_CTRL_C = """
import ctypes, os, runpy, sys, threading, time
def press():
    while not os.path.exists(started):
        time.sleep(0.01)
    ctypes.windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
started, *sys.argv = sys.argv[1:]
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
threading.Thread(target=press).start()
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
"""
HANG = "import os, time\nheld = open(os.environ['OUTSIDE'] + '/held', 'w')\ntime.sleep(300)"


@windows_only
class CtrlC(tiers.Process):
    def test_it_is_recorded_and_leaves_no_process(self):
        self.init()
        self.runner = "-c", PRESS_CTRL_C, str(self.outside / "held"), RUNNER
        where = ("--state", self.state, "--candidate", self.candidate(work(50, extra=HANG)))
        reply = self.cli("evaluate", *where, creationflags=subprocess.CREATE_NO_WINDOW)
        self.assertEqual((reply["code"], reply["round"], reply.exit_code), ("interrupted", 1, 130))
        os.unlink(self.outside / "held")  # refused while any process has it open
