"""File locks that the system releases when their holder dies, so none is ever stale."""

import errno
import os
import sys

from improvement.base import disk

if sys.platform == "win32":
    import msvcrt

    _FAR, _SPAN = 1 << 30, 1 << 29  # a locked byte cannot be read, so lock far past the content

    def _try(fd: int, shared: bool) -> None:
        # Every lock here is exclusive: a sharer takes a byte of its own, and an owner all of them.
        own = _FAR + os.getpid() % _SPAN
        try:
            _lock(fd, *((own, 1) if shared else (_FAR, _SPAN)))
        except OSError:
            # Wine sets no errno. If a byte that nobody wants can be locked, the cause was a holder.
            _lock(fd, own + _SPAN, 1)
            raise OSError(errno.EAGAIN, "held") from None

    def _lock(fd: int, start: int, size: int) -> None:
        os.lseek(fd, start, os.SEEK_SET)
        msvcrt.locking(fd, msvcrt.LK_NBLCK, size)
        os.lseek(fd, 0, os.SEEK_SET)

else:
    import fcntl

    def _try(fd: int, shared: bool) -> None:
        fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


def acquire(path: str, *, shared: bool = False) -> int | None:
    """The descriptor that holds the lock until it is closed, or None if another has it."""
    fd = os.open(path, (os.O_RDONLY if shared else os.O_RDWR | os.O_CREAT) | disk.BINARY, 0o600)
    try:
        _try(fd, shared)
    except OSError as error:
        os.close(fd)
        if error.errno in (errno.EAGAIN, errno.EACCES):
            return None
        raise OSError(error.errno, f"Cannot lock ({error.strerror})", path) from None
    return fd


def is_held(path: str) -> bool:
    if not os.path.exists(path):
        return False
    fd = acquire(path, shared=True)
    if fd is not None:
        os.close(fd)
    return fd is None
