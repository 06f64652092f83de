import os
import shutil
import subprocess
import unittest

from improvement.base.errors import Stop
from improvement.trees.safety import check_names
from tests.evidence import FIXTURE, LOST, WON, EvidenceTest, contents
from tests.outside import needs
from tests.support import POSIX, posix_only, work, write

BEFORE = {
    "src/gone.txt": "bye\n",
    "src/gone.bin": b"\0bye",
    "src/gone-empty": "",
    "src/data.bin": bytes(range(256)) * 9,
    "src/crlf.txt": "one\r\ntwo\r\n",
    "src/loses-newline": "a\nb\n",
    "src/gains-newline": "a\nb",
    "src/emptied": "a\n",
    "src/folder-to-file/x": "x\n",
    "src/file-to-folder": "x\n",
    "src/tool": "#!/bin/sh\n",
    "src/file-to-link": "x\n",
}
AFTER = {
    **dict.fromkeys(("src/gone.txt", "src/gone.bin", "src/gone-empty", "src/file-to-folder")),
    "src/data.bin": bytes(range(256)) * 8 + b"\0end",
    "src/crlf.txt": "one\r\n2\r\nthree",
    "src/loses-newline": "a\nb",
    "src/gains-newline": "a\nb\n",
    "src/emptied": "",
    "src/folder-to-file": "now a file\n",
    "src/file-to-folder/x": "now a folder\n",
    "src/new/deep/file.bin": b"\0\xff",
    "src/new-empty": "",
    "src/latin-1.txt": b"caf\xe9\n",
    "src/naïve name.txt": "diff --git a/x b/x\n",
}


def tree(root):
    """Content, executable bits and links."""
    links = {p.relative_to(root): os.readlink(p) for p in root.rglob("*") if p.is_symlink()}
    runnable = {name for name in contents(root) if (root / name).stat().st_mode & 0o100}
    return contents(root), runnable, links


class EveryKindOfChange(EvidenceTest):
    def win(self):
        if POSIX:
            write(self.baseline, {"src/was-tool": "x\n"})
            (self.baseline / "src/was-tool").chmod(0o755)
            for name in ("link-to-file", "moved-link", "gone-link"):
                (self.baseline / "src" / name).symlink_to("tool")
        self.init(BEFORE)
        winner = self.candidate(work(50))
        source = winner / "src"
        shutil.rmtree(source / "folder-to-file")
        write(winner, AFTER)
        if POSIX:
            for name in ("link-to-file", "moved-link", "gone-link", "file-to-link"):
                (source / name).unlink()
            write(source, {"link-to-file": "x\n", "new-tool": "x\n", 'odd\t"name\\': "x\n"})
            for name in ("moved-link", "file-to-link", "new-link"):
                (source / name).symlink_to("../README")
            for name, mode in {"tool": 0o755, "new-tool": 0o755, "was-tool": 0o644}.items():
                (source / name).chmod(mode)
        self.expect(self.evaluate(winner), "gain_proven")
        self.expect(self.ask("verify"), "ok")
        return winner

    def test_the_tree_is_exact(self):
        winner = self.win()
        self.expect(self.ask("export", "--tree", self.root / "new/best"), "ok")
        self.assertEqual(tree(self.root / "new/best"), tree(winner))
        self.expect(self.ask("export", "--round", 0, "--tree", self.root / "start"), "ok")
        self.assertEqual(tree(self.root / "start"), tree(self.baseline))

    @needs("git")
    def test_git_applies_the_patch_and_takes_it_back(self):
        winner, patch, start = self.win(), self.root / "best.patch", tree(self.baseline)
        self.expect(self.ask("export", "--patch", patch), "ok")
        git = ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn", patch]
        env = self.env | {"GIT_CEILING_DIRECTORIES": str(self.root)}
        subprocess.run(git, cwd=self.baseline, env=env, check=True)
        self.assertEqual(tree(self.baseline), tree(winner))
        subprocess.run([*git, "--reverse"], cwd=self.baseline, env=env, check=True)
        self.assertEqual(contents(self.baseline), start[0])


