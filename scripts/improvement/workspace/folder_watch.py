"""Which of a large tree's folders need a `stat`. Without it, each sample costs one for them all.

Past the user's limit on inotify watches, a folder can be swapped and swapped back unseen.
"""

import sys
from collections.abc import Collection

if sys.platform == "linux":
    from improvement.process.watches import IN_ANY_CHANGE, Watches

_WORTH_WATCHING = 500  # folders


class FolderWatch:
    def __init__(self, home: str) -> None:
        self._home = home
        self._watched: set[str] = set()
        if sys.platform == "linux":
            self._watches: Watches | None = None

    def in_doubt(self, folders: Collection[str]) -> Collection[str]:
        """Those that may have changed since they were last returned, in order."""
        if sys.platform == "linux" and len(folders) >= _WORTH_WATCHING:
            self._watches = self._watches or Watches(IN_ANY_CHANGE)
            changed = self._watches.changed()
            self._watched = set() if changed is None else self._watched - changed
            folders = sorted({*folders} - self._watched)
            self._watched.update(self._watches.add(self._home, folders))
        return folders

    def keep_in_doubt(self, folders: Collection[str]) -> None:
        self._watched.difference_update(folders)
