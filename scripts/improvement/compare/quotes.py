"""The paths that source files name. A comment or a sentence names no path."""

import os
import re
from collections.abc import Iterable

from improvement.base.paths import is_outside, within
from improvement.templates.project import Project, tree_path

_QUOTED = r"""["'`]([^\s"'`]+)["'`]"""
_LISTS_A_FOLDER = r"(?i)glob|walk|(list|scan|iter|read_?|open)dir"


def paths(project: Project, sources: Iterable[str]) -> list[str]:
    """Whatever could be a path. A shell script needs no quotes around one."""
    found = []
    for source in sources:
        found += re.findall(r"\S+" if source.endswith(".sh") else _QUOTED, project.text(source))
    return found


def names(paths: Iterable[str]) -> set[str]:
    return {*re.findall(r"[\w.-]+", " ".join(paths))}


def has(names: set[str], path: str) -> bool:
    """The file's name, or that of a folder above it."""
    return not names.isdisjoint(path.split("/"))


def listed_folders(project: Project, scripts: Iterable[str], root: str) -> list[str]:
    """The folders of `root` whose files the scripts may list."""
    listing = [script for script in scripts if project.mentions(_LISTS_A_FOLDER, [script])]
    found = {tree_path(re.sub(r"[^/]*\*.*", "", path)) for path in paths(project, listing)}
    inside = (path for path in found - {"."} if not (is_outside(path) or within(path, [".."])))
    return sorted(path for path in inside if os.path.isdir(f"{root}/{path}"))
