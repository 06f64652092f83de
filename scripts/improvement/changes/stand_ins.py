"""New files that a tool would load in the place of code that the candidate may not change.

`verify` judges old rounds by these lists, so they are part of the state format.
"""

from collections.abc import Collection, Iterable, Iterator

from improvement.base.paths import parents
from improvement.model.contract import Contract
from improvement.trees.snapshot import Snapshot

MODULE_ENDINGS = (".py", ".pyw", ".pyc", ".so", ".pyd")
TEST_RUNNERS = ("unittest", "doctest", "pytest", "_pytest", "pluggy")
_HEADER_ENDINGS = (".h", ".hh", ".hpp", ".hxx", ".inc")
_SCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".json", ".node")
_NO_PACKAGES = ("src", "lib", "source", "python")
# Test runners and package managers prefer these to the settings that the project has.
_SETTINGS = (
    *("jest.config.", "vitest.config.", "vitest.workspace.", "vite.config.", "ava.config."),
    *(".mocharc.", ".babelrc", "babel.config.", ".pnpmfile.", ".yarnrc", "rust-toolchain"),
)
_STANDARD_HEADERS = """
    assert.h ctype.h errno.h float.h inttypes.h limits.h math.h setjmp.h signal.h stdarg.h stdbool.h
    stddef.h stdint.h stdio.h stdlib.h string.h time.h unistd.h algorithm cassert chrono cmath
    cstdint cstdio cstdlib cstring ctime iostream string vector gtest.h gmock.h doctest.h catch.hpp
    check.h cmocka.h unity.h
""".split()


def stand_ins(
    contract: Contract, modules: Collection[str], tree: Snapshot, new: dict[str, bool]
) -> Iterator[tuple[str, str]]:
    """Each such path, and what it would replace. `new` says of each path whether it is a link.

    `modules` are the standard and the installed ones.
    """
    folders = Snapshot(tree.base, {}).folders() | {""} if new else set()
    for path, is_link in new.items():
        if path not in contract.allowed_changes:
            outermost = next((p for p in reversed([*parents(path)]) if p not in folders), path)
            other = _in_place_of(contract, tree, path, outermost)
            if other := other or _as_python_module(
                contract, modules, tree, path, outermost, is_link
            ):
                yield path, other


def _in_place_of(contract: Contract, tree: Snapshot, path: str, outermost: str) -> str | None:
    """`outermost` is the first part of `path` that the baseline lacks."""
    name, stem = path.rpartition("/")[2], path.rpartition(".")[0]
    if "node_modules" in outermost.split("/") or "/node_modules/" in path[len(outermost) :]:
        return "an installed package"
    if name.casefold().startswith(_SETTINGS) or f"/{path}".endswith("/vendor/modules.txt"):
        return "a tool's settings"
    if name in _STANDARD_HEADERS:
        return "a standard header"
    namesakes: Iterable[str] = ()
    if name.endswith(_HEADER_ENDINGS):  # which of two is included depends on the order of -I
        namesakes = (other for other in tree.base if f"/{other}".endswith(f"/{name}"))
    elif name.endswith(_SCRIPT_ENDINGS):  # an import leaves the ending, or /index.js, unsaid
        forms = (f"{stem}{middle}{end}" for middle in ("", "/index") for end in _SCRIPT_ENDINGS)
        namesakes = filter(tree.base.__contains__, forms)
    return next((other for other in namesakes if not contract.may_change(other)), None)


def _as_python_module(
    contract: Contract,
    modules: Collection[str],
    tree: Snapshot,
    path: str,
    outermost: str,
    is_link: bool,
) -> str | None:
    """A new folder with no `__init__` near its top hides nothing, as a real module comes first."""
    above, _, name = path.rpartition("/")
    if name.startswith("__init__.") and outermost in (path, above, above.rpartition("/")[0]):
        path = above if outermost == path else outermost
    elif outermost != path or not (is_link or name.endswith(MODULE_ENDINGS)):
        return None
    folder, _, module = path.rpartition("/")
    module = module.partition(".")[0]
    return f"the module {module}" if _is_taken(contract, modules, tree, folder, module) else None


def _is_taken(
    contract: Contract, modules: Collection[str], tree: Snapshot, folder: str, module: str
) -> bool:
    forms = (f"{module}.py", f"{module}/__init__.py")
    beside = [path for form in forms if (path := f"{folder}/{form}".lstrip("/")) in tree.base]
    if beside:  # the project's own module, in another form
        return not all(map(contract.may_change, beside))
    if module in TEST_RUNNERS:
        return True
    if not _may_be_searched(contract, tree, folder):
        return False
    if module in modules:
        return True
    endings = tuple(f"/{form}" for form in forms)
    return ("/" not in folder or _is_told(contract, folder)) and any(
        contract.protects(path) and _may_be_searched(contract, tree, _folder_of(path))
        for path in tree.base
        if f"/{path}".endswith(endings)
    )


def _folder_of(module_file: str) -> str:
    return module_file.removesuffix("/__init__.py").rpartition("/")[0]


def _may_be_searched(contract: Contract, tree: Snapshot, folder: str) -> bool:
    """A package's folder is not, unless Python is told so, or it is a package by accident."""
    marker = f"{folder}/__init__.py"
    is_package = marker in tree.base and tree.get(marker)
    return not is_package or folder.rpartition("/")[2] in _NO_PACKAGES or _is_told(contract, folder)


def _is_told(contract: Contract, folder: str) -> bool:
    scripts = (word for argv in contract.command_lines for word in argv if word.endswith(".py"))
    told = [*contract.python_path, *(script.rpartition("/")[0] for script in scripts)]
    return folder in (place.removeprefix("./") for place in told)
