"""`status`: where a campaign stands."""

import json

from improvement.audit.checksums import check_recent
from improvement.base.errors import Json, Stop
from improvement.model.frozen import ContractChange, Generation
from improvement.model.record import Brief, Record
from improvement.state import summary
from improvement.state.campaign import Campaign
from improvement.state.records import record_of
from improvement.views import replies


def run(state: str, round: int | None) -> Json:
    campaign = Campaign(state)
    try:
        return _look(campaign, round)
    except Stop as stop:
        if stop.code != "corrupt":
            raise
        return _look(campaign, round)  # a round may have ended between two reads


def _look(campaign: Campaign, number: int | None) -> Json:
    state, limits = campaign.summary(), campaign.contract.limits
    check_recent(campaign, state)
    opening = campaign.unfinished(state)
    if number is not None and not (opening and number == opening.round):
        return _detail(campaign.record(number)) | replies.standing(state, limits)
    reply: Json = {"status": "ready"}
    if opening:
        progress = {"round": opening.round} | campaign.progress(opening.round)
        if campaign.busy() or campaign.has(record_of(opening.round)):
            reply = {"status": "running", "progress": replies.rounded(progress)}
        else:
            reply["reason"] = f"round {opening.round} was cut off; the next `evaluate` records it"
            _, state = campaign.cut_off(state, opening)
    if limit := summary.spent(state, limits):
        reply = {"status": "stopped", "code": limit}
    incumbent = state.incumbent
    reply |= {
        "objective": replies.clip(campaign.contract.objective, 120),
        "incumbent": incumbent and {"round": incumbent.round} | replies.figures(incumbent),
        "sandbox": state.sandbox or campaign.frozen.sandbox,
        "recent": [_brief(round) for round in state.recent],
    }
    if lineage := campaign.frozen.lineage:
        reply["lineage"] = _lineage(lineage)
    reply |= replies.standing(state, limits)
    while len(reply["recent"]) > 1 and replies.size(reply) >= replies.LIMIT:
        del reply["recent"][0]
    return reply


def _brief(round: Brief) -> Json:
    brief = {"round": round.round, "code": round.code} | replies.figures(round)
    return brief | ({"note": replies.clip(round.note, 80)} if round.note else {})


def _detail(record: Record) -> Json:
    about = {
        key: getattr(record, key)
        for key in ("note", "author", "started", "seconds", "control", "sandbox")
    }
    return replies.of_round(record) | {
        key: value for key, value in about.items() if value is not None
    }


def _interest(change: ContractChange) -> tuple[bool, bool]:
    """Thresholds first, as they are what an auditor looks for; budgets last."""
    is_budget = change.key.startswith(("limits", "objective"))
    return is_budget, not isinstance(change.was, int | float)


def _lineage(lineage: list[Generation]) -> Json:
    """The report has every generation and every change in full."""
    parent = lineage[-1]
    changes = [
        replies.clip(f"{c.key}: {json.dumps(c.was)} -> {json.dumps(c.now)}", 70)
        if not c.key.startswith("holdout")
        else f"{c.key}: changed"
        for c in sorted(parent.contract_changes, key=_interest)
    ]
    return {
        "generation": len(lineage) + 1,
        "parent_head": parent.head,
        "parent_incumbent": parent.incumbent and parent.incumbent.round,
        "contract_changes": changes[:4] + ([f"and {len(changes) - 4} more"] if changes[4:] else []),
    }
