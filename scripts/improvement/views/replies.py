"""Replies as values. An agent pays for every byte, so they are rounded and cut to size."""

import json
from typing import Any

from improvement.base.errors import Json, Stop
from improvement.model import codec
from improvement.model.contract import Limits
from improvement.model.record import Brief, Incumbent, Outcome, Record, Summary
from improvement.model.series import Verdict
from improvement.state import summary
from improvement.state.records import round_folder

LIMIT, LONG_LIMIT = 1000, 4000
_FIGURES = ("gain", "interval", "pairs", "gain_over_baseline", "medians", "changed", "holdout")
_LONG = ("failure", "problems")


def of_stop(stop: Stop) -> Json:
    details = {key: codec.encode(value) for key, value in stop.details.items() if value is not None}
    return of_outcome(Outcome(stop.code, stop.reason)) | details


def of_outcome(outcome: Outcome) -> Json:
    return Json(status=outcome.status, **codec.encode(outcome))


def of_round(record: Record) -> Json:
    reply = of_outcome(Outcome(record.code, record.reason)) | {"round": record.round}
    reply |= figures(record) | ({"failure": codec.encode(record.failure)} if record.failure else {})
    return reply | {"evidence": round_folder(record.round)}


def figures(found: Record | Verdict | Incumbent | Brief) -> Json:
    values = {key: getattr(found, key, None) for key in _FIGURES}
    return {key: rounded(codec.encode(value)) for key, value in values.items() if value is not None}


def standing(state: Summary, limits: Limits) -> Json:
    campaign = {
        "open": not summary.spent(state, limits),
        "rounds_left": limits.max_rounds - state.rounds,
        "no_gain_left": limits.max_no_gain - state.no_gain,
        "seconds_left": round(max(0.0, limits.wall_seconds - state.seconds), 1),
    }
    return {"campaign": campaign, "head": state.head}


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def encode(reply: Json) -> str:
    """ASCII, so that no locale and no odd file name can break it."""
    return json.dumps(reply, allow_nan=False)


def size(reply: Json) -> int:
    return len(encode(reply)) + 1


def fit(reply: Json) -> Json:
    """Shortens the longest text until the reply is within its limit, keeping both of its ends."""
    limit = LONG_LIMIT if any(key in reply for key in _LONG) else LIMIT
    while size(reply) >= limit:
        holder, key = max(_texts(reply), key=lambda place: len(json.dumps(place[0][place[1]])))
        text = holder[key]
        keep = len(text) * 9 // 20 - 2
        if len(json.dumps(text)) < 90:
            if not reply.get("problems"):
                break
            del reply["problems"][-1]
        elif key == "output":
            holder[key] = text[-2 * keep :]
        else:
            holder[key] = f"{text[:keep]}...{text[-keep:]}"
    return reply


def _texts(holder: Any) -> list[tuple[Any, Any]]:
    places = []
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, str):
            places.append((holder, key))
        elif isinstance(value, dict | list):
            places += _texts(value)
    return places


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value
