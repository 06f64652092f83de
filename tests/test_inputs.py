"""Trees, contracts and command lines as people really give them."""

import json
import os
import shlex
import subprocess
import sys
import tarfile
from contextlib import suppress

from improvement_runner import COMMANDS, parse
from tests.support import (
    CONTRACT,
    PROJECT,
    CampaignTest,
    linux_only,
    posix_only,
    python,
    work,
    write,
)


class Trees(CampaignTest):
    def test_litter_is_neither_a_change_nor_drift_nor_stored(self):
        litter = ["src/__pycache__/work.pyc", "checks/.gate.py.swp", ".git/index", ".env", "a~"]
        self.init(dict.fromkeys(litter, "SECRET-1"))
        write(self.baseline, dict.fromkeys(litter, "SECRET-2"))
        reply = self.expect(self.evaluate(work(50) | {".DS_Store": "x"}), "gain_proven")
        self.assertEqual(reply["changed"]["files"], 1)
        stored = b"".join(path.read_bytes() for path in self.state.rglob("*") if path.is_file())
        self.assertNotIn(b"SECRET", stored)

    def test_the_gitignore_files_are_those_of_the_baseline_as_frozen(self):
        files = {".gitignore": "*.log\n", "src/.gitignore": "out/\n", "checks/golden.log": "1"}
        self.init(files, ignore=["*.scratch"])
        ignored = {"a.log": "", "src/out/x": "", "b.scratch": ""}
        self.assertEqual(self.evaluate(work(120) | ignored)["changed"]["files"], 1)
        self.expect(self.evaluate({"checks/golden.log": "2"}), "protected_changed")
        hiding = {"src/.gitignore": "out/\nnew.py\n", "src/new.py": ""}
        self.assertEqual(self.evaluate(hiding)["changed"]["files"], 2)

    def test_a_new_file_that_is_ignored_is_named_when_it_is_missed(self):
        self.init({".gitignore": "lib/\n"})
        files = work(extra="import lib.fast") | {"src/lib/fast.py": ""}
        self.expect(self.evaluate(files), "gate_failed", "leaves out src/lib")

    def test_the_checkouts_are_only_read(self):
        self.init(work(extra="open('made.log', 'w')"), ignore=["*.log"])
        candidate = self.candidate(work(50, extra="open('made.log', 'w')"))

        def everything():
            paths = [*self.baseline.rglob("*"), *candidate.rglob("*")]
            return {path: path.stat().st_mtime_ns for path in paths}

        before = everything()
        self.expect(self.evaluate(candidate), "gain_proven")
        self.assertEqual(everything(), before)

    def test_files_and_folders_may_come_go_and_swap(self):
        paths = "f'{d}/{n}'.replace(os.sep, '/') for d, _, f in os.walk('src') for n in f"
        check = f"import os\nprint(sorted({paths}))\n1/0"
        self.init({"src/a": "", "src/b/c": ""})
        swapped = self.candidate({"src/a": None, "src/b/c": None} | work(extra=check))
        (swapped / "src/b").rmdir()
        write(swapped, {"src/a/d": "", "src/b": ""})
        for folder, there in ((swapped, "a/d', 'src/b'"), (work(extra=check), "a', 'src/b/c'")):
            output = self.evaluate(folder)["failure"]["output"].replace("\\\\", "/")
            self.assertIn(f"'src/{there}, 'src/work.py']", output)

    @linux_only
    def test_odd_names_survive_and_standard_tools_open_the_snapshot(self):
        names = [os.fsdecode(b"src/caf\xe9"), 'src/a "b"\n{c},', "src/" + "long/" * 40 + "\u00e9"]
        write(self.baseline, {"src/run": "#!/bin/sh\n"})
        (self.baseline / "src/run").chmod(0o755)
        (self.baseline / "src/link").symlink_to(names[2][4:])
        self.init({name: ascii(name) for name in names})
        with tarfile.open(self.state / "snapshots/baseline.tar") as tar:
            for name in names:
                self.assertEqual(tar.extractfile(name).read(), ascii(name).encode())
            self.assertEqual(tar.getmember("src/run").mode, 0o755)
            self.assertEqual(tar.getmember("src/link").linkname, names[2][4:])
        self.expect(self.evaluate(work(50) | dict.fromkeys(names, "new")), "gain_proven")
        self.expect(self.evaluate({os.fsdecode(b"\xff\xfe"): ""}), "out_of_scope", r"\udcff")
        self.expect(self.ask("verify"), "ok")

    @posix_only
    def test_a_link_inside_the_scope_works(self):
        self.init()
        candidate = self.candidate(work(50, extra="assert open('src/link').read()[:3] == 'not'"))
        (candidate / "src/link").symlink_to("../README")
        self.expect(self.evaluate(candidate), "gain_proven")

    @posix_only
    def test_links_that_leave_the_scope_and_fifos_are_refused_by_name(self):
        self.init(source_paths=["src", "checks"])
        for target in ("/etc/hostname", "../README", "../../baseline/src/work.py", "a/../..", None):
            with self.subTest(target=target):
                odd = self.candidate({}) / "src/odd"
                odd.symlink_to(target) if target else os.mkfifo(odd)
                self.expect(self.evaluate(odd.parent.parent), "out_of_scope", "src/odd")
        self.expect(self.evaluate(work(50)), "gain_proven")

    @posix_only
    def test_init_refuses_such_a_baseline_and_leaves_nothing(self):
        self.baseline.mkdir()
        (self.baseline / "data").symlink_to(self.root)
        self.expect(self.try_init(), "bad_baseline", "data", "shared_paths")
        self.assertFalse(self.state.exists())

    @posix_only
    def test_a_tree_past_the_limit_is_refused_without_reading_it(self):
        self.init()
        candidate = self.candidate({"src/huge": ""})
        os.truncate(candidate / "src/huge", 1 << 40)
        self.expect(self.evaluate(candidate), "too_large", "src/huge", "shared_paths")


