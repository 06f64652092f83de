"""`run_in: "checkout"`: the user's own folder in the place of a copy."""

import os
import time

from improvement.base import disk
from improvement.base.paths import within
from improvement.state.store import Store
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta, is_file
from improvement.workspace import reuse
from improvement.workspace.cache_folder import Slot
from improvement.workspace.products import NEW_FOLDER, Mark
from improvement.workspace.space import Space


class Checkout(Space):
    """The tree is not reset, so what samples write there stays."""

    def __init__(self, slot: Slot, name: str, store: Store, folder: str, scope: Scope) -> None:
        super().__init__(slot, name, store)
        self.tree, self.scope = folder, scope
        self.present: set[str] = set()
        self.stamps: dict[str, tuple[int, int] | None] = {}

    def become(self, delta: Delta, changeable: list[str]) -> None:
        self._start_afresh()
        self.snapshot = self.store.snapshot(delta)
        self.products.become(Mark(dict.fromkeys(("tmp", reuse.CACHE), NEW_FOLDER), {}))
        self._make_newest(changeable)
        self.stamps = {path: self._stamp(path) for path, _ in self.snapshot.entries()}

    def touched(self) -> str | None:
        return next((path for path, was in self.stamps.items() if self._stamp(path) != was), None)

    def mark(self, stirs: int | None = None) -> None:
        super().mark()
        self.present = {path for path, _ in self.scope.walk(self.tree)}

    def reset(self, stirs: int | None = None) -> list[str]:
        super().reset()
        return [path for path, _ in self.scope.walk(self.tree) if path not in self.present]

    def _stamp(self, path: str) -> tuple[int, int] | None:
        info = disk.lstat(f"{self.tree}/{path}")
        return (getattr(info, disk.CHANGED), info.st_ino) if info else None

    def _make_newest(self, changeable: list[str]) -> None:
        """The products may be those of any earlier content, whatever the times say.

        Fixed files too, since a makefile may not know that they include a changeable one.
        """
        now, folders = time.time_ns(), set()
        for path, entry in self.snapshot.entries():
            if is_file(entry):
                # A binary in the snapshot must look out of date, or make would let it be measured.
                modified = now - 10**6 * reuse.looks_built(path, entry)
                os.utime(f"{self.tree}/{path}", ns=(modified, modified))
            if path.endswith(".py") and within(path, changeable):
                folders.add(os.path.dirname(path))
        for folder in folders:  # Python compares whole seconds, so its bytecode has to go
            disk.remove(f"{self.tree}/{folder}/__pycache__")
