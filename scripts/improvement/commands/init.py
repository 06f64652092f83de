"""`init`: a new campaign, or the next generation of one."""

import os

from improvement.audit.walk import Audit
from improvement.base import disk, locks
from improvement.base.errors import Json, Stop
from improvement.contract.keys import SOAK
from improvement.model.codec import encode
from improvement.round.freeze import freeze, pairs_to_win, read_contract
from improvement.round.going_on import go_on
from improvement.state import lineage
from improvement.state.campaign import Campaign
from improvement.state.records import LOCK
from improvement.views import going_on, progress, replies


def run(contract: str | None, baseline: str | None, state: str, parent: str | None) -> Json:
    if not (parent or (contract and baseline)):
        raise Stop(
            "usage", "give --contract and --baseline for a new campaign, or --parent to go on"
        )
    terms, doubt = read_contract(contract) if contract else None, ""
    earlier = _sound_parent(parent, state) if parent else None
    if earlier and not terms:
        terms = earlier.contract
        if earlier.frozen.format == 1:  # which had no soak, so none was chosen
            terms = terms.with_soak(SOAK["soak_seconds"].default)
    assert terms
    if baseline:
        files = freeze(terms, baseline, state, earlier)
    else:
        assert earlier
        files, doubt = go_on(earlier, terms, state, progress.show)
    campaign, pairs = Campaign(state), pairs_to_win(terms, "benchmark")
    reply = {
        "status": "ready",
        "reason": f"{files} files frozen; a win will take at least {pairs} pairs",
        "files": files,
        "least_pairs": pairs,
        "sandbox": campaign.frozen.sandbox,
    }
    if earlier:
        reply |= _descent(campaign, doubt)
    return reply | replies.standing(campaign.summary(), terms.limits)


def _sound_parent(folder: str, state: str) -> Campaign:
    """Its lock stays shared until this process ends, so that no round begins in it meanwhile."""
    if disk.relative_to(os.path.realpath(state), os.path.realpath(folder)):
        raise Stop(
            "bad_state", f"{state} lies in the parent; give --state a new directory beside it"
        )
    try:
        parent = Campaign(folder)
        if parent.contract.comparison:
            raise Stop("bad_state", "`compare` kept its evidence; only a campaign can go on")
        if parent.has(LOCK) and locks.acquire(parent.path(LOCK), shared=True) is None:
            raise Stop("locked", "a round is running; wait for it to end")
        for file, reason in Audit(parent).damage.items():
            raise Stop("corrupt", reason, file=file)
    except Stop as stop:
        reason = stop.reason.replace("check --state", "check --parent")
        raise Stop(stop.code, f"in the parent, {reason}", **stop.details) from None
    return parent


def _descent(campaign: Campaign, doubt: str) -> Json:
    """`doubt` is why the incumbent had to win again, if it had to."""
    parent, state = campaign.frozen.lineage[-1], campaign.summary()
    reply: Json = {
        "generation": campaign.frozen.generation,
        "false_accept_bound": lineage.false_accept_bound(campaign.frozen),
        "incumbent": state.control or None,
    }
    if not parent.continued:
        facts = {"baseline_is_parents_best": parent.baseline_is_its_best}
        return reply | facts | {"reason": going_on.new_baseline(parent)}
    if not parent.incumbent:
        return reply | {"reason": "the baseline is the same, and the parent had no incumbent"}
    name = f"round {parent.incumbent.round}"
    if not doubt:
        return reply | {"reason": f"{name} passed the gates again, and is still the incumbent"}
    again = campaign.record(state.records)
    reply["again"] = {"round": again.round, "code": again.code} | replies.figures(state.recent[-1])
    reply |= {"failure": encode(again.failure)} if again.failure else {}
    said = f"{name} had to win again, as {doubt}, and"
    if state.incumbent:
        return reply | {"reason": f"{said} did so in round {again.round}: {again.reason}"}
    lost = f"the baseline is the control, `export --round {parent.incumbent.round}` has the tree"
    lost += ", and the parent is as it was"
    return reply | {"reason": f"{said} did not: {lost}. Round {again.round} says: {again.reason}"}
