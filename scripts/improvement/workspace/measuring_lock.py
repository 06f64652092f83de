"""`benchmark.exclusive`: this user's runners on one host take turns to measure."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from improvement.base import disk, locks
from improvement.workspace.cache_folder import shared_root


@contextmanager
def measuring_lock(exclusive: bool | str, waited: Callable[[float], None]) -> Iterator[None]:
    if exclusive is False:
        yield
        return
    resource = disk.sha256([repr(exclusive).encode()])[:12]
    path = os.path.join(shared_root(), f"{resource}.measuring")
    last = time.monotonic()
    while (lock := locks.acquire(path)) is None:
        time.sleep(0.02)
        waited(-last + (last := time.monotonic()))
    try:
        yield
    finally:
        os.close(lock)
