"""What went wrong with a command, whose doing it was, and what would cure it."""

import os
import re
from typing import NamedTuple

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import within
from improvement.model.contract import Limits
from improvement.model.record import Failure, Outcome
from improvement.model.series import Span
from improvement.round.context import Context
from improvement.round.execution import Ran, Side
from improvement.round.output import masked_outcome
from improvement.state.readings import tail
from improvement.trees.ignore import Ignore

_TAIL = 2400
_DENIED = "read-only file system|EROFS|permission denied|EACCES|resource busy"
_NO_NETWORK = "unreachable|name resolution|resolve host|EAI_AGAIN|dial (tcp|udp)|connection refused"


class Symptom(NamedTuple):
    code: str
    what: str  # completes "the command ..."
    advice: str = ""


def of_process(ran: Ran, code: str, limits: Limits) -> Symptom | None:
    """None if the command ran to its end and exited with 0."""
    finished = ran.finished
    if finished.problem == "timeout":
        return Symptom("timeout", f"ran past limits.command_seconds ({limits.command_seconds:g} s)")
    if finished.problem == "output_limit":
        return Symptom(
            "output_limit", f"printed more than limits.output_bytes ({limits.output_bytes})"
        )
    if finished.problem == "resource_limit":
        advice = "it was stopped to spare the machine: look for a loop without end, or use less"
        return Symptom("resource_limit", f"{finished.detail},", advice)
    if finished.problem == "not_started":
        if ran.argv[0] == "python":
            advice = "many systems have only python3: name that in the contract, or {python}"
            return Symptom(code, f"could not start python ({finished.detail})", advice)
        return Symptom(code, f"could not start {ran.argv[0]} ({finished.detail}; is it installed?)")
    if finished.problem == "moved":
        return Symptom("mutated", f"moved the fingerprinted folder {finished.detail}")
    if finished.problem == "uncounted":
        what = "ignored SIGCHLD, which hides its children's CPU time and memory,"
        return Symptom("bad_metric", what, "leave that signal alone, or measure wall_seconds")
    if finished.exit_code and finished.exit_code < 0:
        return Symptom(code, f"was killed by signal {-finished.exit_code}")
    return Symptom(code, f"exited with {finished.exit_code}") if finished.exit_code else None


def of_command(context: Context, side: Side, ran: Ran, symptom: Symptom) -> Outcome:
    """A changed source explains a failure better than its symptom does."""
    failure = describe(ran)
    if not ran.stage.startswith("build ") and (path := side.workspace.touched()):
        if not (ran.stage.startswith("gate ") and side.workspace.gates_may_remake(path)):
            return mutated(context, side, path, failure=failure)
    advice = [symptom.advice] if symptom.advice else _advice(context, side, ran, failure.output)
    reason = "; ".join([f"{ran.stage} {symptom.what} on the {side.role}", *advice])
    return charge(context, side, Outcome(symptom.code, reason, failure))


def mutated(
    context: Context, side: Side, path: str, how: str = "changed", failure: Failure | None = None
) -> Outcome:
    workspace, file = side.workspace, f"{side.workspace.tree}/{path}"
    # With no sandbox, a candidate's command can reach the control's files.
    is_candidates = how == "changed" and (
        context.executor.role_running_when_changed(file) == "candidate"
    )
    is_own = disk.relative_to(os.path.realpath(file), workspace.tree) and os.path.isfile(file)
    if how == "changed" and is_own and not workspace.snapshot.get(path):
        how = "added"
    reason = (
        f"a command {how} {path} on the {side.role}'s side; commands must leave the sources alone: "
        "write to the temporary folder, or name the path in the contract's `ignore` or, for a "
        "fixture that tests rewrite, in sandbox.writable"
    )
    if is_candidates and not is_own:
        reason = f"the candidate's command changed {path}, which both sides share; leave it alone"
    outcome = Outcome("mutated", reason, failure)
    return outcome if is_candidates else charge(context, side, outcome)


