"""Paths inside a tree: relative, with forward slashes; "." is the whole tree."""

from collections.abc import Iterable, Iterator


def within(path: str, prefixes: Iterable[str]) -> bool:
    """Is `path` one of `prefixes`, or below one?"""
    return any(p == "." or path == p or path.startswith(p + "/") for p in prefixes)


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path
