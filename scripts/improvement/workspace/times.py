"""The modification times that a workspace gives its sources. Pure.

Build tools act on them, so they are those of a clean checkout after `git apply`: the changed files
are the newest, in the order of their names.
"""

from collections.abc import Sequence
from typing import NamedTuple

from improvement.state.archive import MODIFIED

SECOND = 10**9
OLD = MODIFIED * SECOND
TICK = 100  # the finest step that every common file system keeps


class Times(NamedTuple):
    fixed: int
    # Where this is later, the control's build remakes any checked-in file that it derives from code
    # that may change. A stale one is then the control's fault, and not every candidate's.
    changeable: int
    own: dict[str, int]

    def with_newest(self, paths: Sequence[str], now: int) -> "Times":
        start = now - len(paths) * TICK
        own = {path: start + place * TICK for place, path in enumerate(sorted(paths))}
        return self._replace(own=self.own | own)

    def with_oldest(self, paths: Sequence[str]) -> "Times":
        """The opposite order, in which a build remakes what it left alone in the usual one."""
        start = self.fixed - 2 * SECOND
        own = {path: start - place * TICK for place, path in enumerate(sorted(paths))}
        return self._replace(own=self.own | own)


def of_checkout(changed: list[str], now: int, *, all_new: bool, staggered: bool) -> Times:
    """`all_new` is for products that outlive a tree. Old times spare a pass over all the files."""
    fixed = now - (len(changed) + 2) * TICK if all_new else OLD
    step = TICK if all_new else 2 * SECOND
    return Times(fixed, fixed + step * staggered, {}).with_newest(changed, now)
