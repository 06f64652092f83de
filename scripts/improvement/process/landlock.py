"""Tier `landlock`: file rules without namespaces.

Rules only grant, so a folder is hidden by granting everything beside the path that leads to it.

The names in a hidden folder can still be listed, and modes, times and extended attributes can be
changed anywhere. The kernel checks the rules at every open, which both sides pay alike.
"""

import os
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

assert sys.platform == "linux"

from improvement.process.command import View
from improvement.process.libc import syscall
from improvement.process.linux import LinuxTier

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = PATH_BENEATH = 1
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
READ = EXECUTE | READ_FILE | READ_DIR
FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
SCOPE_SOCKETS_AND_SIGNALS = 3


class Landlock(LinuxTier):
    shared_folders = ("/dev/shm",)

    def __init__(self) -> None:
        super().__init__()
        version = syscall("landlock", CREATE_RULESET, None, 0, ASK_VERSION)
        if version < 2:
            raise OSError(0, "before Linux 5.19 it forbids moving files between folders")
        self.everything = (TRUNCATE << 1) - 1 if version >= 3 else TRUNCATE - 1
        self.scoped = SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0
        self.rulesets: dict[str, int] = {}
        self.confine()

    def prepare(self, name: str, view: View) -> None:
        super().prepare(name, view)
        handled = struct.pack("3Q", self.everything, 0, self.scoped)
        ruleset = syscall("landlock", CREATE_RULESET, handled, len(handled), 0)
        # Python's multiprocessing needs /dev/shm, and without mounts there is only the host's.
        grants = [("/", READ_DIR), ("/dev", WRITE_FILE | TRUNCATE)]
        grants.append(("/proc", WRITE_FILE | TRUNCATE))  # CUDA names its threads with O_TRUNC
        for folder in ("", *(source for source, _ in view.visible)):
            grants += [(path, READ) for path in _all_but(folder, view.hidden)]
        for folder in ("/dev/shm", *view.writable):
            grants += [(path, self.everything) for path in _all_but(folder, view.hidden)]
        grants += [(view.tree, self.everything), (view.tmp, self.everything)]
        for path, rights in grants:
            with suppress(FileNotFoundError, PermissionError):
                _grant(ruleset, path, rights & self.everything)
        self.rulesets[name] = ruleset

    def enter(self, view: str, core: int | None) -> None:
        syscall("landlock", RESTRICT_SELF, self.rulesets[view], 0)
        super().enter(view, core)


def _all_but(path: str, hidden: list[str]) -> Iterator[str]:
    if path in hidden:
        return
    if not any(other.startswith(path + "/") for other in hidden):
        yield path
        return
    with suppress(OSError):
        for name in os.listdir(path or "/"):
            yield from _all_but(f"{path}/{name}", hidden)


def _grant(ruleset: int, path: str, rights: int) -> None:
    fd = os.open(path, os.O_PATH | os.O_NOFOLLOW)  # a link is judged by where it leads
    try:
        mode = os.fstat(fd).st_mode
        if not stat.S_ISLNK(mode):
            rule = struct.pack("=Qi", rights if stat.S_ISDIR(mode) else rights & FOR_FILES, fd)
            syscall(f"landlock {path}", ADD_RULE, ruleset, PATH_BENEATH, rule, 0)
    finally:
        os.close(fd)
