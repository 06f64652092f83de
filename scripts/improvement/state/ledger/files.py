"""Writing files so that they survive a crash."""

import errno
import hashlib
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

from improvement.base import disk, locks
from improvement.base.errors import Stop
from improvement.state.records import LOCK, UNFINISHED

_F_FULLFSYNC = 51


class Appender:
    """A new file that is written front to back, in few system calls, and hashed as it grows."""

    def __init__(self, path: str) -> None:
        self.fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | disk.BINARY, 0o600)
        self.size = 0
        self._hasher = hashlib.sha256()
        self._pending = bytearray()

    def __enter__(self) -> "Appender":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            self.close()  # Windows cannot remove it otherwise

    def close(self) -> None:
        """Only once, since the number may be another file's by the second time."""
        fd, self.fd = self.fd, -1
        if fd >= 0:
            os.close(fd)

    def write(self, data: bytes) -> None:
        self.size += len(data)
        self._pending += data
        if len(self._pending) >= disk.CHUNK:
            self.flush()

    def flush(self) -> None:
        data, self._pending = bytes(self._pending), bytearray()
        self._hasher.update(data)
        disk.write_all(self.fd, data)

    def finish(self) -> str:
        """Syncs and closes the file, and returns its SHA-256."""
        try:
            self.flush()
            _sync(self.fd)
        finally:
            self.close()
        return self._hasher.hexdigest()


class Log(Appender):
    def __init__(self, path: str, shown: str) -> None:
        super().__init__(path)
        self.path, self.name = path, os.path.basename(path)
        self.shown = shown  # as a reply gives it


def take_lock(folder: str) -> int:
    # `status` holds the lock for an instant to see whether a round is alive.
    for _ in range(10):
        if (fd := locks.acquire(f"{folder}/{LOCK}")) is not None:
            return fd
        time.sleep(0.005)
    raise Stop("locked", "another runner is using this campaign; `status` shows its progress")


def write(path: str, data: Iterable[bytes]) -> str:
    with Appender(path) as file:
        for chunk in data:
            file.write(chunk)
    return file.finish()


def publish(path: str, data: Iterable[bytes], draft: str | None = None) -> str:
    draft = draft or path + UNFINISHED
    try:
        digest = write(draft, data)
    except BaseException:
        with suppress(OSError):  # it may be what filled the disk
            os.unlink(draft)
        raise
    disk.rename(draft, path)
    return digest


def keep(path: str) -> str:
    """Syncs and hashes what is on disk, be it what a failed write or a killed runner left."""
    fd = os.open(path, os.O_RDWR | disk.BINARY)
    try:
        _sync(fd)
    finally:
        os.close(fd)
    return disk.sha256(disk.chunks(path))


def sync_folder(path: str) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and NTFS journals renames in order
        return
    fd = os.open(path, os.O_RDONLY)
    try:
        _sync(fd)
    except OSError as error:
        if error.errno != errno.EINVAL:  # a file system that has no way to sync a folder
            raise
    finally:
        os.close(fd)


def _sync(fd: int) -> None:
    os.fsync(fd)
    if sys.platform == "darwin":  # there, fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # a network file system has no such call
            fcntl.fcntl(fd, _F_FULLFSYNC)
