"""Reading snapshots' content. Every byte that is handed out is checked against its entry."""

import copy
import hashlib
import json
import os
from collections.abc import Generator, Iterable, Iterator
from functools import cached_property

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.changes.change import Change, File
from improvement.changes.policy import is_kept
from improvement.model.frozen import Frozen
from improvement.state import archive
from improvement.state.campaign import Campaign
from improvement.state.records import ARCHIVE, MANIFEST, OBJECTS, corrupt
from improvement.trees import snapshot
from improvement.trees.snapshot import Delta, Manifest, Snapshot


class Store:
    def __init__(
        self, campaign: Campaign, checkout: str | None = None, baseline: str | None = None
    ) -> None:
        """Checkouts supply what is not stored: a new candidate, and what Git ignores."""
        self.campaign = campaign
        self.checkout = checkout
        self._baseline = baseline or campaign.frozen.baseline.path
        self.baseline_tree: str = campaign.frozen.files[MANIFEST]
        self.base = self._manifest()
        self.archived = snapshot.without(self.base, campaign.frozen.unstored)

    @cached_property
    def unstored(self) -> Manifest:
        """The rest of the baseline."""
        paths = self.base if self.archived is not self.base else ()
        return {path: self.base[path] for path in paths if path not in self.archived}

    def under(self, generation: Campaign) -> "Store":
        """The same files, as an earlier generation's contract saw them."""
        store = copy.copy(self)
        store.campaign = generation
        return store

    def has_object(self, path: str, entry: str) -> bool:
        """What an inherited round kept was up to its own contract."""
        name, frozen = object_of(entry), self.campaign.frozen
        return name in frozen.files or (is_kept(frozen, path) and self.campaign.has(name))

    def snapshot(self, delta: Delta) -> Snapshot:
        return Snapshot(self.base, delta)

    def fingerprint(self, delta: Delta) -> str:
        return snapshot.fingerprint(self.baseline_tree, delta)

    def changes(self, delta: Delta, since: Delta | None = None) -> list[Change]:
        """From the baseline, or from the tree `since`, to the tree `delta`."""
        old, new = self.snapshot(since or {}), self.snapshot(delta)
        return [
            Change(path, self._file(path, old.get(path)), self._file(path, new.get(path)))
            for path in old.differing(new)
        ]

    def content(self, path: str, entry: str) -> Iterator[bytes]:
        size, digest = snapshot.size_of(entry), snapshot.digest_of(entry)
        name, start = object_of(entry), 0
        if self.unstored.get(path, "")[4:] == entry[4:]:
            yield from self._from_the_baseline(path, size, digest)
            return
        if self.base.get(path, "")[4:] == entry[4:]:
            name, start = ARCHIVE, self._offsets[path]
        elif self.checkout and not self.campaign.has(name):
            data = disk.chunks(f"{self.checkout}/{path}", 0, size + 1)  # it may have grown
            if not (yield from _checked(data, digest)):
                raise changed_while_read(path)
            return
        try:
            data = disk.chunks(f"{self.campaign.folder}/{name}", start, size)
            if not (yield from _checked(data, digest)):
                raise corrupt(name, f"does not hold {path} as it was fingerprinted")
        except FileNotFoundError:
            raise corrupt(name, "is missing") from None

    def extract(self, path: str, entry: str, root: str) -> None:
        """Creates one file or link below `root`, in a folder that must exist."""
        if (target := snapshot.link_target(entry)) is not None:
            disk.symlink(target.replace("/", os.sep), f"{root}/{path}")
        else:
            mode = 0o777 if entry.startswith("exec:") else 0o666
            disk.create(f"{root}/{path}", self.content(path, entry), mode)

    def _from_the_baseline(self, path: str, size: int, digest: str) -> Iterator[bytes]:
        try:
            data = disk.chunks(f"{self._baseline}/{path}", 0, size + 1)  # it may have grown
            if not (yield from _checked(data, digest)):
                raise unstored_differs(self._baseline, path)
        except (FileNotFoundError, NotADirectoryError):
            raise unstored_differs(self._baseline, path) from None

    @cached_property
    def _offsets(self) -> dict[str, int]:
        return archive.offsets(self.archived)

    def _manifest(self) -> Manifest:
        """Parsed in batches of lines, as the whole text would double the peak memory."""
        name = self.campaign.path(MANIFEST)
        if not os.path.isfile(name) or disk.sha256(disk.chunks(name)) != self.baseline_tree:
            raise corrupt(MANIFEST, "is missing or does not match its checksum")
        manifest: Manifest = {}
        with open(name, "rb") as file:
            while lines := file.readlines(disk.CHUNK):
                manifest |= json.loads(b"{%s}" % b"".join(lines).strip(b"{},\n"))
        return manifest

    def _file(self, path: str, entry: str | None) -> File | None:
        if entry is None:
            return None
        if (target := snapshot.link_target(entry)) is not None:
            data = target.encode("utf-8", "surrogateescape")
            return File("link", len(data), disk.sha256([data]), lambda: data)
        size, digest = snapshot.size_of(entry), snapshot.digest_of(entry)
        is_at_hand = bool(self.checkout) and is_kept(self.campaign.frozen, path)
        kept = entry == self.base.get(path) or is_at_hand or self.has_object(path, entry)
        kept = kept and path not in self.unstored
        return File(entry[:4], size, digest, lambda: b"".join(self.content(path, entry)), kept)


def object_of(entry: str) -> str:
    return f"{OBJECTS}/{snapshot.digest_of(entry)}"


def kept_files(frozen: Frozen, delta: Delta) -> Manifest:
    """The files of a round's that have an object."""
    return {
        p: entry for p, entry in delta.items() if snapshot.is_file(entry) and is_kept(frozen, p)
    }


def unstored_differs(baseline: str, path: str) -> Stop:
    cause = f"{path} is fingerprinted but not stored, as Git ignores it or it holds credentials"
    if not os.path.isdir(baseline):
        remedy = "restore it, or give `recheck --tree` a checkout that has the file"
        return Stop("baseline_drift", f"{cause}, and the baseline checkout is gone; {remedy}")
    how = "has changed in" if os.path.lexists(f"{baseline}/{path}") else "is missing from"
    remedy = "put it back or, if it is only output, add it to the contract's `ignore`"
    return Stop("baseline_drift", f"{cause}, and it {how} {baseline}; {remedy}")


def changed_while_read(path: str) -> Stop:
    return Stop("io", f"{path} changed while it was being read; finish editing, then run again")


def _checked(data: Iterable[bytes], digest: str) -> Generator[bytes, None, bool]:
    hasher = hashlib.sha256()
    for chunk in data:
        hasher.update(chunk)
        yield chunk
    return hasher.hexdigest() == digest
