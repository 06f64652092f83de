"""Replies as values, rounded. `size` cuts them to length."""

from typing import Any

from improvement.base.errors import Json, Stop
from improvement.model import codec
from improvement.model.contract import Limits
from improvement.model.record import Brief, Incumbent, Outcome, Record, Summary
from improvement.model.series import Figure, Series, Verdict
from improvement.state import summary
from improvement.state.records import round_folder
from improvement.verdict import plan
from improvement.views import table
from improvement.views.size import FOR_PEOPLE

_FIGURES = ("gain", "interval", "pairs", "gain_over_baseline", "medians")
_FINDINGS = ("costs", "cautions", "waited", "changed", "holdout")
_MOST_NAMES = 8


def of_stop(stop: Stop) -> Json:
    details = {key: codec.encode(value) for key, value in stop.details.items() if value is not None}
    return of_outcome(Outcome(stop.code, stop.reason)) | details


def of_outcome(outcome: Outcome) -> Json:
    return Json(status=outcome.status, **codec.encode(outcome))


def of_round(record: Record) -> Json:
    reply = of_outcome(Outcome(record.code, record.reason)) | {"round": record.round}
    taken = plan.measured(record.series)
    reply |= _fields(record, _FIGURES)
    if runs := plan.runs(record):
        reply["runs"] = runs
    if record.look and not taken:
        look = record.look
        medians = {"control": look.remembered, "candidate": look.sample.value}
        reply |= rounded({"gain": look.gain, "pairs": 0, "medians": medians})
    if record.control in taken:
        reply |= by_name(taken[record.control].verdict, "members")
    for series in taken.values():  # the last, against the baseline, has every guard
        reply |= by_name(series.verdict, "guards")
    reply |= _fields(record, _FINDINGS) | tables(list(taken.values()))
    reply |= {"failure": codec.encode(record.failure)} if record.failure else {}
    return reply | {"evidence": round_folder(record.round)}


def of_series(series: Series) -> Json:
    """The figures of a measurement that is off the record."""
    assert series.verdict
    return figures(series.verdict) | tables([series])


def figures(found: Verdict | Incumbent | Brief) -> Json:
    named = by_name(found, "members", "guards") if isinstance(found, Verdict) else {}
    return _fields(found, _FIGURES) | named | _fields(found, _FINDINGS)


def by_name(verdict: Verdict | None, *keys: str) -> Json:
    orders = {"members": _telling_members, "guards": _telling_guards}
    return {
        key: {name: rounded(found[name].gain, 3) for name in orders[key](found)[:_MOST_NAMES]}
        for key in keys
        if (found := getattr(verdict, key, None))
    }


def _telling_members(members: dict[str, Figure]) -> list[str]:
    """The worst, and then the largest moves."""
    worst = min(members, key=lambda name: members[name].gain)
    return sorted(members, key=lambda name: (name != worst, -abs(members[name].gain)))


def _telling_guards(guards: dict[str, Figure]) -> list[str]:
    """Those that failed, then those in doubt."""
    ranks: dict[str | None, int] = {"fail": 0, "pass": 2}
    return sorted(guards, key=lambda name: (ranks.get(guards[name].decision, 1), guards[name].gain))


def tables(taken: list[Series]) -> Json:
    return {FOR_PEOPLE: {"tables": [table.of(series) for series in taken]}} if taken else {}


def standing(state: Summary, limits: Limits) -> Json:
    campaign = {
        "open": not summary.spent(state, limits),
        "rounds_left": limits.max_rounds - state.rounds,
        "no_gain_left": limits.max_no_gain - state.no_gain,
        "seconds_left": round(max(0.0, limits.wall_seconds - state.seconds), 1),
    }
    return {"campaign": campaign, "head": state.head}


def _fields(found: object, keys: tuple[str, ...]) -> Json:
    values = {key: getattr(found, key, None) for key in keys}
    return {key: rounded(codec.encode(v)) for key, v in values.items() if v not in (None, [], {})}


def rounded(value: Any, digits: int = 6) -> Any:
    if isinstance(value, dict):
        return {key: rounded(item, digits) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item, digits) for item in value]
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value
