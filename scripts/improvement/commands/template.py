"""`template`: a starter contract for the project found in a folder."""

import os

from improvement.base.errors import Json, Stop
from improvement.contract.load import load_contract
from improvement.templates import kinds
from improvement.templates.draft import draft, encoded
from improvement.templates.project import Project
from improvement.views.output import write_file

_NO_GATE = (
    "it cannot be used until you supply a gate: no tests were found, and timings cannot be "
    "compared, so add to `gates` a command that fails on a wrong answer"
)


def run(baseline: str, out: str, benchmark: str | None, allow: list[str] | None) -> Json:
    root = os.path.realpath(baseline)
    if not os.path.isdir(root):
        raise Stop("io", f"{root} is not a directory; give --baseline the root of a checkout")
    if benchmark is None:
        reason = "only you know what should get faster; give the command, as --benchmark './app in'"
        raise Stop("usage", reason)
    project = Project(root, benchmark)
    kind, plan = kinds.choose(project)
    contract = draft(project, plan, allow or [], out)
    try:
        load_contract(encoded(contract | {"gates": contract["gates"] or {"stand-in": ["false"]}}))
    except Stop as stop:
        problem = stop.details["problems"][0]
        reason = f"no contract can hold this ({problem}); narrow --allow, or check --benchmark"
        raise Stop("usage", reason) from None
    write_file(out, [encoded(contract)])
    step = "add its `build` steps and tests" if kind == "generic" else "check what it assumed"
    step = f"{step}, then run `calibrate --fix`" if contract["gates"] else _NO_GATE
    return {
        "status": "ok",
        "reason": f"wrote a {kind} contract; {step}",
        "assumed": project.assumed,
    }
