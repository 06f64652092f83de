"""GitHub's Markdown, in which users' text stays text.

All text goes through `plain` or `block`, and `plain` never starts a line. GitHub finds mentions,
links and references after it has undone any escaping, so only code keeps them as text.
"""

import re
from collections.abc import Iterable, Sized
from itertools import groupby

from improvement.views import words
from improvement.views.size import clip
from improvement.views.table import Table

_PLAIN_WORD = re.compile(
    r"""(?i)[("]?(?!www|[\da-f]{7})"""  # neither an address nor a commit
    r"""([^\W\d_]+(['-][^\W\d_]+)*|[+-]?\d[\d,]*(\.\d+)?[%\u00d7]?|[^\W\d_]+/[^\W\d_]+|→)[)".,;:]*"""
)
_ELSEWHERE = "left out for length; the HTML report has everything."


def plain(text: str) -> str:
    """Plain words stay prose, and anything else becomes code."""
    runs = groupby(words.visible(text).split(), key=lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(run) if is_word else code(" ".join(run)) for is_word, run in runs)


def prose(text: str) -> str:
    """The runner's own sentence, in which backticks mark a command, around a user's unit."""
    parts = text.split("`")
    return " ".join(code(part) if n % 2 else plain(part) for n, part in enumerate(parts))


def code(text: str) -> str:
    text = _unfenced(words.visible(text))
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{text or ' '}{pad}{fence}"


def block(text: str, language: str = "text") -> str:
    text = _unfenced(words.visible(text, "\n\t"))
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}\n\n"


def _unfenced(text: str) -> str:
    """Breaks up very long runs of backticks: parsers stop counting them, and a fence would fail."""
    return re.sub("`{40}(?=`)", r"\g<0> ", text)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def table_row(*cells: str) -> str:
    """GitHub splits a row before it looks for code."""
    return "| " + " | ".join(plain(cell).replace("|", "\\|") for cell in cells) + " |\n"


def fitting(parts: Iterable[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        if (room := room - len(part.encode())) < 0:
            break
        kept.append(part)
    return kept


def omitted(whole: Sized, kept: Sized, noun: str) -> str:
    left = len(whole) - len(kept)
    return f"\n_{words.count(left, noun)} {_ELSEWHERE}_\n\n" if left else "\n"


def figures(table: Table | None, room: int) -> str:
    """If not all fit, the metric and the guards have first call, and then the worst members."""
    if not table:
        return ""
    ranked = sorted(table.rows, key=lambda r: (r.kind != "metric", r.kind == "member", r.gain))
    lines = (
        table_row(clip(row.name, 200) + (row.remark and f" ({row.remark})"), *row.cells[1:])
        for row in ranked
    )
    kept = dict(zip(ranked, fitting(lines, room), strict=False))
    rows = [kept[row] for row in table.rows if row in kept]
    head = table_row(*table.heads) + "|---|--:|--:|--:|---|\n"
    return head + "".join(rows) + omitted(table.rows, rows, "row")
