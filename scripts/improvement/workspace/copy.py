"""A private copy of a snapshot, kept from round to round and changed only where it differs."""

import os
from time import time_ns

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.state.archive import MODIFIED
from improvement.state.store import Store
from improvement.trees.snapshot import Delta, Snapshot, is_file
from improvement.workspace import reuse
from improvement.workspace.bequest import bequest
from improvement.workspace.cache_folder import Slot
from improvement.workspace.products import NEW_FOLDER, Kept, Mark
from improvement.workspace.space import Entries, Space

OLD = MODIFIED * 10**9
DAY = 86_400 * 10**9


class Copy(Space):
    def __init__(self, slot: Slot, name: str, store: Store, conditions: str) -> None:
        super().__init__(slot, name, store)
        self.conditions = conditions  # what was built under others is not used
        self.times: dict[str, int] = {}  # the modification times other than OLD
        self.sealed = 0  # every fingerprinted file is older than this
        saved = slot.take(name)
        if saved and saved[0] == conditions:
            _, delta, self.times, self.sealed, self.passed, built, mark, *tracking = saved
            self.snapshot = store.snapshot(delta)
            self.built, self.products.marked = Mark(*built), Mark(*mark)
            self.products.inodes, self.products.since = tracking
        self.usable = bool(self.sealed)

    def holds(self, delta: Delta) -> bool:
        return self.usable and self.snapshot.delta == delta and self.passed is not None

    def kept(self) -> set[Kept]:
        """The copies in the pool that this workspace rests on."""
        return {*self.products.marked.files.values(), *self.built.files.values()}

    def tidy(self) -> None:
        """Keeps what is there only if it can be brought back to its mark, sources untouched."""
        try:
            if (
                self.usable
                and os.path.isdir(self.home)
                and all(map(self.products.holds, self.kept()))
            ):
                self.reset()
                if not self.touched():
                    return
        except (Stop, OSError):
            pass
        self.usable = False
        self._start_afresh()
        self.times = {}

    def become(self, delta: Delta, control: "Copy | None" = None) -> set[str] | None:
        """From a tidy state. Returns what the build must make again, or None if it is cold."""
        wanted, times = self.store.snapshot(delta), {}
        inherited, stale = Mark({}, {}), None
        if control:
            changed = control.snapshot.differing(wanted)
            renewed = changed + reuse.build_scripts(changed, self.store.base)
            times = control.times | dict.fromkeys(renewed, self.slot.now())
            inherited, stale = bequest(control, wanted, changed)
        self.passed, self.built = None, Mark({}, {})
        self._write(wanted, times, inherited)
        if reuse.GO_CACHE in inherited.folders:  # as `go clean -testcache` does
            disk.remove(expiry := f"{self.home}/{reuse.GO_CACHE}/testexpire.txt")
            disk.create(expiry, [b"%d\n" % time_ns()])
        return stale

    def undo_gates(self) -> None:
        self.passed = None
        self.products.become(self.built)

    def add_holdout(self, concealed: Delta, holdout: list[str]) -> None:
        """Products in its places are put aside, since they could stand in for its files."""
        old = self.snapshot
        new = self.store.snapshot({p: e for p, e in old.delta.items() if p not in concealed})
        places = {f"tree/{path}" for path in (*holdout, *(new.folders() - old.folders()))}
        self._before_holdout = old, self.products.marked
        self._write(new, self.times, self.products.marked.without(places))

    def remove_holdout(self) -> None:
        self._write(self._before_holdout[0], self.times, self._before_holdout[1])

    def touched(self) -> str | None:
        return self._over_all_files(self._first_touched)

    def save(self) -> None:
        if self.usable:
            products = self.products
            own = self.conditions, self.snapshot.delta, self.times, self.sealed, self.passed
            tracking = tuple(self.built), tuple(products.marked), products.inodes, products.since
            self.slot.save(self.name, (*own, *tracking))

    def _write(self, new: Snapshot, times: dict[str, int], products: Mark) -> None:
        old, fresh = self.snapshot, not self.usable
        self.usable = False
        retimed = {path for path in self.times | times if self.times.get(path) != times.get(path)}
        paths = [] if fresh else [*retimed.union(old.differing(new))]
        for path in paths:
            if old.get(path):
                disk.remove(f"{self.tree}/{path}")
        self.snapshot, self.times = new, times
        folders = dict.fromkeys(
            ("tmp", reuse.CACHE, "tree", *(f"tree/{folder}" for folder in self.source_folders)),
            NEW_FOLDER,
        )
        known = self.products.marked.folders
        folders = {path: known.get(path, settings) for path, settings in folders.items()}
        self.products.become(Mark(products.folders | folders, products.files))
        if fresh:
            self._over_all_files(self._create)
        else:
            self._create((path, entry) for path in paths if (entry := new.get(path)))
        self.sealed, self.usable = self.slot.now(), True

    def _create(self, entries: Entries) -> None:
        for path, entry in entries:
            self.store.extract(path, entry, self.tree)
            if is_file(entry):
                time = self.times.get(path, OLD)
                # A binary in the snapshot must look out of date, or make would let it be measured.
                if reuse.looks_built(path, entry):
                    time = OLD - DAY
                os.utime(f"{self.tree}/{path}", ns=(time, time))

    def _first_touched(self, entries: Entries) -> str | None:
        prefix, sealed, path = self.tree + "/", self.sealed, None
        try:
            for path, _ in entries:
                if getattr(os.lstat(prefix + path), disk.CHANGED) >= sealed:
                    return path
        except OSError:
            return path
        return None
