"""Every source of Git's rules about what to ignore, held against Git itself."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from improvement.contract.load import load_contract
from improvement.model.frozen import GitRules
from improvement.process.git import ask
from improvement.trees import git
from improvement.trees.scope import Scope
from tests.outside import needs
from tests.support import CONTRACT, merged, write

NAMES = ["a", "b", "ab", "a.b", "C", "é"]
FOLDERS = ["x", "y", "X1"]
GLOBS = [*NAMES, *FOLDERS, "a*", "*b", "*.b", "?", "[ab]", "A", "c", "x1"]


def contract(**keys):
    terms = merged(CONTRACT, {"allowed_changes": ["new"], "protected_paths": []} | keys)
    return load_contract(json.dumps(terms).encode())


def patterns(rng, *leads):
    def one():
        glob = "/".join(rng.choices(GLOBS, k=rng.choice((1, 1, 2))))
        start = rng.choice(("", "", "", "/", "**/", "*/", *leads))
        return rng.choice(("", "", "!")) + start + glob + rng.choice(("", "", "", "/", "/*"))

    return "".join(one() + "\n" for _ in range(rng.randint(1, 3)))


@needs("git")
class GitsRules(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.home = self.root / "home"
        env = {k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "XDG_"))}
        env |= dict.fromkeys(("HOME", "USERPROFILE"), str(self.home))
        self.enterContext(mock.patch.dict(os.environ, env | {"GIT_CONFIG_NOSYSTEM": "1"}, True))

    def git(self, folder, *words, given=""):
        argv = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.invalid"]
        done = subprocess.run([*argv, *words], input=given.encode(), capture_output=True)
        self.assertLessEqual(done.returncode, words[0] == "check-ignore", done.stderr)
        return done.stdout.decode().split("\0")[:-1]

    def repository(self, folder, files=None):
        write(folder, {"first": ""} | (files or {}))
        self.git(folder, "init")
        self.git(folder, "add", "--force", "first")
        self.git(folder, "commit", "-m", "First")
        return folder

    def frozen(self, tree, **keys):
        """The stored and the unstored files; later walks must find the same by the frozen rules."""
        terms, tree = contract(**keys), str(tree)
        scope = Scope(terms, {}, GitRules([], [], git.ignores_case(tree, ask)))
        found = {path for path, _ in scope.walk(tree, freezing=True, ask=ask)}
        stored, later = found - set(scope.unstored), Scope(terms, scope.gitignores, scope.rules)
        self.assertEqual({path for path, _ in later.walk(tree)}, stored)
        return stored, set(scope.unstored)

    def users_file(self, rng, repository):
        """Names the user's own file in one of the ways that Git has."""
        way = rng.choice(("default", "XDG", "global", "included", "local"))
        os.environ.pop("XDG_CONFIG_HOME", None)
        setting = '[Core]\n\texcludesfile = "~/my ignores" ; mine\n'
        write(self.home, {".config/git/ignore": "*", ".gitconfig": "", "more": setting})
        if way == "XDG":
            os.environ["XDG_CONFIG_HOME"] = str(self.home / "xdg")
        elif way == "local":
            self.git(repository, "config", "core.excludesFile", "~/my ignores")
        elif way != "default":
            included = '[includeIf "gitdir:**"]\npath = more\n'
            write(self.home, {".gitconfig": setting if way == "global" else included})
        return {"default": ".config/git/ignore", "XDG": "xdg/git/ignore"}.get(way, "my ignores")

    def test_agrees_with_git_check_ignore(self):
        rng, kept, ignored = random.Random(1), 0, 0
        for case in range(30):
            top = main = self.repository(self.root / f"{case}/main")
            if case % 3 == 0:
                self.git(main, "worktree", "add", top := main.parent / "worktree")
            self.git(main, "config", "core.ignoreCase", str(case % 4 == 0))
            tree = top / rng.choice((".", "one", "one/two"))
            folders = ["", *(f"{a}/" for a in FOLDERS), *(f"x/{b}/" for b in FOLDERS)]
            files = [folder + name for folder in folders for name in NAMES]
            write(tree, dict.fromkeys(files, ""))
            write(self.home, {self.users_file(rng, main): patterns(rng, "one/")})
            write(main, {".git/info/exclude": patterns(rng, "one/", "one/two/")})
            for folder in (top, top / "one", tree, tree / "x"):
                write(folder, {".gitignore": patterns(rng, "two/", "one/two/")})
            self.git(tree, "add", "--force", *rng.sample(files, 3))
            if tree != top and self.git(
                top,
                "check-ignore",
                "--no-index",
                "-z",
                "--stdin",
                given=tree.relative_to(top).as_posix(),
            ):
                continue
            gone = set(self.git(tree, "check-ignore", "-z", "--stdin", given="\0".join(files)))
            with self.subTest(case=case):
                stored, unstored = self.frozen(tree)
                self.assertEqual((stored & set(files), unstored), (set(files) - gone, set()))
                stored, unstored = self.frozen(tree, protected_paths=["x"])
                self.assertEqual(stored & set(files), set(files) - gone)
                self.assertEqual(unstored & set(files), {f for f in gone if f.startswith("x/")})
            kept, ignored = kept + len(files) - len(gone), ignored + len(gone)
        self.assertGreater(min(kept, ignored), 200)

    def test_a_submodule_has_rules_and_an_index_of_its_own(self):
        inner = self.repository(self.root / "inner", {"kept.gen": ""})
        self.git(inner, "add", "kept.gen")
        self.git(inner, "commit", "-m", "More")
        top = self.repository(self.root / "top", {".gitignore": "*.gen"})
        self.git(top, "-c", "protocol.file.allow=always", "submodule", "add", inner, "sub")
        write(top, {".git/modules/sub/info/exclude": "/local", "sub/local": "", "local": ""})
        self.assertEqual(self.frozen(top / "sub")[0], {"first", "kept.gen"})
        outer = {"first", "local", ".gitignore", ".gitmodules"}
        self.assertEqual(self.frozen(top)[0], outer | {"sub/first", "sub/kept.gen"})

    def test_a_tree_in_an_ignored_folder_loses_only_what_other_rules_match(self):
        for number, rule in enumerate(("/target/", "*", "target/**", "target/*", "demo")):
            top = self.repository(self.root / str(number), {".gitignore": f"{rule}\ntoken"})
            write(top / "target/demo", {"src/a": "", "src/token": ""})
            self.assertEqual(self.frozen(top / "target/demo")[0], {"src/a"}, rule)

    def test_without_a_repository_the_users_file_counts_and_none_above(self):
        write(self.root, {".gitignore": "a", "tree/a": "", "tree/b": ""})
        write(self.home, {".config/git/ignore": "b"})
        self.assertEqual(self.frozen(self.root / "tree")[0], {"a"})

    def test_without_git_installed_its_files_still_count(self):
        top = self.repository(self.root / "top", {"a": "", "b": ""})
        write(top, {".git/info/exclude": "a"})
        write(self.home, {".config/git/ignore": "b"})
        os.environ["PATH"] = str(self.root / "nowhere")
        self.assertEqual(self.frozen(top)[0], {"first"})

    def test_what_the_contract_brings_back_is_stored_only_if_it_may_change(self):
        files = ["modules/m", "data.bin", "out/made", "out/other", "new/x.bin"]
        write(self.root / "tree", dict.fromkeys(files, "") | {".gitignore": "modules\n*.bin\nout"})
        keys = {"source_paths": [".", "modules"], "allowed_changes": ["new", "out/made"]}
        stored, unstored = self.frozen(self.root / "tree", ignore=["!*.bin"], **keys)
        self.assertEqual(stored, {".gitignore", "out/made"})
        self.assertEqual(unstored, {"modules/m", "data.bin", "new/x.bin"})

    def test_a_credential_file_is_never_stored_whatever_brings_it_back(self):
        files = [".netrc", ".npmrc", "prod.env", ".aws/config", "t/tls.key", "t/.pypirc"]
        top = self.repository(self.root / "top", dict.fromkeys(files, ""))
        self.git(top, "add", ".npmrc", "t/tls.key")
        keys = {"source_paths": [".", ".aws"], "protected_paths": ["t"], "ignore": ["!prod.env"]}
        stored, unstored = self.frozen(top, **keys)
        self.assertEqual((stored, set(files) - unstored), ({"first"}, {".netrc", "t/.pypirc"}))
