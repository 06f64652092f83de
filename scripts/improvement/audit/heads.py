"""Whether a head belongs to a state directory, however damaged that is."""

import os
from contextlib import suppress

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.state import records
from improvement.state.records import FROZEN, GENERATIONS, record_of


def may_hold(folder: str, head: str) -> bool:
    """True if a record has that head or refers to it, or if the newest is too damaged to tell."""
    numbers = sorted(int(name) for name in disk.names_in(f"{folder}/rounds") if name.isdecimal())
    is_unreadable = False
    earlier = [f"{GENERATIONS}/{name}" for name in disk.names_in(f"{folder}/{GENERATIONS}")]
    names = [*earlier, FROZEN, *map(record_of, numbers)]
    for name in filter(lambda name: os.path.isfile(f"{folder}/{name}"), names):
        is_unreadable = True
        with suppress(Stop, OSError):
            data = disk.read(f"{folder}/{name}")
            if head in (disk.sha256([data]), records.unseal(data, name).get("previous")):
                return True
            is_unreadable = False
    return is_unreadable
