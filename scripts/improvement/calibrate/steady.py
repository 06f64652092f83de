"""From outputs of the same code, a `same_output` pattern for what does not vary. Pure."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from improvement.readers.pattern import MAX_LINE
from improvement.readers.units import known

_UNIT = r" ?(?:[nu\u00b5\u03bcm]?s|[num]?secs?|(?:nano|micro|milli)?seconds?|min)\b"
_STAMP = r"(?:\d{4}-\d\d-\d\d[T ])?\d+:\d\d:\d\d[\d.,]*"
_NUMBER = re.compile(rf"{_STAMP}|(?P<value>\d+(?:[.,]\d+)*(?:e[-+]?\d+)?)(?P<unit>{_UNIT})?")
_TOKEN = re.compile(rf"(?>{_NUMBER.pattern})(?!\w)|\w+|\s+|.")
# After these a number is a cost, even if it is too coarse to have varied.
_COST = re.compile(r"(?i)(took|elapsed|rss|memory)\w*\W*$")
_ANY_AMOUNT = r"\d[\d.,e+-]*(?: ?[^\W\d]+)??"
_ANY_FRACTION = r"\d+[.e][\d.e+-]+(?: ?\w+)??"
_LONGEST = 4000  # of a pattern in a contract


class Steady(NamedTuple):
    pattern: str | None  # None if the whole output is steady
    has_answers: bool  # False if nothing but the words around timings is left to compare


class _Part(NamedTuple):
    pattern: str
    is_compared: bool = True


def steady(pairs: Sequence[tuple[str, str]], seconds: float, skip: str = "") -> Steady | None:
    """None if no pattern can tell what varies from what does not, as when the order varies.

    No timing is longer than the sample's `seconds`. Lines that start with `skip` are left out.
    """
    left_out = [skip] if skip else []
    lines = [(_lines(first, skip), _lines(second, skip)) for first, second in pairs]
    # Some lines come a varying number of times, as those of a progress meter do.
    for first, second in lines:
        if len(first) != len(second):
            ours, theirs = Counter(map(outline, first)), Counter(map(outline, second))
            left_out += [f"{each}$" for each in (ours - theirs) + (theirs - ours)]
    start = "^" + (f"(?!{'|'.join(dict.fromkeys(left_out))})" if left_out else "")
    is_kept = re.compile(start).match
    shapes: dict[tuple[str, ...], list[_Part]] = {}
    alike = set()
    for first, second in lines:
        first, second = [*filter(is_kept, first)], [*filter(is_kept, second)]
        if len(first) != len(second) or (first != second and sorted(first) == sorted(second)):
            return None
        for one, other in zip(first, second, strict=True):
            if not (parts := _parts(one, other, seconds)):
                return None
            if all(part.is_compared for part in parts):
                alike.add(one)
                continue
            # A number that varied in one pair is left out of all, though it agreed in others.
            earlier = shapes.setdefault(tuple(part.pattern for part in parts), parts)
            earlier[:] = [a if b.is_compared else b for a, b in zip(earlier, parts, strict=True)]
    choices = [*dict.fromkeys(map(_joined, shapes.values()))]
    if len("|".join(choices)) > _LONGEST - len(start):
        choices = [*dict.fromkeys(_joined(map(_any_word, parts)) for parts in shapes.values())]
    pattern = f"{start}(?:{'|'.join([*choices, '(.*)'])})$" if choices or left_out else None
    if len(pattern or "") > _LONGEST:
        return None
    numbers = any(_Part(_ANY_AMOUNT) in parts for parts in shapes.values())
    whole = any(not any(re.fullmatch(choice, line) for choice in choices) for line in alike)
    return Steady(pattern, numbers or whole)


def _lines(output: str, skip: str) -> list[str]:
    lines = (line[:MAX_LINE] for line in output.split("\n") if line)
    return [line for line in lines if not (skip and re.match(skip, line))]


def _tokens(line: str) -> list[str]:
    return [found[0] for found in _TOKEN.finditer(line)]


def _kind(token: str) -> str:
    """The pattern for every token that may stand in this one's place."""
    if number := _NUMBER.fullmatch(token):
        return _ANY_AMOUNT if number["value"] else _STAMP
    return r"\s+" if token.isspace() else re.escape(token)


def outline(line: str) -> str:
    """A pattern for the line with any numbers in it."""
    return "".join(map(_kind, _tokens(line)))


def _parts(one: str, other: str, seconds: float) -> list[_Part] | None:
    if one == other and not _NUMBER.search(one):
        return [_Part(".*")]
    ours, theirs = _tokens(one), _tokens(other)
    if [*map(_kind, ours)] == [*map(_kind, theirs)]:
        parts = _compare(ours, theirs, seconds)
        if _NUMBER.fullmatch(one) and "." in one:  # so that a whole number alone is still compared
            return [parts[0]._replace(pattern=_ANY_FRACTION)]
        return parts
    # A word differs, such as a path. The fields before and after it are compared.
    ours, theirs = re.split(r"(\s+)", one), re.split(r"(\s+)", other)
    if len(ours) != len(theirs):
        same = next(
            i for i, (a, b) in enumerate(zip([*ours, ""], [*theirs, " "], strict=False)) if a != b
        )
        head = _tokens("".join(ours[:same]))
        parts = [*_compare(head, head, seconds), _Part(".*", False)]
    else:
        parts = []
        for a, b in zip(ours, theirs, strict=True):
            is_alike = outline(a) == outline(b)
            parts += (
                _compare(_tokens(a), _tokens(b), seconds) if is_alike else [_Part(r"\S+", False)]
            )
    return parts if any(part.is_compared and part.pattern.isalpha() for part in parts) else None


def _compare(ours: list[str], theirs: list[str], seconds: float) -> list[_Part]:
    parts = []
    for at, (token, other) in enumerate(zip(ours, theirs, strict=True)):
        number = _NUMBER.fullmatch(token)
        is_cost = number and _is_cost(number, "".join(ours[max(at - 6, 0) : at]), seconds)
        parts.append(_Part(_kind(token), not number or (token == other and not is_cost)))
    return parts


def _is_cost(number: re.Match[str], before: str, seconds: float) -> bool:
    if unit := known((number["unit"] or "").strip()):
        leading = re.match(r"\d+(\.\d+)?", number["value"])
        if leading and float(leading[0]) * unit[0] <= seconds:
            return True
    return bool(_COST.search(before))


def _any_word(part: _Part) -> _Part:
    return part._replace(pattern=r"\w+") if re.fullmatch(r"\w+", part.pattern) else part


def _joined(parts: Iterable[_Part]) -> str:
    """Each run of compared parts is a group. Padding beside a timing is in none."""
    runs = [""]
    for part in parts:
        runs[-1:] = [runs[-1] + part.pattern] if part.is_compared else [runs[-1], part.pattern, ""]
    for at in range(0, len(runs), 2):
        inner = runs[at].removeprefix(r"\s+").removesuffix(r"\s+")
        runs[at] = r"\s*" + (rf"({inner})\s*" if inner else "")
    return "".join(runs)
