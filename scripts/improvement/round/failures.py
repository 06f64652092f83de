"""Turning a failed command into a reply: whose doing it was, and what would cure it."""

import os
import re

from improvement.base.errors import Json, Stop
from improvement.round import hints, output
from improvement.round.execution import Ran, Side

TAIL = 2400


def describe(ran: Ran, stage: str) -> Json:
    """The `failure` field: the end of both streams, each given the room that the other leaves."""
    stderr = _last_lines(ran, ran.stderr, max(TAIL // 2, TAIL - ran.stdout[1]))
    stdout = _last_lines(ran, ran.stdout, TAIL - len(stderr))
    # Both sides run at one path, which may be the baseline's and would send a reader there.
    text = "\n".join(filter(None, (stdout, stderr))).replace(ran.cwd + os.sep, "")
    return {
        "stage": stage,
        "exit_code": ran.finished.exit_code,
        "output": printable(text),
        "log": ran.log.shown,
    }


def _last_lines(ran: Ran, span: output.Span, size: int) -> str:
    text = output.tail(ran.log.path, span, size).strip()
    return text.partition("\n")[2] or text if span[1] > size else text


def printable(text: str) -> str:
    text = re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", text).replace("\r\n", "\n").replace("\r", "\n")
    return "".join(c for c in text.expandtabs(4) if c.isprintable() or c == "\n")


def of_process(ran: Ran, code: str, limits: Json) -> tuple[str, str] | None:
    """The code and the symptom, unless the command ran to its end and exited with 0."""
    finished = ran.finished
    if finished.problem == "timeout":
        return "timeout", f"ran past limits.command_seconds ({limits['command_seconds']:g} s)"
    if finished.problem == "output_limit":
        return "output_limit", f"printed more than limits.output_bytes ({limits['output_bytes']})"
    if finished.problem == "not_started":
        return code, f"could not start {ran.argv[0]} ({finished.detail}; is it installed?)"
    if finished.problem == "moved":
        return "mutated", f"moved the fingerprinted folder {finished.detail}"
    if finished.problem == "uncounted":
        return "bad_metric", "ignored SIGCHLD, which hides its children's CPU time and memory,"
    if finished.exit_code and finished.exit_code < 0:
        return code, f"was killed by signal {-finished.exit_code}"
    return (code, f"exited with {finished.exit_code}") if finished.exit_code else None


def blame(
    frozen: Json,
    tier: str,
    checkout: str | None,
    side: Side,
    ran: Ran,
    stage: str,
    code: str,
    what: str,
) -> Stop:
    failure = describe(ran, stage)
    if ran.finished.problem == "uncounted":
        advice = ["leave that signal alone, or measure wall_seconds"]
    else:
        text = failure["output"]
        advice = [
            hints.about_the_setting(text, tier, code, frozen),
            hints.about_the_copy(text + " ".join(ran.argv), side, frozen, checkout),
        ]
    reason = "; ".join(filter(None, [f"{stage} {what} on the {side.role}", *advice]))
    return Stop(code if side.role == "candidate" else "control_failed", reason, failure=failure)


def mutated(side: Side, path: str, how: str = "changed or removed") -> Stop:
    return Stop(
        "mutated",
        f"a command {how} {path} on the {side.role}'s side; commands must leave the sources "
        "alone, and output belongs in the temporary folder or under the contract's `ignore`",
    )
