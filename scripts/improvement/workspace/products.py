"""Everything in a workspace that is not fingerprinted: marking it, and going back to the mark.

One file time tells what has changed since the mark, so going back costs a `stat` for each folder
and product, and nothing for the sources. Folders are visited parents first and only if they are
real, because the runner is not confined and must not follow a link that a command has left.
"""

import os
import stat
import sys
from collections.abc import Callable, Container
from contextlib import suppress
from typing import NamedTuple

from improvement import process
from improvement.base import disk
from improvement.base.disk import CHANGED
from improvement.base.errors import Stop
from improvement.base.paths import parents
from improvement.state.archive import MODIFIED
from improvement.workspace.cache_folder import Slot

NEW_FOLDER = (MODIFIED * 10**9, 0o755)


Kept = tuple[str, int]  # a copy in the pool, and when that last changed


class Mark(NamedTuple):
    folders: dict[str, tuple[int, int]]  # modification time and mode
    files: dict[str, Kept]

    def without(self, places: set[str]) -> "Mark":
        """Less whatever lies at or below these."""
        if not places:
            return self

        def stays(path: str) -> bool:
            return path not in places and places.isdisjoint(parents(path))

        folders = {path: settings for path, settings in self.folders.items() if stays(path)}
        return Mark(folders, {path: kept for path, kept in self.files.items() if stays(path)})


def is_among(path: str, tree_paths: Container[str]) -> bool:
    """A product's path starts from the workspace's home, where the tree is one folder."""
    return path[5:] in tree_paths and path.startswith("tree/")


