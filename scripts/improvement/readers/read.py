"""Applies a field, path or pattern reader to the output of one sample."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

from improvement.base.errors import Json, Stop
from improvement.readers.documents import canonical
from improvement.readers.path import Step, parse_path, select
from improvement.readers.pattern import match_line, number_in
from improvement.readers.refusal import Unreadable, quote

T = TypeVar("T")

MAX_DIGITS = 100
TERMINAL_CODE = r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\(B)"


def read_number(reader: Json, output: bytes) -> float:
    """The finite number that `reader` selects, or the median of several."""
    return _read(_number, reader, output)


def read_text(reader: Json, output: bytes) -> str:
    """A text that is equal for two outputs only if `reader` selects the same from both."""
    return _read(_text, reader, output)


def _read(find: Callable[[Json, str], T], reader: Json, output: bytes) -> T:
    text = output.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = re.sub(TERMINAL_CODE, "", text)
    try:
        return find(reader, text)
    except Unreadable as error:
        cause = str(error)
    except RecursionError:
        cause = "the JSON is nested too deeply; print a flatter result"
    kind = next(kind for kind in ("field", "path", "pattern") if kind in reader)
    source = f" in {quote(reader['file'], 40)}" if reader.get("file") else ""
    raise Stop("bad_metric", f"cannot read {kind} {quote(reader[kind])}{source}: {cause}")


def _number(reader: Json, text: str) -> float:
    if "pattern" in reader:
        return _finite(number_in(match_line(reader["pattern"], text)).encode())
    values = _select(reader, text)
    if "path" in reader and len(values) == 1 and isinstance(values[0], list):
        values = values[0] or values
    numbers = sorted(map(_finite, values))
    middle = len(numbers) // 2
    return numbers[middle] if len(numbers) % 2 else numbers[middle - 1] / 2 + numbers[middle] / 2


def _text(reader: Json, text: str) -> str:
    if "pattern" in reader:
        return canonical(match_line(reader["pattern"], text)[1])
    return ",".join(map(canonical, _select(reader, text)))


def _select(reader: Json, text: str) -> list[Any]:
    steps = [Step("key", reader["field"])] if "field" in reader else parse_path(reader["path"])
    return select(steps, text)


def _finite(value: Any) -> float:
    if not isinstance(value, bytes):
        raise Unreadable(f"found {quote(canonical(value))}, not a number; print a JSON number")
    if len(value) > MAX_DIGITS:
        raise Unreadable(f"the number is {len(value)} characters long; print {MAX_DIGITS} at most")
    if not math.isfinite(number := float(value)):
        raise Unreadable(f"found {value.decode()}; print a finite number")
    return number
