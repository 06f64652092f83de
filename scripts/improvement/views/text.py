"""A reply as text for a person at a terminal."""

from typing import Any

from improvement.base.errors import Json

_HEADLINE = ("status", "code", "reason")


def render(reply: Json) -> str:
    headline = reply["status"].upper() + (f" ({reply['code']})" if "code" in reply else "")
    lines = [headline + (f": {reply['reason']}" if "reason" in reply else "")]
    fields = {key: value for key, value in reply.items() if key not in _HEADLINE}
    width = max(map(len, fields), default=0) + 2
    for key, value in fields.items():
        for index, line in enumerate(_lines(key, value)):
            lines.append(f"  {'' if index else _label(key):{width}}{line}")
    # Notes, names and output are users' text, and must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in x) for x in lines)


def _lines(key: str, value: Any) -> list[str]:
    if key == "failure":
        rest = {name: item for name, item in value.items() if name != "output"}
        return [_phrase(rest), *(f"| {line}" for line in value["output"].splitlines())]
    if key == "interval":
        return ["{} to {} (95%)".format(*map(_phrase, value))]
    if key == "campaign":
        left = "{rounds_left} rounds, {no_gain_left} without gain, {seconds_left:g} s left"
        return [("open: " if value["open"] else "ended: ") + left.format(**value)]
    if key == "recent":
        return [
            f"{r['round']:>3}  {r['code']:18}{_phrase(r.get('gain', '')):>10}  {r.get('note', '')}"
            for r in value
        ]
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
