"""Results that a script names itself: `METRIC name=value` lines, and a training loss. Pure."""

import re
from typing import NamedTuple

from improvement.base.errors import Json

METRIC_LINE = "METRIC "
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_DIVERGED = r"[-+]?(?i:nan|inf|infinity)\b"
_RATE = r"per_?([nu\u00b5m]?s|sec(ond)?|min(ute)?|hour|cycle)|[fqrt]ps|throughput"
_DELAY = r"(run|wall_?)?time|latency|duration|elapsed|p\d\d"
_HIGHER = r"ops|speed(up)?|acc(uracy)?|f1|auc|recall|precision|coverage|reward|passed|hits"
_COUNTS = "errors|failures|failed|warnings|violations|mismatches|conflicts|bugs|issues|todos|lint"
_LOWER = (
    rf"{_DELAY}|[nu\u00b5m]s|secs|seconds|cycles"
    r"|instructions|bytes|size|[kmg]i?b|mem(ory)?|rss|alloc(ation)?s|cost|loss|bpb|perplexity|ppl"
    rf"|r?mse|mae|error|misses|{_COUNTS}"
)
# The first that a log has is the one to lower.
_LOSSES = (r"val_bpb", r"(?:val|valid|validation|eval|test)[_ /]loss", r"loss")


class Reading(NamedTuple):
    name: str
    metric: Json
    direction: str | None  # None if the name does not tell
    guards: list[Json]
    unread: list[str]  # names that tell no direction


def metric_lines(output: str) -> Reading | None:
    """The first name leads. Those that go its way form a suite with it; the rest are guards."""
    lines = re.findall(rf"^{METRIC_LINE}([^\s=]+)=({_NUMBER})", output, re.MULTILINE)
    if not (values := {name: float(value) for name, value in lines}):
        return None
    pick = {"pick": "last"} if len(lines) > len(values) else {}

    def alone(name: str) -> Json:
        return {"pattern": rf"^{METRIC_LINE}{re.escape(name)}=(\S+)"} | pick

    first, *others = values
    direction = direction_of(first)
    fits = values[first] > 0 and not is_a_count(first)
    suite = [first] + [
        name
        for name in others
        if fits and direction_of(name) == direction and values[name] > 0 and not _is_tally(name)
    ]
    guards = [
        {"name": name, "metric": alone(name), "direction": way}
        | (
            {"max_relative_loss": 0.05}
            if values[name] > 0 and not _is_tally(name)
            else {"limit": values[name]}
        )
        for name in others
        if name not in suite and (way := direction_of(name))
    ]
    names = "|".join(map(re.escape, suite)) if len(suite) < len(values) else r"[^\s=]+"
    together = {"pattern": rf"^{METRIC_LINE}(?P<name>{names})=(?P<value>\S+)"} | pick
    unread = [name for name in others if not direction_of(name)]
    return Reading(first, together if suite[1:] else alone(first), direction, guards, unread)


def training_loss(output: str) -> Reading | None:
    for name in _LOSSES:
        pattern = rf"""\b{name}['"]?[:= ] *({_NUMBER}|{_DIVERGED})"""
        # One line about some loss, such as of packets, is no training log.
        if len(set(re.findall(pattern, output))) > (name == "loss"):
            return Reading("loss", {"pattern": pattern, "pick": "last"}, "lower", [], [])
    return None


def direction_of(name: str) -> str | None:
    if has_word(name, _RATE):
        return None if has_word(name, f"{_DELAY}|{_COUNTS}|error") else "higher"
    if has_word(name, "s|sec"):  # `parse_s` is a time, but `tok_s` and `mb_s` are rates
        return "lower" if has_word(name, f"{_DELAY}|total|wall|cpu") else None
    higher, lower = has_word(name, _HIGHER), has_word(name, _LOWER)
    return None if higher == lower else "higher" if higher else "lower"


def is_a_count(name: str) -> bool:
    """It may reach zero, which a geometric mean cannot hold."""
    return has_word(name, _COUNTS)


def _is_tally(name: str) -> bool:
    """Of right or wrong results, in which nothing may be lost."""
    return is_a_count(name) or has_word(name, "passed")


def has_word(name: str, words: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).replace("/", "_per_").lower()
    return bool(re.search(rf"(?<![^\W_])(?:{words})(?![^\W_])", spaced))
