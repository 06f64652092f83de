import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from improvement.trees.ignore import Ignore
from tests.outside import needs
from tests.test_patch import GIT_ENV

NAMES = ["a", "b", "ab", "ba", "a.b", "A", "1", "a b", "a ", "é", "\udcff", "!a", "#a", "]", "-"]
NAMES += ["[a]", "*", "a\\", "^"]
PIECES = [
    *("a", "b", "*") * 8,
    *NAMES,
    *r"? ? . [ab] [!a] [^a] [a-c] [b-a] []] [!]a] [a-] [--a] [a\]] [a/] [ [] \* \a \[ \/".split(),
    *("[[:alpha:]]", "[![:digit:]b]", "[[:punct:][:upper:]]", "[[:no:]]", "[é]", "\\ ", " "),
]


def random_pattern(rng):
    segments = []
    for _ in range(rng.choice((1, 1, 1, 2, 2, 3))):
        segment = "".join(rng.choices(PIECES, k=rng.choice((1, 1, 2, 3))))
        # Git's versions differ on a double star that is not a whole segment.
        segments.append("**" if rng.random() < 0.15 or "**" in segment else segment)
    start, end = rng.choice(("", "", "", "!", "/", "!/")), rng.choice(("", "", "", "/", "  "))
    return start + "/".join(segments) + end


def ignore(patterns=(), gitignore="", protected=(), named=()):
    return Ignore(patterns, {"": gitignore}, protected, named)


class IgnoreTest(unittest.TestCase):
    def check(self, rules, skipped="", kept=""):
        """A final slash marks a folder."""
        paths = skipped.split() + kept.split()
        found = [path for path in paths if rules.covers(path.rstrip("/"), path.endswith("/"))]
        self.assertEqual(found, skipped.split())

    def test_always_ignored(self):
        self.check(
            ignore(),
            """.git .git/config a/__pycache__/ a/b.pyc .mypy_cache/x .a.py.swp a.py~ #a.py# .#a.py
            .DS_Store .env a/.env.local id_rsa tls.key privkey.pem ca-key.pem a.p12""",
            """.gitignore .github/x keys.py key.py env.py .env.example .env.local.sample id_rsa.pub
            cert.pem a.crt public_key.pem monkey.pem org.key/ a.swf a.pyi private.py""",
        )

    def test_what_a_negation_brings_back(self):
        self.check(ignore(["!*"], "*"), ".git/ __pycache__/ a.pyc", ".env a")
        self.check(ignore([], "!*"), ".git/ __pycache__/ a.pyc .env a~", "a")
        self.check(ignore(["a"], "!a\n.env.example"), "a .env.example")

    def test_gitignore_does_not_reach_under_protected_paths(self):
        rules = ignore(["*.tmp"], "*.log\nt/", protected=["t/data"])
        self.check(rules, "a.log t/b t/data/a.tmp t/data/a.pyc", "t/data/a.log t/data/t/x")

    def test_naming_exempts_the_path_and_the_way_to_it(self):
        rules = ignore(["*.o"], "out/\nvendor", named=["out/a/b", "vendor", "vendor/c/d", ".env"])
        self.check(
            rules,
            "out/x out/a/x out/a/b/x.o vendor/x.o vendor/vendor/ a/.env",
            "out/ out/a/ out/a/b/ out/a/b/x vendor/x vendor/c/x .env",
        )

    def test_gitignore_from_a_windows_editor(self):
        self.check(ignore([], "\ufeffa\r\nb/\r\nc\r"), "a b/ c", "b")

    def test_gitignores_added_during_a_walk(self):
        rules = ignore([], "*.x", named=["d/e/f"])
        self.check(rules, "d/a.x", "d/b d/e/g")
        rules.add_gitignore("d", "!a.x\n/b\ne")
        self.check(rules, "a.x d/b d/e/g", "d/a.x b d/c/b d/e/f")

    def test_no_pattern_backtracks_without_end(self):
        rules = ignore(["*a" * 30 + "?b*", "**/a*/" * 30 + "b/*", "[a" + "[:a:]" * 60, "[ab]" * 60])
        self.check(rules, "a" * 99 + "b", "b" + "a" * 200 + " b/" + "a/" * 80)

    @needs("git")
    @unittest.skipIf(os.name == "nt", "needs any file name")
    def test_agrees_with_git(self):
        rng = random.Random(1)
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        gitignores, paths = {}, {}
        for case in range(300):
            inner = f"{case}/{rng.choice(NAMES)}"
            folders = [str(case), inner, f"{inner}/{rng.choice(NAMES)}"]
            (root / folders[-1]).mkdir(parents=True)
            for folder in folders[:2]:
                gitignores[folder] = "\n".join(random_pattern(rng) for _ in range(4))
                (root / folder / ".gitignore").write_bytes(os.fsencode(gitignores[folder]))
            paths |= {f"{folder}/{name}": False for folder in folders for name in NAMES}
            paths |= dict.fromkeys(folders, True)
        subprocess.run(["git", "init", "-q", root], env=GIT_ENV, check=True)
        output = subprocess.check_output(
            ["git", "-c", "core.ignoreCase=false", "check-ignore", "--no-index", "--stdin", "-z"],
            input=os.fsencode("\0".join(paths)),
            cwd=root,
            env=GIT_ENV,
        )
        expected = set(os.fsdecode(output).split("\0"))
        self.assertTrue(0.1 < len(expected) / len(paths) < 0.9)
        rules = Ignore([], gitignores, [], [])
        for path, is_dir in paths.items():
            if rules.covers(path, is_dir) != (path in expected):
                above = {k: v for k, v in gitignores.items() if path.startswith(k + "/")}
                self.fail(f"{path!r}: git says {path in expected} under {above!r}")
