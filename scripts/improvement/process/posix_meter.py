"""A command's processes where there is no /proc to read: `ps` lists them twice a second.

Free memory is taken to be three quarters of the machine's. `ps` leaves out memory that macOS has
compressed, so a slow runaway can go unseen. On these systems CPU time and memory leave out
descendants that nobody waited for, and a pair's samples do not start on the same core.
"""

import os
import signal
import sys
import time
from contextlib import suppress

assert sys.platform != "win32"

import resource

from improvement.process import limits

PS = ["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "rss="]
LIST_SECONDS = 0.5


class PosixMeter(limits.Meter):
    """It never waits for `ps`, since the end of the command would then be timed late."""

    def __init__(self) -> None:
        self.due = time.monotonic() + LIST_SECONDS
        self.pipe: int | None = None
        self.listing = b""
        self.resident: list[int] = []

    def machine_memory(self) -> limits.Supply:
        """POSIX does not say what is free, so a quarter is taken to be in use by others."""
        total = physical_memory()
        return limits.Supply(total, total * 3 // 4 - self.memory())

    def memory(self) -> int:
        return sum(self.resident)

    def look(self) -> str | None:
        if self.pipe is not None:
            with suppress(BlockingIOError):
                while chunk := os.read(self.pipe, 1 << 16):
                    self.listing += chunk
                self.resident = _resident(self.listing, self.command)
                self.close()
        elif time.monotonic() >= self.due:
            self._start_listing()
        allowed = resource.getrlimit(resource.RLIMIT_NPROC)[0]
        most = min(limits.MOST_PROCESSES, allowed // 2) if allowed > 0 else limits.MOST_PROCESSES
        return limits.too_many(len(self.resident), most, "processes")

    def close(self) -> None:
        if self.pipe is not None:
            os.close(self.pipe)
        if self.helper:
            with suppress(OSError):
                os.kill(self.helper, signal.SIGKILL)
            os.waitpid(self.helper, 0)
        self.pipe, self.helper, self.listing = None, 0, b""

    def _start_listing(self) -> None:
        self.due = time.monotonic() + LIST_SECONDS
        self.pipe, writer = os.pipe()
        os.set_blocking(self.pipe, False)
        streams = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_DUP2, 0, 2)]
        with suppress(OSError):  # without `ps`, only the disk is watched
            self.helper = os.posix_spawnp("ps", PS, {}, file_actions=streams)
        os.close(writer)


def physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _resident(listing: bytes, command: int) -> list[int]:
    """The bytes of each process in the command's group, and of their descendants."""
    children: dict[int, list[int]] = {}
    sizes, pending = {}, []
    for line in listing.splitlines():
        with suppress(ValueError):
            pid, parent, group, kilobytes = map(int, line.split())
            sizes[pid] = kilobytes * 1024
            children.setdefault(parent, []).append(pid)
            if group == command:
                pending.append(pid)
    found = {}
    while pending:
        pid = pending.pop()
        found[pid] = sizes[pid]
        pending += children.pop(pid, [])
    return list(found.values())
