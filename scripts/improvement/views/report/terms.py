"""The contract's terms, and how each generation changed them. The holdout's stay unsaid."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from improvement.base import amounts
from improvement.model.codec import encode
from improvement.model.contract import Contract
from improvement.model.frozen import ContractChange, Frozen
from improvement.model.frozen import Generation as Parent
from improvement.views.size import clip
from improvement.views.words import Fact


class Amendment(NamedTuple):
    key: str
    was: str
    now: str


class Generation(NamedTuple):
    title: str
    objective: str
    facts: list[Fact]
    amendments: list[Amendment]  # made by the generation after it


def of(contract: Contract) -> list[Fact]:
    """Every term that is in force, under the key by which the manual knows it."""
    terms = encode(contract) | {
        "holdout": contract.holdout and "in force; only pass or fail is shown"
    }
    return [
        Fact(clip(key, 250), _shown(value))
        for key, value in _flattened("", terms)
        if key not in ("schema_version", "objective")
        and (value or type(value) in (int, float) or key == "sandbox.enabled")
    ]


def lineage(frozen: Frozen) -> list[Generation]:
    """The parent first. Each earlier contract is had by undoing the changes that followed it."""
    generations = []
    terms = dict(_flattened("", encode(frozen.contract)))
    for number, parent in reversed(list(enumerate(frozen.lineage, 1))):
        amendments = [_amendment(change) for change in parent.contract_changes]
        for change in parent.contract_changes:
            terms |= _flattened(change.key, change.was)
        facts = _result(parent, relative=terms["benchmark.min_absolute_gain"] is None)
        objective = clip(parent.objective, 300)
        generations.append(Generation(f"Generation {number}", objective, facts, amendments))
    return generations


def _result(parent: Parent, relative: bool) -> list[Fact]:
    best = "no round was accepted"
    if incumbent := parent.incumbent:
        gain = amounts.amount(incumbent.gain_over_baseline, relative)
        best = f"round {incumbent.round}, {gain} better than its baseline"
    successor = "its best tree" if parent.baseline_is_its_best else "not its best tree"
    return [
        Fact("Rounds", str(parent.rounds)),
        Fact("Result", best),
        Fact("Next baseline", successor),
        Fact("Head", parent.head),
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


def _amendment(change: ContractChange) -> Amendment:
    key, was, now = change
    if key.partition(".")[0] == "holdout":
        was, now = (None if value is None else "withheld" for value in (was, now))
    return Amendment(clip(key, 250), _shown(was), _shown(now))
