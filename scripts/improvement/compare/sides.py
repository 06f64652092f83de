"""BASE and HEAD as two folders, whether they were named as folders or as revisions."""

import os
import shlex
import shutil
from typing import NamedTuple

from improvement import process
from improvement.base.errors import Stop
from improvement.templates.project import Project
from improvement.templates.scope import benchmark_files
from improvement.workspace import revisions


class Sides(NamedTuple):
    base: str
    head: str
    names: list[str]
    benchmark: str  # the command, as it reads from inside either


def find(base: str, head: str, benchmark: str, shared: list[str], scratch: str) -> Sides:
    """Revisions are checked out in `scratch`."""
    names = [base, head]
    commits, folders = [*map(_commit, names)], [*map(os.path.realpath, names)]
    if any(commits):
        here = Project(os.path.realpath("."), benchmark)
        benchmark = shlex.join(here.argv)
    for index, commit in enumerate(commits):
        if commit:
            folders[index] = revisions.check_out(commit, here.root, f"{scratch}/{index}")
            _lend(here, folders[index], shared)
            names[index] += "" if commit.startswith(names[index]) else f" ({commit[:7]})"
    return Sides(folders[0], folders[1], names, benchmark)


def _commit(name: str) -> str | None:
    """None for a folder."""
    commit, is_folder = revisions.commit_of(name, "."), os.path.isdir(name)
    if commit and is_folder:
        raise Stop("usage", f"{name} is both a folder and a revision; write ./{name} or {name}^0")
    if not (commit or is_folder):
        remedy = "check it, run `compare` inside the repository, or fetch more of its history"
        raise Stop("usage", f"{name} is neither a folder nor a Git revision here; {remedy}")
    return commit


def _lend(here: Project, folder: str, shared: list[str]) -> None:
    """What a revision needs and Git does not have: packages, and inputs that were not committed."""
    inputs = [path for path in benchmark_files(here) if not here.is_binary(path)]
    versions = [f"{p[:-11]}_version.py" for p in here.files if p.endswith("/__init__.py")]
    for path in [*here.environments, *shared, "node_modules", *inputs, *versions]:
        source, target = f"{here.root}/{path}", f"{folder}/{path}"
        if os.path.lexists(target) or not here.has(path):
            continue
        if path in versions and (path in here.files or not os.path.isdir(os.path.dirname(target))):
            continue
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if path in here.environments or path in shared:
            process.link(os.path.realpath(source), target)
        elif os.path.isdir(source):
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy(source, target)
