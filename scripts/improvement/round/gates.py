"""The gates. They run in order, from what the build left, and leave nothing to the samples."""

from typing import NamedTuple

from improvement.base import disk
from improvement.base.masks import NO_SECRETS, Secrets
from improvement.model.contract import Gate
from improvement.model.record import Outcome
from improvement.round import failures, output, steps
from improvement.round.context import Context
from improvement.round.execution import Ran, Side
from improvement.round.failures import Symptom
from improvement.state import readings

_KEPT = 1 << 16  # of the control's output, to show where a candidate's differs


class Given(NamedTuple):
    """What one gate gave, for a candidate's to be held against."""

    sha256: str  # of standard output, if the gate has `same_output`
    start: bytes
    planted: list[str]
    passes: int | None
    skips: int


def pass_gates(
    context: Context,
    side: Side,
    control: Side | None,
    *,
    is_baseline: bool = False,
    leaving_as: Side | None = None,
) -> Outcome | None:
    """With no build, what the gates make stays if it does for `leaving_as`, or else the control."""
    expected = given_by(control) if control else {}
    given = {}
    for number, gate in enumerate(context.contract.gates, 1):
        must_fail = is_baseline and gate.fails_on_baseline
        result = run_gate(context, side, number, gate, expected.get(gate.name), must_fail=must_fail)
        if isinstance(result, Outcome):
            return result
        given[gate.name] = result
    like = leaving_as or control
    path = side.workspace.finish_gates(given, like.workspace if like else None)
    # A candidate's sources are looked at once its series is over, which spares a pass over them.
    if path := path or (None if control else side.workspace.touched()):
        is_remade = not context.contract.build and context.contract.may_change(path)
        return (failures.remade if is_remade else failures.mutated)(context, side, path)
    return None


def given_by(side: Side) -> dict[str, Given]:
    assert side.workspace.passed
    return side.workspace.passed.outputs


def unlike(context: Context, now: dict[str, Given], before: dict[str, Given]) -> list[str]:
    """The gates in which one side has not given the same twice."""
    return [
        gate.name
        for gate in context.contract.gates
        if now[gate.name][-2:] != before[gate.name][-2:]  # the tests passed and skipped
        or _differs(gate, now[gate.name], before[gate.name], context.executor.secrets)
    ]


def run_gate(
    context: Context, side: Side, number: int, gate: Gate, like: Given | None, *, must_fail: bool
) -> Given | Outcome:
    ran = steps.run_step(context, side, "gate", number, gate)
    secrets = context.executor.secrets
    passes = readings.passes(gate, ran.log.path, ran.stdout, ran.stderr, secrets=secrets)
    skips = readings.skips(gate, ran.log.path, ran.stdout, ran.stderr)
    given = Given(*_printed(ran, gate), steps.planted(context, side), passes, skips)
    symptom = steps.symptom_of(context, ran, "gate", gate)
    if not must_fail and context.contract.is_strict:
        symptom = symptom or _too_few(gate, given, like) or _differs(gate, given, like, secrets)
    if must_fail and ran.finished.problem in ("", "timeout"):
        symptom = (
            None if symptom else Symptom("gate_failed", "has fails_on_baseline, yet it passed")
        )
    check = steps.check_of(side, ran, "gate", gate, passed=not symptom)
    check = check._replace(stderr=ran.stderr, passes=passes)
    if like:
        check = check._replace(control_sha256=like.sha256 or None, control_passes=like.passes)
        check = check._replace(skips=(like.skips, skips) if skips > like.skips else None)
        if not symptom and given.sha256 != like.sha256:  # `verify` needs more than the hash
            span = output.append(ran.log, "the control's output", [like.start], NO_SECRETS)
            check = check._replace(control_stdout=span)
    context.journal.note_check(check)
    if symptom:
        return failures.of_command(context, side, ran, symptom)
    for path in sorted({*given.planted} - {*like.planted}) if like else ():
        return failures.mutated(context, side, path, "planted")
    return given


def _printed(ran: Ran, gate: Gate) -> tuple[str, bytes]:
    if not gate.same_output:
        return "", b""
    (start, size), kept = ran.stdout, readings.MAX_READ if gate.tolerance else _KEPT
    digest = disk.sha256(disk.chunks(ran.log.path, start, size))
    return digest, b"".join(disk.chunks(ran.log.path, start, min(size, kept)))


def _too_few(gate: Gate, given: Given, like: Given | None) -> Symptom | None:
    if given.passes is None or given.passes >= ((like and like.passes) or 1):
        if like and given.skips > like.skips:
            what = f"skipped {given.skips} tests, where the control skipped {like.skips},"
            return Symptom("gate_failed", what, "a new test does not make up for a skipped one")
        return None
    if like and like.passes:
        what = f"passed {given.passes} of the control's {like.passes} tests"
        return Symptom("gate_failed", what, "a test that is skipped or gone does not pass")
    advice = f"correct the gate's `passes`, {gate.passes!r}, or have it run a test"
    return Symptom("gate_failed", "printed nothing that counts a passed test", advice)


def _differs(gate: Gate, given: Given, like: Given | None, secrets: Secrets) -> Symptom | None:
    if not like or given.sha256 == like.sha256:
        return None
    difference = readings.difference(like.start, given.start, gate.tolerance, secrets)
    if not difference and all(disk.sha256([each.start]) == each.sha256 for each in (like, given)):
        return None
    what = f"{difference}," if difference else "something other than the control did"
    return Symptom("output_differs", f"printed {what}")
