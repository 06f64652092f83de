"""Replies as values. An agent pays for every byte, so they are rounded and cut to size."""

import json
from typing import Any

from improvement.base import amounts
from improvement.base.errors import Json, Stop, status_of
from improvement.state import summary
from improvement.state.records import round_folder

LIMIT, LONG_LIMIT = 1000, 4000
_FIGURES = ("gain", "interval", "pairs", "gain_over_baseline", "medians", "changed", "holdout")
_LONG = ("failure", "problems")


def of_stop(stop: Stop) -> Json:
    return {"status": status_of(stop.code), "code": stop.code, "reason": stop.reason} | stop.details


def of_round(record: Json) -> Json:
    reply = {key: record[key] for key in ("status", "code", "reason", "round")} | figures(record)
    if "failure" in record:
        reply["failure"] = dict(record["failure"])
    return reply | {"evidence": round_folder(record["round"])}


def figures(found: Json) -> Json:
    return {key: _rounded(found[key]) for key in _FIGURES if found.get(key) is not None}


def standing(state: Json, limits: Json) -> Json:
    return {"campaign": summary.budget(state, limits), "head": state["head"]}


def amount(gain: float, benchmark: Json) -> str:
    return amounts.amount(gain, amounts.is_relative(benchmark))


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


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value
