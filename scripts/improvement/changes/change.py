"""One path as it stands in two trees."""

from collections.abc import Callable
from typing import NamedTuple


class File(NamedTuple):
    kind: str  # "file", "exec" or "link"; a link's content is its target
    size: int
    sha256: str
    read: Callable[[], bytes]
    kept: bool = True  # of a file refused for its scope there is only the name and hash


class Change(NamedTuple):
    path: str
    old: File | None
    new: File | None
