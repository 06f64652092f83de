"""Bringing a side to where it can be measured: its workspace, then the build, then the gates."""

from improvement.model.record import Outcome
from improvement.round.build import build
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.gates import given_by, pass_gates
from improvement.trees.snapshot import Delta
from improvement.workspace.copy import Copy

COSTLY_BUILD_SECONDS = 10.0


def ready_control(context: Context, number: int, role: str = "control") -> Side:
    """Round `number`'s tree (0: the baseline), checked once for as long as its workspace lasts."""
    context.clock.announce(f"preparing the {role}")
    side = context.sides.control(number, role)
    if side.workspace.built:
        context.sides.show(side.workspace)
    else:
        build(context, side, None)
    if not side.workspace.passed:
        pass_gates(context, side, None, is_baseline=not number)
    return side


def ready_candidate(context: Context, delta: Delta, control: Side) -> Side | Outcome:
    """On a cold build."""
    context.clock.announce("preparing the candidate")
    side = context.sides.candidate(delta, control)
    return build(context, side, control) or _pass_gates(context, side, control) or side


def ready_warm_candidate(context: Context, delta: Delta, control: Side) -> Side | None:
    """On the control's products, where that saves much. Whatever goes wrong proves nothing."""
    built = control.workspace.built
    if context.contract.in_checkouts or not built or built.seconds <= COSTLY_BUILD_SECONDS:
        return None
    context.clock.announce("preparing the candidate on the control's products")
    side = context.sides.candidate(delta, control, warm=True)
    assert isinstance(side.workspace, Copy)
    if build(context, side, control) or not side.workspace.has_other_products_than(
        control.workspace
    ):
        return None
    return None if _pass_gates(context, side, control) else side


def _pass_gates(context: Context, side: Side, control: Side) -> Outcome | None:
    refusal = pass_gates(context, side, control)
    if refusal and refusal.code == "output_differs" and _prints_otherwise_now(context, control):
        if not _back_to_build(context, side):
            return refusal
        return pass_gates(context, side, control)
    return refusal


def _prints_otherwise_now(context: Context, control: Side) -> bool:
    """What the control printed in an earlier round may have held a date, say."""
    printed = given_by(control)
    is_fresh = any(check.side == control.role for check in context.journal.checks)
    if is_fresh or not _back_to_build(context, control):
        return False
    is_baseline = control.role == "baseline" or not context.incumbent
    pass_gates(context, control, None, is_baseline=is_baseline)
    return given_by(control) != printed


def _back_to_build(context: Context, side: Side) -> bool:
    copy = side.workspace
    if not isinstance(copy, Copy) or copy.reset().damaged:
        return False
    copy.back_to_build()
    context.sides.show(copy)
    return True
