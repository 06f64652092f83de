"""Where one side's commands run: what a private copy and a checkout have in common."""

import os
from collections.abc import Callable, Iterable

from improvement.base import disk
from improvement.base.errors import Json
from improvement.process.forks import together
from improvement.state.store import Store
from improvement.trees import scan
from improvement.trees.snapshot import Snapshot
from improvement.workspace import reuse
from improvement.workspace.cache_folder import Slot
from improvement.workspace.products import Kept, Mark, Products, is_among

Entries = Iterable[tuple[str, str]]


class Space:
    """`home` holds the private temporary folder and, for a copy, the tree."""

    def __init__(self, slot: Slot, name: str, store: Store) -> None:
        self.slot, self.name, self.store = slot, name, store
        self.home = os.path.join(slot.folder, name)
        self.tree = os.path.join(self.home, "tree")
        self.tmp = os.path.join(self.home, "tmp")
        self.snapshot = Snapshot({}, {})
        self._folders = self.snapshot, set[str]()
        self.products = Products(self.home, slot, self._is_source, self._is_fixed)
        self.attached: set[str] = set()  # the shared paths in it, and the folders above them
        self.calm_at: int | None = None  # the `stirs` at which it was last marked or reset
        self.passed: Json | None = None  # what the gates gave, once they have passed here
        self.built = Mark({}, {})  # as `build` left it, before the gates; empty until then

    @property
    def source_folders(self) -> set[str]:
        if self._folders[0] is not self.snapshot:
            self._folders = self.snapshot, self.snapshot.folders()
        return self._folders[1]

    def programs(self) -> dict[str, Kept]:
        """The linked outputs of `build`."""
        return {
            path: kept
            for path, kept in self.built.files.items()
            if reuse.is_program(path, os.lstat(f"{self.slot.pool}/{kept[0]}").st_mode)
        }

    def touched(self) -> str | None:
        """A fingerprinted file that has changed or gone, even if the change was undone."""
        raise NotImplementedError

    def rehash(self) -> str | None:
        """As `touched`, by content, since a write through mmap can leave the times alone."""

        def differing(entries: Entries) -> str | None:
            for path, entry in entries:
                read = scan.link_entry if entry.startswith("link:") else scan.file_entry
                if read(f"{self.tree}/{path}") != entry:
                    return path
            return None

        return self._over_all_files(differing)

    def mark(self, stirs: int | None = None) -> None:
        self.products.mark(self._quiet_folders(stirs))

    def reset(self, stirs: int | None = None) -> list[str]:
        """Undoes what was written since the mark; returns the files added to the tree."""
        added = self.products.reset(self._quiet_folders(stirs))
        return [path[5:] for path in added if path.startswith("tree/")]

    def _quiet_folders(self, stirs: int | None) -> set[str]:
        """The source folders need no look while the executor's count of `stirs` stands still."""
        quiet, self.calm_at = stirs is not None and stirs == self.calm_at, stirs
        return self.source_folders if quiet else set()

    def _over_all_files(self, work: Callable[[Entries], str | None]) -> str | None:
        """Half of them on each of two cores; returns a path that either half returned."""
        tree = self.snapshot
        one, other = together(
            len(tree.base), lambda: work(tree.half(True)), lambda: work(tree.half(False))
        )
        return other or one

    def _is_source(self, path: str) -> bool:
        return path.startswith("tree/") and self.snapshot.get(path[5:]) is not None

    def _is_fixed(self, path: str) -> bool:
        fixed = is_among(path, self.source_folders) or is_among(path, self.attached)
        return fixed or path == "tree"

    def _start_afresh(self) -> None:
        disk.remove(self.home)
        os.mkdir(self.home)
        self.products = Products(self.home, self.slot, self._is_source, self._is_fixed)
        self.snapshot, self.passed, self.built = Snapshot({}, {}), None, Mark({}, {})
