"""Corrections to a contract, made on its JSON so that comments and omitted keys stay so."""

import json
import re
from typing import Any, NamedTuple

from improvement.base.errors import Json, Stop
from improvement.contract.load import load_contract
from improvement.contract.shapes import is_comment
from improvement.model.contract import Contract


class Edit(NamedTuple):
    key: str  # such as "benchmark.metric" or "gates.0.passes"
    value: Any  # None removes the key
    adds: bool = False  # the value's items join those of the list that is there

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.key}: remove it"
        return f"{self.key}: {'add' if self.adds else 'set it to'} {json.dumps(self.value)}"


class Cure(NamedTuple):
    cause: str  # what was seen
    edits: list[Edit]
    is_needed: bool = True  # without it, a verdict would be wrong

    @property
    def keys(self) -> str:
        return self.edits[0].key

    @property
    def told(self) -> str:
        others = dict.fromkeys(edit.key.rpartition(".")[2] for edit in self.edits[1:])
        return f"{self.keys}: {self.cause}" + (f" (also {', '.join(others)})" if others else "")


class Corrections:
    """Unless `fix` is set, only the needed cures are made, and only so as to be shown."""

    def __init__(self, text: bytes, *, fix: bool) -> None:
        self.contract: Contract = load_contract(text)
        self.document: Json = json.loads(text)
        self.made: list[Cure] = []
        self.warnings: list[str] = []
        self._fix = fix

    def offer(self, cure: Cure | None) -> bool:
        """Whether the contract was changed."""
        if not cure:
            return False
        if not (self._fix or cure.is_needed):
            self.warnings.append(f"{cure.cause}; --fix would change {cure.keys}")
            return False
        if not (edits := [edit for edit in cure.edits if _apply(self.document, edit)]):
            return False
        self.contract = load_contract(json.dumps(self.document).encode())
        self.made.append(cure._replace(edits=edits))
        return True

    def refuse_unless_fixing(self) -> None:
        if self.made and not self._fix:
            causes = "; ".join(cure.cause for cure in self.made)
            raise Stop(
                "cannot_accept",
                f"{causes}; run `calibrate --fix`, or make the changes in `problems`",
                problems=[str(edit) for cure in self.made for edit in cure.edits],
            )


def anchored(path: str) -> str:
    """The `ignore` pattern for exactly this path."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)


def _apply(document: Json, edit: Edit) -> bool:
    """Whether it made a difference."""
    *way, last = edit.key.split(".")
    if (top := (*way, last)[0]) in ("build", "gates") and isinstance(document.get(top), dict):
        document[top] = [
            {"name": name} | (step if isinstance(step, dict) else {"argv": step})
            for name, step in document[top].items()
            if not is_comment(name)
        ]
    holder: Any = document
    for name in way:
        holder = holder[int(name)] if name.isdecimal() else holder.setdefault(name, {})
    before = holder.get(last)
    if edit.value is None:
        holder.pop(last, None)
    else:
        holder[last] = (before or []) + edit.value if edit.adds else edit.value
    return bool(holder.get(last) != before)
