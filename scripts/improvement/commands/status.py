"""`status`: where a campaign stands."""

import json

from improvement.audit.checksums import check_recent
from improvement.base.errors import Json, Stop
from improvement.model import codec
from improvement.model.frozen import ContractChange, Generation
from improvement.model.record import Brief, Record, Summary
from improvement.state import summary
from improvement.state.campaign import Campaign
from improvement.state.records import record_of
from improvement.verdict import phrases, plan
from improvement.verdict.rules import baseline_rule
from improvement.views import replies, size, table, text

_MOST_VERSIONS = 6  # the report has all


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
    elif "waited" in (progress := campaign.progress(state.records + 1)) and campaign.busy():
        reply = {"status": "running", "progress": replies.rounded(progress)}  # not yet opened
    if limit := summary.spent(state, limits):
        reply = {"status": "stopped", "code": limit}
    winner = campaign.record(state.control) if state.incumbent else None
    reply |= {
        "objective": size.clip(campaign.contract.objective, 120),
        "incumbent": winner and _incumbent(winner),
        "sandbox": state.sandbox or campaign.frozen.sandbox,
        "recent": [_brief(round) for round in state.recent],
    }
    if lineage := campaign.frozen.lineage:
        reply["lineage"] = _lineage(lineage)
    reply |= replies.standing(state, limits)
    while len(reply["recent"]) > 1 and size.size(reply) >= size.STATUS_LIMIT:
        del reply["recent"][0]
    return reply | {size.FOR_PEOPLE: _for_people(campaign, state, winner)}


def _incumbent(winner: Record) -> Json:
    """Its members, and its guards with a loss, are against the baseline."""
    return {
        "round": winner.round,
        "gain_over_baseline": replies.rounded(winner.gain_over_baseline),
        "location": winner.candidate.path,
        "fingerprint": winner.candidate.tree,
    } | replies.by_name(plan.last_measured(winner).verdict, "members", "guards")


def _for_people(campaign: Campaign, state: Summary, winner: Record | None) -> Json:
    rule, unit, shown = baseline_rule(campaign.contract.benchmark), None, Json()
    if winner:
        series, tree = plan.last_measured(winner), winner.candidate
        assert series.verdict
        unit = series.verdict.unit
        gain = phrases.change(winner.gain_over_baseline or 0, rule, unit)
        shown["tables"] = [table.of(series, table.metric_name(campaign.contract.benchmark))]
        shown["incumbent"] = [
            f"round {winner.round}, {gain} than the baseline",
            f"from {tree.path}",
            f"fingerprint {tree.tree}",
        ]
    rows = [
        [
            str(brief.round),
            brief.code,
            "" if brief.gain is None else phrases.change(brief.gain, rule, unit),
            size.clip(brief.note, 80),
        ]
        for brief in state.recent
    ]
    return shown | {"recent": text.columns(rows, (0, 2))}


def _brief(round: Brief) -> Json:
    brief = {"round": round.round, "code": round.code} | replies.figures(round)
    return brief | ({"note": size.clip(round.note, 80)} if round.note else {})


def _detail(record: Record) -> Json:
    keys = ("note", "author", "started", "seconds", "control", "sandbox", "machine", "versions")
    about = {key: getattr(record, key) for key in keys} | {"dirty": record.candidate.dirty}
    if record.versions:
        about["versions"] = dict(list(record.versions.items())[:_MOST_VERSIONS])
    known = {key: codec.encode(value) for key, value in about.items() if value not in (None, {})}
    return replies.of_round(record) | known


def _interest(change: ContractChange) -> tuple[bool, bool]:
    """Thresholds first, as they are what an auditor looks for; budgets last."""
    is_budget = change.key.startswith(("limits", "objective"))
    return is_budget, not isinstance(change.was, int | float)


def _lineage(lineage: list[Generation]) -> Json:
    """The report has every generation and every change in full."""
    parent = lineage[-1]
    changes = [
        size.clip(f"{c.key}: {json.dumps(c.was)} -> {json.dumps(c.now)}", 70)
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
