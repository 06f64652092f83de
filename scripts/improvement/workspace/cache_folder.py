"""A private folder, local to this machine, for one runner's workspaces. It is only a cache.

It lies in `improve-UID` in the first of TMPDIR, TEMP and /tmp that can be written and is outside
the checkouts. It is removed when its campaign ends or, once the state directory is gone, when
another starts. On Windows, paths past 260 characters need `LongPathsEnabled` or a short TMPDIR.
"""

import os
import pickle
import stat
import sys
import time
from contextlib import suppress
from itertools import count
from typing import Any

from improvement.base import disk, locks
from improvement.base.errors import Stop
from improvement.state.records import FROZEN

_SECOND, _DAY = 10**9, 86_400
_LONGEST_TMPDIR = 64  # a socket's path holds 104 bytes on macOS, and programs add about 35


def root_in(temporary: str) -> str:
    """Names here are short, since a Unix socket's whole path must fit in about 100 bytes."""
    if sys.platform == "win32":
        return os.path.join(temporary, "improve")
    return os.path.join(temporary, f"improve-{os.geteuid()}")


def private_root(temporary: str) -> str:
    os.makedirs(root := root_in(temporary), 0o700, exist_ok=True)
    if sys.platform == "win32":
        return root
    info = os.lstat(root)
    if not stat.S_ISDIR(info.st_mode) or info.st_uid != os.geteuid() or info.st_mode & 0o077:
        raise Stop("io", f"{root} is not a folder private to this user; remove it")
    return root


def temporary_folders() -> list[str]:
    """The user's choice first; the last is the same for all of this user's runners."""
    shared = os.path.expandvars(r"%LOCALAPPDATA%\Temp") if os.name == "nt" else "/tmp"
    folders = [os.environ.get("TMPDIR"), os.environ.get("TEMP"), shared]
    return [os.path.realpath(folder) for folder in folders if folder and os.access(folder, os.W_OK)]


def shared_root() -> str:
    """The same for all of this user's runners, unless a sandbox around this one denies it."""
    return _first_writable(temporary_folders()[::-1], "no temporary folder can be written")


class CacheFolder:
    """Named after the baseline's path, so that a campaign finds the build that `calibrate` made."""

    def __init__(self, baseline: str, purpose: str, avoided: list[str]) -> None:
        """Takes the first free one of that purpose, so that many screens can run at once."""
        self.root = root_outside(avoided)
        project = disk.sha256([os.fsencode(baseline)])[:10]
        for number in count():
            self.folder = os.path.join(self.root, f"{project}{purpose[0]}{number}")
            if (lock := _claim(self.folder)) is not None:
                self._lock: int = lock
                break
        self.pool = f"{self.folder}/pool"  # copies of build products, to restore them from
        self._is_new = not os.path.isdir(self.pool)
        os.makedirs(self.pool, exist_ok=True)
        self._links: dict[str, str] = {}

    def short_path(self, tmp: str) -> str:
        """The same folder, through a link if its own path leaves no room for a socket's name."""
        if os.name == "nt" or len(os.fsencode(tmp)) <= _LONGEST_TMPDIR:
            return tmp
        if tmp not in self._links:
            self._links[tmp] = link = f"{shared_root()}/{disk.sha256([os.fsencode(tmp)])[:10]}"
            disk.remove(link)
            os.symlink(tmp, link)
        return self._links[tmp]

    def belong_to(self, state: str) -> None:
        """It goes once that state directory has; with none, after a day."""
        os.lseek(self._lock, 0, os.SEEK_SET)
        disk.write_all(self._lock, os.fsencode(state) + b"\0")

    def now(self) -> int:
        """A file time later than every change so far, and no later than any change to come."""
        times: set[int] = set()
        while len(times) < 2:
            if times:
                time.sleep(0)
            os.utime(self.folder + ".lock")
            times.add(getattr(os.stat(self.folder + ".lock"), disk.CHANGED))
        return max(times)

    def unused_second(self, *, wait: bool) -> int:
        """A file time in a second that no other tree here has had: now, or else long ago.

        Both sides run at one path, so only their times tell them apart in a cache outside the tree.
        """
        last, now = self.take("second", ""), self.now()
        if last == now // _SECOND and wait:
            time.sleep(1.01 - now % _SECOND / _SECOND)
            now = self.now()
        self.save("second", "", now // _SECOND)
        if last != now // _SECOND:
            return now
        # On macOS no more than hours ago, since its cleaner takes old files.
        ago = int.from_bytes(os.urandom(2 if sys.platform == "darwin" else 3))
        return now - (1 + ago) * _SECOND

    def take(self, name: str, key: str) -> Any:
        """What was saved under that key, or None. It is gone until it is saved again."""
        file, value = f"{self.folder}/{name}.saved", None
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            found, _, data = disk.read(file).partition(b"\n")
            value = pickle.loads(data) if found == key.encode() else None
        disk.remove(file)
        return value

    def save(self, name: str, key: str, value: Any) -> None:
        with suppress(OSError):
            disk.create(f"{self.folder}/{name}.saved", [f"{key}\n".encode(), pickle.dumps(value)])

    def keep_in_pool(self, names: set[str]) -> None:
        for name in set(os.listdir(self.pool)) - names:
            disk.remove(f"{self.pool}/{name}")

    def close(self, ended: str | None) -> None:
        """Removes the idle folders of the campaign that has `ended`, and any without an owner."""
        for link in self._links.values():
            disk.remove(link)
        os.close(self._lock)
        for name in os.listdir(self.root) if self._is_new or ended else ():
            folder = os.path.join(self.root, name.removesuffix(".lock"))
            with suppress(OSError):
                if not name.endswith(".lock") or not _is_obsolete(folder, ended):
                    continue
                if (lock := _claim(folder)) is not None:
                    disk.remove(folder)
                    if os.name == "nt":  # an open file cannot be deleted there
                        os.close(lock)
                    os.unlink(folder + ".lock")


def _is_obsolete(folder: str, ended: str | None) -> bool:
    state = os.fsdecode(disk.read(folder + ".lock").partition(b"\0")[0])
    if not state:
        return os.path.getmtime(folder + ".lock") < time.time() - _DAY
    return state == ended or not os.path.exists(os.path.join(state, FROZEN))


def _claim(folder: str) -> int | None:
    lock = locks.acquire(folder + ".lock")
    if lock is not None and not os.fstat(lock).st_nlink:  # removed in between
        os.close(lock)
        return None
    return lock


def root_outside(folders: list[str]) -> str:
    """Tools look upward for their configuration, so a workspace never lies in a checkout."""
    outside = [t for t in temporary_folders() if not any(disk.relative_to(t, f) for f in folders)]
    problem = "no temporary folder outside the checkouts and the state directory can be written"
    return _first_writable(outside, problem)


def _first_writable(temporaries: list[str], problem: str) -> str:
    """Only a write shows it: a sandbox can deny what the modes allow."""
    for temporary in temporaries:
        with suppress(PermissionError):
            root = private_root(temporary)
            os.mkdir(probe := os.path.join(root, os.urandom(8).hex()))
            os.rmdir(probe)
            return root
    raise Stop("io", f"{problem}; set TMPDIR")