def remade(context: Context, side: Side, path: str) -> Outcome:
    """For a path that a build has left otherwise than it was fingerprinted."""
    if not side.workspace.snapshot.get(path):
        return mutated(context, side, path)
    reason = (
        f"building changed the fingerprinted file {path} on the {side.role}'s side; if it is "
        "generated, edit its source and generate it again, or put it under the contract's `ignore`"
    )
    return charge(context, side, Outcome("mutated", reason))


def charge(context: Context, side: Side, outcome: Outcome) -> Outcome:
    """Returns a candidate's fault. The control's is an error, which costs no round."""
    outcome = masked_outcome(outcome, context.executor.secrets)
    if side.role == "candidate":
        return outcome
    context.sides.distrust(side)
    if outcome.code == "mutated" and context.contract.in_checkouts:
        outcome = outcome._replace(reason=f"{outcome.reason}; then undo it in that checkout")
    details = {"failure": outcome.failure} if outcome.failure else {}
    raise Stop("control_failed", outcome.reason, **details)


def describe(ran: Ran) -> Failure:
    """The end of both streams, each given the room that the other leaves."""
    stderr = _last_lines(ran, ran.stderr, max(_TAIL // 2, _TAIL - ran.stdout[1]))
    stdout = _last_lines(ran, ran.stdout, _TAIL - len(stderr))
    # Both sides run at one path, which may be the baseline's and would send a reader there.
    text = "\n".join(filter(None, (stdout, stderr))).replace(ran.cwd + os.sep, "")
    return Failure(ran.stage, ran.finished.exit_code, _printable(text), ran.log.shown)


def _last_lines(ran: Ran, span: Span, size: int) -> str:
    text = tail(ran.log.path, span, size).strip()
    return text.partition("\n")[2] or text if span[1] > size else text


def _printable(text: str) -> str:
    text = re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", text).replace("\r\n", "\n").replace("\r", "\n")
    return "".join(c for c in text.expandtabs(4) if c.isprintable() or c == "\n")


def _advice(context: Context, side: Side, ran: Ran, output: str) -> list[str]:
    """Where the runner's own arrangements may be the cause."""
    is_offline = context.tier == "namespaces" and not context.contract.sandbox.network
    if is_offline and re.search(_NO_NETWORK, output, re.IGNORECASE):
        return ["the sandbox has no network unless sandbox.network is true"]
    if context.tier != "process" and re.search(_DENIED, output, re.IGNORECASE):
        return [
            "the sandbox may have refused a write: sandbox.writable opens an outside folder or a "
            "fixture, and a generated file belongs under `ignore`"
        ]
    is_candidate = side.role == "candidate"
    words = set(re.findall(r"[\w-]+", f"{output} {' '.join(ran.argv)}"))
    absent = _left_out(context, side, (is_candidate and context.checkout) or context.baseline)
    if is_candidate and context.checkout != context.baseline:  # the control did without the rest
        absent = [path for path in absent if not disk.lstat(f"{context.baseline}/{path}")]
    named = [p for p in absent if os.path.basename(p).lstrip(".").partition(".")[0] in words]
    advice = ["its output says what to fix" if is_candidate else "its output says why"]
    if named:
        why = "only what is in source_paths or shared_paths, and not ignored, is there"
        advice.append(f"the copy leaves out {', '.join(named[:4])}: {why}")
    return advice


def _left_out(context: Context, side: Side, root: str) -> list[str]:
    """What the checkout `root` has and a copy lacks."""
    workspace, contract = side.workspace, context.contract
    is_litter = Ignore(["!.env*"], {}, [], []).skips
    return [
        path
        for folder in ["", *sorted(f"{name}/" for name in workspace.source_folders)]
        for name in sorted(disk.names_in(f"{root}/{folder}"))
        if not disk.lstat(f"{workspace.tree}/{(path := folder + name)}")
        and not (is_litter(path, False) or within(path, contract.holdout_paths))
    ]
