"""Watching folders with inotify."""

import os
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

assert sys.platform == "linux"

from improvement.process.libc import libc

IN_MOVE_SELF, IN_DONT_FOLLOW = 0x800, 0x2000000
EVENT = struct.Struct("iIII")


class Watches:
    def __init__(self) -> None:
        self.moves = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self.names: dict[int, str] = {}

    def add(self, root: str, folders: Iterable[str]) -> None:
        for folder in folders:
            path = os.fsencode(f"{root}/{folder}")
            watch = libc.inotify_add_watch(self.moves, path, IN_MOVE_SELF | IN_DONT_FOLLOW)
            self.names[watch] = folder

    def moved(self) -> str:
        """A folder moved away and back leaves its files' times alone, so only this shows it."""
        events = EVENT.iter_unpack(_drain(self.moves))
        return next((self.names[watch] for watch, mask, _, _ in events if mask & IN_MOVE_SELF), "")


def _drain(fd: int) -> bytes:
    events = b""
    with suppress(OSError):
        while True:
            events += os.read(fd, 1 << 16)
    return events
