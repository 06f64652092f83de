"""Making a state directory."""

import json
import os
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from itertools import islice

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.model.codec import encode
from improvement.model.frozen import Frozen
from improvement.state import archive, records, summary
from improvement.state.campaign import Campaign
from improvement.state.ledger import files
from improvement.state.ledger.companions import COMPANIONS
from improvement.state.ledger.place import writing_to
from improvement.state.records import (
    ARCHIVE,
    FROZEN,
    GENERATIONS,
    LOCK,
    MANIFEST,
    OBJECTS,
    STATE,
    UNFINISHED,
)
from improvement.state.store import changed_while_read
from improvement.trees.snapshot import Manifest, outline, without

_FOLDERS = ("snapshots", "rounds", GENERATIONS)


class NewCampaign:
    """Writes what `init` freezes. The campaign exists once `frozen.json` does."""

    def __init__(self, folder: str, unstored: Set[str]) -> None:
        """The files in `unstored` go into the manifest alone."""
        self.folder, self._unstored = folder, unstored
        self._refuse_if_used()
        with writing_to(folder):
            os.makedirs(folder, 0o700, exist_ok=True)
            self.lock = files.take_lock(folder)
        self._refuse_if_used()
        os.chmod(folder, 0o700)
        files.write(f"{folder}/{FROZEN}{UNFINISHED}", [])  # marks the rest as safe to overwrite
        for name in _FOLDERS:
            disk.remove(f"{folder}/{name}")
        for name in (OBJECTS, "rounds"):
            os.makedirs(f"{folder}/{name}", exist_ok=True)
        self._archive = files.Appender(f"{folder}/{ARCHIVE}")
        self._added: set[str] = set()  # the folders that hold a parent's files

    def store(self, path: str, kind: str, size: int, content: Iterable[bytes]) -> Iterator[bytes]:
        """Adds a file to the baseline's archive, passing its content on."""
        if path in self._unstored:
            yield from content
            return
        tar = self._archive
        tar.write(archive.header(path, kind, size))
        end = tar.size + size
        for chunk in content:
            tar.write(chunk)
            yield chunk
        if tar.size != end:
            raise changed_while_read(path)
        tar.write(archive.padding(size))

    def inherit(self, name: str, data: Iterable[bytes]) -> str:
        """Adds a file of the parent's, and returns its SHA-256."""
        folder = os.path.dirname(f"{self.folder}/{name}")
        os.makedirs(folder, exist_ok=True)
        self._added |= {folder, os.path.dirname(folder)}
        return files.write(f"{self.folder}/{name}", data)

    def finish(self, manifest: Manifest, frozen: Frozen) -> Campaign:
        """Ends the baseline, and drafts the campaign."""
        frozen = frozen._replace(unstored=outline(manifest, self._unstored))
        self._archive.write(archive.ending(without(manifest, frozen.unstored)))
        for name, text in COMPANIONS.items():
            files.write(f"{self.folder}/{name}", [text.encode()])
        digests = {
            ARCHIVE: self._archive.finish(),
            MANIFEST: files.write(f"{self.folder}/{MANIFEST}", _one_entry_a_line(manifest)),
        }
        for folder in self._added | {f"{self.folder}/snapshots"}:
            files.sync_folder(folder)
        with suppress(PermissionError):  # a folder that may be entered, but not read
            files.sync_folder(os.path.dirname(self.folder))
        return self.draft(
            frozen._replace(archive_bytes=self._archive.size, files=frozen.files | digests)
        )

    def draft(self, frozen: Frozen) -> Campaign:
        """No other command takes it for a campaign yet."""
        data = records.seal(encode(frozen))
        state = encode(summary.initial(disk.sha256([data]), frozen.inherited))
        files.write(f"{self.folder}/{STATE}", [records.seal(state)])
        files.write(f"{self.folder}/{FROZEN}{UNFINISHED}", [data])
        return Campaign(self.folder, FROZEN + UNFINISHED)

    def publish(self) -> None:
        files.sync_folder(self.folder)
        disk.rename(f"{self.folder}/{FROZEN}{UNFINISHED}", f"{self.folder}/{FROZEN}")
        files.sync_folder(self.folder)
        os.close(self.lock)

    def abandon(self) -> None:
        """Leaves nothing behind an `init` that was refused."""
        if os.path.exists(f"{self.folder}/{FROZEN}"):
            return
        with suppress(OSError):
            self._archive.close()
        with suppress(OSError):
            for name in (*_FOLDERS, *COMPANIONS, STATE, FROZEN + UNFINISHED):
                disk.remove(f"{self.folder}/{name}")
            os.close(self.lock)
            os.unlink(f"{self.folder}/{LOCK}")
            os.rmdir(self.folder)

    def _refuse_if_used(self) -> None:
        names = set(os.listdir(self.folder)) - {LOCK} if os.path.exists(self.folder) else set()
        if names and (FROZEN in names or FROZEN + UNFINISHED not in names):
            raise Stop("state_exists", f"{self.folder} is not empty; give --state a new directory")


def _one_entry_a_line(manifest: Manifest) -> Iterator[bytes]:
    items, lead = iter(manifest.items()), b"{\n"
    while batch := dict(islice(items, 2000)):
        yield lead + json.dumps(batch, separators=(",\n", ": "))[1:-1].encode()
        lead = b",\n"
    yield b"\n}\n"
