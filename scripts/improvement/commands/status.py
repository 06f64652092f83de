"""`status`: where a campaign stands."""

from improvement.audit.checksums import check_recent
from improvement.base import identity
from improvement.base.errors import Json, Stop
from improvement.base.paths import within
from improvement.changes.patch import write_patch
from improvement.model import codec
from improvement.model.frozen import Frozen
from improvement.model.record import Brief, Record, Summary
from improvement.model.series import Rule
from improvement.state import summary
from improvement.state.campaign import Campaign
from improvement.state.records import record_of
from improvement.state.store import Store
from improvement.verdict import phrases, plan
from improvement.verdict.rules import baseline_rule
from improvement.views import going_on, replies, size, table, text, words

_MOST_VERSIONS = 6  # the report has all
_MOST_PATHS = 8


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
        return _detail(campaign, campaign.record(number)) | replies.standing(state, limits)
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
        reply = {"status": "stopped", "code": limit, "reason": going_on.spent(limit)}
    try:
        identity.check(campaign.frozen.runner)
    except Stop as stop:
        reply |= {"reason": stop.reason, "runner_drift": True}
    reply = going_on.pointed(reply, campaign)
    if campaign.contract.comparison and state.records and not opening:
        reply["reason"] = campaign.record(state.records).reason
    winner = campaign.record(state.control) if state.incumbent else None
    reply |= {
        "objective": size.clip(campaign.contract.objective, 120),
        **_terms(campaign, state),
        "incumbent": winner and _incumbent(winner),
        "sandbox": state.sandbox or campaign.frozen.sandbox,
        "recent": [_brief(round) for round in state.recent],
    }
    earlier = _earlier(campaign.frozen)
    reply |= (
        {"earlier": [{"generation": n} | _brief(brief) for n, brief in earlier]} if earlier else {}
    )
    if campaign.frozen.lineage:
        reply["lineage"] = going_on.of_lineage(campaign.frozen, state)
    reply |= replies.standing(state, limits)
    _drop_rounds(reply)
    return reply | {size.FOR_PEOPLE: _for_people(campaign, state, winner, earlier)}


def _drop_rounds(reply: Json) -> None:
    """Until it fits: the oldest of the longer list, but an earlier baseline's winners last."""
    earlier, recent = reply.get("earlier", []), reply["recent"]
    while size.size(reply) >= size.STATUS_LIMIT and max(len(earlier), len(recent)) > 1:
        if len(recent) > len(earlier):
            del recent[0]
        else:
            earlier.remove(next((r for r in earlier if r["code"] != "gain_proven"), earlier[0]))


def _terms(campaign: Campaign, state: Summary) -> Json:
    """What an agent needs to know before it changes anything."""
    contract = campaign.contract
    allowed, benchmark = contract.allowed_changes, contract.benchmark
    protected = [path for path in contract.protected_paths if within(path, allowed)]
    rule = plan.proof(contract, "benchmark", state).rule
    return {
        "baseline": campaign.frozen.baseline.path,
        "allowed_changes": going_on.few(allowed, _MOST_PATHS),
        **({"protected_paths": going_on.few(protected, _MOST_PATHS)} if protected else {}),
        "benchmark": size.clip(words.command(benchmark.argv), 120),
        "measure": table.metric_name(benchmark),
        "direction": benchmark.direction,
        "minimum": {"relative" if rule.relative else "absolute": rule.minimum},
    }


def _earlier(frozen: Frozen) -> list[tuple[int, Brief]]:
    """The last winners and the last rounds on earlier baselines. `recent` has this baseline's."""
    generations = enumerate(frozen.before_rebase, 1)
    rounds = [(number, brief) for number, generation in generations for brief in generation.notes]
    won = [round for round in rounds if round[1].code == "gain_proven"]
    return sorted(
        {*won[-summary.RECENT :], *rounds[-summary.RECENT :]}, key=lambda r: (r[0], r[1].round)
    )


def _incumbent(winner: Record) -> Json:
    """Its members, and its guards with a loss, are against the baseline."""
    return {
        "round": winner.round,
        "gain_over_baseline": replies.rounded(winner.gain_over_baseline),
        "location": winner.candidate.path,
        "fingerprint": winner.candidate.tree,
    } | replies.by_name(plan.last_measured(winner).verdict, "members", "guards")


def _for_people(
    campaign: Campaign, state: Summary, winner: Record | None, earlier: list[tuple[int, Brief]]
) -> Json:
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
    shown["recent"] = text.columns([_row(brief, rule, unit) for brief in state.recent], (0, 2))
    rows = [
        [f"generation {n}", *_row(brief, going_on.rule_of(campaign.frozen, n), None)]
        for n, brief in earlier
    ]
    return shown | {"earlier": text.columns(rows, (1, 3))}


def _row(brief: Brief, rule: Rule, unit: str | None) -> list[str]:
    gain = "" if brief.gain is None else phrases.change(brief.gain, rule, unit)
    return [str(brief.round), brief.code, gain, size.clip(brief.note, 80)]


def _brief(round: Brief) -> Json:
    brief = {"round": round.round, "code": round.code} | replies.figures(round)
    return brief | ({"note": size.clip(round.note, 80)} if round.note else {})


def _detail(campaign: Campaign, record: Record) -> Json:
    if record.format == 1 and record.control:  # its counts are against the baseline
        own = Store(campaign).changes(record.candidate.changes, campaign.delta(record.control))
        record = record._replace(changed=write_patch(own, len))
    keys = ("note", "author", "started", "seconds", "control", "sandbox", "machine", "versions")
    about = {key: getattr(record, key) for key in keys} | {"dirty": record.candidate.dirty}
    if record.versions:
        about["versions"] = dict(list(record.versions.items())[:_MOST_VERSIONS])
    known = {key: codec.encode(value) for key, value in about.items() if value not in (None, {})}
    return replies.of_round(record) | known
