"""A reply as text for a person at a terminal."""

from typing import Any

from improvement.base.errors import Json
from improvement.verdict.phrases import TIMES
from improvement.views.size import FOR_PEOPLE, clip
from improvement.views.table import Table
from improvement.views.words import count, duration, visible

_HEADLINE = ("status", "code", "reason", FOR_PEOPLE)
_IN_TABLES = ("gain", "interval", "medians", "members", "guards", "gain_over_baseline")
_LONGEST_NAME = 60


def render(reply: Json) -> str:
    """Notes, names and output are users' text, and must not steer the terminal."""
    headline = reply["status"].upper() + (f" ({reply['code']})" if "code" in reply else "")
    own = reply.get(FOR_PEOPLE, {})
    lines = [own.get("headline", headline) + (f": {reply['reason']}" if "reason" in reply else "")]
    tables = own.get("tables", [])
    for table in tables:
        lines += ["", *(f"  {line}" for line in _table(table))]
    lines += [""] * bool(tables)
    hidden = _HEADLINE + _IN_TABLES * bool(tables)
    fields = {key: value for key, value in reply.items() if key not in hidden}
    width = max(map(len, fields), default=0) + 2
    for key, value in fields.items():
        for index, line in enumerate(own.get(key) or _lines(key, value)):
            lines.append(f"  {'' if index else _label(key):{width}}{line}")
    return "\n".join(visible(line).rstrip(" ") for line in lines)


def columns(rows: list[list[str]], to_the_right: tuple[int, ...]) -> list[str]:
    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[index]) if index in to_the_right else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        )
        for row in rows
    ]


def _table(table: Table) -> list[str]:
    rows = [[clip(row.name, _LONGEST_NAME), *row.cells[1:], row.remark] for row in table.rows]
    return columns([[*table.heads, ""], *rows], (1, 2, 3))


def _lines(key: str, value: Any) -> list[str]:
    if key == "failure":
        rest = {name: item for name, item in value.items() if name != "output"}
        return [_phrase(rest), *(f"| {line}" for line in value["output"].splitlines())]
    if key == "interval":
        return ["{} to {} (95%)".format(*map(_phrase, value))]
    if key == "campaign":
        left = "{rounds_left} rounds, {no_gain_left} without gain".format(**value)
        state = "open" if value["open"] else "ended"
        return [f"{state}: {left} and {duration(value['seconds_left'])} left"]
    if key == "costs":
        return [", ".join(f"{name} {ratio:.2f}{TIMES}" for name, ratio in value.items())]
    if key == "changed":
        return [f"{count(value['files'], 'file')}, +{value['added']:,} -{value['removed']:,}"]
    if key == "machine":
        load = " to ".join(f"{load:.1f}" for load in value["load"]) or "unknown"
        return [f"{value['processor']}, {count(value['cores'], 'core')}, load {load}"]
    if key == "versions":
        return [f"{name}: {version}" for name, version in value.items()]
    if key == "waited":
        return [f"{duration(value)}, for another runner"]
    if key == "lineage":
        return [f"{_label(name)}: {_phrase(item)}" for name, item in value.items()]
    return [_phrase(item) for item in value] if isinstance(value, list) else [_phrase(value)]


def _phrase(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_label(key)} {_phrase(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(_phrase, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}"
    return "none" if value is None else str(value)


def _label(key: str) -> str:
    return key.replace("_", " ")
