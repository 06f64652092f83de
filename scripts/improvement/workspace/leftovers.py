"""Which products may reach the samples. Pure."""

import re

from improvement.model.contract import Contract
from improvement.trees.snapshot import Snapshot
from improvement.workspace.products import Mark, in_tree

_CACHE = r"([._].*)?cache_*|.*\.(cache|pyc)|\.hypothesis|\.ipynb_checkpoints"


def is_bytecode(product: str) -> bool:
    return product.startswith("tree/") and "/__pycache__/" in f"{product}/"


def is_cache(name: str) -> bool:
    return bool(re.fullmatch(_CACHE, name, re.IGNORECASE))


def outlasts_gates(product: str, control: Mark | None) -> bool:
    """For a contract that builds in its gates. `control` is what the control's gates left."""
    is_wanted = product.startswith("tree/") and not is_cache(product.rpartition("/")[2])
    return is_wanted and (not control or control.has(product))


def is_all_compiled(contract: Contract, snapshot: Snapshot, products: Mark) -> bool:
    """Else code could gain by moving from a module without bytecode to one that has it.

    That counts for each module that may change, and its neighbours under the same top folder.
    """
    compiled = set()
    for path in in_tree(products.files):
        folder, found, name = f"/{path}".rpartition("/__pycache__/")
        if found and name.endswith(".pyc"):
            compiled.add(f"{folder}/{name.rpartition('.')[0].partition('.')[0]}.py"[1:])
    if not compiled:
        return False
    modules = [p for p, _ in snapshot.entries() if p.endswith(".py") and not contract.protects(p)]
    tops = {_top(path) for path in modules if contract.may_change(path)}
    importable = (path for path in modules if "." not in path.rpartition("/")[2][:-3])
    return all(path in compiled for path in importable if _top(path) in tops)


def _top(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""
