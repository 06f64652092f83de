"""The holdout: a second benchmark, of which no more than pass or fail gets out."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from improvement.base.errors import Stop
from improvement.model.record import Outcome
from improvement.model.series import Series
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.measure import check_untouched
from improvement.round.ready import ready_control
from improvement.round.win import win
from improvement.verdict import plan

_FAILED = Outcome("holdout", "the candidate did not pass the holdout; try a more general change")


def win_holdout(context: Context, controls: dict[int, Side], candidate: Side) -> Outcome | None:
    contract = context.contract
    if not contract.holdout:
        return None
    # The baseline must be ready before the holdout's files arrive.
    if context.incumbent:
        controls[0] = controls.get(0) or ready_control(context, 0, "baseline")
    sides = [*controls.values(), candidate]
    try:
        with holdout_present(context, sides):
            series = plan.proof(contract, "holdout", context.summary)
            taken = win(context, series, controls[context.incumbent], candidate)
            if isinstance(taken, Series) and plan.needs_baseline(contract, taken, context.summary):
                taken = win(
                    context, plan.against_baseline(contract, "holdout"), controls[0], candidate
                )
            if isinstance(taken, Outcome):
                return _FAILED
            return _FAILED if check_untouched(context, sides, by_content=True) else None
    except OSError as error:
        raise Stop(
            "io", f"during the holdout: {error.strerror}; cure that, then run again"
        ) from None
    except Stop as stop:
        if stop.code != "control_failed":
            raise
        reason = "the holdout fails on the control; its owner can read the round's log"
        raise Stop(stop.code, reason) from None


@contextmanager
def holdout_present(context: Context, sides: list[Side]) -> Iterator[None]:
    """The sides must be reset and untouched. One that cannot be brought back is discarded."""
    for side in sides:
        context.sides.set_holdout(side, present=True)
    try:
        yield
    finally:
        for side in sides:
            workspace, is_concealed = side.workspace, False
            with suppress(Stop, OSError):
                if workspace.passed and not (workspace.reset().damaged or workspace.touched()):
                    context.sides.set_holdout(side, present=False)
                    is_concealed = True
            if not is_concealed:
                workspace.discard()
