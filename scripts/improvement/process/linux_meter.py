"""A command's processes on Linux, and the memory that they hold together.

`peak_rss_bytes` is the larger of the kernel's exact peak for one process and the most that all were
seen to hold at one time. A shared page counts once. A peak that several reach together between two
looks is missed.
"""

import ctypes
import os
import stat
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

assert sys.platform == "linux"

from improvement.base import disk
from improvement.process import limits
from improvement.process.libc import AT_FDCWD, libc
from improvement.process.linux_machine import Machine, field, read, threads

NOT_EXECUTED = 0x40  # among a process's flags: it is a fork, which may share its parent's pages
TMPFS, STATX_BTIME = 0x01021994, 0x800
# The share of one core that counting may take, and the more that it gets if memory decides.
USUAL_SHARE, CLOSE_SHARE, CLOSE_SECONDS = 0.02, 0.1, 0.004
SURGE = 64  # more threads on the machine, after which counting does not wait


class Process(NamedTuple):
    pid: int
    is_fork: bool
    anonymous: int  # these are resident bytes
    shared: int
    files: int
    peak: int


class LinuxMeter(limits.Meter):
    """The command's processes are all the descendants of this one, which adopts orphans."""

    def __init__(self, machine: Machine, memory_decides: bool) -> None:
        self.machine = machine
        self.share = CLOSE_SHARE if memory_decides else USUAL_SHARE
        self.pause = CLOSE_SECONDS if memory_decides else limits.LOOK_SECONDS
        self.due = 0.0
        self.parents: dict[int, int] = {}
        self.threads, self.newest = threads()
        self.written_before = _written_by(os.getpid())

    def machine_memory(self) -> limits.Supply:
        return self.machine.memory()

    def look(self) -> str | None:
        count, newest = threads()
        if newest == self.newest and len(self.parents) < 2:
            return None  # the kernel keeps the peak of a single process
        if time.monotonic() < self.due and count < self.threads + SURGE:
            return None
        self.threads, self.newest, began = count, newest, time.process_time()
        self.parents, own_threads = _descendants()
        if excess := (
            limits.too_many(len(self.parents), limits.MOST_PROCESSES, "processes")
            or limits.too_many(own_threads, self.machine.most_threads, "processes and threads")
        ):
            return excess
        if time.monotonic() >= self.due:
            if len(self.parents) > 1:
                self._raise_peak()
            self.due = time.monotonic() + (time.process_time() - began) / self.share
        return None

    def memory(self) -> int:
        return sum(_shares(_processes(_descendants()[0])).values())

    def written(self) -> int:
        return sum(map(_written_by, (os.getpid(), *_descendants()[0]))) - self.written_before

    def open_files(self) -> Iterator[tuple[str, os.stat_result]]:
        for pid in _descendants()[0]:
            for fd in disk.names_in(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    info = os.stat(path := f"/proc/{pid}/fd/{fd}")
                    if stat.S_ISREG(info.st_mode) and os.lstat(path).st_mode & stat.S_IWUSR:
                        yield path, info

    def is_in_memory(self, path: str) -> bool:
        answer = (ctypes.c_long * 32)()  # a struct statfs begins with the kind of file system
        return not libc.statfs(os.fsencode(path), answer) and answer[0] == TMPFS

    def remove_new_files(self, since: int) -> None:
        for path, info in self.open_files():
            with suppress(OSError):
                if _born(path) >= since and os.path.samestat(
                    os.lstat(name := os.readlink(path)), info
                ):
                    os.unlink(name)

    def _raise_peak(self) -> None:
        processes = _processes(self.parents)
        # Mapped files are mostly the same libraries, so only the largest set of them counts.
        files = max((process.files for process in processes), default=0)
        known = max(self.peak, *(process.peak for process in processes), 0)
        if files + sum(process.anonymous + process.shared for process in processes) > 1.02 * known:
            first = _shares(processes)
            if files + sum(first.values()) > self.peak:
                # Shares move while they are read in turn, so one pass can count a page twice. At
                # the instant between two passes, each process held the lesser of its readings.
                second = _shares(_processes(self.parents))
                together = sum(min(size, second.get(pid, 0)) for pid, size in first.items())
                self.peak = max(self.peak, files + together)


def lists_children() -> bool:
    return os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def _descendants() -> tuple[dict[int, int], int]:
    """Each one's parent, parents first, and the number of their threads."""
    parents: dict[int, int] = {}
    pending, count = [os.getpid()], -1
    while pending and len(parents) <= limits.MOST_PROCESSES:
        pid = pending.pop()
        for thread in disk.names_in(f"/proc/{pid}/task"):
            children = list(map(int, read(f"/proc/{pid}/task/{thread}/children").split()))
            parents |= dict.fromkeys(children, pid)
            pending += children
            count += 1
    return parents, count


def _processes(parents: dict[int, int]) -> list[Process]:
    """Those that have memory of their own: not the dead, nor a child of vfork before its exec."""
    found, shapes = [], {}
    for pid, parent in parents.items():
        # The flags come first, so that a parent's memory never passes for a new program's.
        flags = read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[6:7]
        status = read(f"/proc/{pid}/status")
        names = b"RssAnon:", b"RssShmem:", b"RssFile:", b"VmHWM:", b"VmSize:"
        anonymous, shared, files, peak, size = (field(status, name) * 1024 for name in names)
        is_fork = bool(flags and int(flags[0]) & NOT_EXECUTED)
        shapes[pid] = size, files
        if size and not (is_fork and shapes[pid] == shapes.get(parent)):
            found.append(Process(pid, is_fork, anonymous, shared, files, peak))
    return found


def _shares(processes: list[Process]) -> dict[int, int]:
    """A page is split among its users. That walks the page tables, so only if some may share."""
    may_share = any(p.is_fork for p in processes) or sum(p.shared > 0 for p in processes) > 1
    shares = {}
    for process in processes:
        maps = read(f"/proc/{process.pid}/smaps_rollup") if may_share else b""
        if b"Pss_Anon:" in maps:
            shares[process.pid] = (field(maps, b"Pss_Anon:") + field(maps, b"Pss_Shmem:")) * 1024
        else:
            shares[process.pid] = process.anonymous + process.shared
    return shares


def _written_by(pid: int) -> int:
    """With the children that it has waited for; to pipes too."""
    return field(read(f"/proc/{pid}/io"), b"wchar:")


def _born(path: str) -> int:
    """0 where that is not recorded."""
    answer = ctypes.create_string_buffer(256)  # a struct statx
    if hasattr(libc, "statx"):
        libc.statx(AT_FDCWD, os.fsencode(path), 0, STATX_BTIME, answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, 80)
    return int(seconds * 10**9 + nanoseconds)
