"""What each side's commands may see and write."""

import os
from collections.abc import Iterator
from itertools import islice

from improvement import process
from improvement.base import disk
from improvement.base.errors import Json, Stop
from improvement.base.paths import parents, within
from improvement.process.command import View
from improvement.round import environment as toolchain
from improvement.trees.snapshot import is_file
from improvement.workspace.cache_folder import root_in, temporary_folders
from improvement.workspace.copy import Copy
from improvement.workspace.space import Space

# Each read-only file is a mount, and programs that read the mount table slow down with its size.
MAX_READ_ONLY_FILES = 500
PRIVATE = ["/tmp", "/var/tmp", "/dev/shm"]


class Visibility:
    def __init__(self, frozen: Json, programs: Json, hidden: list[str]) -> None:
        self.contract: Json = frozen["contract"]
        self.baseline: str = frozen["baseline"]["path"]
        self.hidden = list(dict.fromkeys([*hidden, root_in(temporary_folders()[-1])]))
        self.writable = [
            check_writable(p, self.hidden) for p in self.contract["sandbox"]["writable"]
        ]
        for folder in self.writable:
            if not os.path.exists(folder):
                os.makedirs(folder)
        homes = [*frozen["interpreter"]["prefixes"]]
        homes += filter(None, (toolchain.virtual_environment(p["path"]) for p in programs.values()))
        homes = [os.path.realpath(home) for home in homes]
        # Shared inputs, and a virtual environment in the checkout, appear in both sides' trees.
        self.attached: list[str] = [*self.contract["shared_paths"]]
        for home in homes:
            path = disk.relative_to(home, self.baseline)
            if path and path != "." and not within(path, self.attached):
                self.attached.append(path)
        named = (os.path.realpath(path) for path in dict.fromkeys(_named_paths(frozen, programs)))
        outside = [path for path in named if not _below(path, self.hidden)]
        self.outside = [
            path
            for path in dict.fromkeys(homes + outside)
            if _below(path, self.hidden + PRIVATE)
            and not _below(path, [self.baseline, *self.writable])
            and path not in self.hidden + PRIVATE
        ]

    def view(self, space: Space, tier: str) -> View:
        """Outside the namespaces tier, this also links the shared inputs into a copy."""
        at = self.baseline if isinstance(space, Copy) else space.tree
        visible = [(path, path) for path in self.outside]
        for path in self.attached:
            source = os.path.realpath(os.path.join(self.baseline, path))
            link = os.path.join(space.tree, path)
            if not isinstance(space, Copy):
                visible.append((source, source))
                if os.path.exists(link):
                    visible.append((os.path.realpath(link),) * 2)
            else:
                visible.append((source, os.path.join(at, path)))
                if tier != "namespaces" and not os.path.lexists(link):
                    os.makedirs(os.path.dirname(link), exist_ok=True)
                    process.link(source, link)
        hidden = [path for path in self.hidden if path != space.tree]
        files = self._read_only(space) if tier == "namespaces" else []
        above = {folder for path in self.attached for folder in parents(path)}
        if isinstance(space, Copy):
            space.attached = above.union(self.attached)
        folders = [".", *space.source_folders, *above]
        return View(space.tree, space.tmp, at, hidden, visible, self.writable, files, folders)

    def _read_only(self, space: Space) -> list[str]:
        """The protected files first; a change to any of the rest is still detected."""
        protected = self.contract["protected_paths"]
        folders = tuple(f"{path}/" for path in protected)
        files = (path for path, entry in space.snapshot.entries() if is_file(entry))
        first = (
            path
            for path, entry in space.snapshot.entries()
            if (path.startswith(folders) or path in protected) and is_file(entry)
        )
        chosen = [*islice(first, MAX_READ_ONLY_FILES), *islice(files, MAX_READ_ONLY_FILES)]
        return list(dict.fromkeys(chosen))[:MAX_READ_ONLY_FILES]


def check_writable(path: str, hidden: list[str]) -> str:
    path = os.path.realpath(os.path.expanduser(path))
    if _below(path, hidden):
        reason = f"sandbox.writable names {path}, inside a checkout or the state directory"
        raise Stop("bad_contract", f"{reason}; name a folder outside them")
    return path


def _named_paths(frozen: Json, programs: Json) -> Iterator[str]:
    """Absolute paths in the commands and the environment, and each program's installation."""
    words = [word for argv in toolchain.command_lines(frozen["contract"]) for word in argv]
    for value in toolchain.environment(frozen).values():
        words += value.split(os.pathsep)
    for program in programs.values():
        words += [program["path"], os.path.realpath(program["path"])]
    for word in words:
        if word.startswith("/") and os.path.exists(word):
            yield word
            folder = next((p for p in (word, *islice(parents(word), 1)) if p[-4:] == "/bin"), None)
            if folder and os.path.isdir(folder[:-4] + "/lib"):
                yield folder[:-4] or "/"


def _below(path: str, folders: list[str]) -> bool:
    return any(disk.relative_to(path, folder) for folder in folders)
