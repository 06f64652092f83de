"""Whether two outputs are the same but for the last digits of their fractions."""

import math
import re
from itertools import zip_longest

from improvement.readers.refusal import quote

_SHOWN = 80
# Not the digits in a word, a hash or a version such as 1.2.3. A unit may follow a fraction.
_NUMBER = re.compile(
    r"(?<![\w.])(-?(?:[0-9]*+\.[0-9]++(?:[eE][+-]?[0-9]++)?+"
    r"|[0-9]++(?:\.?[eE][+-]?[0-9]++)?+(?!\w)))(?!\.[0-9])"
)


def first_difference(control: str, candidate: str, tolerance: float) -> tuple[int, str, str] | None:
    """The number of the first line that differs, and that line on each side."""
    lines = zip_longest(control.splitlines(True), candidate.splitlines(True), fillvalue="")
    for number, (old, new) in enumerate(lines, 1):
        if old != new and not (tolerance and _within(old, new, tolerance)):
            return number, old, new
    return None


def in_words(number: int, control: str, candidate: str) -> str:
    """Completes "it printed ...". Of a long line, it shows the part that differs."""
    chars = enumerate(zip_longest(control, candidate))
    start = max(0, next(at for at, (old, new) in chars if old != new) - _SHOWN // 2)
    start = start if max(len(control), len(candidate)) > _SHOWN else 0
    was, now = (quote(line[start:], _SHOWN) for line in (control, candidate))
    return f"{now} in line {number}, where the control printed {was}"


def _within(control: str, candidate: str, tolerance: float) -> bool:
    old, new = _NUMBER.split(control), _NUMBER.split(candidate)
    return old[::2] == new[::2] and all(
        _close(*numbers, tolerance) for numbers in zip(old[1::2], new[1::2], strict=True)
    )


def _close(old: str, new: str, tolerance: float) -> bool:
    if old == new or re.fullmatch("[-0-9]*", old + new):  # whole numbers are exact
        return old == new
    return math.isfinite(float(old)) and math.isclose(float(old), float(new), rel_tol=tolerance)