class Init(CampaignTest):
    def test_it_runs_no_command(self):
        trace = self.root / "ran"
        self.init(gates=[{"name": "g", "argv": python("-c", f"open({str(trace)!r}, 'w')")}])
        self.assertFalse(trace.exists())

    def test_contracts_load_as_windows_saves_them(self):
        write(self.baseline, PROJECT)
        for encoding in ("utf-8-sig", "utf-16"):
            file = self.root / "contract.json"
            file.write_text(json.dumps(CONTRACT, indent=2), encoding, newline="\r\n")
            where = ("--baseline", self.baseline, "--state", self.root / encoding)
            self.expect(self.cli("init", "--contract", file, *where), "ready")

    def test_it_overwrites_nothing(self):
        write(self.state, {"thesis.txt": "mine"})
        self.expect(self.try_init(), "state_exists")
        self.assertEqual(os.listdir(self.state), ["thesis.txt"])
        self.state = self.root / "new"
        head = self.init()["head"]
        self.expect(self.try_init(), "state_exists")
        self.assertEqual(self.ask("status")["head"], head)

    def test_the_state_lies_outside_the_scope_or_is_ignored(self):
        self.state = self.baseline / "evidence"
        self.expect(self.try_init(), "bad_state", "ignore")
        self.init(ignore=["/evidence/"])
        write(self.baseline, work(50))
        self.expect(self.evaluate(self.baseline), "gain_proven")

    def test_misspelt_paths_are_all_named(self):
        reply = self.try_init(protected_paths=["check"], shared_paths=["dat"])
        self.expect(reply, "bad_contract", "protected_paths: check", "shared_paths: dat")

    @posix_only
    def test_the_state_is_private(self):
        self.init()
        self.assertEqual(self.state.stat().st_mode & 0o777, 0o700)


class CommandLine(CampaignTest):
    def test_bad_usage_is_a_reply_with_exit_2(self):
        for arguments, word in [
            ((), "COMMAND"),
            (("evalute",), "evaluate"),
            (("evaluate", "--state", "s"), "--candidate"),
            (("evaluate", "--state", "s", "--candidate", ""), "empty"),
            (("status", "--state", "s", "--round", "x"), "--round"),
            (("export", "--state", "s"), "--patch"),
        ]:
            reply = self.cli(*arguments)
            self.assertEqual((reply["code"], reply.exit_code), ("usage", 2))
            self.assertIn(word, reply["reason"])

    def test_missing_things_are_named(self):
        self.expect(self.ask("status"), "no_campaign", "init")
        where = ("--baseline", self.root, "--state", self.state)
        self.expect(self.cli("init", "--contract", "nowhere", *where), "bad_contract", "nowhere")
        self.init()
        self.expect(self.evaluate(self.root / "absent"), "io", "absent")

    def test_a_folder_that_holds_none_of_the_project_costs_no_round(self):
        self.init()
        write(self.baseline, work(50))  # editing in place must not make the slip look like drift
        for folder in (self.baseline / "src", self.root):
            reply = self.expect(self.evaluate(folder), "io", "--candidate")
            self.assertEqual(reply["campaign"]["rounds_left"], 20)

    @posix_only
    def test_standard_input_may_be_closed(self):
        self.init()
        where = ("--state", self.state, "--candidate", self.candidate(work(50)))
        self.expect(self.cli("screen", *where, preexec_fn=lambda: os.close(0)), "ok")

    def test_each_commands_help_has_an_example_that_parses(self):
        for name in COMMANDS:
            text = subprocess.check_output(self.command(name, "--help"), text=True, env=self.env)
            example = shlex.split(text.partition("example:")[2])
            self.assertEqual(parse(example[1:])[0], name)

    def test_it_runs_in_isolated_mode(self):
        done = subprocess.run([sys.executable, "-I", *self.runner, "-h"], capture_output=True)
        self.assertIn(b"evaluate", done.stdout)


@posix_only
class Terminal(CampaignTest):
    def on_a_terminal(self, *arguments):
        master, slave = os.openpty()
        self.addCleanup(os.close, master)
        process = self.start(*arguments, "--state", self.state, stdout=slave, stderr=slave)
        os.close(slave)
        shown = b""
        with suppress(OSError):  # Linux says EIO where others say end of file
            while chunk := os.read(master, 4096):
                shown += chunk
        process.wait()
        return shown.decode()

    def test_a_person_gets_progress_and_text_that_stays_text(self):
        self.init(benchmark={"soak_seconds": 200})
        note = "\x1b]0;title\x07"
        shown = self.on_a_terminal(
            "evaluate", "--candidate", self.candidate(work(50)), "--note", note
        )
        self.assertRegex(
            shown, r"(?s)\r.* s  measuring.*soaking.*\rACCEPTED \(gain_proven\): 50.0% better"
        )
        status = self.on_a_terminal("status")
        self.assertIn(r"\x1b]0;title\x07", status)
        self.assertNotIn("\x1b", status)
        self.assertEqual(json.loads(self.on_a_terminal("status", "--json"))["status"], "ready")
