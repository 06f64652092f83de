"""The names and units that JSON gives beside the values that a path reached."""

from typing import Any

from improvement.readers.documents import canonical
from improvement.readers.members import UNNAMED, Found
from improvement.readers.numbers import finite
from improvement.readers.path import Reached, Step, label, parse_path
from improvement.readers.refusal import Unreadable, quote
from improvement.readers.units import Amount

# What tells items of one name apart: pytest-benchmark's file, vitest's group, JMH's parameters.
_PLACES = ("fullname", "fullName", "params", "parameters", "mode")
_STATISTICS = {"min", "max", "mean", "median"}
# Tools that do not print their unit: keys that mark the object, the keys in that unit, the unit.
_IMPLIED = (
    ({"iqr", "rounds", "ops"}, {*_STATISTICS, "data"}, "s"),  # pytest-benchmark
    ({"command", "exit_codes"}, {*_STATISTICS, "times", "user", "system"}, "s"),  # hyperfine
    ({"hz", "rme"}, {*_STATISTICS, "period", "p75", "p99"}, "ms"),  # vitest
)
_PYPERF_UNIT = [Step("key", "metadata"), Step("key", "unit")]


def number(value: Any) -> float:
    if not isinstance(value, bytes):
        raise Unreadable(f"found {quote(canonical(value))}, not a number; print a JSON number")
    return finite(value.decode())


def found_in_items(reached: list[Reached], name: str | None) -> list[Found]:
    """`name` is the reader's key: the path, within an item, to its name."""
    steps = parse_path(name or "name")
    found = []
    for each in [each for each in reached if not _is_a_spread(each)] or reached:
        called, places = _name(each, steps, or_document=bool(name))
        listed = isinstance(each.value, list) and (called or len(reached) == 1)
        values, unit = (each.value if listed else None) or [each.value], _unit(each)
        found += [Found(Amount(number(value), unit), called, places) for value in values]
    names = {each.name for each in found}
    if UNNAMED in names and (name or len(names) > 1):
        raise Unreadable(f"an item has no {quote(name or 'name')}; correct the reader's name")
    if not name and len({(each.name, each.places) for each in found}) == 1:
        return [Found(each.amount) for each in found]
    return found


def _is_a_spread(reached: Reached) -> bool:
    """Google Benchmark lists the deviation of its repetitions as if it were one more benchmark."""
    return any(
        isinstance(item, dict) and item.get("aggregate_name") in ("stddev", "cv")
        for _, item in reached.items
    )


def _name(reached: Reached, steps: list[Step], or_document: bool) -> tuple[str, tuple[str, ...]]:
    names = [(label(item, steps) or "").strip() for _, item in reached.items]
    if not any(names):
        # pyperf moves the name of a lone benchmark to the top.
        top = reached.holders[0] if or_document and reached.holders else None
        return label(top, steps) or UNNAMED, ()
    depth = max(index for index, name in enumerate(names) if name)
    items = reached.items[: depth + 1]
    places = [label(item, [Step("key", key)]) or "" for _, item in items for key in _PLACES]
    # A group with no name is known only by its position.
    places += ["" if names[i] else f"#{at + 1}" for i, (at, _) in enumerate(items[:-1])]
    return "/".join(filter(None, names)), tuple(places)


def _unit(reached: Reached) -> str:
    if not reached.holders:
        return ""
    holder, key = reached.holders[-1], reached.key
    beside = [f"{key}_unit", f"{key}Unit"]
    beside += ["time_unit"] if key in ("real_time", "cpu_time") else []
    beside += ["scoreUnit"] if key == "rawData" else []
    for unit in map(holder.get, beside):
        if isinstance(unit, str):
            return unit
    if isinstance(unit := holder.get("unit", holder.get("units")), str):
        alone = sum(isinstance(value, bytes) for value in holder.values()) <= 1
        # Beside several numbers it may be another's: in brackets it is compared, and never scaled.
        return unit if alone or key in {*_STATISTICS, "value", "time", "estimate"} else f"[{unit}]"
    if key == "values":
        return next(filter(None, (label(h, _PYPERF_UNIT) for h in reached.holders[::-1])), "")
    return next((u for marks, keys, u in _IMPLIED if key in keys and marks <= holder.keys()), "")
