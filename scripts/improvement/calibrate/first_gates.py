"""The baseline's build and gates, watched for what they write, start and count."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from improvement.base import disk
from improvement.base.amounts import listed
from improvement.base.paths import parents
from improvement.calibrate.cures import Cure, Edit, anchored
from improvement.calibrate.look import text_of, written_since
from improvement.calibrate.programs import Started, watching
from improvement.readers.pattern import count_in_lines
from improvement.round import failures, gates
from improvement.round.build import build
from improvement.round.context import Context
from improvement.round.execution import Side

_MANY = 8  # files, which are then named together


class Watched(NamedTuple):
    control: Side | None  # None if a gate rewrote a source, which must be cured first
    cures: list[Cure]
    started: Started  # by the tests
    seconds: float  # of a cold build and the gates


def watch(context: Context, counters: Sequence[str]) -> Watched:
    """`counters` are the `passes` patterns of the known test runners."""
    context.clock.announce("preparing the baseline")
    side, contract = context.sides.control(0, "baseline"), context.contract
    workspace = side.workspace
    if not workspace.built:
        build(context, side, None)
    assert workspace.built
    # As for a build, so that a write to a source is seen rather than refused.
    context.sides.show(workspace, building=True)
    since, began = context.cache.now(), context.clock.spent()
    given, cures, started = {}, [], Started()
    for number, gate in enumerate(contract.gates, 1):
        with watching() as seen:
            must_fail = gate.fails_on_baseline
            result = gates.run_gate(context, side, number, gate, None, must_fail=must_fail)
        given[gate.name] = result
        started |= seen.started if gate.argv != contract.benchmark.argv else {}
        if not (gate.passes or gate.same_output or must_fail):
            cures += _count(context, number, counters)
    seconds = workspace.built.seconds + context.clock.spent() - began
    present = written_since(workspace.tree, 0)
    cures += filter(None, [litter(context, side, present, "the build or the tests", needed=False)])
    if rewritten := _rewritten(side, written_since(workspace.tree, since)):
        edit = Edit("sandbox.writable", rewritten, adds=True)
        return Watched(
            None, [*cures, Cure(f"the tests rewrite {listed(rewritten)}", [edit])], {}, 0
        )
    if path := workspace.finish_gates(given, None):
        failures.mutated(context, side, path)
    context.sides.show(workspace)
    return Watched(side, cures, started, seconds)


def litter(
    context: Context, side: Side, files: Iterable[str], writer: str, *, needed: bool
) -> Cure | None:
    """Left in a candidate's checkout, such a file would count as a change."""
    workspace = side.workspace
    new = {
        next(
            (f"{p}/" for p in reversed([*parents(path)]) if p not in workspace.source_folders), path
        )
        for path in files
        if not (workspace.snapshot.get(path) or workspace.is_writable(path))
        and context.scope.covers(path, False)
    }
    # A long run of digits is a process's number or a date, and will be another next time.
    patterns = sorted({re.sub(r"(?<=[^/\d])\d{3,}[\d_-]*", "*", anchored(path)) for path in new})
    patterns = [*dict.fromkeys(_by_ending(context, patterns, pattern) for pattern in patterns)]
    if not (patterns := [p for p in patterns if p not in context.contract.ignore]):
        return None
    return Cure(f"{writer} wrote {listed(patterns)}", [Edit("ignore", patterns, adds=True)], needed)


def _by_ending(context: Context, patterns: list[str], pattern: str) -> str:
    if ending := re.search(r"\.\w+$", pattern):
        alike = sum(other.endswith(ending[0]) for other in patterns)
        if alike > _MANY and not any(path.endswith(ending[0]) for path in context.store.base):
            return f"*{ending[0]}"
    return pattern


def _rewritten(side: Side, written: list[str]) -> list[str]:
    workspace = side.workspace
    gone = [p for p, _ in workspace.snapshot.entries() if not disk.lstat(f"{workspace.tree}/{p}")]
    paths = [
        p for p in written + gone if workspace.snapshot.get(p) and not workspace.is_writable(p)
    ]
    return sorted({p.rpartition("/")[0] or p for p in paths} if paths[_MANY:] else paths)


def _count(context: Context, number: int, counters: Sequence[str]) -> list[Cure]:
    check = context.journal.checks[-1]
    output = text_of(f"{context.cache.folder}/{check.log}")
    for pattern in counters:
        if (passed := count_in_lines(pattern, output)) > 1:
            cause = f"the gate {check.name} passes {passed} tests, and would pass if they skipped"
            return [Cure(cause, [Edit(f"gates.{number - 1}.passes", pattern)], is_needed=False)]
    return []
