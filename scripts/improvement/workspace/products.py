"""Everything in a workspace that is not fingerprinted: marking it, and going back to the mark.

One file time tells what has changed since the mark, so going back costs a `stat` for each folder
and product, and nothing for the sources. Folders are visited parents first and only if they are
real, because the runner is not confined and must not follow a link that a command has left.

No process can set `ctime` back, so whatever is at or after the mark was written, even if the write
was undone. Windows has only the modification time, which a command can set back.
"""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from improvement import process
from improvement.base import disk
from improvement.base.disk import CHANGED
from improvement.base.errors import Stop
from improvement.base.paths import parents
from improvement.process import limits
from improvement.state.archive import MODIFIED
from improvement.workspace.cache_folder import CacheFolder
from improvement.workspace.folder_watch import FolderWatch

NEW_FOLDER = (MODIFIED * 10**9, 0o755)
_LARGE = 1 << 16

Kept = tuple[str, int]  # a copy in the pool, and when that last changed


def in_tree(products: Iterable[str]) -> list[str]:
    """The tree paths of those that lie in the tree."""
    return [product.removeprefix("tree/") for product in products if product.startswith("tree/")]


class Mark(NamedTuple):
    """Paths start from the workspace's home, which holds `tree` and `tmp`."""

    folders: dict[str, tuple[int, int]]  # modification time and mode
    files: dict[str, Kept]

    def has(self, path: str) -> bool:
        return path in self.folders or path in self.files

    def plus(self, other: "Mark") -> "Mark":
        return Mark(self.folders | other.folders, self.files | other.files)

    def only(self, wanted: Callable[[str], bool]) -> "Mark":
        folders = {path: settings for path, settings in self.folders.items() if wanted(path)}
        return Mark(folders, {path: kept for path, kept in self.files.items() if wanted(path)})

    def without(self, places: set[str]) -> "Mark":
        """Less whatever lies at or below these."""
        if not places:
            return self
        return self.only(lambda path: path not in places and places.isdisjoint(parents(path)))


class Products:
    def __init__(self, home: str, cache: CacheFolder, is_source: Callable[[str], bool]) -> None:
        self._home, self._cache, self._is_source = home, cache, is_source
        self.marked = Mark({}, {})
        self._inodes: dict[str, int] = {}
        self._since = 0
        self._watch = FolderWatch(home)

    def saved(self) -> tuple[Mark, dict[str, int], int]:
        return self.marked, self._inodes, self._since

    def load(self, saved: tuple[Mark, dict[str, int], int]) -> None:
        self.marked, self._inodes, self._since = saved

    def disturbed(self) -> dict[str, os.stat_result | None]:
        """What of the mark has changed, parents first. None stands for what is gone."""
        found: dict[str, os.stat_result | None] = {}
        lost: set[str] = set()
        for path in (*self._watch.in_doubt(self.marked.folders), *self.marked.files):
            is_cut_off = lost and path.rpartition("/")[0] in lost
            info = None if is_cut_off else disk.lstat(f"{self._home}/{path}")
            if not info or getattr(info, CHANGED) >= self._since or self.is_replaced(path, info):
                found[path] = info
                if not (info and disk.is_folder(info)):
                    lost.add(path)
                elif ~info.st_mode & 0o700:
                    os.chmod(f"{self._home}/{path}", info.st_mode | 0o700)
        self._watch.keep_in_doubt(found)
        return found

    def is_replaced(self, path: str, info: os.stat_result | None) -> bool:
        if not info or self._inodes.get(path) != info.st_ino:
            return True
        return disk.is_folder(info) != (path in self.marked.folders)

    def added(self, disturbed: dict[str, os.stat_result | None]) -> Iterator[str]:
        """The outermost of what is neither a source nor in the mark."""
        for path, info in disturbed.items():
            if info and disk.is_folder(info):
                paths = (f"{path}/{name}" for name in os.listdir(f"{self._home}/{path}"))
                yield from [p for p in paths if not (self._is_source(p) or self.marked.has(p))]

    def mark(self, keep: Callable[[str], bool] = bool) -> None:
        """Adopts what is there now, but removes the additions that `keep` turns down."""
        if not (disturbed := self.disturbed()):
            return
        new = self.marked.only(lambda path: path not in disturbed)
        pending = [*(path for path, info in disturbed.items() if info), *self.added(disturbed)]
        for path in pending:
            file, info = f"{self._home}/{path}", os.lstat(f"{self._home}/{path}")
            is_special = stat.S_IFMT(info.st_mode) not in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
            if is_special or not (path in disturbed or keep(path)):
                disk.remove(file)
                continue
            if disk.is_folder(info):
                new.folders[path] = info.st_mtime_ns, stat.S_IMODE(info.st_mode) | 0o700
                _clear_attributes(file)
                if path not in disturbed:
                    os.chmod(file, info.st_mode | 0o700)
                    pending += (f"{path}/{name}" for name in os.listdir(file))
            else:
                name = os.urandom(8).hex()
                new.files[path] = name, getattr(_copy(file, f"{self._cache.pool}/{name}"), CHANGED)
            self._inodes[path] = info.st_ino
        self._settle(new, set())

    def reset(self, disturbed: dict[str, os.stat_result | None]) -> list[str]:
        """Goes back to the mark, and returns the files that had been added."""
        removed = [file for path in self.added(disturbed) for file in self._remove(path)]
        for path, info in disturbed.items():
            if path in self.marked.files:
                self._restore(path, self.marked.files[path])
            elif info and disk.is_folder(info):
                _clear_attributes(f"{self._home}/{path}")
            else:
                self._make_folder(path)
        if disturbed:
            self._settle(self.marked, {*disturbed, *map(_folder_of, disturbed)})
        return [file[len(self._home) + 1 :] for file in removed]

    def become(self, wanted: Mark) -> None:
        """From a reset state, moves to another mark, such as a part of another workspace's."""
        old, changed = self.marked, set()
        for path in (old.files.keys() - wanted.files) | (old.folders.keys() - wanted.folders):
            self._remove(path)
            changed.add(path)
        for path in sorted(wanted.folders.keys() - old.folders):
            self._make_folder(path)
        changed |= {path for path, _ in wanted.folders.items() - old.folders.items()}
        for path, kept in wanted.files.items() - old.files.items():
            self._restore(path, kept)
            changed.add(path)
        self._settle(wanted, {*changed, *map(_folder_of, changed)})

    def holds(self, kept: Kept) -> bool:
        info = disk.lstat(f"{self._cache.pool}/{kept[0]}")
        return bool(info and getattr(info, CHANGED) == kept[1])

    def content(self, kept: Kept) -> str:
        file = f"{self._cache.pool}/{kept[0]}"
        return disk.sha256(disk.chunks(file)) if _is_regular(file) else os.readlink(file)

    def _remove(self, path: str) -> list[str]:
        return disk.remove(f"{self._home}/{path}")

    def _make_folder(self, path: str) -> None:
        self._remove(path)
        os.mkdir(f"{self._home}/{path}")

    def _restore(self, path: str, kept: Kept) -> None:
        if not self.holds(kept):
            raise Stop("io", f"the runner's copy of {path} was changed or removed; run again")
        self._remove(path)
        self._inodes[path] = _copy(f"{self._cache.pool}/{kept[0]}", f"{self._home}/{path}").st_ino

    def _settle(self, mark: Mark, changed: set[str]) -> None:
        for path in changed & mark.folders.keys():
            modified, mode = mark.folders[path]
            os.chmod(f"{self._home}/{path}", mode)
            os.utime(f"{self._home}/{path}", ns=(modified, modified))
            self._inodes[path] = os.lstat(f"{self._home}/{path}").st_ino
        if mark is not self.marked:
            self.marked = Mark(dict(sorted(mark.folders.items())), mark.files)
            self._inodes = {path: self._inodes[path] for path in (*mark.folders, *mark.files)}
        self._since = self._cache.now()


