"""`evaluate`: the lock, the runner, the ledger and the budget, and then one round."""

from improvement.audit.checksums import check_history
from improvement.base.errors import Json, Stop
from improvement.round.clock import Clock
from improvement.round.context import open_context
from improvement.round.environment import start_launcher
from improvement.round.play import referee
from improvement.state import summary
from improvement.state.campaign import Campaign
from improvement.state.ledger import Ledger
from improvement.views import going_on, progress, replies


def run(state: str, candidate: str, note: str | None, author: str | None, retry: bool) -> Json:
    campaign = Campaign(state)
    frozen, limits = campaign.frozen, campaign.contract.limits
    book = Ledger(campaign)
    clock = Clock([book.report, progress.show])
    going_on.check_runner(campaign)
    launcher, commit = start_launcher(frozen), None
    book.recover()
    try:
        if limit := summary.spent(book.state, limits):
            raise Stop(limit, going_on.spent(limit))
        clock.allow(limits.wall_seconds - book.state.seconds)
        parts = campaign, frozen, book.state, candidate, launcher, clock, book.log
        with open_context("round", *parts) as context:
            cache, key = context.cache, campaign.frozen_head
            sound = check_history(campaign, book.records, cache.take("evidence", key) or {})
            cache.save("evidence", key, sound)
            record = referee(context, book, note, author, retry)
            reply, commit = replies.of_round(record), record.candidate.git_commit
    except Stop as stop:
        reply = replies.of_stop(stop)
    book.release()
    return going_on.pointed(reply, campaign, commit) | replies.standing(book.state, limits)
