"""Allowed paths that look like typing errors. One that is absent may also be a file to add."""

from collections.abc import Iterable, Iterator
from posixpath import basename, splitext

from improvement.base.paths import parents

_SHORTEST = 3  # of a name in which one letter can be called a slip: b.py is no slip for a.py


def mistyped_paths(allowed: Iterable[str], files: Iterable[str]) -> Iterator[str]:
    """A problem for each of `allowed` that the baseline's `files` lack, but nearly have."""
    present = {".", *(path for file in files for path in (file, *parents(file)))}
    for path in allowed:
        if path not in present and (meant := [real for real in present if _is_slip(path, real)]):
            yield (
                f"allowed_changes: {path} does not exist, and {min(meant)} does; correct it, "
                "or create it in the baseline if it is meant"
            )


def _is_slip(typed: str, real: str) -> bool:
    """The same but for case, a missing extension, or one letter added, dropped, changed or moved.

    Another digit or extension makes a sibling, as lib2.py and lib.h are of lib.py and lib.c.
    """
    typed, real = typed.lower(), real.lower()
    stem, extension = splitext(real)
    if typed in (real, stem):
        return True
    if splitext(typed)[1] != extension:
        return splitext(typed)[0] == stem and sorted(typed) == sorted(real)
    if abs(len(typed) - len(real)) > 1 or len(basename(stem)) < _SHORTEST:
        return False
    while typed[:1] == real[:1]:
        typed, real = typed[1:], real[1:]
    while typed[-1:] == real[-1:]:
        typed, real = typed[:-1], real[:-1]
    one_slip = max(len(typed), len(real)) == 1 or (len(typed) == 2 and typed == real[::-1])
    return one_slip and (typed + real).isalpha()
