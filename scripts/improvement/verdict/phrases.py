"""Readings and gains as people say them: 12.4 µs, 3.1% better, 30x slower. Pure."""

import re
from collections.abc import Sequence

from improvement.base.amounts import amount
from improvement.model.series import Rule
from improvement.readers.units import in_base

TIMES = "\u00d7"

_LONGEST_UNIT = 30
_SMALL = {"p": 1e-12, "n": 1e-9, "\u00b5": 1e-6, "m": 1e-3, "": 1.0}
_PREFIXES = {"s": _SMALL, "B": {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}}
# A factor is easier to read than a percentage from here on.
_DOUBLE, _TENTH, _VAST = 2.0, 0.1, 1e9


def reading(value: float, unit: str | None, digits: int = 3) -> str:
    """A time or a size takes the prefix that suits it. Any other unit stays as it was printed."""
    unit = (unit or "")[:_LONGEST_UNIT]
    factor, base = in_base(unit)
    if not (prefixes := _PREFIXES.get(_kind(base))):
        return f"{_figure(value, digits + 1)} {unit}".rstrip()
    value *= float(factor)
    size = abs(float(f"{value:.{digits}g}")) or 1.0  # rounded first, so that 999.9 µs is 1 ms
    prefix = max((p for p in prefixes if prefixes[p] <= size), key=prefixes.__getitem__, default="")
    return f"{_figure(value / prefixes[prefix], digits)} {prefix}{base}"


def readings(old: float, new: float, unit: str | None) -> tuple[str, str]:
    """Two readings, with the digits that it takes to tell them apart."""
    shown = ((reading(old, unit, digits), reading(new, unit, digits)) for digits in range(3, 13))
    first = next(shown)
    if old == new or first[0] != first[1]:
        return first
    return next((pair for pair in shown if pair[0] != pair[1]), first)


def change(gain: float, rule: Rule, unit: str | None) -> str:
    """Such as "3.1% better"; "than the baseline" can follow."""
    return " ".join(size_and_way(gain, rule, unit))


def span(interval: Sequence[float], rule: Rule, unit: str | None) -> str:
    """Such as "2.0% to 4.1% better", or "1.2% worse to 0.4% better"."""
    ends = sorted(interval, key=abs) if interval[1] <= 0 else interval
    (near, way), (far, last_way) = (size_and_way(end, rule, unit) for end in ends)
    if (near, way) == (far, last_way):
        return f"{near} {way}"
    if not ends[0]:
        return f"0 to {far} {last_way}"
    return f"{near}{'' if way == last_way else f' {way}'} to {far} {last_way}"


def size_and_way(gain: float, rule: Rule, unit: str | None) -> tuple[str, str]:
    way = "better" if gain >= 0 else "worse"
    if not gain:
        return "no", way
    if not rule.relative:
        return reading(abs(gain), unit), way
    ratio = 1 - gain if rule.direction == "lower" else 1 + gain  # the new reading over the old
    if abs(ratio) > _VAST:  # as from a control of zero
        return "far", way
    if ratio <= 0 or _TENTH < ratio < _DOUBLE:
        return amount(abs(gain), True), way
    factor = max(ratio, 1 / ratio)
    return _figure(factor, 2 if factor < 100 else 3) + TIMES, _way(ratio > 1, unit) or way


def _way(grew: bool, unit: str | None) -> str | None:
    base = in_base(unit or "")[1]
    if re.search(r"(/| per )s$", base):
        return "faster" if grew else "slower"
    ways = {"s": ("faster", "slower"), "B": ("smaller", "larger")}.get(_kind(base))
    return ways and ways[grew]


def _kind(base: str) -> str:
    return re.split("[/ ]", base)[0]


def _figure(value: float, digits: int) -> str:
    """With no exponent, unless the zeros would be past counting."""
    if not 1e-9 <= abs(value) < 1e15:
        return f"{value:.{digits}g}" if value else "0"
    exponent = int(f"{value:e}".partition("e")[2])
    text = f"{value:,.{max(0, digits - 1 - exponent)}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text
