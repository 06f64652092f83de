"""What a candidate inherits of the control's products, by the rules in `reuse`."""

import os
from collections.abc import Iterable, Iterator

from improvement.base.paths import parents
from improvement.trees.snapshot import Snapshot, is_file
from improvement.workspace import reuse
from improvement.workspace.products import Mark
from improvement.workspace.space import Space


def bequest(control: Space, heir: Snapshot, changed: list[str]) -> tuple[Mark, set[str] | None]:
    """The products, and what the build must make again: None if it starts cold."""
    own, marked, built = control.snapshot, control.products.marked, control.built
    edits = set(changed)
    files = {p: kept for p, kept in marked.files.items() if reuse.validates_itself(p, edits, own)}
    folders = {parent: marked.folders[parent] for path in files for parent in parents(path)}
    cold = Mark(folders, files), None
    if not all(own.get(path) and heir.get(path) for path in changed):
        return cold
    programs = control.programs()
    stale = reuse.stale_products(built.files, changed, programs)
    if (
        stale is None
        or _generates(control, programs)
        or reuse.is_included(changed, _c_sources(control, heir))
    ):
        return cold
    rest = {p: kept for p, kept in built.files.items() if not (p in stale or p.endswith(".pyc"))}
    return Mark(folders | built.folders, rest | files), stale


def _generates(space: Space, programs: Iterable[str]) -> bool:
    """Whether the build, once configured, wrote anything whose rule may lack a dependency."""
    built = space.built.files

    def info(path: str) -> os.stat_result:
        return os.lstat(f"{space.slot.pool}/{built[path][0]}")

    configured = [info(path).st_mtime_ns for path in built if path.endswith(reuse.CONFIGURED)]
    found = map(info, reuse.generated(built).difference(programs))
    return any(file.st_size and file.st_mtime_ns > min(configured, default=-1) for file in found)


def _c_sources(space: Space, tree: Snapshot) -> Iterator[bytes]:
    for path, entry in tree.entries():
        if path.endswith(reuse.C_FAMILY) and is_file(entry):
            yield b"".join(space.store.content(path, entry))
