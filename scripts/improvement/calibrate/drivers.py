"""The benchmark's own code, which a candidate must not be able to change."""

import re
from collections.abc import Sequence

from improvement.base.amounts import listed
from improvement.calibrate import programs
from improvement.calibrate.cures import Cure, Edit
from improvement.calibrate.look import Look
from improvement.calibrate.printed import METRIC_LINE
from improvement.calibrate.programs import Started
from improvement.calibrate.tool import Tool
from improvement.round.context import Context

_MAIN = r"^(?:int|fn|func)\s+main\s*\("


def protect(
    context: Context, look: Look, files: list[str], tested: Started, tools: Sequence[Tool]
) -> Cure | None:
    """`files` may change. What the contract names, or the tests run too, is taken for product."""
    contract, output = context.contract, f"{look.stdout}\n{look.stderr}"
    # Where processes cannot be watched, make and npm still print what they run.
    echoed = (tuple(line.removeprefix("> ").split()) for line in output.split("\n")[:1000])
    started = look.started | dict.fromkeys(filter(None, echoed))
    found = {*programs.scripts(started, files)} - {*programs.scripts(tested, files)}
    found |= {*mentioning(context, programs.compiled(started, files), _MAIN)}
    marks = [tool.source for tool in tools if tool.source and tool.results_in(output)]
    marks += [rf"\b{METRIC_LINE}[^\s=]+="] * (METRIC_LINE in look.stdout)
    found |= {*mentioning(context, files if marks else [], "|".join(marks))}
    named = {word.removeprefix("./") for token in contract.benchmark.argv for word in token.split()}
    found -= {*named, *contract.allowed_changes}
    if not found or found == {*files}:
        return None
    cause = f"{listed(sorted(found))} drives the benchmark (if not, name it in allowed_changes)"
    return Cure(cause, [Edit("protected_paths", sorted(found), adds=True)])


def mentioning(context: Context, files: list[str], pattern: str) -> list[str]:
    store, search = context.store, re.compile(pattern.encode(), re.MULTILINE).search
    return [path for path in files if search(next(store.content(path, store.base[path]), b""))]
