"""Checksums do not make a received snapshot harmless: whoever wrote it could compute them."""

import re
from collections.abc import Iterable
from itertools import chain

from improvement.base.errors import Stop
from improvement.base.paths import parents
from improvement.trees.scope import link_stays_within
from improvement.trees.snapshot import Snapshot, link_target

_LEAVES = r"(?:^|/)\.{0,2}(?:/|\Z)|\0"
_ENTRY = r"(?:file|exec):[0-9]{1,18}:[0-9a-f]{64}|link:[^\0]+"
# Git would run what lies there. HFS+ passes over these joiners and marks in a name.
_INVISIBLE = r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]*"
_GIT = "(?i)(?:^|/)" + _INVISIBLE.join(["", r"\.", "g", "i", "t", ""]) + r"(?:/|\Z)"
# Drives, streams, devices, and the names that Windows takes for other names.
_WINDOWS = (
    r"|[\\:]|[. ](?:/|\Z)"
    r"|(?:^|/)(?:con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[0-9\xb9\xb2\xb3]|git~1) *(?:[./]|\Z)"
)


def check_contained(snapshot: Snapshot, source: str) -> None:
    """Refuses what no checkout could have given: a snapshot that reaches outside its root."""

    def refusal(path: str) -> Stop:
        reason = f"{source} holds the unsafe entry {path!r}; do not trust this state directory"
        return Stop("corrupt", reason, file=source)

    leaves, well_formed = re.compile(_LEAVES).search, re.compile(_ENTRY).fullmatch
    for path, entry in chain(snapshot.base.items(), snapshot.delta.items()):
        if leaves(path) or not (entry is None or well_formed(entry)):
            raise refusal(path)
    for path, entry in snapshot.entries():
        target = link_target(entry)
        if target and not link_stays_within(path, target, ["."]):
            raise refusal(path)
    for folder in {path.rpartition("/")[0] for path, _ in snapshot.entries()}:
        if any(snapshot.get(above) for above in (folder, *parents(folder))):
            raise refusal(folder)


def check_link_targets(snapshot: Snapshot) -> None:
    """For Windows, which reads a drive or a folder where other systems read a name."""
    for path, entry in snapshot.entries():
        if re.search(r"[\\:]", link_target(entry) or ""):
            raise Stop("io", f"the link {path!r} would lead elsewhere on Windows; export a patch")


def check_names(paths: Iterable[str], *, for_windows: bool) -> None:
    """A candidate can really hold such a name, so it is no sign of damage."""
    special = re.compile(_GIT + (_WINDOWS if for_windows else "")).search
    for path in filter(special, paths):
        reason = f"{path!r} has a special meaning to Git or to this system, and is never written"
        raise Stop("io", f"{reason}; read the round's change.patch instead")
