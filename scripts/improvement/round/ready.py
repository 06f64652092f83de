"""Bringing a side to where it can be measured: its workspace, then the build, then the gates."""

from improvement.model.record import Outcome
from improvement.round import failures, rebuild
from improvement.round.build import build
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.gates import given_by, pass_gates, unlike
from improvement.trees.snapshot import Delta

COSTLY_BUILD_SECONDS = 10.0


def ready_control(context: Context, number: int, role: str = "control") -> Side:
    """Round `number`'s tree (0: the baseline), checked once for as long as its workspace lasts.

    No outcome comes back from its stages, since a control's fault is raised.
    """
    context.clock.announce(f"preparing the {role}")
    side = context.sides.control(number, role)
    if side.workspace.built:
        context.sides.show(side.workspace)
    else:
        build(context, side, _baseline_for(context, number) if context.contract.build else None)
    if not side.workspace.passed:
        _check_control(context, side, number)
    return side


def ready_candidate(context: Context, delta: Delta, control: Side) -> Side | Outcome:
    """On a cold build."""
    context.clock.announce("preparing the candidate")
    side = context.sides.candidate(delta, control)
    return build(context, side, control) or _check_candidate(context, side, control) or side


def ready_warm_candidate(context: Context, delta: Delta, control: Side) -> Side | None:
    """On the control's products, where that saves much. Whatever goes wrong proves nothing."""
    built = control.workspace.built
    if context.contract.in_checkouts or not built or built.seconds <= COSTLY_BUILD_SECONDS:
        return None
    context.clock.announce("preparing the candidate on the control's products")
    side = context.sides.candidate(delta, control, warm=True)
    if build(context, side, control):
        return None
    changed = side.workspace.products_unlike(control.workspace)
    if not changed or changed <= rebuild.always_rewritten(context, control):
        return None
    return None if pass_gates(context, side, control) else side


def _baseline_for(context: Context, number: int) -> Side | None:
    """An incumbent that is built again may keep no more than it could as a candidate."""
    if not number or context.contract.in_checkouts:
        return None
    return ready_control(context, 0, "baseline")


def _check_control(context: Context, control: Side, number: int) -> None:
    baseline = None if context.contract.build else _baseline_for(context, number)
    pass_gates(context, control, None, is_baseline=not number, leaving_as=baseline)


def _check_candidate(context: Context, side: Side, control: Side) -> Outcome | None:
    """A gate's refusal stands only if the control would pass today, and prints the same twice."""
    refusal = pass_gates(context, side, control)
    if context.purpose == "calibrate":  # there, both sides are the control
        return refusal
    while refusal and refusal.code in ("gate_failed", "output_differs"):
        is_fresh = any(c.side == control.role and c.kind == "gate" for c in context.journal.checks)
        given, failed = given_by(control), context.journal.checks[-1].name
        if (is_fresh and refusal.code == "gate_failed") or not _back_to_build(context, control):
            break
        _check_control(context, control, context.incumbent if control.role == "control" else 0)
        varying = unlike(context, given_by(control), given)
        if varying and is_fresh:
            reason = f"gate {varying[0]} gives another result each time on the {control.role}"
            remedy = "keep timings and unseeded chance out of its output, or drop same_output"
            return failures.charge(context, control, Outcome(refusal.code, f"{reason}; {remedy}"))
        if not (
            failed in varying and _back_to_build(context, side)
        ):  # it may have printed a date, say
            break
        refusal = pass_gates(context, side, control)
    return refusal


def _back_to_build(context: Context, side: Side) -> bool:
    if not side.workspace.back_to_build():
        return False
    context.sides.show(side.workspace)
    return True
