"""What each side's commands may see and write."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import parents, within
from improvement.model.frozen import Frozen
from improvement.model.record import Program
from improvement.process.command import View
from improvement.round import environment
from improvement.trees.snapshot import is_file
from improvement.workspace.cache_folder import shared_root
from improvement.workspace.copy import Copy
from improvement.workspace.workspace import Workspace

# Each read-only file is a mount, and programs that read the mount table slow down with its size.
MAX_READ_ONLY_FILES = 500
PRIVATE = ["/tmp", "/var/tmp", "/dev/shm"]


class Visibility:
    def __init__(
        self, frozen: Frozen, programs: dict[str, Program], secret: list[str], repository: list[str]
    ) -> None:
        """Both are hidden. What the contract names in the `repository` is let through."""
        self._contract, self._baseline = frozen.contract, frozen.baseline.path
        secret = [*secret, shared_root()]
        self._hidden = list(dict.fromkeys(secret + repository))
        self._writable = [
            check_writable(p, secret) for p in self._contract.sandbox.writable_outside
        ]
        for folder in self._writable:
            if not os.path.exists(folder):
                os.makedirs(folder)
        homes = [*frozen.interpreter.prefixes]
        homes += filter(None, (environment.virtual_environment(p.path) for p in programs.values()))
        homes += _implied_environments(frozen)
        homes = [os.path.realpath(home) for home in homes]
        # Shared inputs, and a virtual environment in the checkout, appear in both sides' trees.
        attached = [*self._contract.shared_paths]
        for home in homes:
            path = disk.relative_to(home, self._baseline)
            if path and path != "." and not within(path, attached):
                attached.append(path)
        self.attached = {p: os.path.realpath(os.path.join(self._baseline, p)) for p in attached}
        named = (os.path.realpath(path) for path in dict.fromkeys(_named_paths(frozen, programs)))
        self._outside = [
            path
            for path in dict.fromkeys(homes + [path for path in named if not _below(path, secret)])
            if _below(path, self._hidden + PRIVATE)
            and not _below(path, [self._baseline, *self._writable])
            and path not in self._hidden + PRIVATE
        ]

    def view(self, workspace: Workspace, tier: str, building: bool) -> View:
        """A build may remake a checked-in file, so it is checked afterwards instead."""
        tree = workspace.tree
        at = self._baseline if isinstance(workspace, Copy) else tree
        visible = [(path, path) for path in self._outside]
        for path, source in self.attached.items():
            if isinstance(workspace, Copy):
                visible.append((source, os.path.join(at, path)))
            else:
                own = os.path.realpath(os.path.join(tree, path))
                visible += [(place, place) for place in {source, own} if os.path.exists(place)]
        hidden = [path for path in self._hidden if path != tree]
        files = self._read_only(workspace) if tier == "namespaces" and not building else []
        above = {folder for path in self.attached for folder in parents(path)}
        folders = [path for path in workspace.source_folders if not workspace.is_writable(path)]
        watched = [".", *folders, *above]
        return View(tree, workspace.tmp, at, hidden, visible, self._writable, files, watched)

    def _read_only(self, workspace: Workspace) -> list[str]:
        """The protected files first; a change to any of the rest is still detected."""
        protected = tuple(f"{path}/" for path in self._contract.protected_paths)

        def files(prefixes: tuple[str, ...]) -> Iterator[str]:
            for path, entry in workspace.snapshot.entries():
                if f"{path}/".startswith(prefixes) and is_file(entry):
                    if not (workspace.is_writable(path) or workspace.gates_may_remake(path)):
                        yield path

        chosen = [
            path for top in (protected, ("",)) for path in islice(files(top), MAX_READ_ONLY_FILES)
        ]
        return list(dict.fromkeys(chosen))[:MAX_READ_ONLY_FILES]


def check_writable(path: str, hidden: list[str]) -> str:
    path = os.path.realpath(os.path.expanduser(path))
    if _below(path, hidden):
        reason = f"sandbox.writable names {path}, inside a checkout or the state directory"
        raise Stop(
            "bad_contract",
            f"{reason}; name a folder outside them, or a path in the tree from its root",
        )
    return path


def _implied_environments(frozen: Frozen) -> list[str]:
    """The active one, and the one that uv or Poetry would take."""
    found = [environment.environment(frozen).get("VIRTUAL_ENV", "")]
    if any(os.path.basename(argv[0]) in ("uv", "poetry") for argv in frozen.contract.command_lines):
        found.append(os.path.join(frozen.baseline.path, ".venv"))
    return [home for home in found if os.path.isabs(home) and os.path.isfile(f"{home}/pyvenv.cfg")]


def _named_paths(frozen: Frozen, programs: dict[str, Program]) -> Iterator[str]:
    """Absolute paths in the commands and the environment, and each program's installation."""
    words = [word for argv in frozen.contract.command_lines for word in argv]
    for value in environment.environment(frozen).values():
        words += value.split(os.pathsep)
    for program in programs.values():
        words += [program.path, os.path.realpath(program.path)]
    for word in words:
        if word.startswith("/") and os.path.exists(word):
            yield word
            folder = next((p for p in (word, *islice(parents(word), 1)) if p[-4:] == "/bin"), None)
            if folder and os.path.isdir(folder[:-4] + "/lib"):
                yield folder[:-4] or "/"
            if found := re.match(".*?/node_modules/", word):  # a Node program needs its packages
                yield found[0]


def _below(path: str, folders: list[str]) -> bool:
    return any(disk.relative_to(path, folder) for folder in folders)
