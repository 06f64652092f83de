"""Go modules."""

import os
import re

from improvement.base.errors import Stop
from improvement.templates.project import Plan, Project, anchored, tops, tree_path

_PROGRAM = "benchmark.exe"  # Windows needs the ending, and the others do not mind it


def plan(project: Project) -> Plan:
    build = {"packages": ["go", "build", "./..."]}
    mains = _main_packages(project)
    metric = None
    target = re.sub(rf"^{re.escape(_module(project))}(?=/|$)", ".", "".join(project.argv[2:3]))
    if project.argv[:2] == ["go", "run"] and project.has(target):
        if target and not any(word.endswith(".go") for word in project.argv[3:]):
            project.argv[:3] = [f"./{_PROGRAM}"]
            project.assumed.append("`go run` links at every start, so it became a build step")
            build["benchmark"] = ["go", "build", "-o", _PROGRAM, target]
            project.behind += _entry_points(project) if tree_path(target) == "." else [target]
    elif project.words[:2] == ["go", "test"] and any(w.startswith("-bench") for w in project.words):
        metric = {"pattern": r"^Benchmark\S+\s+\d+\s+(\S+) ns/op"}
        project.assumed.append("the metric is Go's ns/op, so -bench must select one benchmark")
    else:
        for program in project.built_programs():
            build[program] = ["go", "build", "-o", program, _package_of(program, mains)]
    tests = [path for path in project.files if path.endswith("_test.go")]
    has_tests = project.mentions(r"^func (Test|Example|Fuzz)", tests)
    programs = {*project.built_programs(), *(name for name in mains if _is_free(project, name))}
    return Plan(
        code=tops(project.sources(".go", ".s")),
        build=build,
        tests=["go", "test", "-count=1", "./..."] if has_tests else None,
        expect=r"^ok\s+\S+\s+[\d.]+s$",
        settings=["go.mod", "go.sum", "go.work"],
        ignore=["*.test", "*.prof", *map(anchored, sorted(programs))],
        denied=[r"\bfunc TestMain\(", r"\btesting\.Testing\("],
        # A copy has no .git to stamp the program with, and the sandbox has no network.
        env={"GOFLAGS": "-buildvcs=false", "GOPROXY": "off"},
        metric=metric,
    )


def _module(project: Project) -> str:
    found = re.search(r'^module\s+"?([^\s"]+)', project.text("go.mod"), re.MULTILINE)
    return found[1] if found else "main"


def _main_packages(project: Project) -> dict[str, str]:
    """Each by the name that `go build` gives its program."""
    folders = {
        os.path.dirname(path)
        for path in project.files
        if path.endswith(".go")
        and not path.startswith("vendor/")
        and project.mentions(r"^package main\b", [path])
        and not project.mentions(r"^//\s*(go:|\+)build ignore", [path])
    }
    own = re.sub(r"/v\d+$", "", _module(project)).rpartition("/")[2]
    return {os.path.basename(folder) or own: f"./{folder}" for folder in sorted(folders)}


def _entry_points(project: Project) -> list[str]:
    """They stand for the root's package, whose folder is the whole project."""
    own = (path for path in project.sources(".go") if "/" not in path)
    return [path for path in own if project.mentions(r"^func main\(", [path])]


def _package_of(program: str, mains: dict[str, str]) -> str:
    name = os.path.basename(program).removesuffix(".exe")
    if name in mains or len(mains) == 1:
        return mains.get(name) or next(iter(mains.values()))
    raise Stop(
        "usage",
        f"no main package is known to build {program}; give --benchmark as `go run ./PACKAGE ...`",
    )


def _is_free(project: Project, name: str) -> bool:
    return not project.has(name) or project.is_binary(name)
