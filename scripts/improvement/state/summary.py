"""What `state.json` holds: the records folded into a size that does not grow. Pure."""

from improvement.base.errors import Json

RECENT = 10


def initial(head: str) -> Json:
    return {
        "head": head,
        "records": 0,
        "rounds": 0,
        "no_gain": 0,
        "seconds": 0.0,
        "incumbent": None,
        "sandbox": None,
        "programs": {},
        "recent": [],
    }


def counts(record: Json) -> bool:
    """Whether a round is charged. Once there are samples it has had its chance of a false win."""
    sampled = any(series["pairs"] or series["warmup"] for series in record.get("series", []))
    return sampled or record["status"] != "error"


def advance(summary: Json, record: Json, head: str) -> Json:
    won = record["status"] == "accepted"
    incumbent = summary["incumbent"]
    if won:
        incumbent = {
            "round": record["round"],
            "gain_over_baseline": record["gain_over_baseline"],
            "tree": record["candidate"]["tree"],
        }
    brief = {"round": record["round"], "code": record["code"], "gain": record.get("gain")}
    return {
        "head": head,
        "records": record["round"],
        "rounds": summary["rounds"] + counts(record),
        "no_gain": 0 if won else summary["no_gain"] + counts(record),
        "seconds": summary["seconds"] + record["seconds"],
        "incumbent": incumbent,
        "sandbox": record["sandbox"],
        "programs": summary["programs"] | record["programs"],
        "recent": [*summary["recent"], brief | {"note": (record["note"] or "")[:200]}][-RECENT:],
    }


def budget(summary: Json, limits: Json) -> Json:
    """The `campaign` field of a reply."""
    return {
        "open": not spent(summary, limits),
        "rounds_left": limits["max_rounds"] - summary["rounds"],
        "no_gain_left": limits["max_no_gain"] - summary["no_gain"],
        "seconds_left": round(max(0.0, limits["wall_seconds"] - summary["seconds"]), 1),
    }


def spent(summary: Json, limits: Json) -> str | None:
    """The limit that has ended the campaign, if one has."""
    used = {"max_rounds": "rounds", "max_no_gain": "no_gain", "wall_seconds": "seconds"}
    return next((limit for limit, key in used.items() if summary[key] >= limits[limit]), None)