def _folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def _is_regular(file: str) -> bool:
    return stat.S_ISREG(os.lstat(file).st_mode)


def _copy(source: str, target: str) -> os.stat_result:
    if _is_regular(source):
        info = os.lstat(source)
        if not info.st_mode & stat.S_IRUSR:
            os.chmod(source, info.st_mode | stat.S_IRUSR)
        mode = stat.S_IMODE(info.st_mode) & 0o777 | stat.S_IRUSR
        if info.st_size < _LARGE:
            disk.create(target, disk.chunks(source), mode)
        else:
            _copy_large(source, target, mode)
        os.utime(target, ns=(info.st_mtime_ns, info.st_mtime_ns))
    else:
        process.link(os.readlink(source), target)
    return os.lstat(target)


def _copy_large(source: str, target: str, mode: int) -> None:
    """A sparse file stays sparse, and the disk is never filled."""
    if not limits.fits(os.path.dirname(target), limits.size_on_disk(os.lstat(source))):
        raise OSError(errno.ENOSPC, "No room on the disk for the runner's copy", source)
    with open(os.open(source, disk.READ), "rb", buffering=0) as old:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | disk.BINARY
        with open(os.open(target, flags, mode), "wb") as new:
            size = os.fstat(old.fileno()).st_size
            for start, end in _data_in(old.fileno(), size):
                new.seek(start)
                new.writelines(disk.read_span(old.fileno(), start, end - start))
            new.truncate(size)


def _data_in(fd: int, size: int) -> Iterator[tuple[int, int]]:
    end = 0
    if sys.platform != "win32":
        try:
            while end < size:
                start = os.lseek(fd, end, os.SEEK_DATA)
                yield start, (end := os.lseek(fd, start, os.SEEK_HOLE))
        except OSError as error:
            if error.errno == errno.ENXIO:  # only a hole is left
                return
    yield end, size  # where the file system cannot tell


def _clear_attributes(folder: str) -> None:
    """Extended attributes are one more place where a sample could leave its answer."""
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(folder):
                if name.startswith("user."):
                    os.removexattr(folder, name)
