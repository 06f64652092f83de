"""The file times that macOS needs. Elsewhere these functions change nothing."""

import sys
import time

from improvement.trees.snapshot import Snapshot
from improvement.workspace.times import SECOND, Times

# A nightly cleaner deletes temporary files that look three days old.
SAFE_AGE = 2 * 86_400 * SECOND
_MAKEFILES = {"Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "configure"}
_MOST_SECONDS = 8  # to wait; further changed files share the last one


def cleaner_could_take(modified: int) -> bool:
    return sys.platform == "darwin" and modified < time.time_ns() - SAFE_AGE


def for_make(times: Times, tree: Snapshot) -> Times:
    """Apple's make compares whole seconds, so each time gets its own. Waits until they are past."""
    if sys.platform != "darwin":
        return times
    if _MAKEFILES.isdisjoint(path.rpartition("/")[2] for path, _ in tree.entries()):
        return times
    values = sorted({times.fixed, times.changeable, *times.own.values()})
    place, latest = values.index(times.fixed), time.time_ns() // SECOND + _MOST_SECONDS
    seconds: dict[int, int] = {}
    last = 0
    for value in values[place:]:
        last = seconds[value] = min(max(-(-value // SECOND), last + 1), latest)
    time.sleep(max(0, last + 0.02 - time.time()))
    last = seconds[times.fixed]
    for value in reversed(values[:place]):
        last = seconds[value] = min(value // SECOND, last - 1)
    own = {path: seconds[value] * SECOND for path, value in times.own.items()}
    return Times(seconds[times.fixed] * SECOND, seconds[times.changeable] * SECOND, own)
