"""What a starter contract lets candidates change, and what it protects, shares and ignores.

Tests, benchmarks and build settings are known by name, or by their use of a benchmark tool, so
`--allow` must name any that is product code. If code lies at the project's top, "." is allowed and
all else there is protected, so that a candidate can add a module.
"""

import os
from itertools import pairwise

from improvement.base import disk
from improvement.base.amounts import listed
from improvement.base.errors import Json, Stop
from improvement.base.paths import parents, within
from improvement.calibrate.cures import anchored
from improvement.templates.project import Plan, Project, check_root, tops, tree_path
from improvement.templates.tools import DRIVES
from improvement.trees import shared
from improvement.trees.ignore import Ignore

_LARGE = 100 << 20  # bytes that are not worth copying for each side


def scope(
    project: Project, plan: Plan, allow: list[str], out: str | None
) -> tuple[Json, list[str]]:
    """The contract's keys, and the files that may change."""
    used = plan.shared + plan.needed
    unused = [path for path in (*project.foreign, "node_modules") if path not in used]
    ignore = plan.ignore + [
        anchored(path) + "/"
        for path in unused
        if project.has(path) and anchored(path) + "/" not in plan.ignore
    ]
    if own := out and disk.relative_to(os.path.realpath(out), project.root):
        ignore.append(anchored(own))
    is_output = Ignore(ignore, {}, [], []).covers
    files = [path for path in project.files if not is_output(path, False)]
    chosen = [_in_tree(project, path) for path in allow]
    allowed = chosen or plan.code
    inputs = [
        path
        for path in dict.fromkeys(benchmark_files(project) + plan.drivers)
        if not is_output(path, os.path.isdir(f"{project.root}/{path}"))
        and not within(path, plan.shared)
    ]
    checks = {root for path in files if (root := check_root(path))}
    checks |= {p for p in files if within(p, allowed) and project.mentions(DRIVES, [p])}
    protected = {*checks, *filter(project.has, plan.settings), *plan.needed}
    protected = {path for path in protected if not _holds_any(path, chosen)}
    changeable = [path for path in files if within(path, allowed) and not within(path, protected)]
    taken = []
    for path in (path for path in inputs if not _holds_any(path, chosen)):
        if rest := [other for other in changeable if not within(other, [path])]:
            taken += [path] * (rest != changeable)
            protected.add(path)
            changeable = rest
        else:
            project.assumed.append(
                f"{path} may change though the benchmark names it: no other code"
            )
    if taken:
        project.assumed.append(f"the benchmark names {listed(taken)}, so it needs its own --allow")
    allowed = [path for path in allowed if not within(path, protected)]
    if not changeable:
        raise Stop("usage", "found no code that candidates could change; name it with --allow")
    is_flat = not chosen and any(path in changeable for path in allowed)
    if not chosen:
        adds = ", and add files beside them" * is_flat
        project.assumed.insert(0, f"candidates may change {listed(allowed)}{adds}; see --allow")
    large = _large(
        project, [path for path in files if not within(path, inputs)], inputs, changeable
    )
    if large:
        project.assumed.append(f"{listed(large)}: large, so shared and read-only")
    named = _worth_naming(protected, allowed, large, [*inputs, *plan.needed])
    if inside := [path for path in named if within(path, allowed) and path not in taken]:
        inside.sort(key=lambda path: "test" in path)  # the likeliest mistakes first
        project.assumed.append(f"protected unless --allow names each: {listed(inside)}")
    if is_flat:  # the only way to let a module be added at the top
        others = {*tops(files)} - {*tops(allowed), *large}
        named = sorted({*others, *(path for path in named if not within(path, [*others]))})
        allowed = ["."]
    return {
        "source_paths": ["."],
        "allowed_changes": allowed,
        "protected_paths": named,
        "shared_paths": plan.shared + large,
        "ignore": ignore,
    }, changeable


def benchmark_files(project: Project) -> list[str]:
    """The files and folders of the tree that the benchmark's words name."""
    shown = " ".join(project.words).split()  # hyperfine, for one, takes a command as one word
    words = [word.partition("::")[0].rpartition("=")[2] for word in shown]
    run = [b.replace(".", "/") for a, b in pairwise(words) if a == "-m"]
    run += [f"src/{path}" for path in run]
    modules = [path + ending for path in run for ending in (".py", "/__main__.py")]
    modules += [b + ".js" for a, b in pairwise(words) if a == "node"]
    paths = dict.fromkeys(tree_path(word) for word in project.words + words + modules if word)
    inside = (path for path in paths if not (os.path.isabs(path) or within(path, [".."])))
    # A bare word is more often a command or a module than the folder of that name.
    bare = {
        project.program,
        *(b for a, b in pairwise(words) if a in ("-m", "run") and "/" not in b),
    }
    return [
        path
        for path in inside
        if os.path.isfile(f"{project.root}/{path}")
        or (project.has(path) and path not in {".", *map(tree_path, bare)})
    ]


def _in_tree(project: Project, path: str) -> str:
    inside = disk.relative_to(os.path.realpath(os.path.join(project.root, path)), project.root)
    if not inside or not project.has(inside):
        raise Stop("usage", f"--allow {path} is not in the project; give a path from its root")
    return inside


def _holds_any(folder: str, paths: list[str]) -> bool:
    return any(within(path, [folder]) for path in paths)


def _large(project: Project, files: list[str], inputs: list[str], code: list[str]) -> list[str]:
    sizes = dict.fromkeys(tops(files + inputs), 0)
    for path in files:
        sizes[path.partition("/")[0]] += os.lstat(f"{project.root}/{path}").st_size
    for path in inputs:
        stats = shared.stats(f"{project.root}/{path}")
        sizes[path.partition("/")[0]] += sum(info.st_size for _, info in stats)
    return [top for top, size in sizes.items() if size > _LARGE and not _holds_any(top, code)]


def _worth_naming(
    protected: set[str], allowed: list[str], large: list[str], needed: list[str]
) -> list[str]:
    """Whatever lies deep outside `allowed` cannot change anyway."""
    return [
        path
        for path in sorted(protected)
        if not within(path, large)
        and (path in needed or "/" not in path or within(path, allowed))
        and (path in needed or protected.isdisjoint(parents(path)))
    ]
