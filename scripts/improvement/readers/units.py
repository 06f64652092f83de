"""The usual units of time and size, and whether two readings are in the same one."""

import re
from fractions import Fraction
from typing import NamedTuple


class Amount(NamedTuple):
    value: float
    unit: str = ""  # as printed, with the words that follow it: "usec per loop"


_TIMES: dict[str, Fraction | int] = {
    "ps psec picosecond": Fraction(1, 10**12),
    "ns nsec nanosecond": Fraction(1, 10**9),
    "us \u00b5s \u03bcs usec \u00b5sec \u03bcsec microsecond": Fraction(1, 10**6),
    "ms msec millisecond": Fraction(1, 10**3),
    "s sec second": 1,
    "min minute": 60,
    "h hr hour": 3600,
}
_SIZES: dict[str, Fraction | int] = {
    "B byte": 1,
    "kB KB kbyte kilobyte": 10**3,
    "MB megabyte": 10**6,
    "GB gigabyte": 10**9,
    "TB terabyte": 10**12,
    "KiB kiB": 2**10,
    "MiB": 2**20,
    "GiB": 2**30,
    "TiB": 2**40,
}
_KNOWN = {
    name: (Fraction(size), base)
    for base, table in (("s", _TIMES), ("B", _SIZES))
    for names, size in table.items()
    for name in names.split()
}


def known(word: str) -> tuple[Fraction, str] | None:
    """A unit's size, in "s" or "B". Case counts in a symbol, since Mb is not MB."""
    if word not in _KNOWN and len(word) > 2:
        word = word.lower().removesuffix("s")
    return _KNOWN.get(word)


def in_base(unit: str) -> tuple[Fraction, str]:
    """A unit in seconds and bytes: "ns/op" is 1e-9 of "s/op", and "ops/ms" 1,000 of "ops/s"."""
    factor, parts = Fraction(1), re.split(r"(/| per | )", unit)
    for index in range(0, len(parts), 2):
        below = index > 0 and parts[index - 1] != " "
        if (below or not index) and (found := known(parts[index])):
            size, parts[index] = found
            factor *= 1 / size if below else size
    return factor, "".join(parts)


def convert(amount: Amount, unit: str) -> float | None:
    """The amount's value in `unit`; None if the two differ by more than a scale."""
    if amount.unit == unit:
        return amount.value
    (have, own), (want, other) = in_base(amount.unit), in_base(unit)
    if _singular(own) != _singular(other):
        return None
    try:  # by way of the decimal, so that 8.1 ms is 8100 us to the last digit
        return float(Fraction(repr(amount.value)) * have / want)
    except OverflowError:
        return None


def _singular(text: str) -> str:
    """So that "1 entry" and "2 entries" count the same thing."""
    return re.sub(r"(?<=[a-z]{2})(?:ies|y|e?s*)\b", "", text)
