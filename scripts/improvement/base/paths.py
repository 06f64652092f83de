"""Paths inside a tree: relative, with forward slashes; "." is the whole tree."""

import re
from collections.abc import Iterable, Iterator

OUTSIDE = r"^([/\\]|[A-Za-z]:[/\\]|~([/\\]|$))"


def within(path: str, prefixes: Iterable[str]) -> bool:
    """Is `path` one of `prefixes`, or below one?"""
    return any(p == "." or path == p or path.startswith(p + "/") for p in prefixes)


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def is_outside(path: str) -> bool:
    """Absolute on some system, or in the home folder."""
    return bool(re.match(OUTSIDE, path))
