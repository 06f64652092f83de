"""Git's pattern language: one glob as a regular expression, or as plain spellings."""

import re
from collections.abc import Iterator
from functools import cache

_BRACKET = r"\[([!^]?+)((?:\[:[^\]]*:\]|\\.|[^\\])(?:\[:[^\]]*:\]|\\.|[^\\\]])*+)\]"
_MEMBER = r"\[:([^\]]*):\]|(\\.|.)(?:-(\\.|.))?"
_CLASSES = {  # each pair of characters is a range
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "blank": "  \t\t",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\n\r\r  ",
    "upper": "AZ",
    "xdigit": "09AFaf",
}
_MOST_SPELLINGS = 16


def spellings(glob: str) -> list[str]:
    """Globs with no wildcard but `*` that together match whatever `glob` does, or more."""
    if "[" not in glob and "\\" not in glob:
        return [glob.replace("?", "*")]
    found = [""]
    for token in _tokens(glob):
        if token is None or len(token) * len(found) > _MOST_SPELLINGS:
            token = "*"
        found = [start + character for start in found for character in token]
    return found


def _tokens(glob: str) -> Iterator[str | None]:
    """None for a star, otherwise the characters that may stand there: none if it is malformed."""
    at = 0
    while at < len(glob):
        character = glob[at]
        at += 1
        if character == "\\":
            yield glob[at : at + 1]
            at += 1
        elif character == "[":
            bracket = re.compile(_BRACKET, re.DOTALL).match(glob, at - 1)
            yield _members(bracket[2], bool(bracket[1])) if bracket else ""
            at = bracket.end() if bracket else len(glob)
        elif character == "?":
            yield _members("", True)
        else:
            yield None if character == "*" else character


def _members(inside: str, negated: bool) -> str:
    codes: set[int] = set()
    for member in re.finditer(_MEMBER, inside, re.DOTALL):
        name, low, high = member.groups()
        if name is None:
            ranges = low[-1] * 2 + low[-1] + (high or low)[-1]
        elif not (ranges := _CLASSES.get(name, "")):
            return ""
        for start, end in zip(ranges[::2], ranges[1::2], strict=True):
            codes.update(range(ord(start), ord(end) + 1))
    return "".join(map(chr, sorted(set(range(256)) - codes if negated else codes))).replace("/", "")


@cache
def compiled(glob: str) -> re.Pattern[str]:
    """Matches a path with a slash appended.

    What follows a `*` or `**` is bound to its first fit by an atomic group. No later fit could
    do better, and without backtracking no pattern takes exponential time.
    """
    segments: list[list[str]] = [[""]]  # each is the pieces between its stars
    for token in _tokens(glob.removeprefix("/") if "/" in glob else "**/" + glob):
        if token == "/":
            segments.append([""])
        elif token is None:
            segments[-1].append("")
        else:
            segments[-1][-1] += f"[{re.escape(token)}]" if token else "(?!)"
    stretches = [""]  # between the `**`s
    for pieces in segments:
        if len(pieces) > 2 and not any(pieces):
            stretches.append("[^/]+/" if pieces is segments[-1] else "")
        else:
            stretches[-1] += _first_fits(pieces, "[^/]", "/")
    return re.compile(_first_fits(stretches, "(?:[^/]+/)", r"\Z"))


def _first_fits(pieces: list[str], gap: str, end: str) -> str:
    first, *rest = [*pieces[:-1], pieces[-1] + end]
    return first + "".join(f"(?>{gap}*?{piece})" for piece in rest)
