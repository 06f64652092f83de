"""From the values that a reader found to one amount for each name.

Values that repeat a name give their median. Members of different groups are kept apart, by the
group's name in front or by a field that tells them apart in brackets.
"""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

from improvement.readers.refusal import Unreadable, quote
from improvement.readers.units import Amount, convert

UNNAMED = ""
MAX_MEMBERS = 10_000
MAX_NAME = 1000


class Found(NamedTuple):
    amount: Amount
    name: str = UNNAMED
    places: tuple[str, ...] = ()  # what sets it apart from another of that name, best first


def members(found: Iterable[Found]) -> dict[str, Amount]:
    """Values with one name and place are repeats, and give their median."""
    by_name: dict[str, list[Found]] = {}
    for each in found:
        by_name.setdefault(each.name, []).append(each)
    repeats: dict[str, list[Amount]] = {}
    for name, alike in by_name.items():
        for each, place in zip(alike, _telling_places(alike), strict=True):
            repeats.setdefault(f"{name} ({place})" if place else name, []).append(each.amount)
    if len(repeats) > MAX_MEMBERS or max(map(len, repeats)) > MAX_NAME:
        limits = f"{MAX_MEMBERS} members, with names of {MAX_NAME} characters"
        raise Unreadable(f"a suite has at most {limits}; narrow the reader")
    return {name: _median(amounts) for name, amounts in repeats.items()}


def _telling_places(alike: list[Found]) -> list[str]:
    """For each, as few of its places as tell it from the others."""
    told: list[tuple[str, ...]] = [()] * len(alike)
    for column in zip(*(each.places for each in alike), strict=False):
        further = [(*so_far, place) for so_far, place in zip(told, column, strict=True)]
        if len(set(further)) > len(set(told)):
            told = further
    return [", ".join(filter(None, places)) for places in told]


def _median(amounts: list[Amount]) -> Amount:
    unit, values = amounts[0].unit, []
    for amount in amounts:
        if (value := convert(amount, unit)) is None:
            both = f"{quote(unit, 40)} and {quote(amount.unit, 40)}"
            raise Unreadable(f"values in {both} have no median; narrow the reader")
        values.append(value)
    return Amount(median(values), unit)


def median(values: list[float]) -> float:
    """Halves before it adds, so that nothing overflows."""
    low, high = statistics.median_low(values), statistics.median_high(values)
    return low if low == high else low / 2 + high / 2
