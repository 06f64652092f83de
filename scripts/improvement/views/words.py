"""Counts, times and users' text as a reader sees them."""

import shlex
from typing import NamedTuple


class Fact(NamedTuple):
    label: str
    value: str
    remark: str = ""


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def command(argv: list[str]) -> str:
    return " ".join(shlex.quote(word) if " " in word else word for word in argv)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def moment(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:16]} UTC"


def visible(text: str, keep: str = "") -> str:
    """Spells out what could hide or reorder text: controls, bidi marks, bytes that are no UTF-8."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else _spelt(c) for c in text)


def _spelt(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return ascii(character)[1:-1]
