"""The gates. They run in order, from what the build left, and leave nothing to the samples."""

from itertools import zip_longest
from typing import NamedTuple

from improvement.base import disk
from improvement.model.contract import Gate
from improvement.model.record import Outcome
from improvement.round import failures, steps
from improvement.round.context import Context
from improvement.round.execution import Ran, Side
from improvement.round.failures import Symptom

_KEPT = 1 << 16  # of the control's output, to show where a candidate's differs


class Given(NamedTuple):
    """What one gate gave, for a candidate's to be held against."""

    sha256: str  # of standard output, if the gate has `same_output`
    start: bytes
    planted: list[str]


def pass_gates(
    context: Context, side: Side, control: Side | None, *, is_baseline: bool = False
) -> Outcome | None:
    expected = given_by(control) if control else {}
    given = {}
    for number, gate in enumerate(context.contract.gates, 1):
        must_fail = is_baseline and gate.fails_on_baseline
        result = run_gate(context, side, number, gate, expected.get(gate.name), must_fail=must_fail)
        if isinstance(result, Outcome):
            return result
        given[gate.name] = result
    path = side.workspace.finish_gates(given, control.workspace if control else None)
    # A candidate's sources are looked at once its series is over, which spares a pass over them.
    if path := path or (None if control else side.workspace.touched()):
        return failures.mutated(context, side, path)
    return None


def given_by(side: Side) -> dict[str, Given]:
    assert side.workspace.passed
    return side.workspace.passed.outputs


def run_gate(
    context: Context, side: Side, number: int, gate: Gate, like: Given | None, *, must_fail: bool
) -> Given | Outcome:
    ran = steps.run_step(context, side, "gate", number, gate)
    given = Given(*(_printed(ran) if gate.same_output else ("", b"")), steps.planted(context, side))
    symptom = steps.symptom_of(context, ran, "gate", gate)
    if like and not symptom and given.sha256 != like.sha256:
        symptom = Symptom("output_differs", f"printed {_difference(like.start, given.start)}")
    if must_fail and ran.finished.problem in ("", "timeout"):
        symptom = (
            None if symptom else Symptom("gate_failed", "has fails_on_baseline, yet it passed")
        )
    check = steps.check_of(side, ran, "gate", gate, passed=not symptom)
    context.journal.note_check(check._replace(control_sha256=(like and like.sha256) or None))
    if symptom:
        return failures.of_command(context, side, ran, symptom)
    for path in sorted({*given.planted} - {*like.planted}) if like else ():
        return failures.mutated(context, side, path, "planted")
    return given


def _printed(ran: Ran) -> tuple[str, bytes]:
    start, size = ran.stdout
    digest = disk.sha256(disk.chunks(ran.log.path, start, size))
    return digest, b"".join(disk.chunks(ran.log.path, start, min(size, _KEPT)))


def _difference(control: bytes, candidate: bytes) -> str:
    lines = zip_longest(control.splitlines(True), candidate.splitlines(True), fillvalue=b"")
    for number, (old, new) in enumerate(lines, 1):
        if old != new:
            was, now = (line[:80].decode("utf-8", "replace") for line in (old, new))
            return f"{now!r} in line {number}, where the control printed {was!r},"
    return "something other than the control did"
