"""What a Linux machine has left, or the control groups that this process is in, if that is less."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress

assert sys.platform == "linux"

import resource

from improvement.process.limits import Supply

GROUPS, MEMBERSHIP = "/sys/fs/cgroup", "/proc/self/cgroup"
# For version 2 and then version 1: a limit, the use, and the parts of it that the kernel can free.
RECLAIMABLE = (b"active_file", b"inactive_file", b"slab_reclaimable")
MEMORY_FILES = (
    ("memory.max", "memory.current", RECLAIMABLE),
    ("memory.high", "memory.current", RECLAIMABLE),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        (b"total_active_file", b"total_inactive_file"),
    ),
)


class Machine:
    def __init__(self) -> None:
        self._groups = []
        total = field(read("/proc/meminfo"), b"MemTotal:") * 1024
        for folder in _groups("memory"):
            for limit, used, reclaimable in MEMORY_FILES:
                if 0 < (size := _number(f"{folder}/{limit}")) < total:
                    self._groups.append((size, folder, used, reclaimable))
        self.most_threads = min(_room_for_threads()) * 3 // 4
        self.oom_score = b"%d" % min(int(read("/proc/self/oom_score_adj") or 0) + 100, 1000)

    def memory(self) -> Supply:
        text = read("/proc/meminfo")
        supplies = [Supply(field(text, b"MemTotal:") * 1024, field(text, b"MemAvailable:") * 1024)]
        for size, folder, used, reclaimable in self._groups:
            text = read(f"{folder}/memory.stat")
            cached = sum(field(text, name + b" ") for name in reclaimable)
            supplies.append(Supply(size, size - _number(f"{folder}/{used}") + cached))
        return Supply(min(s.total for s in supplies), min(s.free for s in supplies))


def threads() -> tuple[int, int]:
    """How many the machine has, and the newest one's number."""
    *_, counts, newest = (read("/proc/loadavg") or b"0/0 0").split()
    return int(counts.partition(b"/")[2]), int(newest)


def read(path: str) -> bytes:
    """Empty if it is gone or out of reach, as files in /proc often are."""
    data = b""
    with suppress(OSError):
        fd = os.open(path, os.O_RDONLY)
        try:
            while chunk := os.read(fd, 1 << 14):
                data += chunk
        finally:
            os.close(fd)
    return data


def field(text: bytes, name: bytes) -> int:
    """The number after the name that starts a line, or 0."""
    rest = (b"\n" + text).partition(b"\n" + name)[2]
    return int(rest.split(None, 1)[0]) if rest else 0


def _number(path: str) -> int:
    text = read(path).strip()
    return int(text) if text.isdigit() else 0


def _groups(controller: str) -> Iterator[str]:
    """A limit on any group above this process's own binds it too."""
    for line in os.fsdecode(read(MEMBERSHIP)).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            parts = path.rstrip("/").split("/")
            for depth in range(len(parts)):
                yield f"{GROUPS}/{controllers}" + "/".join(parts[: depth + 1])


def _room_for_threads() -> Iterator[int]:
    yield 1 << 22
    for name in ("pid_max", "threads-max"):
        if most := _number(f"/proc/sys/kernel/{name}"):
            yield most - threads()[0]
    if (most := resource.getrlimit(resource.RLIMIT_NPROC)[0]) > 0:
        yield most
    for folder in _groups("pids"):
        if most := _number(f"{folder}/pids.max"):
            yield most - _number(f"{folder}/pids.current")
