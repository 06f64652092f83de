"""The lines that match a regular expression, and what its groups took from them."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from improvement.readers.members import Found
from improvement.readers.numbers import amount_in
from improvement.readers.refusal import Unreadable, ending, some

# A pattern may take time quadratic in a line, so only a cap keeps the whole linear.
MAX_LINE = 1000
_WRAPS = r"\n?"  # in a suite's pattern: the name may stand on the line above
_GO_PACKAGE = "pkg: "  # heads each package's benchmarks, whose names are unique only within it


def matches(pattern: str, text: str) -> Iterator[re.Match[str]]:
    short = (line for line in text.split("\n") if 0 < len(line) <= MAX_LINE)
    return filter(None, map(re.compile(pattern).search, short))


def found_in_lines(pattern: str, text: str, *, last: bool) -> list[Found]:
    if "name" in (groups := re.compile(pattern).groupindex) and "value" in groups:
        return _named(pattern, text, last)
    found = [*matches(pattern, text)][-1:] if last else [*islice(matches(pattern, text), 2)]
    if not found:
        raise _no_match(text)
    if found[1:]:
        raise Unreadable(
            f"two lines match, {some(match.string for match in found)}; narrow the pattern, "
            'add "pick": "last", or give it the groups (?P<name>...) and (?P<value>...)'
        )
    return [Found(amount_in(found[0]))]


def _named(pattern: str, text: str, last: bool) -> list[Found]:
    search, package = re.compile(pattern).search, ""
    lines: dict[tuple[str, str], list[re.Match[str]]] = {}
    for above, line in pairwise(["", *text.split("\n")]):
        if line.startswith(_GO_PACKAGE):
            package = line.removeprefix(_GO_PACKAGE)
        both = _WRAPS in pattern and len(above + line) <= MAX_LINE and search(f"{above}\n{line}")
        wrapped = both if both and both.start() < len(above) < both.end() else None
        if 0 < len(line) <= MAX_LINE and (match := wrapped or search(line)):
            name = (match["name"] or "").strip() or f"#{len(lines) + 1}"
            lines.setdefault((name, package), []).append(match)
    if not lines:
        raise _no_match(text)
    return [
        Found(amount_in(match), name, (package,))
        for (name, package), repeats in lines.items()
        for match in (repeats[-1:] if last else repeats)
    ]


def text_in_lines(pattern: str, text: str, *, last: bool) -> str:
    """The groups of every matching line. One that reaches the cap takes the rest of its line."""
    search, found = re.compile(pattern).search, []
    for line in filter(None, text.split("\n")):
        if match := search(line[:MAX_LINE]):
            spans = map(match.span, range(1, match.re.groups + 1))
            groups = [line[start : end if end < MAX_LINE else None] for start, end in spans]
            found.append("\t".join(groups))
    if not found:
        raise _no_match(text)
    return "\n".join(found[-1:] if last else found)


def count_in_lines(pattern: str, text: str) -> int:
    """The sum of the whole numbers in the groups; a line that gives none counts as one."""
    search, total = re.compile(pattern).finditer, 0
    for line in text.split("\n"):
        if 0 < len(line) <= MAX_LINE and (found := [*search(line)]):
            groups = [(group or "").strip().replace(",", "") for m in found for group in m.groups()]
            total += sum([int(group) for group in groups if group.isdecimal()] or [1])
    return total


def _no_match(text: str) -> Unreadable:
    skipped = max(map(len, text.split("\n"))) > MAX_LINE
    note = f" (lines over {MAX_LINE} characters are skipped)" if skipped else ""
    return Unreadable(f"no line matches{note}; {ending(text)}; correct the pattern")
