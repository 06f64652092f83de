"""What `template` can see of a project, and what it makes of it."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import parents
from improvement.calibrate.cures import anchored
from improvement.contract.commands import tokens_of, words_of
from improvement.trees.ignore import Ignore

_CHECK_FOLDER = (
    r"_*(tests?|specs?|test_?(data|utils?|helpers?)|fixtures|snapshots|bench(es|marks?)?|perf)_*"
)
_CHECK_FILE = (
    r"(tests?|bench(marks?)?)([_.-].*)?|.*[_.-](tests?|spec|bench(mark)?)\.\w+|conftest\.py"
)
_NOT_THE_PRODUCT = (
    r"\..*|_?(docs?|examples?|samples?|demos?|scripts|tools|vendor|third.?party|fuzz(ing)?)"
)
_MOST_READ = 1 << 20


@dataclass
class Plan:
    """The part of a contract that depends on the kind of project."""

    code: list[str]  # what may change, unless --allow says
    build: dict[str, list[str]]
    tests: list[str] | None
    expect: str | None = None
    passes: str | None = None
    # Files that steer the build or the tests, protected where they exist.
    settings: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    drivers: list[str] = field(default_factory=list)  # of the benchmark, if its words lack them
    denied: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    needed: list[str] = field(default_factory=list)  # copied, though a .gitignore hides them
    env: dict[str, str] = field(default_factory=dict)


class Project:
    def __init__(self, root: str, benchmark: str) -> None:
        self.root = root
        self.assumed: list[str] = []
        if not words_of(benchmark):
            raise Stop("usage", "--benchmark is blank, or leaves a quote open; give a command")
        self.argv = [self._movable(token) for token in tokens_of(benchmark)]
        self.environments = self._folders_with("pyvenv.cfg") + self._folders_with("conda-meta")
        built = self._folders_with("CMakeCache.txt") + self._folders_with("CACHEDIR.TAG")
        self.foreign = sorted({*self.environments, *built})
        self.files = self._listing(["node_modules/", *map(anchored, self.foreign)])

    @property
    def words(self) -> list[str]:
        """The benchmark's words, also those that a shell is given."""
        through_shell = self.argv[0] in ("sh", "bash") and self.argv[1:2] == ["-c"]
        return words_of(" ".join(self.argv[2:3])) or self.argv if through_shell else self.argv

    @property
    def program(self) -> str:
        """The first word that is not the setting of a variable, as a path in the tree."""
        word = next((word for word in self.words if "=" not in word), self.words[0])
        return tree_path(word)

    def built_programs(self) -> list[str]:
        """Programs in the tree that the benchmark starts, and that are not scripts."""
        starts = [word for word in self.words if word.startswith("./")]
        starts += [self.program] * ("/" in self.program and not os.path.isabs(self.program))
        return [
            path
            for path in dict.fromkeys(map(tree_path, starts))
            if self.is_binary(path) or (path == self.program and not self.has(path))
        ]

    def _listing(self, ignore: list[str]) -> list[str]:
        """The files that neither `ignore` nor a .gitignore hides. Links are not followed."""
        rules, found = Ignore(ignore, {}, [], []), []
        for folder, folders, names in os.walk(self.root):
            prefix = f"{tree_path(os.path.relpath(folder, self.root))}/".removeprefix("./")
            rules.add_gitignore(prefix[:-1], self.text(f"{prefix}.gitignore"))
            folders[:] = [name for name in folders if not rules.skips(prefix + name, True)]
            found += [prefix + name for name in names if not rules.skips(prefix + name, False)]
        return sorted(found)

    def has(self, path: str) -> bool:
        return os.path.exists(f"{self.root}/{path}")

    def text(self, path: str) -> str:
        """The start of a file; nothing for anything else."""
        try:
            data = b"".join(disk.chunks(os.path.realpath(f"{self.root}/{path}"), 0, _MOST_READ))
        except OSError:
            return ""
        return data.decode("utf-8-sig", "replace")

    def is_binary(self, path: str) -> bool:
        return os.access(f"{self.root}/{path}", os.X_OK) and "\0" in self.text(path)

    def mentions(self, pattern: str, paths: Iterable[str]) -> bool:
        return any(re.search(pattern, self.text(path), re.MULTILINE) for path in paths)

    def sources(self, *endings: str) -> list[str]:
        """The product's own code: no tests, examples or bundled dependencies."""
        return [
            path
            for path in self.files
            if path.endswith(endings)
            and not check_root(path)
            and not re.fullmatch(_NOT_THE_PRODUCT, path.partition("/")[0])
        ]

    def _folders_with(self, marker: str) -> list[str]:
        return [name for name in sorted(os.listdir(self.root)) if self.has(f"{name}/{marker}")]

    def _movable(self, token: str) -> str:
        """Commands run in a copy, so paths into the tree must be relative, and others not."""
        moved = token.replace(self.root + os.sep, "./")
        if token.startswith("../") and self.has(token):
            moved = os.path.normpath(f"{self.root}/{token}")
        if moved != token:
            self.assumed.append(f"commands run in a copy, so a path became {moved}")
        return moved


def check_root(path: str) -> str | None:
    """The outermost folder of tests or benchmarks that holds `path`, or the file if it is one."""
    for folder in reversed([*parents(path)]):
        if re.fullmatch(_CHECK_FOLDER, os.path.basename(folder), re.IGNORECASE):
            return folder
    return path if re.fullmatch(_CHECK_FILE, os.path.basename(path), re.IGNORECASE) else None


def tops(paths: Iterable[str]) -> list[str]:
    return sorted({path.partition("/")[0] for path in paths})


def tree_path(word: str) -> str:
    return os.path.normpath(word).replace(os.sep, "/")
