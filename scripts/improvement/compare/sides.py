"""BASE and HEAD as two folders, whether they were named as folders or as revisions."""

import os
import shlex
import shutil
from itertools import compress, product
from typing import NamedTuple

from improvement import process
from improvement.base import disk
from improvement.base.amounts import listed
from improvement.base.errors import Stop
from improvement.base.paths import parents
from improvement.compare.benchmark import may_be_product, only_in_head
from improvement.process.git import ask
from improvement.templates.project import Project
from improvement.templates.scope import benchmark_files
from improvement.trees import git
from improvement.workspace import revisions


class Sides(NamedTuple):
    base: str
    head: str
    names: list[str]
    benchmark: str  # the command, as it reads from inside either
    brought: list[str]  # HEAD's files that BASE was given, as it lacked the benchmark
    is_new: bool  # BASE lacked the benchmark, and may lack part of it still
    origin: str  # the user's own folder, with what Git does not track


def find(base: str, head: str, benchmark: str, shared: list[str], scratch: str) -> Sides:
    """Revisions are checked out in `scratch`."""
    names = [base, head]
    commits, folders = [*map(_commit, names)], [*map(os.path.realpath, names)]
    here = Project(os.path.realpath("."), benchmark) if any(commits) else None
    if here:
        benchmark = shlex.join(here.argv)
        for index, commit in enumerate(commits):
            if commit:
                folders[index] = revisions.check_out(commit, here.root, f"{scratch}/{index}")
                names[index] += "" if commit.startswith(names[index]) else f" ({commit[:7]})"
                for path in filter(here.has, [*here.environments, *shared, "node_modules"]):
                    is_linked = path != "node_modules" or path in shared
                    _put(path, here.root, folders[index], is_linked=is_linked)
    old, new = (Project(folder, benchmark) for folder in folders)
    brought = only_in_head(old, new)
    if brought and not commits[0]:
        remedy = "copy the benchmark into that folder, since both sides must run it"
        raise Stop("control_failed", f"BASE lacks HEAD's {listed(brought)}; {remedy}")
    for path in brought:
        _put(path, folders[1], folders[0])
    if here:
        for path, folder in product(_uncommitted(here, folders), compress(folders, commits)):
            _put(path, here.root, folder)
    is_new = bool(brought) or not all(map(old.has, benchmark_files(new)))
    origin = here.root if here else folders[0]
    return Sides(folders[0], folders[1], names, benchmark, brought, is_new, origin)


def _commit(name: str) -> str | None:
    """None for a folder."""
    commit, is_folder = revisions.commit_of(name, "."), os.path.isdir(name)
    if commit and is_folder:
        raise Stop("usage", f"{name} is both a folder and a revision; write ./{name} or {name}^0")
    if not (commit or is_folder):
        remedy = "check it, run `compare` inside the repository, or fetch more of its history"
        raise Stop("usage", f"{name} is neither a folder nor a Git revision here; {remedy}")
    return commit


def _uncommitted(here: Project, folders: list[str]) -> list[str]:
    """What a revision needs and may lack, such as a benchmark or an input that came later.

    A source file that only one side has is a change like any other.
    """
    tracked = {*git.tracked(here.root, ask)}
    inputs = [
        path
        for path in benchmark_files(here)
        if not here.is_binary(path)
        if not (
            path in tracked
            and may_be_product(here, path)
            and any(os.path.exists(f"{folder}/{path}") for folder in folders)
        )
    ]
    packages = (path.removesuffix("__init__.py") for path in tracked if "/__init__.py" in path)
    versions = {f"{package}_version.py" for package in packages} - tracked  # made by an install
    return [*filter(here.has, [*inputs, *versions])]


def _put(path: str, origin: str, folder: str, *, is_linked: bool = False) -> None:
    source, target = f"{origin}/{path}", f"{folder}/{path}"
    above = [f"{folder}/{parent}" for parent in parents(path)]
    # It replaces nothing, and follows no link, which may lead to the user's own files.
    if os.path.lexists(target) or any(disk.is_link(p) or os.path.isfile(p) for p in above):
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if is_linked:
        process.link(os.path.realpath(source), target)
    elif os.path.isdir(source):
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy(source, target)
