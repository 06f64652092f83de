"""Writing what a user asked for: never over anything, and whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from improvement.base import disk
from improvement.base.errors import Stop


def write_file(path: str, data: Iterable[bytes], state: str | None = None) -> None:
    make_way(path, state)
    try:
        disk.create(path, data)
    except FileExistsError:
        raise _exists(path) from None
    except BaseException:
        disk.remove(path)
        raise


@contextmanager
def new_folder(path: str, state: str) -> Iterator[str]:
    path = os.path.abspath(path)
    make_way(path, state)
    os.mkdir(path)
    try:
        yield path
    except BaseException:
        disk.remove(path)
        raise


def make_way(path: str, state: str | None) -> None:
    if os.path.lexists(path):
        raise _exists(path)
    if state and disk.relative_to(os.path.realpath(path), state):
        raise Stop("io", f"{path} lies in the state directory; choose a place outside it")
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)


def _exists(path: str) -> Stop:
    return Stop("exists", f"{path} exists, and is never overwritten; choose a new name")
