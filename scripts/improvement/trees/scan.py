"""Fingerprinting a checkout, which is only ever read."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator

from improvement.base import disk
from improvement.base.paths import within
from improvement.trees.scope import Scope, refusal, too_large
from improvement.trees.snapshot import Delta, Manifest, size_of

MAX_BYTES = 8 << 30

Listing = Iterable[tuple[str, os.DirEntry[str]]]
# Receives a file's path, kind, size and content while it is hashed, so that it is read once.
Tee = Callable[[str, str, int, Iterable[bytes]], Iterable[bytes]]


def file_entry(file: str, path: str = "", tee: Tee | None = None, room: float = 1e30) -> str:
    fd = os.open(file, disk.READ)
    try:
        info = os.fstat(fd)
        size = info.st_size
        if size > room:
            raise too_large(f"{MAX_BYTES >> 30} GiB, at {path}")
        kind = "exec" if info.st_mode & stat.S_IXUSR else "file"
        if size <= disk.CHUNK and not tee:  # most files, and the generators would double the cost
            return f"{kind}:{size}:{hashlib.sha256(os.read(fd, size)).hexdigest()}"
        content = disk.read_span(fd, 0, size)
        return f"{kind}:{size}:{disk.sha256(tee(path, kind, size, content) if tee else content)}"
    finally:
        os.close(fd)


def link_entry(file: str) -> str:
    return "link:" + os.readlink(file).replace(os.sep, "/")


def kinds(listing: Listing) -> Iterator[tuple[str, str]]:
    for path, item in listing:
        if item.is_file(follow_symlinks=False):
            yield path, "file"
        elif item.is_symlink():
            yield path, "link"
        else:
            raise refusal(path, "is a FIFO, socket, device or junction, not a file")


def entries(
    root: str, files: Iterable[tuple[str, str]], scope: Scope, tee: Tee | None = None
) -> Iterator[tuple[str, str]]:
    room = MAX_BYTES
    for path, kind in files:
        if kind == "file":
            entry = file_entry(f"{root}/{path}", path, tee, room)
            room -= size_of(entry)
        else:
            entry = link_entry(f"{root}/{path}")
            scope.check_link(path, entry[5:])
        yield path, entry


def changes_in(root: str, scope: Scope, base: Manifest, *, skip: list[str] | None = None) -> Delta:
    """How the checkout differs from `base`. Every byte is hashed; `skip` is taken as unchanged."""
    listing: Listing = scope.walk(root)
    unseen = dict(base)
    if skip:
        listing = (item for item in listing if not within(item[0], skip))
        unseen = {path: entry for path, entry in base.items() if not within(path, skip)}
    found = entries(root, kinds(listing), scope)
    delta: Delta = {path: entry for path, entry in found if unseen.pop(path, None) != entry}
    gone = (path for path in unseen if scope.covers(path, False))  # the walk met none of the rest
    return dict(sorted((delta | dict.fromkeys(gone)).items()))


def signature(files: Iterable[tuple[str, os.stat_result]]) -> tuple[str, int]:
    """A digest of names and stats that changes when a file does, and the newest change's time."""
    hasher, newest = hashlib.sha256(), 0
    for path, info in files:
        changed = getattr(info, disk.CHANGED)
        hasher.update(b"%a %d %d %d" % (path, info.st_size, info.st_mtime_ns, changed))
        if changed > newest:
            newest = changed
    return hasher.hexdigest(), newest


def stats(listing: Listing) -> Iterator[tuple[str, os.stat_result]]:
    return ((path, item.stat(follow_symlinks=False)) for path, item in listing)
