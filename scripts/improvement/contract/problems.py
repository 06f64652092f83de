"""Collects what is wrong with a contract, and words it for one short reply."""

import json
from typing import Any

from improvement.base.errors import Stop

MAX_PROBLEMS = 100
MAX_PROBLEM_BYTES = 600
MAX_LIST_BYTES = 3000


class Wrong(Exception):
    """The cause and the remedy for one value; whoever catches it knows the key path."""


class Problems:
    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, where: str, text: str) -> None:
        self.found.append(_clip(f"{where or 'contract'}: {text}", MAX_PROBLEM_BYTES))
        if len(self.found) == MAX_PROBLEMS:
            raise self.stop()

    def stop(self) -> Stop:
        count = len(self.found)
        listed = self.found[:]
        while len(json.dumps(listed)) > MAX_LIST_BYTES:
            listed.pop()
        if len(listed) < count:
            listed.append("contract: more problems than fit here; fix these to see the rest")
        amount = f"at least {count}" if count == MAX_PROBLEMS else count
        lead = "1 problem:" if count == 1 else f"{amount} problems; the first is"
        return Stop("bad_contract", f"the contract has {lead} {self.found[0]}", problems=listed)


def below(where: str, key: str) -> str:
    name = key if key.isidentifier() and len(key) <= 40 else show(key)
    return f"{where}.{name}" if where else name


def show(value: Any, room: int = 60) -> str:
    return _clip(json.dumps(value, ensure_ascii=False), room)


def _clip(text: str, room: int) -> str:
    """Fits `text` into about `room` bytes of a JSON reply, with no lone surrogate left."""
    kept = text[: room + 1].encode(errors="backslashreplace").decode()
    if len(json.dumps(kept)) <= room:
        return kept
    while len(json.dumps(kept)) > room:
        kept = kept[: len(kept) * 9 // 10]
    return kept + "..."
