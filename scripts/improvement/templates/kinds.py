"""Which kind of project this is: a marker file picks the starter contract."""

import re

from improvement.templates import compiled, npm, python
from improvement.templates.project import Plan, Project, tops

# What marks each kind, the programs whose use in the benchmark speaks for it, and its planner.
_KINDS = {
    "cargo": (("Cargo.toml",), r"cargo|target/.*", compiled.cargo),
    "go": (("go.mod",), r"go", compiled.go),
    "python": (
        ("pyproject.toml", "setup.py"),
        r".*(python|pypy|pytest).*|.*\.py|uv|poetry",
        python.plan,
    ),
    "npm": (("package.json",), r"node|p?np[mx]|yarn|.*\.[cm]?js", npm.plan),
    "make": ((*compiled.MAKEFILES, "configure"), r"make", compiled.make),
    "cmake": (("CMakeLists.txt",), r"cmake|ctest", compiled.cmake),
}


def choose(project: Project) -> tuple[str, Plan]:
    found = [kind for kind, (marks, _, _) in _KINDS.items() if any(map(project.has, marks))]
    named = [kind for kind, (_, uses, _) in _KINDS.items() if re.fullmatch(uses, project.program)]
    # A makefile often holds only the chores of a project in another language.
    only_chores = not project.built_programs() and not project.sources(*compiled.C_FAMILY)
    if project.sources(".py") and (not found or (found == ["make"] and only_chores)):
        found.insert(0, "python")
    if not found:
        return "generic", _generic(project)
    if named == ["make"] and only_chores:
        named = []
    if project.built_programs():
        in_cmake_folder = bool(compiled.cmake_folder(project))
        named += ["cargo", "go", *["cmake"] * in_cmake_folder, "make", "cmake"]
    kind = next(kind for kind in (*named, *found) if kind in found)
    if others := [other for other in found if other != kind]:
        project.assumed.append(f"it is built as a {kind} project, not with {' or '.join(others)}")
    return kind, _KINDS[kind][2](project)


def _generic(project: Project) -> Plan:
    code = tops(project.sources(""))
    return Plan([name for name in ("src", "lib") if name in code] or code, build={}, tests=None)
