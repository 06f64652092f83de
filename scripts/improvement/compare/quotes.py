"""The paths that source files name."""

import os
import re
from collections.abc import Iterable

from improvement.base.paths import is_outside, parents, within
from improvement.templates.project import Project, tree_path

_QUOTED = r"""["'`]([^\s"'`]+)["'`]"""
# A shell needs no quotes around a path, and in Python a backtick stands only in prose.
_QUOTED_IN = {".sh": r"\S+", ".py": r"""["']([^\s"']+)["']"""}
_LISTS_A_FOLDER = r"(?i)glob(?!al)|walk|(list|scan|iter|read_?|open)dir"


def paths(project: Project, sources: Iterable[str]) -> list[str]:
    """Whatever could be a path, which a sentence cannot."""
    found = []
    for source in sources:
        pattern = _QUOTED_IN.get(os.path.splitext(source)[1], _QUOTED)
        found += re.findall(pattern, project.text(source))
    return found


def names(paths: Iterable[str]) -> set[str]:
    return {*re.findall(r"[\w.-]+", " ".join(paths))}


def weight(names: set[str], path: str) -> int:
    """2 if the file's own name is among them, 1 if that of a folder above it is, or else 0."""
    *folders, name = path.split("/")
    return 2 if name in names else int(not names.isdisjoint(folders))


def listed_folders(project: Project, script: str, root: str) -> list[str]:
    """The folders below `root` whose files the script may list."""
    quoted = paths(project, [script]) if project.mentions(_LISTS_A_FOLDER, [script]) else []
    folders = {re.sub(r"[^/]*\*.*", "", path) for path in quoted if not is_outside(path)} - {""}
    found = {tree_path(f"{start}/{name}") for start in (".", *parents(script)) for name in folders}
    inside = (path for path in found - {"."} if not within(path, [".."]))
    return sorted(path for path in inside if os.path.isdir(f"{root}/{path}"))
