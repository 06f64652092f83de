"""A whole starter contract, and its text."""

import json
import shlex
from typing import Any

from improvement.base.errors import Json
from improvement.calibrate.tool import MAX_RATIO, OBJECTIVE
from improvement.templates.project import Plan, Project
from improvement.templates.scope import scope
from improvement.templates.tools import TOOLS

_SAME_OUTPUT = {"same_output": True, "tolerance": 1e-9}
_WIDTH = 100


def draft(project: Project, plan: Plan, allow: list[str], out: str | None) -> Json:
    paths, changeable = scope(project, plan, allow, out)
    objective = OBJECTIVE + shlex.join(project.words)[:1000]
    benchmark = _benchmark(project, plan)
    contract = {
        "schema_version": 1,
        "objective": objective,
        **paths,
        "env": {"set": plan.env} if plan.env else {},
        "build": [{"name": name, "argv": argv} for name, argv in plan.build.items()],
        "gates": _gates(project, plan, benchmark),
        "benchmark": benchmark,
        "change_policy": _policy(project, plan, changeable),
        "limits": {
            "max_rounds": 10,
            "max_no_gain": 5,
            "wall_seconds": 3600,
            "command_seconds": 600,
            "output_bytes": 10_000_000,
        },
    }
    return {k: value for k, value in contract.items() if value or k in ("protected_paths", "gates")}


def _gates(project: Project, plan: Plan, benchmark: Json) -> list[Json]:
    """There is none where nothing could tell a wrong answer from a right one."""
    if not plan.tests:
        if not benchmark.get("same_output"):
            return []
        project.assumed.append("no tests were found, so the only gate is the benchmark's output")
        return [{"name": "output", "argv": project.argv} | _SAME_OUTPUT]
    runner = next((name for name in ("pytest", "unittest", "ctest") if name in plan.tests), "")
    project.assumed.append(f"the gate is {runner or shlex.join(plan.tests)}")
    gate = {"name": "tests", "argv": plan.tests, "expect_stdout": plan.expect}
    return [{key: value for key, value in (gate | {"passes": plan.passes}).items() if value}]


def _benchmark(project: Project, plan: Plan) -> Json:
    benchmark = {
        "argv": project.argv,
        "metric": {"measure": "wall_seconds"},
        "direction": "lower",
        "min_relative_gain": 0.01,
        "repeats": 5,
    }
    if tool := next((tool for tool in TOOLS if tool.is_certain(project.argv)), None):
        recipe = next(recipe for recipe in tool.recipes if recipe.fits(project.argv))
        project.assumed.append(f"a win takes 1% off the times that {tool.name} reports")
        argv = tool.argv(recipe, project.argv, plan.env)
        return benchmark | {"argv": argv, "metric": recipe.metric, "max_ratio": MAX_RATIO}
    project.assumed.append("a win takes 1% off the wall time, and prints the same")
    return benchmark | {"warmup": 1} | _SAME_OUTPUT


def _policy(project: Project, plan: Plan, changeable: list[str]) -> Json:
    """A line that the code already has could be moved or indented in good faith."""
    denied = [pattern for pattern in plan.denied if not project.mentions(pattern, changeable)]
    if denied:
        project.assumed.append("denied_patterns bar some cheats, and changes to binary files")
    return {"denied_patterns": denied} if denied else {}


def encoded(contract: Json) -> bytes:
    return (_as_text(contract) + "\n").encode("utf-8", "backslashreplace")


def _as_text(value: Any, indent: str = "", lead: int = 0) -> str:
    """JSON for a person to edit: on one line wherever that fits."""
    line, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if len(indent) + lead + len(line) < _WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, dict):
        items = [
            f"{json.dumps(key)}: {_as_text(item, inner, len(key) + 4)}"
            for key, item in value.items()
        ]
    else:
        items = [_as_text(item, inner) for item in value]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{line[-1]}"
