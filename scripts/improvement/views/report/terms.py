"""The contract's terms, and how each generation changed them. The holdout's stay unsaid."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from improvement.base import amounts
from improvement.base.errors import Json
from improvement.views.replies import clip
from improvement.views.report.words import Fact

LOOSER, PERHAPS = "looser", "may be looser"

_TIERS = ["process", "landlock", "namespaces"]
_FLOORS = ("min_relative_gain", "min_absolute_gain", "min_step_gain", "repeats")
_CEILINGS = ("false_accept_rate", "max_ratio", "max_relative_loss", "max_files", "max_lines")
_DEFENCES = ("same_output", "expect_stdout", "fails_on_baseline", "editable_regions", "enabled")
_YARDSTICKS = ("argv", "metric", "direction", "field", "measure", "path", "pattern", "file")


class Amendment(NamedTuple):
    key: str
    was: str
    now: str
    effect: str  # LOOSER, PERHAPS or nothing


class Generation(NamedTuple):
    title: str
    objective: str
    facts: list[Fact]
    amendments: list[Amendment]  # made by the generation after it


def of(contract: Json) -> list[Fact]:
    """Every term that is in force, under the key by which the manual knows it."""
    terms = contract | {"holdout": contract["holdout"] and "in force; only pass or fail is shown"}
    return [
        Fact(clip(key, 250), _shown(value))
        for key, value in _flattened("", terms)
        if key not in ("schema_version", "objective")
        and (value or type(value) in (int, float) or key == "sandbox.enabled")
    ]


def lineage(frozen: Json) -> list[Generation]:
    """The parent first. Each earlier contract is had by undoing the changes that followed it."""
    generations = []
    terms = dict(_flattened("", frozen["contract"]))
    for number, parent in reversed(list(enumerate(frozen["lineage"], 1))):
        amendments = [_amendment(change, terms) for change in parent["contract_changes"]]
        amendments.sort(key=lambda amendment: (LOOSER, PERHAPS, "").index(amendment.effect))
        for change in parent["contract_changes"]:
            terms |= _flattened(change["key"], change["was"])
        facts = _result(parent, relative=terms["benchmark.min_absolute_gain"] is None)
        objective = clip(parent["objective"], 300)
        generations.append(Generation(f"Generation {number}", objective, facts, amendments))
    return generations


def _result(parent: Json, relative: bool) -> list[Fact]:
    best = "no round was accepted"
    if incumbent := parent["incumbent"]:
        gain = amounts.amount(incumbent["gain_over_baseline"], relative)
        best = f"round {incumbent['round']}, {gain} better than its baseline"
    successor = "its best tree" if parent["baseline_is_its_best"] else "not its best tree"
    return [
        Fact("Rounds", str(parent["rounds"])),
        Fact("Result", best),
        Fact("Next baseline", successor),
        Fact("Head", parent["head"]),
    ]


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Keys as `lineage` writes them: a gate or a guard goes by its name."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = {item["name"]: {k: v for k, v in item.items() if k != "name"} for item in value}
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(f"{key}.{name}" if key else name, item)
    else:
        yield key, value


def _shown(value: Any) -> str:
    if value is None:
        return "none"
    return clip(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), 400)


def _amendment(change: Json, terms: Json) -> Amendment:
    key, was, now = change["key"], change["was"], change["now"]
    effect = _effect(key, was, now, terms)
    if key.partition(".")[0] == "holdout":
        was, now = (None if value is None else "withheld" for value in (was, now))
    return Amendment(clip(key, 250), _shown(was), _shown(now), effect)


def _effect(key: str, was: Any, now: Any, terms: Json) -> str:
    """Whether the change can make a win easier."""
    section, name = key.partition(".")[0], key.rpartition(".")[2]
    if section in ("env", "limits"):
        return ""
    if section in ("build", "gates", "guards", "holdout", "review") and None in (was, now):
        if isinstance(was or now, dict) and name != "same_output":  # the whole of one
            return LOOSER if was else ""
    if name == "limit":
        higher_is_better = terms.get(key.removesuffix("limit") + "direction") == "higher"
        name = _FLOORS[0] if higher_is_better else _CEILINGS[0]
    if name in _FLOORS + _CEILINGS:
        if type(was) in (int, float) and type(now) in (int, float):
            return LOOSER if (now < was) == (name in _FLOORS) else ""
        if name in _CEILINGS and section != "guards":
            return LOOSER if now is None else ""
        return PERHAPS  # a bound of another kind, or the default, took its place
    if name in _DEFENCES:
        return "" if not was else PERHAPS if now else LOOSER
    if key in ("protected_paths", "holdout.paths", "change_policy.denied_patterns"):
        return PERHAPS if set(was) - set(now) else ""
    if key in ("allowed_changes", "ignore", "sandbox.writable"):
        return PERHAPS if set(now) - set(was) else ""
    if key == "sandbox.require":
        return LOOSER if _TIERS.index(now) < _TIERS.index(was) else ""
    if (name, now) in (("noise", "normal"), ("network", True)):
        return LOOSER
    return PERHAPS if name in _YARDSTICKS and was is not None else ""
