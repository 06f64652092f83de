"""`run_in: "checkout"`: the user's own folder in the place of a copy."""

import os
import time

from improvement.base import disk
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta
from improvement.workspace import macos, times
from improvement.workspace.leftovers import is_cache
from improvement.workspace.products import NEW_FOLDER, Mark
from improvement.workspace.workspace import CACHE, Entries, Rebuilt, Reset, Terms, Workspace


class Checkout(Workspace):
    """Only the temporary folder is reset. Ignored files that commands write in the tree stay."""

    def __init__(self, name: str, terms: Terms, folder: str, scope: Scope) -> None:
        super().__init__(name, terms)
        self.tree, self._scope = folder, scope
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._present: set[str] = set()
        self._protected: set[str] = set()

    def fill(self, delta: Delta) -> None:
        """The products there may be those of any earlier content, so every source gets newer."""
        self._start_afresh()
        self._hold(self._terms.store.snapshot(delta))
        self._products.become(Mark(dict.fromkeys(("tmp", CACHE), NEW_FOLDER), {}))
        staggered = bool(self._terms.contract.build)
        new = times.of_checkout([*delta], time.time_ns(), all_new=True, staggered=staggered)
        self._retime(macos.for_make(new, self.snapshot))
        self._writable_stamps = {path: self._stamp(path) for path in self._writable_files}
        self._remove_bytecode()
        self._present = {path for path, _ in self._scope.walk(self.tree)}

    def finish_build(self, seconds: float) -> str | None:
        self._protected = self._protected_files()
        return super().finish_build(seconds) or next(iter(self._added()), None)

    def end_rebuild(self) -> Rebuilt:
        rebuilt = super().end_rebuild()
        return rebuilt._replace(damaged=rebuilt.damaged or next(iter(self._added()), None))

    def reset(self) -> Reset:
        return super().reset()._replace(added=self._added())

    def _added(self) -> list[str]:
        """In a writable path they are removed, as the next round would take them for sources."""
        added = [path for path, _ in self._scope.walk(self.tree) if path not in self._present]
        for path in filter(self.is_writable, added):
            disk.remove(f"{self.tree}/{path}")
        return [path for path in added if not self.is_writable(path)]

    def _protected_files(self) -> set[str]:
        """Ignored ones too, since a harness may read whatever lies there."""
        roots = (f"{self.tree}/{path}" for path in self._terms.contract.protected_paths)
        files = (
            f"{top}/{name}" for root in roots for top, _, names in os.walk(root) for name in names
        )
        paths = (file[len(self.tree) + 1 :].replace(os.sep, "/") for file in files)
        return {p for p in paths if not (self.is_writable(p) or any(map(is_cache, p.split("/"))))}

    def _remove_bytecode(self) -> None:
        """Python compares whole seconds, and a gate could compile more for one side."""
        folders = {path.rpartition("/")[0] for path in self._stamps if path.endswith(".py")}
        for folder in folders:
            disk.remove(f"{self.tree}/{folder}/__pycache__")

    def _undo_gates(self, control: Workspace | None) -> str | None:
        if not self._terms.contract.build and (path := self._adopt_gates(lambda _: False)):
            return path
        if path := next(iter(self.reset().added), None) or self.touched():
            return path
        for path in sorted(self._protected_files() - self._protected):
            if control and not os.path.lexists(f"{control.tree}/{path}"):
                return path
        self._remove_bytecode()
        return None

    def _seal(self) -> None:
        self._stamps = {path: self._stamp(path) for path, _ in self.snapshot.entries()}

    def _touched(self, entries: Entries) -> list[str]:
        return [path for path, _ in entries if self._stamp(path) != self._stamps[path]]
