"""Applies a field, path or pattern reader to the output of one sample."""

import re
from collections.abc import Callable
from typing import TypeVar

from improvement.base.errors import Json, Stop
from improvement.readers import format_1
from improvement.readers.documents import canonical
from improvement.readers.items import found_in_items, number
from improvement.readers.members import members
from improvement.readers.path import Reached, Step, parse_path, select
from improvement.readers.pattern import count_in_lines, found_in_lines, text_in_lines
from improvement.readers.refusal import Unreadable, quote
from improvement.readers.units import Amount

T = TypeVar("T")

TERMINAL_CODE = r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\(B)"


def read_amounts(reader: Json, output: bytes) -> dict[str, Amount]:
    """The members of a suite by name, or one amount under the name UNNAMED."""
    return _read(_amounts, reader, output)


def read_text(reader: Json, output: bytes) -> str:
    """A text that is equal for two outputs only if `reader` selects the same from both."""
    return _read(_text, reader, output)


def read_number(reader: Json, output: bytes) -> float:
    """As format 1 read it."""
    return _read(_format_1_number, reader, output)


def count_passes(pattern: str, output: bytes) -> int:
    """How many tests passed, by a gate's `passes`."""
    return count_in_lines(pattern, plain_text(output))


def plain_text(output: bytes) -> str:
    text = output.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(TERMINAL_CODE, "", text)


def _read(find: Callable[[Json, str], T], reader: Json, output: bytes) -> T:
    try:
        return find(reader, plain_text(output))
    except Unreadable as error:
        cause = str(error)
    except RecursionError:
        cause = "the JSON is nested too deeply; print a flatter result"
    kind = next(kind for kind in ("field", "path", "pattern") if kind in reader)
    source = f" in {quote(reader['file'], 40)}" if reader.get("file") else ""
    raise Stop("bad_metric", f"cannot read {kind} {quote(reader[kind])}{source}: {cause}")


def _amounts(reader: Json, text: str) -> dict[str, Amount]:
    if "pattern" in reader:
        return members(found_in_lines(reader["pattern"], text, last=bool(reader.get("pick"))))
    reached = _select(reader, text)
    if "field" in reader:
        number(reached[0].value)  # only a path takes the median of a list
    return members(found_in_items(reached, reader.get("name")))


def _text(reader: Json, text: str) -> str:
    if "pattern" in reader:
        return text_in_lines(reader["pattern"], text, last=bool(reader.get("pick")))
    return ",".join(canonical(each.value) for each in _select(reader, text))


def _format_1_number(reader: Json, text: str) -> float:
    if "pattern" in reader:
        return format_1.number_in_lines(reader["pattern"], text)
    return format_1.number_in_items(_select(reader, text))


def _select(reader: Json, text: str) -> list[Reached]:
    steps = [Step("key", reader["field"])] if "field" in reader else parse_path(reader["path"])
    return select(steps, text, last=bool(reader.get("pick")))
