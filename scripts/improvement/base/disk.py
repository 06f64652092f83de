"""The few file operations that every part needs."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

BINARY = getattr(os, "O_BINARY", 0)
# A file swapped for a link is not followed, and one swapped for a FIFO does not block.
READ = os.O_RDONLY | BINARY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
CHUNK = 1 << 18
# What moves forward when a file changes. Only on Windows can a process set it back.
CHANGED = "st_mtime_ns" if os.name == "nt" else "st_ctime_ns"
SETTLED_NS = 20_000_000  # file times can be this coarse, so a newer stat could hide a later edit
_NAME_SURROGATE = 0x20000000  # set in the tag of each Windows reparse point that leads elsewhere
_DEEP = 400
_T = TypeVar("_T")


def chunks(path: str, start: int = 0, size: int | None = None) -> Iterator[bytes]:
    """A regular file's bytes from `start`: `size` of them, or as many as there are."""
    fd = _patiently(1, os.open, path, READ)
    try:
        info = os.fstat(fd)
        if not stat.S_ISREG(info.st_mode):
            raise OSError(0, "Not a regular file", path)
        yield from read_span(fd, start, info.st_size if size is None else size)
    finally:
        os.close(fd)


def read_span(fd: int, start: int, size: int) -> Iterator[bytes]:
    os.lseek(fd, start, os.SEEK_SET)
    while size > 0 and (chunk := os.read(fd, min(size, CHUNK))):
        size -= len(chunk)
        yield chunk


def read(path: str) -> bytes:
    return b"".join(chunks(path))


def sha256(data: Iterable[bytes]) -> str:
    hasher = hashlib.sha256()
    for chunk in data:
        hasher.update(chunk)
    return hasher.hexdigest()


def write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


def create(path: str, data: Iterable[bytes], mode: int = 0o666) -> None:
    """Writes a new file; never an existing one, and never through a link."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode)
    try:
        for chunk in data:
            write_all(fd, chunk)
    finally:
        os.close(fd)


def rename(source: str, target: str) -> None:
    _patiently(10, os.replace, source, target)


def symlink(target: str, path: str) -> None:
    try:
        os.symlink(target, path)
        os.lstat(path)  # Wine reports success and makes nothing
    except OSError as error:
        if os.name != "nt" or isinstance(error, FileExistsError):
            raise
        raise OSError(0, "a symbolic link needs Windows' Developer Mode", path) from None


def lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def is_link(path: str) -> bool:
    info = lstat(path)
    return bool(info and not (stat.S_ISREG(info.st_mode) or is_folder(info)))


def names_in(folder: str) -> list[str]:
    """Nothing for what is missing, unreadable or no folder."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def is_folder(info: os.stat_result) -> bool:
    """A real folder: a Windows junction is a link, though its mode says otherwise."""
    return stat.S_ISDIR(info.st_mode) and not getattr(info, "st_reparse_tag", 0) & _NAME_SURROGATE


def remove(path: str) -> list[str]:
    """Removes whatever is at `path`, even if locked down, following no link; returns the files."""
    root = _verbatim(path)
    pending, folders, files = [root], [], []
    while pending:
        name = pending.pop()
        if not (info := lstat(name)):
            continue
        if is_folder(info):
            os.chmod(name, 0o700)
            if len(name) > len(root) + _DEEP:  # moved up, or its paths would outgrow the system's
                os.rename(name, name := os.path.join(root, os.urandom(8).hex()))
            folders.append(name)
            pending += [name + os.sep + child for child in os.listdir(name)]
        else:
            if os.name == "nt" and stat.S_ISREG(info.st_mode):
                os.chmod(name, 0o600)  # Windows will not delete a read-only file
            _patiently(10, os.unlink, name)
            files.append(path + name[len(root) :].replace(os.sep, "/"))
    for name in reversed(folders):
        _patiently(10, os.rmdir, name)
    return files


def relative_to(path: str, folder: str) -> str | None:
    """The tree path of absolute `path` below `folder` ("." for itself), or None if outside."""
    prefix = folder.removesuffix(os.sep) + os.sep
    if not os.path.normcase(path + os.sep).startswith(os.path.normcase(prefix)):
        return None
    return path[len(prefix) :].replace(os.sep, "/") or "."


def _verbatim(path: str) -> str:
    """On Windows, the form that also reaches long paths, and names such as `nul` and `a.`."""
    if os.name != "nt":
        return path
    folder, name = os.path.split(path)
    path = os.path.join(os.path.abspath(folder), name)
    if path.startswith("\\\\?\\"):
        return path
    return "\\\\?\\" + ("UNC" + path[1:] if path.startswith("\\\\") else path)


def _patiently(seconds: float, operation: Callable[..., _T], *arguments: object) -> _T:
    """Windows refuses while a reader, a writer or a virus scanner holds the file, so wait there."""
    deadline = None
    while True:
        try:
            return operation(*arguments)
        except PermissionError:
            deadline = deadline or time.monotonic() + seconds
            if os.name != "nt" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
