"""Python projects."""

import os
import re

from improvement.base.errors import Stop
from improvement.base.paths import within
from improvement.templates import passes, tools
from improvement.templates.project import Plan, Project, check_root, tops

_SETTINGS = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini"]
_TOOLING = ("setup.py", "noxfile.py", "tasks.py", "fabfile.py", "versioneer.py")
_BIN, _PYTHON = ("Scripts", "python.exe") if os.name == "nt" else ("bin", "python")


def plan(project: Project) -> Plan:
    python, shared = _interpreter(project)
    sources = [path for path in project.sources(".py") if path not in _TOOLING]
    packages = [top for top in tops(sources) if f"{top}/__init__.py" in sources]
    layout = next((top for top in ("src", "lib") if top in {*tops(sources)} - {*packages}), None)
    code: list[str] = [layout] if layout else packages or tops(sources)
    build = _bytecode(python, code)
    ignore = ["/build/", "/dist/", "*.egg-info/", ".coverage", ".coverage.*", "coverage.xml"]
    if project.mentions(r"\bext_modules\b", ["setup.py"]):
        build = {"extensions": [*python, "setup.py", "build_ext", "--inplace"]} | build
        ignore += ["*.so", "*.pyd"]
    tests, passed = _tests(project, python)
    return Plan(
        code=code,
        build=build,
        tests=tests,
        passes=passed,
        settings=_SETTINGS,
        ignore=ignore,
        denied=[r"\bos\._exit\b", r"\bPYTEST_CURRENT_TEST\b", r"^\s*time\.\w+\s*=[^=]"],
        shared=shared,
        needed=_version_files(project, sources, code),
        # Ahead of an installed or editable copy, so that each side imports its own tree.
        env={"PYTHONPATH": layout or "."},
    )


def _bytecode(python: list[str], code: list[str]) -> dict[str, list[str]]:
    """At the top of a flat project, it must also reach the modules that a candidate adds."""
    folders = [path for path in code if not path.endswith(".py")]
    steps = {"bytecode": folders, "top-level bytecode": ["-l", "."] * (folders != code)}
    return {name: [*python, "-m", "compileall", "-q", *s] for name, s in steps.items() if s}


def _interpreter(project: Project) -> tuple[list[str], list[str]]:
    """The one that has the project's dependencies, which the benchmark is then made to use."""
    typed = project.program
    if project.words[:2] == ["uv", "run"] and not project.has(".venv"):
        raise Stop("bad_baseline", ".venv is missing, and commands have no network; run `uv sync`")
    if project.words[:2] == ["poetry", "run"] and not project.environments:
        return ["poetry", "run", "python"], []
    any_python = typed in ("python", "python3", "{python}")
    own = [name for name in project.environments if within(typed, [name])] or project.environments
    home = own[0] if own else os.environ.get("VIRTUAL_ENV")
    if re.fullmatch(r"(.*/)?(python|pypy)[\d.]*(\.exe)?", typed) and not (any_python and home):
        project.assumed.append(f"{typed} runs the tests too")
        return [typed], [name for name in own if within(typed, [name])]
    python = f"{home}/{_BIN}/{_PYTHON}" if home else "{python}"
    project.assumed.append(f"the interpreter is {python}" + ("" if home else ", the runner's own"))
    if any_python:
        _replace_program(project, python)
    elif (
        home and "/" not in typed and os.path.isfile(os.path.join(project.root, home, _BIN, typed))
    ):
        _replace_program(project, f"{home}/{_BIN}/{typed}")
    return [python], own[:1]


def _replace_program(project: Project, program: str) -> None:
    if project.words == project.argv:
        project.argv[0] = program
    else:
        word = rf"(?<![^\s;|&(]){re.escape(project.program)}(?!\S)"
        project.argv[2] = re.sub(word, lambda _: f'"{program}"', project.argv[2])


def _tests(project: Project, python: list[str]) -> tuple[list[str] | None, str | None]:
    files = [path for path in project.files if re.search(r"(^|/)test[^/]*\.py$|_test\.py$", path)]
    roots = sorted({root for path in files if (root := check_root(path))})
    roots = [root for root in roots if root in ("tests", "test")] or roots
    files = [path for path in files if within(path, roots)]
    if not files:
        return None, None
    folder = os.path.commonpath([os.path.dirname(path) for path in files]).replace(os.sep, "/")
    if (
        project.mentions(r"^\[(tool[.:])?pytest", _SETTINGS)
        or project.mentions(r"^(import pytest|from pytest|(async )?def test)", files)
        or not project.mentions(r"\bunittest\b", files)
    ):
        where = [] if project.mentions(r"^testpaths\b", _SETTINGS) or len(roots) > 20 else roots
        once = ["--benchmark-disable"] * project.mentions(tools.PYTEST_BENCHMARK.source, files)
        return [*python, "-m", "pytest", "-x", "--color=no", *once, *where], passes.PYTEST
    start = ["-s", folder] if folder else []
    if folder and project.has(f"{folder}/__init__.py"):
        start += ["-t", "src" if within(folder, ["src"]) else "."]
    start += ["-p", "*_test.py"] if all(path.endswith("_test.py") for path in files) else []
    return [*python, "-m", "unittest", "discover", "-v", "-b", *start], passes.UNITTEST


def _version_files(project: Project, sources: list[str], code: list[str]) -> list[str]:
    """Packaging tools write these at install time."""
    packages = (path.removesuffix("__init__.py") for path in sources if "/__init__.py" in path)
    found = (package + name for package in packages for name in ("_version.py", "version.py"))
    return [p for p in found if within(p, code) and project.has(p) and p not in project.files]
