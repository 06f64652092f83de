"""Finds JSON among log lines, in time linear in the output.

A number is kept as the bytes of its literal: no digit is lost, nothing overflows, and no other
JSON value has that type.

The answer is the one object that has the path's first key. Two answers, a repeated key on the way
to the value, and broken JSON that holds the key are errors, since a candidate could print them.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from improvement.readers.refusal import Unreadable, ending, quote

TWICE = object()  # Stands for the value of a repeated key, which only matters if it is read.

# An opening counts anywhere in a line, or an unfinished log line could hide a second answer.
OPENING = r'(?:\[\s*+)?\{\s*+"'

# Each syntax error counts the lines before it, so their total cost has to be bounded.
MAX_RECOUNTED = 2**29


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        found[key] = TWICE if key in found else value
    return found


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_float=str.encode,
    parse_int=str.encode,
    parse_constant=str.encode,
)


def documents(text: str, key: str | None) -> Iterator[Any]:
    """The outermost JSON values in `text`, at least one; `key` is the top-level key sought."""
    try:
        whole = _DECODER.decode(text)
    except ValueError:
        yield from _among_logs(text, key)
    else:
        yield whole


def _among_logs(text: str, key: str | None) -> Iterator[Any]:
    search = re.compile(OPENING).search
    position = recounted = 0
    broken = ""
    found = False
    while opening := search(text, position):
        start = opening.start()
        try:
            value, position = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            position = max(error.pos, start + 1)
            near = quote(text[max(start, position - 30) : position + 30])
            broken = f"the JSON is broken on line {error.lineno}, near {near}; print valid JSON"
            line_end = text.find("\n", position - 1) + 1 or len(text)
            recounted += line_end
            if recounted > MAX_RECOUNTED or (key and f'"{key}"' in text[start:line_end]):
                raise Unreadable(broken) from None
            continue
        # After a break, what does not start its own line may be a part of the broken value.
        if broken and text[start - 1] != "\n":
            if key and isinstance(value, dict) and key in value:
                raise Unreadable(broken)
            continue
        found = True
        yield value
    if not found:
        raise Unreadable(broken or f"{ending(text)}; print a JSON object")


def canonical(value: Any) -> str:
    """JSON with sorted keys, no spaces, and each number as it was written."""
    if value is TWICE:
        raise Unreadable("a key appears twice in one object; print it once")
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        return "[" + ",".join([canonical(item) for item in value]) + "]"
    if isinstance(value, dict):
        return (
            "{" + ",".join([f"{json.dumps(k)}:{canonical(value[k])}" for k in sorted(value)]) + "}"
        )
    return json.dumps(value)
