"""Appending rounds. A round is open from `open.json` on, and over from `round.json` on.

A crash before `open.json` costs nothing. After it, the next `evaluate` records the round as
`interrupted`, and charges it with the time last noted in `lock`, which a power cut can lose. After
`round.json` the round stands, even if its reply was lost or `state.json` is one step behind.
"""

import json
import os
import time
from contextlib import suppress
from itertools import pairwise

from improvement.base import disk
from improvement.base.errors import Json
from improvement.changes.patch import write_patch
from improvement.model.codec import encode
from improvement.model.record import Record, Summary
from improvement.state import lineage, records, summary
from improvement.state.campaign import Campaign
from improvement.state.ledger import files
from improvement.state.ledger.place import writing_to
from improvement.state.records import (
    FORMAT,
    OBJECTS,
    OPEN,
    PATCH,
    RECORD,
    STATE,
    UNFINISHED,
    round_folder,
)
from improvement.state.store import Store, kept_files, object_of
from improvement.trees.snapshot import Delta


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def closed(record: Record, logs: dict[str, str]) -> Record:
    """`logs` has the SHA-256 of each."""
    return record._replace(
        counted=summary.counts(record), finished=now(), files=record.files | logs
    )


class Ledger:
    """Holds the lock, checks the chain, finishes what a crash left, and appends rounds."""

    def __init__(self, campaign: Campaign, lock: int | None = None) -> None:
        """`init` has the `lock` already."""
        self.campaign = campaign
        with writing_to(campaign.folder):
            self._lock = files.take_lock(campaign.folder) if lock is None else lock
        self.state = campaign.start
        self.records: list[Record] = []  # without their bulk
        self.tried = lineage.Tried()

    def recover(self) -> None:
        """A killed runner's last rename is visible, but may not be on disk: it is synced here."""
        campaign = self.campaign
        for earlier, later in pairwise(campaign.generations()):
            for record, state in earlier.history():
                self._note(record, state)
            self.tried.hand_over(earlier.frozen, later.frozen)
        self.state = campaign.start
        for record, state in campaign.history():
            self._note(record, state)
        newest = round_folder(self.state.records)
        if self.state == campaign.start:
            files.sync_folder(campaign.folder)
        if campaign.has(f"{newest}/{OPEN}"):
            files.sync_folder(campaign.path(newest))
            self._tidy_up()
        elif not campaign.has(STATE) or campaign.load(STATE, Summary)[0] != self.state:
            self._tidy_up()
        if opening := campaign.unfinished(self.state):
            files.sync_folder(campaign.path("rounds"))
            self._append(campaign.interrupted(opening))
            self._tidy_up()

    def open_round(self, opening: Record, store: Store) -> Record:
        """Returns the opening with its place in the chain."""
        number = self.state.records + 1
        folder = self.campaign.path(round_folder(number))
        draft = folder + UNFINISHED
        disk.remove(draft)
        for name in ("rounds", OBJECTS):
            if not self.campaign.has(name):  # copying tools drop empty folders
                os.mkdir(self.campaign.path(name))
                files.sync_folder(os.path.dirname(self.campaign.path(name)))
        delta = opening.candidate.changes
        self._keep_content(delta, store)
        os.mkdir(draft)
        with files.Appender(f"{draft}/{PATCH}") as patch:
            own = store.changes(delta, self.campaign.delta(opening.control))
            changed = write_patch(own, patch.write)
        kept = {PATCH: patch.finish()}
        opening = opening._replace(
            format=FORMAT, previous=self.state.head, round=number, changed=changed, files=kept
        )
        files.write(f"{draft}/{OPEN}", [records.seal(encode(opening))])
        files.sync_folder(draft)
        self.report({"seconds": opening.seconds})
        disk.rename(draft, folder)
        files.sync_folder(os.path.dirname(folder))
        return opening

    def log(self, name: str) -> files.Log:
        shown = f"{round_folder(self.state.records + 1)}/{name}"
        return files.Log(self.campaign.path(shown), shown)

    def report(self, progress: Json) -> None:
        """Tells `status`, and after a kill the next writer, how far the round has come."""
        text = json.dumps({"round": self.state.records + 1, **progress})
        with suppress(OSError):
            os.lseek(self._lock, 0, os.SEEK_SET)
            os.write(self._lock, text.encode().ljust(1024))

    def release(self) -> None:
        os.close(self._lock)

    def close_round(self, record: Record) -> Record:
        record = self._append(record)
        with suppress(OSError):  # the round is safe, and the next writer repeats this
            self._tidy_up()
        return record

    def _append(self, record: Record) -> Record:
        folder = self.campaign.path(round_folder(record.round))
        names = sorted(name for name in os.listdir(folder) if name.endswith(".log"))
        logs = {name: files.keep(f"{folder}/{name}") for name in names}
        if logs:
            files.sync_folder(folder)
        record = closed(record, logs)
        head = files.publish(f"{folder}/{RECORD}", [records.seal(encode(record))])
        files.sync_folder(folder)
        self._note(record, summary.advance(self.state, record, head))
        return record

    def _note(self, record: Record, state: Summary) -> None:
        self.state = state
        self.records.append(record._replace(checks=[], series=[]))
        self.tried.note(record)

    def _tidy_up(self) -> None:
        """`open.json` goes last: while it is there, the next writer knows that this is not done."""
        files.publish(self.campaign.path(STATE), [records.seal(encode(self.state))])
        files.sync_folder(self.campaign.folder)
        disk.remove(self.campaign.path(f"{round_folder(self.state.records)}/{OPEN}"))

    def _keep_content(self, delta: Delta, store: Store) -> None:
        folder = self.campaign.path(OBJECTS)
        for path, entry in kept_files(self.campaign.frozen, delta).items():
            name = self.campaign.path(object_of(entry))
            if not os.path.exists(name):
                files.publish(name, store.content(path, entry), f"{folder}/{UNFINISHED}")
        files.sync_folder(folder)  # even with nothing new: a killed runner may have put it there
