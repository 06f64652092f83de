"""`init`: a new campaign."""

from improvement.base.errors import Json
from improvement.round.freeze import freeze, pairs_to_win, read_contract
from improvement.state.campaign import Campaign
from improvement.views import replies


def run(contract: str, baseline: str, state: str, parent: str | None) -> Json:
    terms = read_contract(contract)
    files, pairs = freeze(terms, baseline, state, parent), pairs_to_win(terms, "benchmark")
    campaign = Campaign(state)
    return {
        "status": "ready",
        "reason": f"{files} files frozen; a win will take at least {pairs} pairs",
        "files": files,
        "least_pairs": pairs,
        "sandbox": campaign.frozen.sandbox,
    } | replies.standing(campaign.summary(), terms.limits)
