"""A candidate's code runs during its build and gates, and what it writes there stays.

None of that may stand in for the harness in a later command, or give it a head start.
"""

import os

from improvement.base.errors import Json
from improvement.base.paths import within
from improvement.changes.policy import MODULE_ENDINGS, loads_itself
from improvement.round import failures
from improvement.round.execution import Side
from improvement.round.trial import Trial
from improvement.trees.scope import holdout_paths
from improvement.workspace.products import Kept, Mark
from improvement.workspace.reuse import source_of
from improvement.workspace.space import Space


def undo(trial: Trial, side: Side, control: Side | None, *, after_gate: bool) -> None:
    """Marks a side after a step. `control` is what a candidate's products are held against."""
    contract, space = trial.contract, side.space
    space.mark(trial.executor.stirs)
    wanted = found = space.products.marked
    if control:
        wanted = wanted.without(_strangers(contract, side, control.space, after_gate))
        honest = control.space.products.marked.files
        # A tree that the winner was merged into may differ even where candidates may not.
        differing = set(space.snapshot.differing(control.space.snapshot))
        both = (p for p in wanted.files.keys() & honest if source_of(p) not in differing)
        harness = {path: honest[path] for path in both if _is_harness(contract, space, path)}
        wanted = Mark(wanted.folders, wanted.files | harness)
    if after_gate:
        built = _built_and_left_alone(space, control.space if control else None)
        placed = {p: kept for p, kept in built.items() if p.rpartition("/")[0] in wanted.folders}
        wanted = wanted.without(placed.keys() & wanted.folders)
        wanted = Mark(wanted.folders, wanted.files | placed)
    if wanted != found:
        space.products.become(wanted)


def _built_and_left_alone(space: Space, control: Space | None) -> dict[str, Kept]:
    """The programs, and on a candidate whatever else the control's gates do not change."""
    kept = space.programs()
    if control:
        built, now = control.built.files, control.products.marked.files
        kept |= {p: copy for p, copy in space.built.files.items() if built.get(p) == now.get(p)}
    return kept


def _strangers(contract: Json, side: Side, control: Space, after_gate: bool) -> set[str]:
    """What to drop of the products that the control lacks. A module among them ends the round."""
    space, honest, dropped = side.space, control.products.marked, set()
    folders, files = space.products.marked
    for product in (files.keys() - honest.files) | (folders.keys() - honest.folders):
        if not product.startswith("tree/") or (path := product[5:]) in space.source_folders:
            continue
        folder, _, name = path.rpartition("/")
        by_gate = after_gate and product not in space.built.files
        if source_of(product):
            # Compiling a module that the control compiles in every sample would pass for a gain.
            unfair = by_gate or _is_harness(contract, space, product)
        elif name == "__pycache__":
            unfair = product in files
        elif _would_be_loaded(contract, space, path):
            raise failures.mutated(side, path, "planted")
        else:
            beside_fixed = (not folder or folder in space.source_folders) and _is_fixed(
                contract, path
            )
            unfair = beside_fixed and (
                (by_gate and product not in space.built.folders)
                or within(path, contract["protected_paths"])
                or os.path.islink(f"{space.tree}/{path}")
            )
        if unfair:
            dropped.add(product)
    return dropped


def _is_fixed(contract: Json, path: str) -> bool:
    guarded = contract["protected_paths"] + holdout_paths(contract)
    return within(path, guarded) or not within(path, contract["allowed_changes"])


def _is_harness(contract: Json, space: Space, product: str) -> bool:
    """Bytecode of a module that the candidate may not change."""
    source = source_of(product)
    if not source or not product.startswith("tree/"):
        return False
    is_source = space.snapshot.get(source) or source in space.store.base  # not a generated one
    return bool(is_source) and _is_fixed(contract, source)


def _would_be_loaded(contract: Json, space: Space, path: str) -> bool:
    """A module or a tool's own file, beside sources that the candidate may not change."""
    folder, _, name = path.rpartition("/")
    if name.startswith("__init__."):
        folder = folder.rpartition("/")[0]
    if folder and folder not in space.source_folders:
        return path.startswith(".cargo/config")
    if loads_itself(path):
        return path not in contract["allowed_changes"]
    return name.endswith(MODULE_ENDINGS) and _is_fixed(contract, path)
