"""Applies a field, path or pattern reader to the output of one sample."""

import re
from collections.abc import Callable
from typing import TypeVar

from improvement.base.errors import Stop
from improvement.model.contract import Reader
from improvement.readers.documents import canonical
from improvement.readers.items import found_in_items, number
from improvement.readers.members import members
from improvement.readers.path import Reached, Step, parse_path, select
from improvement.readers.pattern import count_in_lines, found_in_lines, text_in_lines
from improvement.readers.refusal import Unreadable, quote
from improvement.readers.units import Amount

T = TypeVar("T")

TERMINAL_CODE = r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\(B)"


def read_amounts(reader: Reader, output: bytes) -> dict[str, Amount]:
    """The members of a suite by name, or one amount under the name UNNAMED."""
    return _read(_amounts, reader, output)


def read_text(reader: Reader, output: bytes) -> str:
    """A text that is equal for two outputs only if `reader` selects the same from both."""
    return _read(_text, reader, output)


def count_passes(pattern: str, output: bytes) -> int:
    """How many tests passed, by a gate's `passes`."""
    return count_in_lines(pattern, plain_text(output))


def plain_text(output: bytes) -> str:
    text = output.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(TERMINAL_CODE, "", text)


def _read(find: Callable[[Reader, str], T], reader: Reader, output: bytes) -> T:
    try:
        return find(reader, plain_text(output))
    except Unreadable as error:
        cause = str(error)
    except RecursionError:
        cause = "the JSON is nested too deeply; print a flatter result"
    kind = next(kind for kind in ("field", "path", "pattern") if getattr(reader, kind))
    source = f" in {quote(reader.file, 40)}" if reader.file else ""
    raise Stop("bad_metric", f"cannot read {kind} {quote(getattr(reader, kind))}{source}: {cause}")


def _amounts(reader: Reader, text: str) -> dict[str, Amount]:
    if reader.pattern:
        return members(found_in_lines(reader.pattern, text, last=bool(reader.pick)))
    reached = reached_by(reader, text)
    if reader.field:
        number(reached[0].value)  # only a path takes the median of a list
    return members(found_in_items(reached, reader.name))


def _text(reader: Reader, text: str) -> str:
    if reader.pattern:
        return text_in_lines(reader.pattern, text, last=bool(reader.pick))
    return ",".join(canonical(each.value) for each in reached_by(reader, text))


def reached_by(reader: Reader, text: str) -> list[Reached]:
    steps = [Step("key", reader.field)] if reader.field else parse_path(reader.path or "")
    return select(steps, text, last=bool(reader.pick))
