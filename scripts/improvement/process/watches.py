"""Watching folders with inotify."""

import os
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

assert sys.platform == "linux"

from improvement.process.libc import libc

IN_MOVE_SELF, IN_OVERFLOW, IN_REAL_FOLDER = 0x800, 0x4000, 0x3000000
IN_ANY_CHANGE = 0xFC4  # it or an entry was made, deleted, moved, or given new attributes
EVENT = struct.Struct("iIII")


class Watches:
    def __init__(self, events: int = IN_MOVE_SELF) -> None:
        self._queue = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._events = events | IN_REAL_FOLDER
        self._names: dict[int, str] = {}

    def add(self, root: str, folders: Iterable[str]) -> list[str]:
        """Returns those that are watched now. The user's limit on watches may leave some out."""
        added = []
        for folder in folders:
            path = os.fsencode(f"{root}/{folder}")
            if (watch := libc.inotify_add_watch(self._queue, path, self._events)) >= 0:
                self._names[watch] = folder
                added.append(folder)
        return added

    def moved(self) -> str:
        """A folder moved away and back leaves its files' times alone, so only this shows it."""
        return next((self._names[watch] for watch, mask in self._read() if mask & IN_MOVE_SELF), "")

    def changed(self) -> set[str] | None:
        """None if that is not known: events were lost, or a folder has moved with all below it."""
        events = self._read()
        if any(mask & (IN_OVERFLOW | IN_MOVE_SELF) for _, mask in events):
            return None
        return {self._names[watch] for watch, _ in events}

    def _read(self) -> list[tuple[int, int]]:
        data, at, events = _drain(self._queue), 0, []
        while at < len(data):
            watch, mask, _, name_size = EVENT.unpack_from(data, at)
            events.append((watch, mask))
            at += EVENT.size + name_size
        return events


def _drain(fd: int) -> bytes:
    events = b""
    with suppress(OSError):
        while True:
            events += os.read(fd, 1 << 16)
    return events
