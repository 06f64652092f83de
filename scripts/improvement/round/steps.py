"""What a build step and a gate have in common."""

from improvement.base import disk
from improvement.changes.policy import loads_itself
from improvement.changes.stand_ins import stand_ins
from improvement.model.contract import Gate, Step
from improvement.model.record import Check
from improvement.round import failures
from improvement.round.context import Context
from improvement.round.execution import Ran, Side
from improvement.round.failures import Symptom
from improvement.state.readings import output_as_expected


def run_step(context: Context, side: Side, kind: str, number: int, step: Step | Gate) -> Ran:
    stage = f"{kind} {step.name}"
    context.clock.announce(f"{stage}, on the {side.role}")
    log = f"{'warm-' * side.warm}{side.role}-{kind}-{number}.log"
    ran = context.executor.run(side, stage, step.argv, log, context.journal.seed_of(stage))
    side.workspace.restore_writable()
    return ran


def symptom_of(context: Context, ran: Ran, kind: str, step: Step | Gate) -> Symptom | None:
    secrets = context.executor.secrets
    symptom = failures.of_process(ran, f"{kind}_failed", context.contract.limits)
    if not symptom and not output_as_expected(step, ran.log.path, ran.stdout, secrets):
        return Symptom(f"{kind}_failed", f"printed nothing that matches {step.expect_stdout!r}")
    return symptom


def check_of(side: Side, ran: Ran, kind: str, step: Step | Gate, *, passed: bool) -> Check:
    ending = ran.finished.exit_code, ran.finished.wall_seconds, passed
    return Check(
        side.role, kind, step.name, ran.seed, *ending, ran.log.name, ran.stdout, warm=side.warm
    )


def planted(context: Context, side: Side) -> list[str]:
    """The products that would be refused as new files, since a later command could load them."""
    workspace, contract, known = side.workspace, context.contract, context.frozen.surroundings
    if not known:
        return []
    new: dict[str, bool] = {}
    loaded = []
    for path in workspace.additions():
        names, is_link = (
            disk.names_in(f"{workspace.tree}/{path}"),
            disk.is_link(f"{workspace.tree}/{path}"),
        )
        inside = [f"{path}/{name}" for name in names if not path.endswith("__pycache__")]
        new |= {path: is_link} | dict.fromkeys(inside, False)
        loaded += [path] * loads_itself(path, "link" if is_link else "file")
        loaded += [p for p in inside if loads_itself(p) and (".cargo/" in p or "/__init__." in p)]
    loaded += (path for path, _ in stand_ins(contract, known.modules, workspace.snapshot, new))
    return [path for path in loaded if path not in contract.allowed_changes]