class Products:
    def __init__(
        self,
        home: str,
        slot: Slot,
        is_source: Callable[[str], bool],
        is_fixed: Callable[[str], bool],
    ) -> None:
        """Fixed are the folders that hold sources, and the ways to shared paths."""
        self.home = home
        self.slot = slot
        self.is_source, self.is_fixed = is_source, is_fixed
        self.marked = Mark({}, {})
        self.inodes: dict[str, int] = {}
        self.since = 0

    def mark(self, quiet: set[str]) -> None:
        """Adopts what is there now. `quiet` are folders of the tree known to be as they were."""
        old, new = self.marked, Mark({}, {})
        pending = sorted([*old.folders, *old.files])
        for path in pending:
            if is_among(path, quiet):
                new.folders[path] = old.folders[path]
                continue
            parent = path.rpartition("/")[0]
            info = (
                disk.lstat(f"{self.home}/{path}") if not parent or parent in new.folders else None
            )
            if not info or self._changed(path, info):
                self._refuse_if_replaced(path, info)
            if not info:
                continue
            if disk.is_folder(info):
                if self._changed(path, info):
                    if ~info.st_mode & 0o700:  # a needless chmod would stir the watches
                        os.chmod(f"{self.home}/{path}", info.st_mode | 0o700)
                    pending += self._strangers(path)
                new.folders[path] = info.st_mtime_ns, stat.S_IMODE(info.st_mode) | 0o700
            elif stat.S_IFMT(info.st_mode) in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
                known = None if self._changed(path, info) else old.files.get(path)
                new.files[path] = known or self._keep(path)
            else:
                os.unlink(f"{self.home}/{path}")  # a socket or FIFO of a process that is dead
            self.inodes[path] = info.st_ino
        self._settle(Mark(dict(sorted(new.folders.items())), new.files))

    def reset(self, quiet: set[str]) -> list[str]:
        """Goes back to the mark, and returns the files that had been added."""
        added: list[str] = []
        disturbed = set()
        for path in self.marked.folders:
            if is_among(path, quiet):
                continue
            info = disk.lstat(f"{self.home}/{path}")
            if info and not self._changed(path, info):
                continue
            self._refuse_if_replaced(path, info)
            disturbed.add(path)
            if not info or not disk.is_folder(info):
                disturbed.add(self._make_folder(path))
                continue
            os.chmod(f"{self.home}/{path}", 0o700)
            _clear_attributes(f"{self.home}/{path}")
            for stranger in self._strangers(path):
                added += (file[len(self.home) + 1 :] for file in self._remove(stranger))
        for path, kept in self.marked.files.items():
            info = disk.lstat(f"{self.home}/{path}")
            if not info or self._changed(path, info):
                self._refuse_if_replaced(path, info)
                disturbed.add(self._restore(path, kept))
        if disturbed:
            self._finish_folders(self.marked, disturbed)
        return added

    def become(self, wanted: Mark) -> None:
        """From a reset state, moves to another mark, such as a part of another workspace's."""
        old, disturbed = self.marked, set()
        for path in (old.files.keys() - wanted.files) | (old.folders.keys() - wanted.folders):
            self._remove(path)
            disturbed.add(path.rpartition("/")[0])
        wanted = Mark(dict(sorted(wanted.folders.items())), wanted.files)
        for path, settings in wanted.folders.items():
            if path not in old.folders:
                disturbed.add(self._make_folder(path))
            if old.folders.get(path) != settings:
                disturbed.add(path)
        for path, kept in wanted.files.items():
            if old.files.get(path) != kept:
                disturbed.add(self._restore(path, kept))
        self._finish_folders(wanted, disturbed)

    def holds(self, kept: Kept) -> bool:
        info = disk.lstat(f"{self.slot.pool}/{kept[0]}")
        return bool(info and getattr(info, disk.CHANGED) == kept[1])

    def _refuse_if_replaced(self, path: str, info: os.stat_result | None) -> None:
        """Old files could be reached through what took its place, and pass for untouched."""
        if not self.is_fixed(path) or path not in self.inodes:
            return
        if path in self.marked.folders:
            stands = info and disk.is_folder(info) and info.st_ino == self.inodes[path]
        else:
            stands = info and not self._changed(path, info)
        if not stands:
            raise Stop(
                "mutated", f"a command replaced or removed {path[5:] or '.'}; leave it alone"
            )

    def _changed(self, path: str, info: os.stat_result) -> bool:
        return bool(getattr(info, CHANGED) >= self.since or self.inodes.get(path) != info.st_ino)

    def _strangers(self, folder: str) -> list[str]:
        folders, files = self.marked
        paths = (f"{folder}/{name}" for name in os.listdir(f"{self.home}/{folder}"))
        return [p for p in paths if not (self.is_source(p) or p in folders or p in files)]

    def _remove(self, path: str) -> list[str]:
        return disk.remove(f"{self.home}/{path}")

    def _make_folder(self, path: str) -> str:
        """Returns the parent, which this disturbs."""
        self._remove(path)
        os.mkdir(f"{self.home}/{path}")
        return path.rpartition("/")[0]

    def _keep(self, path: str) -> Kept:
        name = os.urandom(8).hex()
        return name, getattr(_copy(f"{self.home}/{path}", f"{self.slot.pool}/{name}"), CHANGED)

    def _restore(self, path: str, kept: Kept) -> str:
        """Returns the parent, which this disturbs."""
        if not self.holds(kept):
            raise Stop("mutated", f"the runner's copy of {path} was changed or removed")
        self._remove(path)
        self.inodes[path] = _copy(f"{self.slot.pool}/{kept[0]}", f"{self.home}/{path}").st_ino
        return path.rpartition("/")[0]

    def _finish_folders(self, mark: Mark, disturbed: set[str]) -> None:
        for path in disturbed & mark.folders.keys():
            modified, mode = mark.folders[path]
            os.chmod(f"{self.home}/{path}", mode)
            os.utime(f"{self.home}/{path}", ns=(modified, modified))
            self.inodes[path] = os.lstat(f"{self.home}/{path}").st_ino
        self._settle(mark)

    def _settle(self, mark: Mark) -> None:
        if mark is not self.marked:
            self.inodes = {path: self.inodes[path] for path in (*mark.folders, *mark.files)}
        self.marked = mark
        self.since = self.slot.now()


def _copy(source: str, target: str) -> os.stat_result:
    info = os.lstat(source)
    if stat.S_ISREG(info.st_mode):
        if not info.st_mode & stat.S_IRUSR:
            os.chmod(source, info.st_mode | stat.S_IRUSR)
        disk.create(target, disk.chunks(source), stat.S_IMODE(info.st_mode) & 0o777 | stat.S_IRUSR)
        os.utime(target, ns=(info.st_mtime_ns, info.st_mtime_ns))
    else:
        process.link(os.readlink(source), target)
    return os.lstat(target)


def _clear_attributes(folder: str) -> None:
    """Extended attributes are one more place where a sample could leave its answer."""
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(folder):
                if name.startswith("user."):
                    os.removexattr(folder, name)
