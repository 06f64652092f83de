"""The reply of `compare`."""

import re

from improvement.base.errors import Json
from improvement.compare import differences
from improvement.model.contract import Contract
from improvement.model.record import Outcome
from improvement.model.series import Series
from improvement.state.campaign import Campaign
from improvement.verdict import comparison, plan
from improvement.views import replies, table
from improvement.views.size import FOR_PEOPLE
from improvement.views.table import Table

_SIDES = {"candidate": "HEAD", "control": "BASE", "baseline": "BASE"}
_NEXT_STEPS = {
    "interrupted": "interrupted by a signal; run the command again",
    "unnoticed": "{}; if the code lies elsewhere, give --contract one from `template --allow`",
}
_RANKS = {"worse": 1, "unsure": 2, "same": 3, "better": 4}


def reply(campaign: Campaign, warnings: list[str], *, is_kept: bool) -> Json:
    contract, record = campaign.contract, campaign.record(1)
    found = replies.of_outcome(Outcome(record.code, record.reason, record.failure))
    if record.code == "unchanged":
        reason = record.reason if record.candidate.changes else "no file differs from what BASE ran"
        found = _answered(contract, "same", reason, is_won=False)
    elif record.code in ("gain_proven", "no_gain", *comparison.ANSWERS):
        answer, is_won = comparison.answer(record.series), record.code == "gain_proven"
        found = _answered(contract, answer, record.reason, is_won=is_won)
    series = comparison.deciding(record.series)
    if series and series.verdict:
        if found["code"] == "unsure" and series.verdict.code == "no_gain":  # a claim is refuted
            found["status"] = "rejected"
        people = found.get(FOR_PEOPLE, {}) | {"tables": [_table(contract, series)]}
        found |= replies.figures(series.verdict) | {"runs": plan.runs(record), FOR_PEOPLE: people}
    # With no claim nothing is refereed, so what a cheat could do goes unsaid.
    cautions = warnings + ((record.cautions or []) if contract.is_strict else [])
    notes = {"differences": differences.of(campaign, record), "cautions": cautions}
    found |= {key: texts for key, texts in notes.items() if texts}
    return in_its_words(found | ({"head": campaign.summary().head} if is_kept else {}), is_kept)


def least_favourable(found: list[Json], *, is_strict: bool) -> Json:
    """The last has more of HEAD's files. Only a claim fails because BASE's do not fit the rest."""
    counted = [each for each in found if is_strict or each is found[-1] or each["code"] in _RANKS]
    return min(counted, key=lambda each: (each["status"] == "ok", _RANKS.get(each["code"], 0)))


def in_its_words(found: Json, is_kept: bool = False) -> Json:
    """The stages speak of a candidate and its control."""

    def renamed(text: str) -> str:
        return re.sub(rf"\bthe ({'|'.join(_SIDES)})\b", lambda side: _SIDES[side[1]], text)

    reason = renamed(found["reason"]).replace("benchmark.max_member_loss", "--max-loss")
    found = found | {"reason": _NEXT_STEPS.get(found["code"], "{}").format(reason)}
    if "differences" in found:
        found["differences"] = [*map(renamed, found["differences"])]
    if "failure" in found and not is_kept:
        found["failure"] |= {"log": "not kept"}
    return found


def _answered(contract: Contract, answer: str, reason: str, *, is_won: bool) -> Json:
    is_ok = is_won or (answer == "same" and not contract.is_strict)
    status = "ok" if is_ok else "inconclusive" if answer == "unsure" else "rejected"
    headline = answer.upper()
    if contract.is_strict:
        headline = f"CLAIM {'PROVEN' if is_won else 'NOT PROVEN'} ({answer})"
    return {"status": status, "code": answer, "reason": reason, FOR_PEOPLE: {"headline": headline}}


def _table(contract: Contract, series: Series) -> Table:
    assert series.verdict
    members = series.verdict.members or {}
    answers = {n: comparison.of_figure(each, -series.rule.minimum) for n, each in members.items()}
    answers |= {name: "worse" for name, each in members.items() if each.decision == "fail"}
    heads, rows = table.of(series, table.metric_name(contract.benchmarks[series.benchmark]))
    rows = [r._replace(remark=answers[r.name]) if r.kind == "member" else r for r in rows]
    return Table([heads[0], "BASE", "HEAD", *heads[3:]], rows)
