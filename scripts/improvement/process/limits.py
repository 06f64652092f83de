"""Stopping a command before the machine runs out of memory, processes or disk.

Each look reads only what the machine has left, which is cheap. Once that is little, it adds up what
the command itself holds, so that another program's use is not blamed on it. Nothing here limits
address space, of which many runtimes reserve far more than they use.

A tenth of each resource is kept in reserve, and no key changes that. A command is blamed only if it
holds most of what the machine has lost, and the machine had twice the reserve when it began.
Otherwise it runs on until a quarter of the reserve is left, and the error says that the machine is
full. Outside the workspace, only files that the command still has open are removed, on Linux.
"""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from improvement.base import disk

LOOK_SECONDS = 0.02
MOST_RESERVED = 2 << 30
BLAMED_SHARE = 0.75  # of all that the machine has lost since the command started
MOST_PROCESSES = max(2048, 128 * (os.cpu_count() or 1))

Problem = tuple[str, str]  # as in `Finished`: "resource_limit" or "machine_full", and the detail


class Supply(NamedTuple):
    total: int
    free: int


class Resource(NamedTuple):
    name: str  # "memory", "disk" or "files"
    device: int = 0


class Meter:
    """What a platform can tell about the machine, and about one command with its descendants."""

    pause = LOOK_SECONDS
    peak = 0  # the most memory that several of its processes were seen to hold together
    command = 0  # its first process, once it has one
    helper = 0  # a process that the meter has started for itself

    def machine_memory(self) -> Supply:
        raise NotImplementedError

    def memory(self) -> int:
        raise NotImplementedError

    def look(self) -> str | None:
        """Says so if there are too many processes or threads."""
        raise NotImplementedError

    def written(self) -> int:
        """At most this many bytes in folders that others use too are the command's."""
        return 0

    def open_files(self) -> Iterable[tuple[str, os.stat_result]]:
        """Those that it is writing, wherever they lie, and even if deleted."""
        return ()

    def is_in_memory(self, path: str) -> bool:
        return False

    def remove_new_files(self, since: int) -> None:
        """Those that it has made and is still writing, which may lie where nothing resets them."""

    def close(self) -> None:
        """Ends the helper."""


class Limits:
    """For one command, made just before it starts."""

    def __init__(self, meter: Meter, private: list[str], shared: list[str]) -> None:
        """The folders that only this command writes to, and those that others may use too."""
        self.meter, self.private, self.shared = meter, private, shared
        self.since = time.time_ns() - 10_000_000  # file times lag behind the clock
        self.devices: dict[int, str] = {}
        for folder in (*private, *shared, os.path.expanduser("~")):
            with suppress(OSError):
                self.devices.setdefault(os.stat(folder).st_dev, folder)
        self.at_start = dict(self._supplies())
        self.alarms = {resource: _reserve(supply) for resource, supply in self.at_start.items()}

    def look(self) -> Problem | None:
        if too_many := self.meter.look():
            return "resource_limit", too_many
        for resource, now in self._supplies():
            if now.free >= self.alarms.get(resource, 0):
                continue
            start = self.at_start[resource]
            enough = BLAMED_SHARE * (start.free - now.free)
            if not _is_short(start) and (held := self._held(resource, enough)) >= enough:
                self.meter.remove_new_files(self.since)
                return "resource_limit", _taken(resource, held, start)
            step = _reserve(start) // 4
            if now.free <= step:
                return "machine_full", f"{_amount(resource, now.free)} left"
            self.alarms[resource] = max(now.free - step, step)
        return None

    def last_look(self, failed: bool, peak: int) -> Problem | None:
        """A command can take everything between two looks, and fail or be killed for it."""
        start = self.at_start[memory := Resource("memory")]
        if failed and peak > start.free - _reserve(start) and not _is_short(start):
            return "resource_limit", _taken(memory, peak, start)
        problem = self.look()
        return problem if problem and (failed or problem[0] == "resource_limit") else None

    def _supplies(self) -> Iterator[tuple[Resource, Supply]]:
        yield Resource("memory"), self.meter.machine_memory()
        for device, folder in self.devices.items():
            with suppress(OSError):
                for name, supply in disk_supplies(folder).items():
                    if supply.total:
                        yield Resource(name, device), supply

    def _held(self, resource: Resource, enough: float) -> int:
        def counts(path: str, info: os.stat_result) -> bool:
            if resource.name == "memory":
                return self.meter.is_in_memory(path)
            return info.st_dev == resource.device

        def sizes(folders: list[str]) -> dict[tuple[int, int], int]:
            roots = [f for f in folders if os.path.isdir(f) and counts(f, os.stat(f))]
            return {
                (i.st_dev, i.st_ino): size_on_disk(i) for i in _changed_below(roots, self.since)
            }

        own = sizes(self.private)
        for path, info in self.meter.open_files():
            if counts(path, info):
                own[info.st_dev, info.st_ino] = size_on_disk(info)
        if resource.name == "files":
            return len(own)
        held = sum(own.values()) + (self.meter.memory() if resource.name == "memory" else 0)
        if held < enough <= held + (written := self.meter.written()):  # shared folders can be large
            others = (size for file, size in sizes(self.shared).items() if file not in own)
            held += min(sum(others), written)
        return held


def disk_supplies(folder: str) -> dict[str, Supply]:
    if sys.platform == "win32":
        import shutil

        total, _, free = shutil.disk_usage(folder)
        return {"disk": Supply(total, free)}
    info = os.statvfs(folder)
    if info.f_flag & os.ST_RDONLY:
        return {}
    space = Supply(info.f_blocks * info.f_frsize, info.f_bavail * info.f_frsize)
    return {"disk": space, "files": Supply(info.f_files, info.f_favail)}


def fits(folder: str, size: int) -> bool:
    """Whether the runner may write that much there itself."""
    space = disk_supplies(folder).get("disk")
    return not (space and space.total) or size <= space.free - _usual_reserve(space) // 4


def too_many(count: int, most: int, what: str) -> str | None:
    return f"ran {count} {what} at once, where {most} are allowed" if count > most else None


def _usual_reserve(supply: Supply) -> int:
    return min(supply.total // 10, MOST_RESERVED)


def _reserve(start: Supply) -> int:
    return min(_usual_reserve(start), start.free // 2)


def _is_short(start: Supply) -> bool:
    """On a machine this full, ordinary work could take all that is left."""
    return start.free < 2 * _usual_reserve(start)


def _taken(resource: Resource, held: int, start: Supply) -> str:
    free = start.free if resource.name == "files" else f"{start.free / 1e6:,.0f} MB"
    return f"took {_amount(resource, held)}, of {free} that were free"


def _amount(resource: Resource, size: int) -> str:
    if resource.name == "files":
        return f"{size} file entries"
    return f"{max(size, 0) / 1e6:,.0f} MB of {resource.name}"


def size_on_disk(info: os.stat_result) -> int:
    """The holes in a sparse file take no space."""
    return int(getattr(info, "st_blocks", info.st_size // 512)) * 512


def _changed_below(folders: list[str], since: int) -> Iterator[os.stat_result]:
    pending = list(folders)
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if info := disk.lstat(entry.path):
                    if disk.is_folder(info):
                        pending.append(entry.path)
                    if max(info.st_ctime_ns, info.st_mtime_ns) >= since:
                        yield info
