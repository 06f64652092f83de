"""The number that a pattern's group took from a line, with its unit."""

import math
import re

from improvement.readers.refusal import Unreadable, quote
from improvement.readers.units import Amount, known

MAX_DIGITS = 100

_DECIMAL = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_GROUPED = r"[1-9][0-9]{0,2}(?:[,_][0-9]{3})+(?![0-9])(?:\.[0-9]+)?"
_LETTERS = r"[^\W\d_]++"
# No digit, and not the label of the next value: what varies from run to run is left out.
_WORD = rf"(?:%|/?{_LETTERS}(?:/{_LETTERS})*+)(?![\w/=]|[.-]\w)"
_SPREAD = rf"\s*(?:\u00b1|\+/?-)\s*{_DECIMAL}%?"
_UNIT = rf"(?:{_SPREAD})?\s*(?:[(\[]({_WORD})[)\]]|({_WORD}(?: (?!/){_WORD}(?!:))*))"
_SEPARATOR = "['_\u2019\u00a0\u2009\u202f]"  # of thousands; a plain space may also part columns


def finite(literal: str) -> float:
    if len(literal) > MAX_DIGITS:
        length = len(literal)
        raise Unreadable(f"the number is {length} characters long; print {MAX_DIGITS} at most")
    if not math.isfinite(number := float(literal)):
        raise Unreadable(f"found {literal}; print a finite number")
    return number


def amount_in(match: re.Match[str]) -> Amount:
    group = "value" if "value" in match.re.groupindex else 1
    line, taken = match.string, match[group]
    if taken is None:
        raise Unreadable(f"the group takes no part in {quote(line)}; correct it")
    found = re.fullmatch(rf"\s*([+-]?(?:{_GROUPED}|{_DECIMAL}))\s*({_WORD})?\s*", taken)
    if not found or not (found[2] in (None, "%") or any(map(known, found[2].split("/")))):
        raise Unreadable(
            f"{quote(taken.strip(), 40)} in {quote(line)} is not a finite number; "
            "capture one number, with a point for decimals"
        )
    start, end = (match.start(group) + at for at in found.span(1))
    if _is_cut(match, start, end) or _is_in_a_duration(line, start, end):
        raise Unreadable(
            f"{quote(found[1], 40)} is only part of the number in {quote(line)}; "
            r"print it as one number, and capture all of it, as (\S+) does"
        )
    unit = match.groupdict().get("unit")
    value = finite(re.sub("[,_]", "", found[1]))
    if unit is None:
        return Amount(value, _unit_at(line[end:]))
    return Amount(value, _unit_at(line[match.start("unit") :]) or unit.strip())


def _unit_at(text: str) -> str:
    """The words at the start of `text`, up to the next figure, column or mark."""
    found = re.match(_UNIT, text)
    if not found or (found[1] and not any(map(known, found[1].split("/")))):
        return ""  # a remark in brackets, such as (best), comes and goes
    return found[1] or found[2]


def _is_cut(match: re.Match[str], start: int, end: int) -> bool:
    r"""Did a group like (\d+) take 25 out of 0.25, or 7 out of 7,845?"""
    left = rf"[0-9]\.?|[0-9][eE][+-]?|[0-9]{_SEPARATOR}(?=\n[0-9]{{3}})"
    right = rf"\.?[0-9]|[eE][+-]?[0-9]|{_SEPARATOR}[0-9]{{3}}"
    # A comma or a dash that the pattern itself matches is a separator.
    if start == match.start():
        left += r"|[0-9],|(?<![\w-])[-\u2212]"
    if end == match.end():
        right += rf"|,[0-9]{{3}}|,[0-9]+ ?{_LETTERS}"
    line = match.string.replace("\n", " ")  # a name may stand on the line above
    return bool(
        re.search(f"(?:{left})\n", f"{line[:start]}\n{line[start:]}") or re.match(right, line[end:])
    )


def _is_in_a_duration(line: str, start: int, end: int) -> bool:
    """As in 1:02.00 or 1m2.5s. The seconds of 0:02.00 and 0m2.5s are all of it."""
    clock = r"(?<![\w.:])[0-9]+(?::[0-5][0-9])+(?:\.[0-9]+)?(?![0-9])"
    larger = r"[0-9]+ ?(?:d|days?|h|hrs?|hours?|m|mins?|minutes?),? ?"
    smaller = r"[0-9.]+ ?(?:m|mins?|minutes?|s|secs?|seconds?)\b"
    spelt = rf"(?<![\w.])(?:(?:{larger})+{smaller}|[0-9]+ ?s ?[0-9.]+ ?ms\b)(?!/)"
    for whole in re.finditer(f"{clock}|{spelt}", line):
        if whole.start() <= start < whole.end():
            before, after = line[whole.start() : start], line[end : whole.end()]
            return bool(re.search("[1-9]", before) or re.search("[0-9]", after))
    return False
