"""Fingerprinting `shared_paths`: large inputs that are neither copied nor stored."""

import hashlib
import os
import stat
from collections.abc import Iterator

from improvement.base import disk
from improvement.trees import scan

# Using a virtual environment or node_modules writes these, and that is not drift.
CACHES = {"__pycache__", ".cache", ".DS_Store"}


def stats(root: str) -> Iterator[tuple[str, os.stat_result]]:
    """Everything at or below `root` but the folders, in a fixed order."""
    pending = [os.path.realpath(root)]
    while pending:
        path = pending.pop()
        info = os.lstat(path)
        if disk.is_folder(info):
            pending += [f"{path}/{name}" for name in sorted(os.listdir(path)) if name not in CACHES]
        else:
            yield path, info


def fingerprint(root: str) -> str:
    hasher, start = hashlib.sha256(), len(os.path.realpath(root))
    for path, info in stats(root):
        entry = "special"
        if stat.S_ISREG(info.st_mode):
            entry = scan.file_entry(path)
        elif stat.S_ISLNK(info.st_mode) or stat.S_ISDIR(info.st_mode):  # or a junction
            entry = scan.link_entry(path)
        hasher.update(b"%a %a\n" % (path[start:], entry))
    return hasher.hexdigest()


def newest(root: str) -> str:
    """The likeliest culprit when the fingerprint has changed."""
    return max(stats(root), key=lambda item: getattr(item[1], disk.CHANGED), default=(root,))[0]
