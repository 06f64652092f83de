"""`evaluate`: the lock, the runner, the ledger and the budget, and then one round."""

from importlib import import_module

from improvement import process
from improvement.base import identity
from improvement.base.errors import Json, Stop
from improvement.round import environment as toolchain
from improvement.round.clock import Clock
from improvement.state import summary
from improvement.state.campaign import Campaign
from improvement.state.ledger import Ledger
from improvement.views import progress, replies


def run(state: str, candidate: str, note: str | None, author: str | None, retry: bool) -> Json:
    campaign = Campaign(state)
    book, limits = Ledger(campaign), campaign.contract["limits"]
    clock = Clock([book.report, progress.show])

    def meanwhile() -> None:
        identity.check(campaign.frozen["runner"])
        book.recover()
        import_module("improvement.round.play")

    # The stages are imported after the fork: that hides the sandbox's set-up, and keeps it lean.
    launcher = process.start(
        campaign.contract["sandbox"], toolchain.roots(campaign.frozen), meanwhile
    )
    from improvement.round.play import referee
    from improvement.round.trial import Trial

    try:
        if limit := summary.spent(book.state, limits):
            raise Stop(limit, f"limits.{limit} has ended this campaign; see `init --parent`")
        clock.allowed = limits["wall_seconds"] - book.state["seconds"]
        trial = Trial(campaign, book.state, candidate, launcher, clock, book.log)
        reply = replies.of_round(referee(trial, book, note, author, retry))
    except Stop as stop:
        reply = replies.of_stop(stop)
    return reply | replies.standing(book.state, limits)
