"""A tree as data: the baseline's manifest, and what differs from it.

An entry is `file:SIZE:SHA256`, `exec:SIZE:SHA256` or `link:TARGET`. One string a file keeps a
manifest of 100,000 files small and makes comparing entries trivial.

So one manifest is in memory, however many trees a round compares, and a record grows with the
change alone.
"""

import hashlib
import json
from collections.abc import Iterator, Set
from itertools import islice
from typing import NamedTuple, TypeGuard

from improvement.base.paths import parents

Manifest = dict[str, str]
Delta = dict[str, str | None]  # None: the path is absent


class Snapshot(NamedTuple):
    base: Manifest
    delta: Delta

    def get(self, path: str) -> str | None:
        return self.delta[path] if path in self.delta else self.base.get(path)

    def entries(self) -> Iterator[tuple[str, str]]:
        delta = self.delta
        yield from (item for item in self.base.items() if item[0] not in delta)
        yield from ((path, entry) for path, entry in delta.items() if entry)

    def half(self, second: bool) -> Iterator[tuple[str, str]]:
        middle = len(self.base) // 2
        return islice(self.entries(), *((middle, None) if second else (middle,)))

    def folders(self) -> set[str]:
        found = {""}
        for path, _ in self.entries():
            while (path := path.rpartition("/")[0]) not in found:
                found.add(path)
        return found - {""}

    def differing(self, other: "Snapshot") -> list[str]:
        paths = self.delta.keys() | other.delta.keys()
        return sorted(path for path in paths if self.get(path) != other.get(path))


def outline(manifest: Manifest, files: Set[str]) -> list[str]:
    """The fewest paths that hold `files`, and no other file of the manifest."""
    mixed = Snapshot(manifest, dict.fromkeys(files)).folders() if files else set()
    return sorted({[path, *(f for f in parents(path) if f not in mixed)][-1] for path in files})


def without(manifest: Manifest, paths: list[str]) -> Manifest:
    """Undoes `outline`: the entries that are not at or below one of `paths`."""
    if not paths:
        return manifest
    gone = set(paths)
    folders = {path.rpartition("/")[0] for path in manifest}
    gone |= {folder for folder in folders if not gone.isdisjoint(parents(folder))}
    return {
        path: entry
        for path, entry in manifest.items()
        if path not in gone and path.rpartition("/")[0] not in gone
    }


def is_file(entry: str | None) -> TypeGuard[str]:
    return bool(entry and not entry.startswith("link:"))


def link_target(entry: str) -> str | None:
    return entry[5:] if entry.startswith("link:") else None


def size_of(entry: str) -> int:
    return int(entry[5:-65])


def digest_of(entry: str) -> str:
    return entry[-64:]


def fingerprint(baseline_fingerprint: str, delta: Delta) -> str:
    """Names a tree at a cost that does not grow with its size."""
    if not delta:
        return baseline_fingerprint
    text = baseline_fingerprint + json.dumps(delta, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