class Refusals(EvidenceTest):
    def setUp(self):
        super().setUp()
        self.receive()
        self.out = self.root / "out"

    def test_a_losing_round_is_marked_and_an_unknown_one_refused(self):
        self.expect(self.ask("export", "--round", 8, "--tree", self.out), "no_such_round", "7")
        reply = self.expect(self.ask("export", "--round", LOST, "--patch", self.out), "ok")
        self.assertEqual(reply["verdict"], "rejected")
        self.assertIn(b"+COST = 95", self.out.read_bytes())
        self.forge(0, lambda frozen: None)
        self.expect(self.ask("export", "--tree", self.root / "none"), "no_incumbent")

    def test_nothing_is_overwritten_or_put_among_the_evidence(self):
        write(self.out, {"mine": "mine"})
        self.expect(self.ask("export", "--tree", self.out), "exists")
        self.expect(self.ask("export", "--patch", self.out / "mine"), "exists")
        if POSIX:
            (self.out / "dangling").symlink_to("nowhere")
            self.expect(self.ask("export", "--patch", self.out / "dangling"), "exists")
        self.assertEqual(contents(self.out), {"mine": b"mine"})
        self.expect(self.ask("export", "--tree", self.state / "rounds/008"), "io")
        self.assertEqual(contents(self.state), contents(FIXTURE / "state"))

    def test_damaged_content_leaves_nothing_behind(self):
        table = self.record(WON)["candidate"]["changes"]["src/table.bin"][-64:]
        write(self.state, {f"snapshots/objects/{table}": bytes(32)})
        for flag in ("--tree", "--patch"):
            self.expect(self.ask("export", flag, self.out), "corrupt", table)
            self.assertFalse(self.out.exists())

    def test_a_gap_in_the_chain_stops_it(self):
        write(self.state, {"rounds/003/round.json": None})
        self.expect(self.ask("export", "--patch", self.out), "corrupt", "rounds/003/round.json")

    def expect_refused(self, code, *flags):
        before = set(self.root.rglob("*"))
        self.expect(self.ask("export", *flags, self.out), code)
        self.assertEqual(set(self.root.rglob("*")), before)

    def test_no_path_leads_out_of_the_target(self):
        file = self.record(WON)["candidate"]["changes"]["src/work.py"]
        hostile = [
            {"src/../../escaped": file},
            {(self.root / "escaped").as_posix(): file},
            {"link": "link:.."},
            {"here": "link:.", "up": "link:here/.."},
            {"link": "link:src", "link/escaped": file},
            {"src": "link:checks"},
            {"x": "file:3:../../frozen.json"},
        ]
        for index, changes in enumerate(hostile):
            with self.subTest(changes):
                self.forge_changes(WON, changes)
                drive = not POSIX and index == 1
                self.expect_refused("io" if drive else "corrupt", "--tree")
        self.forge_changes(WON, {"../escaped": None})
        self.expect_refused("corrupt", "--patch")
        self.expect(self.ask("verify"), "corrupt", "unsafe entry")
        self.forge_manifest({"../escaped": file})
        self.expect_refused("corrupt", "--round", 0, "--tree")

    @posix_only
    def test_a_name_that_git_would_obey_is_evidence_but_is_not_written(self):
        shutil.rmtree(self.state)
        self.init()
        self.evaluate(work(answer=0) | {"src/.GIT/config": "[core]\n"})
        self.expect(self.ask("verify"), "ok")
        self.expect_refused("io", "--round", 1, "--tree")


class Names(unittest.TestCase):
    def test_what_windows_would_take_for_something_else(self):
        for path in ("C:/x", "a\\..\\b", "f:stream", "a/NUL.txt", "com1", "a./b", "GIT~1/config"):
            with self.subTest(path), self.assertRaises(Stop):
                check_names([path], for_windows=True)
        check_names(["src/console.c", ".gitignore", ".github/x"], for_windows=True)
        check_names(["src/aux.c", "12:00.txt"], for_windows=False)
