"""Which kind of project this is."""

import os
import re

from improvement.base.errors import Stop
from improvement.templates import cargo, go, native, npm, python
from improvement.templates.project import Plan, Project
from improvement.workspace.reuse import UNITS

# What marks each kind, the programs whose use in the benchmark speaks for it, and its planner.
_KINDS = {
    "cargo": (("Cargo.toml",), r"cargo|target/.*", cargo.plan),
    "go": (("go.mod",), r"go", go.plan),
    "python": (("pyproject.toml", "setup.py"), r".*(python|pypy|pytest).*|.*\.py", python.plan),
    "npm": (("package.json",), r"node|np[mx]|.*\.[cm]?js", npm.plan),
    "make": ((*native.MAKEFILES, "configure"), r"make", native.make_plan),
    "cmake": (("CMakeLists.txt",), r"cmake|ctest", native.cmake_plan),
}


def choose(project: Project) -> tuple[str, Plan]:
    found = [kind for kind, (marks, _, _) in _KINDS.items() if any(map(project.has, marks))]
    named = [kind for kind, (_, uses, _) in _KINDS.items() if re.fullmatch(uses, project.program)]
    if named == ["make"] and _only_scripts(project):
        named = []
    if project.sources(".py") and (not found or (found == ["make"] and _only_scripts(project))):
        found.insert(0, "python")
    if not found:
        marks = "pyproject.toml, *.py, Cargo.toml, go.mod, Makefile, CMakeLists.txt, package.json"
        raise Stop(
            "unknown_project",
            f"{os.path.basename(project.root)} holds none of {marks}; "
            "give --baseline the project's root, or write the contract by hand",
        )
    if project.built_programs():
        named += ["cargo", "go", *["cmake"] * bool(native.cmake_folder(project)), "make", "cmake"]
    kind = next(kind for kind in (*named, *found) if kind in found)
    if others := [other for other in found if other != kind]:
        project.assumed.append(f"it is built as a {kind} project, not with {' or '.join(others)}")
    # In any kind of project, since a makefile often holds the chores.
    project.follow("make", native.recipes(project))
    return kind, _KINDS[kind][2](project)


def _only_scripts(project: Project) -> bool:
    return not project.built_programs() and not project.sources(*UNITS)
