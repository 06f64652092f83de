"""The series that a candidate must win, one after the other."""

from improvement.model.record import Outcome
from improvement.model.series import Series
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.measure import measure
from improvement.verdict import plan


def win(
    context: Context, series: Series, control: Side, candidate: Side, proof: Series | None = None
) -> Series | Outcome:
    """Returns the series if the candidate passed it."""
    taken = measure(context, series, control, candidate, proof)
    return taken if isinstance(taken, Outcome) else plan.refusal(taken) or taken


def soak(context: Context, won: list[Series], control: Side, candidate: Side) -> Outcome | None:
    if not (series := plan.soak(context.contract, won, context.clock.left())):
        return None
    taken = win(context, series, control, candidate, won[0])
    return taken if isinstance(taken, Outcome) else None
