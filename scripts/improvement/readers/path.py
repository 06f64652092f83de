"""Paths into JSON, such as `benchmarks[name=parse].stats.median`."""

import json
import re
from typing import Any, NamedTuple

from improvement.readers.documents import TWICE, canonical, documents
from improvement.readers.refusal import Unreadable, quote, some


class Step(NamedTuple):
    kind: str  # "key", "index", "all" or "match"
    key: str = ""
    value: str = ""


class Reached(NamedTuple):
    value: Any
    key: str = ""  # the last key on the way to it
    holders: tuple[dict[str, Any], ...] = ()  # the objects on the way
    items: tuple[tuple[int, Any], ...] = ()  # the position and item at each [*] or [key=value]


QUOTED = r'"(?:[^"\\]|\\.)*+"'


def parse_path(path: str) -> list[Step]:
    """Raises ValueError, with the cause and the remedy."""
    if path.startswith(("$.", ".")):
        raise ValueError('a path starts with its first key; drop the leading "$." or "."')
    rest = path if path.startswith("[") else "." + path
    steps = []
    while rest:
        if name := re.match(r"\.([^.\[\]]+)", rest):
            step, end = Step("key", name[1]), name.end()
        elif rest[0] == "[":
            step, end = _bracket(rest)
        else:
            raise ValueError(f'expected ".key" or "[" at {quote(rest, 30)}; write it like a.b[0].c')
        steps.append(step)
        rest = rest[end:]
    return steps


def _bracket(text: str) -> tuple[Step, int]:
    if text.startswith("[*]"):
        return Step("all"), 3
    if found := re.match(r"\[(-?[0-9]{1,9})\]", text):
        return Step("index", found[1]), found.end()
    if found := re.match(rf"\[({QUOTED})\]", text):
        return Step("key", json.loads(found[1])), found.end()
    if found := re.match(rf"\[([^=\[\]]+)=({QUOTED})\]", text):
        return Step("match", found[1], json.loads(found[2])), found.end()
    if found := re.match(r"\[([^=\[\]?@]+)=", text):
        depth = 1  # Names such as test_parse[big] carry brackets of their own.
        for end in range(found.end(), len(text)):
            depth += (text[end] == "[") - (text[end] == "]")
            if not depth:
                return Step("match", found[1], text[found.end() : end]), end + 1
    raise ValueError(f'cannot read {quote(text, 30)}; write [0], [*], [key=value] or ["key"]')


def select(steps: list[Step], text: str, *, last: bool) -> list[Reached]:
    """What `steps` reach in the one JSON value of `text` that has their first step, or the last."""
    first = steps[0]
    answer = document = None
    for document in documents(text, first.key if first.kind == "key" else None):
        if _follow(first, document):
            if answer is not None and not last:
                raise Unreadable('the output holds two answers; print one, or add "pick": "last"')
            answer = document
    found = [Reached(document if answer is None else answer)]
    for step in steps:
        # A branch that lacks the step drops out, as the calibration run of pyperf must.
        further = [child for each in found for child in _children(step, each)]
        if not further:
            raise Unreadable(f"{_miss(step, found[-1].value)}; correct the reader or the output")
        if any(each.value is TWICE for each in further):
            raise Unreadable(f"the key {quote(step.key)} appears twice; print it once")
        found = further
    return found


def label(item: Any, steps: list[Step]) -> str | None:
    """The text of the first value that `steps` reach in `item`."""
    for step in steps:
        item = next(iter(_follow(step, item)), None)
    return item if item is None or isinstance(item, str) else canonical(item)


def _children(step: Step, parent: Reached) -> list[Reached]:
    value, key, holders, items = parent
    children = _follow(step, value)
    if step.kind == "key":
        return [Reached(child, step.key, (*holders, value), items) for child in children]
    if step.kind == "index":
        return [Reached(child, key, holders, items) for child in children]
    return [Reached(item[1], key, holders, (*items, item)) for item in enumerate(children)]


def _follow(step: Step, value: Any) -> list[Any]:
    if step.kind == "key":
        return [value[step.key]] if isinstance(value, dict) and step.key in value else []
    if not isinstance(value, list):
        return []
    if step.kind == "index":
        index = int(step.key)
        return [value[index]] if -len(value) <= index < len(value) else []
    if step.kind == "match":
        return [item for item in value if _label(item, step.key) == step.value]
    return value


def _label(item: Any, key: str) -> str | None:
    if not isinstance(item, dict) or key not in item:
        return None
    value = item[key]
    return value if isinstance(value, str) else canonical(value)


def _miss(step: Step, value: Any) -> str:
    if step.kind == "key" and isinstance(value, dict):
        return f"there is no key {quote(step.key)}; the keys there are {some(value)}"
    if step.kind == "match" and isinstance(value, list):
        labels = dict.fromkeys(filter(None, (_label(item, step.key) for item in value)))
        return f"no item has that {quote(step.key, 30)}; the items there have {some(labels)}"
    if step.kind != "key" and isinstance(value, list):
        return f"the list there has {len(value)} items"
    wanted = f"an object with {quote(step.key, 40)}" if step.kind == "key" else "a list"
    return f"expected {wanted}, found {quote(canonical(value))}"
