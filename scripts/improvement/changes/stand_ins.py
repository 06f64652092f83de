"""New files that a tool would load in the place of code that the candidate may not change.

`verify` judges old rounds by these lists, so they are part of the state format.
"""

from collections.abc import Collection, Iterator

from improvement.base.paths import parents
from improvement.model.contract import Contract
from improvement.trees.snapshot import Snapshot

MODULE_ENDINGS = (".py", ".pyw", ".pyc", ".so", ".pyd")
# Test runners and package managers prefer these to the settings that the project has.
_SETTINGS = (
    *("jest.config.", "vitest.config.", "vitest.workspace.", "vite.config.", "ava.config."),
    *(".mocharc.", ".babelrc", "babel.config.", ".pnpmfile.", ".yarnrc", "rust-toolchain"),
)
_STANDARD_HEADERS = """
    assert.h ctype.h errno.h float.h inttypes.h limits.h math.h setjmp.h signal.h stdarg.h stdbool.h
    stddef.h stdint.h stdio.h stdlib.h string.h time.h unistd.h algorithm cassert chrono cmath
    cstdint cstdio cstdlib cstring ctime iostream string vector gtest.h gmock.h doctest.h catch.hpp
""".split()


def stand_ins(
    contract: Contract, modules: Collection[str], tree: Snapshot, new: dict[str, bool]
) -> Iterator[tuple[str, str]]:
    """Each such path, and what it would replace. `new` says of each path whether it is a link.

    `modules` are the standard and the installed ones.
    """
    folders = Snapshot(tree.base, {}).folders() | {""} if new else set()
    for path, is_link in new.items():
        name = path.rpartition("/")[2]
        outermost = next(
            p for p in reversed([path, *parents(path)]) if p not in folders or p == path
        )
        if path in contract.allowed_changes:
            continue
        if "node_modules" in outermost.split("/") or "/node_modules/" in path[len(outermost) :]:
            yield path, "an installed package"
        elif name.casefold().startswith(_SETTINGS) or f"/{path}".endswith("/vendor/modules.txt"):
            yield path, "a tool's settings"
        elif name in _STANDARD_HEADERS:
            yield path, "a standard header"
        elif is_link or name.endswith(MODULE_ENDINGS):
            if outermost == path and name.startswith("__init__.") and "/" in path:
                outermost = path.rpartition("/")[0]
            folder, _, module = outermost.rpartition("/")
            if _is_taken(contract, modules, tree, folder, module.partition(".")[0]):
                yield path, f"the module {module.partition('.')[0]}"


def _is_taken(
    contract: Contract, modules: Collection[str], tree: Snapshot, folder: str, module: str
) -> bool:
    forms = (f"{module}.py", f"{module}/__init__.py")
    beside = [path for form in forms if (path := f"{folder}/{form}".lstrip("/")) in tree.base]
    if beside:  # the project's own module, in another form
        return not all(map(contract.may_change, beside))
    if not _may_be_searched(contract, tree, folder):
        return False
    if module in modules:
        return True
    endings = tuple(f"/{form}" for form in forms)
    return any(
        contract.protects(path) and _may_be_searched(contract, tree, _folder_of(path))
        for path in tree.base
        if f"/{path}".endswith(endings)
    )


def _folder_of(module_file: str) -> str:
    return module_file.removesuffix("/__init__.py").rpartition("/")[0]


def _may_be_searched(contract: Contract, tree: Snapshot, folder: str) -> bool:
    """Python looks for top-level modules in no package, unless it is told to."""
    marker = f"{folder}/__init__.py"
    if not (marker in tree.base and tree.get(marker)):
        return True
    scripts = (word for argv in contract.command_lines for word in argv if word.endswith(".py"))
    told = contract.env.set.get("PYTHONPATH", "").replace(";", ":").split(":")
    told += (script.rpartition("/")[0] for script in scripts)
    return folder in (place.removeprefix("./").rstrip("/") for place in told)
