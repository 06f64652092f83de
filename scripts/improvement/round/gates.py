"""Bringing a side to where it can be measured: its workspace, then `build`, then `gates`."""

import re
from itertools import zip_longest

from improvement.base import disk
from improvement.base.errors import Json, Stop
from improvement.round import failures, output, planted, sides
from improvement.round.execution import Ran, Side, fresh_seed
from improvement.round.trial import Trial
from improvement.state.readings import MAX_READ
from improvement.trees.snapshot import Delta
from improvement.workspace.copy import Copy

_KEPT = 1 << 16  # of the control's output, to show where a candidate's differs


def ready_control(trial: Trial, number: int, role: str = "control") -> Side:
    """Round `number`'s tree (0: the baseline), checked once for as long as its workspace lasts."""
    side = sides.stand_up_control(trial, number, role)
    if side.space.passed is None:
        _check_control(trial, side, number)
    return side


def _check_control(trial: Trial, side: Side, number: int) -> None:
    outputs = {}
    try:
        if not side.space.built.folders:
            _build(trial, side)
        for index, gate in enumerate(trial.contract["gates"]):
            must_fail = gate["fails_on_baseline"] and not number
            outputs[gate["name"]] = run_step(trial, side, "gate", index, must_fail=must_fail)
            planted.undo(trial, side, None, after_gate=True)
        trial.check_untouched(side)
    except Stop as stop:
        if stop.code != "mutated":
            raise
        raise Stop("control_failed", stop.reason, **stop.details) from None
    side.space.passed = outputs


def ready_candidate(trial: Trial, delta: Delta, control: Side, *, cold: bool = False) -> Side:
    try:
        return _check_candidate(trial, delta, control, cold)
    except Stop as stop:
        if stop.code != "output_differs" or not _prints_otherwise_now(trial, control):
            raise
    return _check_candidate(trial, delta, control, cold)


def _prints_otherwise_now(trial: Trial, control: Side) -> bool:
    """What the control printed in an earlier round may have held a date, say."""
    space, checks = control.space, trial.findings["checks"]
    if not isinstance(space, Copy) or any(check["side"] == control.role for check in checks):
        return False
    printed = space.passed
    space.reset()
    space.undo_gates()
    _check_control(trial, control, trial.incumbent if control.role == "control" else 0)
    return space.passed != printed


def _check_candidate(trial: Trial, delta: Delta, control: Side, cold: bool) -> Side:
    side, stale = sides.stand_up_candidate(trial, delta, None if cold else control)
    if stale is None:
        _build(trial, side, control)
    elif not _builds_on(trial, side, control, stale):
        trial.check_untouched(side)
        sides.rebuild_cold(trial, side)
        _build(trial, side, control)
    expected, outputs = control.space.passed or {}, {}
    for index, gate in enumerate(trial.contract["gates"]):
        outputs[gate["name"]] = run_step(trial, side, "gate", index, like=expected[gate["name"]])
        planted.undo(trial, side, control, after_gate=True)
    side.space.passed = outputs
    return side


def _builds_on(trial: Trial, side: Side, control: Side, stale: set[str]) -> bool:
    """Whether the build went on from the control's products, and made the stale ones again."""
    try:
        _build(trial, side, control)
    except Stop as stop:
        if stop.code != "build_failed":
            raise
        return False  # perhaps only over what was there already, as `mkdir` and `ln -s` do
    return stale <= side.space.built.files.keys()


def _build(trial: Trial, side: Side, control: Side | None = None) -> None:
    for index in range(len(trial.contract["build"])):
        run_step(trial, side, "build", index)
        planted.undo(trial, side, control, after_gate=False)
    side.space.built = side.space.products.marked


def run_step(
    trial: Trial,
    side: Side,
    kind: str,
    index: int,
    *,
    must_fail: bool = False,
    like: Json | None = None,
) -> Json:
    """Runs one build step or gate. Returns what a `same_output` gate is compared by."""
    step = trial.contract["gates" if kind == "gate" else "build"][index]
    stage = f"{kind} {step['name']}"
    like = like if step.get("same_output") else None
    seed = trial.seeds.setdefault(stage, fresh_seed())
    trial.clock.announce(f"{stage}, on the {side.role}")
    ran = trial.executor.run(side, step["argv"], f"{side.role}-{kind}-{index + 1}.log", seed)
    result: Json = {}
    if step.get("same_output"):
        result["sha256"] = disk.sha256(disk.chunks(ran.log.path, *ran.stdout))
        result["start"] = b"".join(
            disk.chunks(ran.log.path, ran.stdout[0], min(ran.stdout[1], _KEPT))
        )
    problem = _problem(trial, ran, kind, step)
    if like and not problem and result["sha256"] != like["sha256"]:
        problem = "output_differs", f"printed {_difference(like['start'], result['start'])}"
    if must_fail and ran.finished.problem in ("", "timeout"):
        problem = None if problem else ("gate_failed", "has fails_on_baseline, and yet it passed")
    check = {"side": side.role, "kind": kind, "name": step["name"], "seed": seed}
    check |= {"exit_code": ran.finished.exit_code, "seconds": ran.finished.wall_seconds}
    check |= {"passed": not problem, "log": ran.log.name, "stdout": ran.stdout}
    trial.findings["checks"].append(check | ({"control_sha256": like["sha256"]} if like else {}))
    if problem:
        raise trial.blame(side, ran, stage, *problem)
    return result


def _problem(trial: Trial, ran: Ran, kind: str, step: Json) -> tuple[str, str] | None:
    problem = failures.of_process(ran, f"{kind}_failed", trial.contract["limits"])
    if not problem and not output_as_expected(step, ran.log.path, ran.stdout):
        return f"{kind}_failed", f"printed nothing that matches {step['expect_stdout']!r}"
    return problem


def output_as_expected(step: Json, log: str, stdout: output.Span) -> bool:
    if step["expect_stdout"] is None:
        return True
    text = output.tail(log, stdout, MAX_READ).replace("\r\n", "\n")
    return re.search(step["expect_stdout"], text, re.MULTILINE) is not None


def _difference(control: bytes, candidate: bytes) -> str:
    lines = zip_longest(control.splitlines(True), candidate.splitlines(True), fillvalue=b"")
    for number, (old, new) in enumerate(lines, 1):
        if old != new:
            was, now = (line[:80].decode("utf-8", "replace") for line in (old, new))
            return f"{now!r} in line {number}, where the control printed {was!r},"
    return "something other than the control did"
