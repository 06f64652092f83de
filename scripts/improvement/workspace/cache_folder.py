"""A private folder, local to this machine, for one runner's workspaces. It is only a cache."""

import marshal
import os
import stat
import sys
import time
from contextlib import suppress
from itertools import count
from typing import Any

from improvement.base import disk, locks
from improvement.base.errors import Stop
from improvement.state.campaign import Campaign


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


class Slot:
    def __init__(self, campaign: Campaign, purpose: str, checkouts: list[str]) -> None:
        """Takes the first free slot of that purpose, so that many screens can run at once."""
        self.root = root_outside([campaign.folder, *checkouts])
        self._campaign = _name_of(campaign)
        for number in count():
            self.folder = os.path.join(self.root, f"{self._campaign}{purpose[0]}{number}")
            if (lock := _claim(self.folder)) is not None:
                self._lock: int = lock
                break
        self.pool = f"{self.folder}/pool"  # copies of build products, to restore them from
        self._is_new = not os.path.isdir(self.pool)
        if self._is_new:
            os.makedirs(self.pool)
            disk.write_all(self._lock, os.fsencode(campaign.folder) + b"\0")

    def now(self) -> int:
        """A file time later than every change so far, and no later than any change to come."""
        times: set[int] = set()
        while len(times) < 2:
            if times:
                time.sleep(0)
            os.utime(self.folder + ".lock")
            times.add(getattr(os.stat(self.folder + ".lock"), disk.CHANGED))
        return max(times)

    def take(self, name: str) -> Any:
        """A saved value, or None. It is gone until it is saved again, so a crash forgets it."""
        try:
            value = marshal.loads(disk.read(f"{self.folder}/{name}.saved"))
        except (OSError, EOFError, ValueError, TypeError):
            value = None
        disk.remove(f"{self.folder}/{name}.saved")
        return value

    def save(self, name: str, value: Any) -> None:
        with suppress(OSError):
            disk.create(f"{self.folder}/{name}.saved", [marshal.dumps(value)])

    def close(self, *, ended: bool) -> None:
        os.close(self._lock)
        if self._is_new:
            self._sweep()
        if ended:
            self._sweep(self._campaign)

    def _sweep(self, campaign: str | None = None) -> None:
        """Removes the idle slots of that campaign, or else of those whose state is gone."""
        for name in os.listdir(self.root):
            folder = os.path.join(self.root, name.removesuffix(".lock"))
            with suppress(OSError):
                if not name.endswith(".lock") or not _is_obsolete(folder, campaign):
                    continue
                if (lock := _claim(folder)) is not None:
                    disk.remove(folder)
                    if os.name == "nt":  # an open file cannot be deleted there
                        os.close(lock)
                    os.unlink(folder + ".lock")


def _is_obsolete(folder: str, campaign: str | None) -> bool:
    if campaign:
        return os.path.basename(folder).startswith(campaign)
    state = disk.read(folder + ".lock").partition(b"\0")[0]
    try:
        return bool(state) and _name_of(Campaign(os.fsdecode(state))) not in folder
    except Stop:
        return True


def _name_of(campaign: Campaign) -> str:
    return disk.sha256([os.fsencode(campaign.frozen_head + campaign.folder)])[:10]


def _claim(folder: str) -> int | None:
    lock = locks.acquire(folder + ".lock")
    if lock is not None and not os.fstat(lock).st_nlink:  # swept in between
        os.close(lock)
        return None
    return lock


def root_outside(folders: list[str]) -> str:
    """Tools look upward for their configuration, so a workspace never lies in a checkout."""
    for temporary in temporary_folders():
        if not any(disk.relative_to(temporary, folder) for folder in folders):
            return private_root(temporary)
    reason = "no temporary folder lies outside the checkouts and the state directory; set TMPDIR"
    raise Stop("io", reason)
