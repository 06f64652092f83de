"""A private copy of a snapshot, kept from round to round and changed only where it differs."""

import os
import time
from contextlib import suppress

from improvement import process
from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import parents
from improvement.trees.snapshot import Delta, Snapshot
from improvement.workspace import leftovers, macos, times
from improvement.workspace.products import NEW_FOLDER, Kept, Mark
from improvement.workspace.times import Times
from improvement.workspace.workspace import CACHE, Entries, Terms, Workspace

GO_CACHE = f"{CACHE}/go-build"
NOTHING = Mark({}, {})


class Copy(Workspace):
    def __init__(self, name: str, terms: Terms) -> None:
        super().__init__(name, terms)
        self._sealed = 0  # every source is older than this; 0 while the copy cannot be used
        self.was_used = False
        if saved := terms.cache.take(name, terms.build_key):
            delta, self._times, self._sealed, self.built, passed, gates_key, products = saved
            self._hold(terms.store.snapshot(delta))
            self._products.load(products)
            self.passed = passed if gates_key == terms.gates_key else None

    def save(self) -> None:
        if self._sealed:
            own = self.snapshot.delta, self._times, self._sealed, self.built, self.passed
            saved = *own, self._terms.gates_key, self._products.saved()
            self._terms.cache.save(self.name, self._terms.build_key, saved)

    def discard(self) -> None:
        self._sealed = 0
        self._start_afresh()

    def holds(self, delta: Delta) -> bool:
        return self.built is not None and self.snapshot.delta == delta

    def kept(self) -> set[Kept]:
        """The copies in the pool that this workspace rests on."""
        marks = [self._products.marked, *(s.products for s in (self.built, self.passed) if s)]
        return {kept for mark in marks for kept in mark.files.values()}

    def tidy(self) -> None:
        """Keeps what is there only if it can be brought back to its mark, sources untouched."""
        self.was_used = True
        with suppress(Stop, OSError):
            is_whole = self._sealed and all(map(self._products.holds, self.kept()))
            is_whole = is_whole and not macos.cleaner_could_take(self._times.fixed)
            if is_whole and not (self.reset().damaged or self.touched()):
                return
        self.discard()

    def free_space(self) -> None:
        """A source that was written to goes too, and still counts as touched."""
        if not self.reset().damaged:
            for path in self._over_all_files(self._touched):
                disk.remove(f"{self.tree}/{path}")

    def put_away(self, *, keep_build: bool) -> None:
        """Frees the space that commands have taken. The sources are checked when next used."""
        if not self.was_used:
            return
        if not self._sealed or self.reset().damaged:
            self.discard()
        elif not (keep_build and self.built):
            self.built = self.passed = None
            self._products.become(self._bare())

    def fill(self, delta: Delta, control: "Copy | None" = None) -> None:
        """From a tidy state, for a cold build. Of the control's, it gets Go's cache at most."""
        terms, wanted = self._terms, self._terms.store.snapshot(delta)
        inherited = NOTHING
        # That cache is keyed by content, but not by that of the C files outside a package.
        if control and control.built:
            if all(path.endswith(".go") for path in control.snapshot.differing(wanted)):
                inherited = control.built.products.only(
                    lambda p: f"{p}/".startswith(GO_CACHE + "/")
                )
        builds = bool(terms.contract.build)
        now = terms.cache.unused_second(wait=builds) if terms.writes_outside else terms.cache.now()
        all_new = (builds and terms.writes_outside) or macos.cleaner_could_take(times.OLD)
        new_times = times.of_checkout([*delta], now, all_new=all_new, staggered=builds)
        self.built = self.passed = None
        self._write(wanted, macos.for_make(new_times, wanted), inherited)

    def fill_warm(self, delta: Delta, control: "Copy") -> None:
        """From a tidy state, as if the candidate's files had been written over the control's."""
        assert control.built
        wanted = self._terms.store.snapshot(delta)
        changed = control.snapshot.differing(wanted)
        taken = {f"tree/{path}" for path in changed}
        taken |= {
            f"tree/{folder}" for folder in wanted.folders()
        } & control.built.products.files.keys()
        self.built = self.passed = None
        newer = control._times.with_newest(changed, self._terms.cache.now())
        self._write(wanted, macos.for_make(newer, wanted), control.built.products.without(taken))

    def clear_products(self) -> None:
        if not self.reset().damaged:
            self._products.become(self._bare())
            self._attach()

    def add_holdout(self, concealed: Delta) -> None:
        """Products in its places are put aside, since they could stand in for its files."""
        old, marked = self.snapshot, self._products.marked
        new = old._replace(delta={p: e for p, e in old.delta.items() if p not in concealed})
        places = (*self._terms.contract.holdout_paths, *(new.folders() - self.source_folders))
        self._before_holdout = old, marked
        self._write(new, self._times, marked.without({f"tree/{path}" for path in places}))

    def remove_holdout(self) -> None:
        self._write(self._before_holdout[0], self._times, self._before_holdout[1])

    def _undo_gates(self, control: Workspace | None) -> str | None:
        if self._terms.contract.build:
            return self.reset().damaged
        like = control.passed.products if control and control.passed else None
        return self._adopt_gates(lambda path: leftovers.outlasts_gates(path, like))

    def _write(self, new: Snapshot, new_times: Times, products: Mark) -> None:
        old, fresh, self._sealed = self.snapshot, not self._sealed, 0
        paths = [] if fresh else old.differing(new)
        for path in filter(old.get, paths):
            disk.remove(f"{self.tree}/{path}")
        self._hold(new)
        self._products.become(products.plus(self._bare()))
        if fresh:
            self._times = new_times
            self._over_all_files(self._create)
        else:
            self._create((path, entry) for path in paths if (entry := new.get(path)))
        self._attach()
        if GO_CACHE in products.folders:  # as `go clean -testcache` does
            disk.remove(expiry := f"{self.home}/{GO_CACHE}/testexpire.txt")
            disk.create(expiry, [b"%d\n" % time.time_ns()])
        self._retime(new_times)

    def _bare(self) -> Mark:
        """The folders that are there before any command has run."""
        above = {folder for path in self._terms.attached for folder in parents(path)}
        paths = ["tmp", CACHE, "tree", *(f"tree/{path}" for path in self.source_folders | above)]
        known = self._products.marked.folders
        return Mark({path: known.get(path, NEW_FOLDER) for path in paths}, {})

    def _attach(self) -> None:
        for path, source in self._terms.attached.items():
            if not self._terms.mounts and not os.path.lexists(
                link := os.path.join(self.tree, path)
            ):
                process.link(source, link)

    def _seal(self) -> None:
        self._sealed = self._terms.cache.now()

    def _touched(self, entries: Entries) -> list[str]:
        prefix, sealed, found = self.tree + "/", self._sealed, []
        for path, _ in entries:
            try:
                if getattr(os.lstat(prefix + path), disk.CHANGED) >= sealed:
                    found.append(path)
            except OSError:
                found.append(path)
        return found
