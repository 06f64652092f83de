"""A whole starter contract, and its text."""

import json
import re
import shlex
from typing import Any

from improvement.base.errors import Json
from improvement.base.paths import within
from improvement.templates import timers
from improvement.templates.project import Plan, Project
from improvement.templates.scope import benchmark_files, scope

_READS_A_CLOCK = (
    r"\b(perf_counter|timeit|time\.(time|monotonic|Now)|process_time|Instant::now|hrtime"
    r"|(Date|performance)\.now|console\.time|clock_gettime|gettimeofday|chrono|clock\(\))"
)
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh")
_WIDTH = 100


def draft(project: Project, plan: Plan, allow: list[str], out: str) -> Json:
    paths, changeable = scope(project, plan, allow, out)
    objective = f"Make this faster: {shlex.join(project.words)[:1000]}"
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
        return [{"name": "output", "argv": project.argv, "same_output": True}]
    tool = next((name for name in ("pytest", "unittest", "ctest") if name in str(plan.tests)), "")
    proof = "" if plan.expect else ", judged by its exit code alone"
    project.assumed.append(f"the gate is {tool or shlex.join(plan.tests)}{proof}")
    gate: Json = {"name": "tests", "argv": plan.tests}
    return [gate | ({"expect_stdout": plan.expect} if plan.expect else {})]


def _benchmark(project: Project, plan: Plan) -> Json:
    named = benchmark_files(project)
    stems = tuple(f"/{program.rpartition('/')[2]}" for program in project.built_programs())
    drivers = [path for path in project.files if f"/{path}".rpartition(".")[0].endswith(stems)]
    drivers += [path for path in named if path.endswith(_SCRIPTS)]
    drivers += [path for path in project.files if path.endswith(".go") and within(path, named)]
    metric = plan.metric
    if timed := not metric and timers.times_itself(project, named, drivers):
        metric = timers.recipe(project, named, drivers)
        advice = f"the metric is {metric['path']}" if metric else "set benchmark.metric to read it"
        project.assumed.append(f"this tool times itself: {advice}")
    varies = (
        metric
        or timed
        or re.search(r"\b(py|cargo |go |npm |c)test\b", " ".join(project.all_words))
        or project.mentions(_READS_A_CLOCK, drivers)
    )
    project.assumed.append(
        "the benchmark seems to print timings, so its output is not compared, and max_ratio is 100"
        if varies
        else "the benchmark must print the same on both sides (same_output)"
    )
    project.assumed.append(f"a win takes 5% off the {'metric' if metric else 'wall time'}")
    return {
        "argv": project.argv,
        "metric": metric or {"measure": "wall_seconds"},
        "direction": "lower",
        "min_relative_gain": 0.05,
        "repeats": 5,
        "warmup": 1,
    } | ({"max_ratio": 100} if varies else {"same_output": True})


def _policy(project: Project, plan: Plan, changeable: list[str]) -> Json:
    """A line that the code already has could be moved or indented in good faith."""
    denied = [pattern for pattern in plan.denied if not project.mentions(pattern, changeable)]
    if denied:
        project.assumed.append("denied_patterns bar some cheats, and changes to binary files")
    return {"denied_patterns": denied} if denied else {}


def as_text(value: Any, indent: str = "", lead: int = 0) -> str:
    """JSON for a person to edit: on one line wherever that fits."""
    line, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if len(indent) + lead + len(line) < _WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, dict):
        items = [f'"{key}": {as_text(item, inner, len(key) + 4)}' for key, item in value.items()]
    else:
        items = [as_text(item, inner) for item in value]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{line[-1]}"
