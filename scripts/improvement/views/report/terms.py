"""The contract's terms, and how each generation changed them. The holdout's stay unsaid."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from improvement.model.codec import encode
from improvement.model.contract import Contract
from improvement.model.frozen import ContractChange, Frozen
from improvement.state.lineage import won_in
from improvement.verdict import phrases
from improvement.views import going_on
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
    notes: list[Fact]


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
    """The parent first."""
    generations = []
    for number, parent in reversed(list(enumerate(frozen.lineage, 1))):
        successor = "is the same" if parent.continued else going_on.next_baseline(parent)
        is_inherited = won_in(frozen, number) < number
        facts = [
            Fact("Rounds", str(len(parent.notes) or parent.rounds * (not parent.continued))),
            Fact("Result", going_on.result(frozen, number), "inherited" * is_inherited),
            Fact("Why the next began", going_on.causes(frozen, number)),
            Fact("Next baseline", clip(f"it {successor}", 600)),
            Fact("Protected files changed", clip(", ".join(parent.protected_changes), 600)),
            Fact("Head", parent.head),
        ]
        generations.append(
            Generation(
                f"Generation {number}",
                clip(parent.objective, 300),
                [fact for fact in facts if fact.value],
                [_amendment(change) for change in parent.contract_changes],
                _notes(frozen, number),
            )
        )
    return generations


def _notes(frozen: Frozen, number: int) -> list[Fact]:
    """None for a generation on today's baseline, whose rounds the report shows in full."""
    if number > len(frozen.before_rebase):
        return []
    rule, notes = going_on.rule_of(frozen, number), []
    for brief in frozen.lineage[number - 1].notes:
        verdict = "accepted" if brief.code == "gain_proven" else brief.code.replace("_", " ")
        if brief.gain is not None:
            verdict += f", {phrases.change(brief.gain, rule, None)} than its control"
        notes.append(Fact(f"Round {brief.round}", brief.note or "no note", verdict))
    return notes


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
