"""Where one side's commands run: what a private copy and a checkout have in common.

A side goes through `fill`, the build, `finish_build`, the gates and `finish_gates`. From then on
`reset` brings it back to where every sample starts. A method that returns a path found it damaged.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from improvement.base import disk
from improvement.base.paths import parents, within
from improvement.model.contract import Contract
from improvement.process.forks import together
from improvement.state.store import Store
from improvement.trees import scan
from improvement.trees.snapshot import Snapshot, is_file
from improvement.workspace import leftovers
from improvement.workspace.cache_folder import CacheFolder
from improvement.workspace.environments import Environments
from improvement.workspace.products import Mark, Products, in_tree
from improvement.workspace.times import Times

CACHE = "tmp/.cache"

Entries = Iterable[tuple[str, str]]
Disturbed = dict[str, os.stat_result | None]


class Terms(NamedTuple):
    """What all the workspaces of a round have in common."""

    contract: Contract
    store: Store
    cache: CacheFolder
    attached: dict[str, str]  # where in the tree each outside folder appears, and its real path
    mounts: bool  # whether the sandbox puts those there; otherwise they are links
    writes_outside: bool  # whether a command can leave anything outside its workspace
    build_key: str  # what was built under another key is not used
    gates_key: str  # and likewise what passed the gates
    environments: Environments


class Built(NamedTuple):
    products: Mark
    seconds: float
    always_rewritten: frozenset[str] | None = None  # known once the shortcut has needed it


class Passed(NamedTuple):
    products: Mark  # what samples start from
    outputs: dict[str, Any]  # what each gate gave


class Rebuilt(NamedTuple):
    damaged: str | None
    rewritten: frozenset[str]  # the products that it wrote


class Reset(NamedTuple):
    damaged: str | None
    added: list[str]  # the files that had been added to the tree


class Workspace:
    """`home` holds the private temporary folder and, for a copy, the tree."""

    def __init__(self, name: str, terms: Terms) -> None:
        self.name, self._terms = name, terms
        self.home = os.path.join(terms.cache.folder, name)
        self.tree = os.path.join(self.home, "tree")
        self.tmp = os.path.join(self.home, "tmp")
        self.built: Built | None = None
        self.passed: Passed | None = None
        self._products = Products(self.home, terms.cache, self._is_source)
        self._times = Times(0, 0, {})
        self._writable = terms.contract.sandbox.writable_in_tree
        self._allowed = tuple(f"{p}/".removeprefix("./") for p in terms.contract.allowed_changes)
        self._hold(Snapshot({}, {}))

    def mark(self) -> None:
        self._products.mark()

    def finish_build(self, seconds: float) -> str | None:
        """A source that the build has remade must have the same bytes."""
        if self._terms.contract.build and (path := self._accept_remade()):
            return path
        self.built = Built(self._products.marked, seconds)
        return None

    def finish_gates(self, outputs: dict[str, Any], control: "Workspace | None") -> str | None:
        damaged = self._undo_gates(control)
        self.passed = None if damaged else Passed(self._products.marked, outputs)
        return damaged

    def forget_gates(self) -> None:
        self.passed = None

    def reset(self) -> Reset:
        disturbed = self._products.disturbed()
        if replaced := self._replaced(disturbed):
            return Reset(replaced[0], [])
        added = self._products.reset(disturbed)
        self.restore_writable()
        return Reset(None, in_tree(added))

    def free_space(self) -> None:
        """After a command that ran away."""
        self.reset()

    def touched(self) -> str | None:
        """A fingerprinted file that has changed or gone, even if the change was undone."""
        paths = self._over_all_files(self._touched)
        return paths[0] if paths else self._terms.environments.touched()

    def rehash(self) -> str | None:
        """As `touched`, by content, since a write through mmap can leave the times alone."""
        return next(iter(self._over_all_files(self._differing)), None)

    def is_writable(self, path: str) -> bool:
        return bool(self._writable) and within(path, self._writable)

    def restore_writable(self) -> None:
        """Puts back the fingerprinted files in `sandbox.writable`, following no link."""
        for path, entry in self._writable_files.items():
            for folder in reversed([*parents(path)]):
                info = disk.lstat(f"{self.tree}/{folder}")
                if not (info and disk.is_folder(info)):
                    disk.remove(f"{self.tree}/{folder}")
                    os.mkdir(f"{self.tree}/{folder}")
            if self._stamp(path) != self._writable_stamps.get(path, ()):
                disk.remove(f"{self.tree}/{path}")
                self._create([(path, entry)])
                self._writable_stamps[path] = self._stamp(path)
        if self._writable_files:
            self._terms.cache.now()  # so that the next write has a later time than these stamps

    def gates_may_remake(self, path: str) -> bool:
        """Where the gates are the build, they too may remake a file to the same bytes."""
        return not self._terms.contract.build and self._terms.contract.may_change(path)

    def begin_rebuild(self, *, oldest: Sequence[str] = (), newest: Sequence[str] = ()) -> None:
        self._before_rebuild = self._times, self._products.marked
        self._retime(self._times.with_oldest(oldest).with_newest(newest, self._terms.cache.now()))

    def end_rebuild(self) -> Rebuilt:
        """Goes back to where `begin_rebuild` found it, unless it is damaged."""
        times, before = self._before_rebuild
        if path := self._accept_remade():
            return Rebuilt(path, frozenset())
        rewritten = self._products.marked.files.items() - before.files.items()
        self._products.become(before)
        self._retime(times)
        return Rebuilt(None, frozenset(path for path, _ in rewritten))

    def note_always_rewritten(self, products: frozenset[str]) -> None:
        self.built = self.built and self.built._replace(always_rewritten=products)

    # The products in a checkout's tree are not tracked, so there the following see or do nothing.

    def additions(self) -> list[str]:
        """The products in the tree, marked or not, that lie directly among the sources."""
        marked, products = self._products.marked, self._products
        paths = in_tree([*marked.files, *marked.folders, *products.added(products.disturbed())])
        folders = self.source_folders | {""}
        return [p for p in paths if p not in folders and p.rpartition("/")[0] in folders]

    def drop_from_build(self, paths: list[str]) -> None:
        self._products.become(self._products.marked.without({f"tree/{path}" for path in paths}))
        self.built = self.built and self.built._replace(products=self._products.marked)

    def products_unlike(self, control: "Workspace") -> set[str]:
        assert self.built and control.built
        theirs, content = control.built.products.files, self._products.content
        return {
            path
            for path, kept in self.built.products.files.items() - theirs.items()
            if in_tree([path]) and (path not in theirs or content(kept) != content(theirs[path]))
        }

    def was_built_by_gates(self) -> bool:
        assert self.built and self.passed
        return self.passed.products.files.keys() != self.built.products.files.keys()

    def back_to_build(self) -> bool:
        """So that the gates can run again. False if it is too damaged for that."""
        if not self.built or self.reset().damaged or self.touched():
            return False
        self.passed = None
        self._products.become(self.built.products)
        return True

    def has_all_bytecode(self) -> bool:
        assert self.passed
        return leftovers.is_all_compiled(self._terms.contract, self.snapshot, self.passed.products)

    def use_bytecode(self, wanted: bool) -> None:
        assert self.passed
        bytecode, marked = self.passed.products.only(leftovers.is_bytecode), self._products.marked
        mark = marked.plus(bytecode) if wanted else marked.without({*bytecode.folders})
        if mark != marked:
            self._products.become(mark)

    def clear_products(self) -> None:
        """Between `begin_rebuild` and `end_rebuild`."""

    def discard(self) -> None:
        """Nothing that is there will be used again."""
        self.built = self.passed = None

    def _accept_remade(self, keep: Callable[[str], bool] = bool) -> str | None:
        disturbed = self._products.disturbed()
        replaced = self._replaced(disturbed)
        for path in replaced:
            info = disturbed[f"tree/{path}"] if path in self.source_folders else None
            if not (info and disk.is_folder(info)):
                return path
        remade = self._remade()
        # Through a folder that was replaced, old files could pass for untouched.
        if other := self.rehash() if replaced else next(iter(self._differing(remade)), None):
            return other
        times = {path: os.lstat(f"{self.tree}/{path}").st_mtime_ns for path, _ in remade}
        self._times = self._times._replace(own=self._times.own | times)
        self._products.mark(keep)
        self._seal()
        return None

    def _adopt_gates(self, keep: Callable[[str], bool]) -> str | None:
        """For a contract that builds in its gates."""
        entries = self.snapshot.entries()
        if self._touched(item for item in entries if f"{item[0]}/".startswith(self._allowed)):
            fixed = (path for path, _ in self._remade() if not self.gates_may_remake(path))
            return next(fixed, None) or self._accept_remade(keep)
        if replaced := self._replaced(self._products.disturbed()):
            return replaced[0]
        self._products.mark(keep)
        return None

    def _remade(self) -> list[tuple[str, str]]:
        return [(p, self.snapshot.get(p) or "") for p in self._over_all_files(self._touched)]

    def _replaced(self, disturbed: Disturbed) -> list[str]:
        """The folders of sources, and the ways to shared paths, that are no longer the same."""
        attached = self._terms.attached
        return [
            path
            for product, info in disturbed.items()
            if product.partition("/")[0] == "tree"
            and not self.is_writable(path := product[5:] or ".")
            if path in self.source_folders
            or path == "."
            or any(within(a, [path]) for a in attached)
            if self._products.is_replaced(product, info) or product in self._products.marked.files
        ]

    def _hold(self, snapshot: Snapshot) -> None:
        self.snapshot, self.source_folders = snapshot, snapshot.folders()
        entries = snapshot.entries() if self._writable else ()
        self._writable_files = {path: entry for path, entry in entries if self.is_writable(path)}
        self._writable_stamps: dict[str, tuple[int, int] | None] = {}

    def _create(self, entries: Entries) -> list[str]:
        for path, entry in entries:
            self._terms.store.extract(path, entry, self.tree)
            self._set_time(path, entry)
        return []

    def _retime(self, times: Times) -> None:
        old, self._times = self._times, times
        if old[:2] != times[:2]:
            self._over_all_files(self._set_times)
        else:
            paths = {path for path, _ in old.own.items() ^ times.own.items()}
            self._set_times((path, self.snapshot.get(path) or "") for path in paths)
        self._seal()

    def _set_times(self, entries: Entries) -> list[str]:
        for path, entry in entries:
            self._set_time(path, entry)
        return []

    def _set_time(self, path: str, entry: str) -> None:
        if is_file(entry):
            fixed, changeable, own = self._times
            time = own.get(path) or (changeable if f"{path}/".startswith(self._allowed) else fixed)
            os.utime(f"{self.tree}/{path}", ns=(time, time))

    def _differing(self, entries: Entries) -> list[str]:
        def is_same(path: str, entry: str) -> bool:
            read = scan.link_entry if entry.startswith("link:") else scan.file_entry
            try:
                return read(f"{self.tree}/{path}") == entry
            except OSError:
                return False

        return [path for path, entry in entries if not is_same(path, entry)]

    def _over_all_files(self, work: Callable[[Entries], list[str]]) -> list[str]:
        """Half of them on each of two cores. Writable files are not watched."""
        tree = self.snapshot
        one, other = together(
            len(tree.base), lambda: work(tree.half(True)), lambda: work(tree.half(False))
        )
        return [path for path in other + one if path not in self._writable_files]

    def _stamp(self, path: str) -> tuple[int, int] | None:
        info = disk.lstat(f"{self.tree}/{path}")
        return (getattr(info, disk.CHANGED), info.st_ino) if info else None

    def _is_source(self, product: str) -> bool:
        return product.startswith("tree/") and self.snapshot.get(product[5:]) is not None

    def _start_afresh(self) -> None:
        disk.remove(self.home)
        os.mkdir(self.home)
        self._products = Products(self.home, self._terms.cache, self._is_source)
        self.built = self.passed = None
        self._hold(Snapshot({}, {}))

    def _seal(self) -> None:
        """From now on, any write to a source counts as touching it."""
        raise NotImplementedError

    def _touched(self, entries: Entries) -> list[str]:
        raise NotImplementedError

    def _undo_gates(self, control: "Workspace | None") -> str | None:
        raise NotImplementedError
