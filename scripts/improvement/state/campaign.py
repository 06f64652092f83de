"""Reading a state directory. Nothing here writes, or waits for the lock."""

import json
import math
import os
from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from improvement.base import disk, locks
from improvement.base.errors import Json, Stop
from improvement.model.codec import decode
from improvement.model.frozen import Frozen
from improvement.model.record import Outcome, Record, Summary
from improvement.state import records, summary
from improvement.state.records import (
    FROZEN,
    LOCK,
    MANIFEST,
    OPEN,
    STATE,
    corrupt,
    distrusting,
    record_of,
    round_folder,
)
from improvement.trees.snapshot import Delta

INTERRUPTED = "the round was interrupted; `evaluate --retry` gives this tree a new one"

T = TypeVar("T")


class Campaign:
    def __init__(self, folder: str, frozen_file: str = FROZEN) -> None:
        """Another `frozen_file` gives an earlier generation, or one that `init` is still making."""
        self.folder, self._frozen_file = os.path.realpath(folder), frozen_file
        if not self.has(frozen_file) and (
            self.has(FROZEN + records.UNFINISHED) or not self.has(MANIFEST)
        ):
            raise Stop("no_campaign", f"{folder} holds no campaign; check --state, or run `init`")
        self.frozen, self.frozen_head = self.load(frozen_file, Frozen)
        self.contract = self.frozen.contract
        self.start = summary.initial(self.frozen_head, self.frozen.inherited)

    def generations(self) -> list["Campaign"]:
        """Those whose rounds this directory holds, oldest first. This one is the last."""
        found: list[Campaign] = [self]
        while (later := found[0].frozen).inherited:
            name = records.generation_file(len(later.lineage))
            found.insert(0, _Earlier(self.folder, name, later.inherited))
            is_pinned = found[0].frozen_head == later.files.get(name)
            if not is_pinned or found[0].frozen.generation != later.generation - 1:
                raise corrupt(name, "is not the generation that was inherited")
        if later.lineage and later.lineage[-1].continued:
            raise corrupt(found[0]._frozen_file, "lacks the rounds that it went on from")
        return found

    def rounds(self) -> Iterator[Record]:
        """Every finished round, the inherited ones too. The chain must be whole."""
        return (record for each in self.generations() for record, _ in each.history())

    def file_of(self, state: Summary) -> str:
        """The file whose SHA-256 is that summary's head."""
        return record_of(state.records) if state.records > self.start.records else self._frozen_file

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path(name))

    def load(self, name: str, kind: type[T]) -> tuple[T, str]:
        """A sealed file, and the SHA-256 by which the next record refers to it."""
        try:
            data = disk.read(self.path(name))
        except FileNotFoundError:
            raise corrupt(name, "is missing") from None
        with distrusting(name):
            return decode(kind, records.unseal(data, name)), disk.sha256([data])

    def record(self, number: int) -> Record:
        name = record_of(number)
        if number < 1 or not self.has(name):
            last = self.summary().records
            if not 0 < number <= last:
                reason = f"there is no round {number}; the newest is {last}"
                if earlier := self.frozen.before_rebase:
                    reason += f", and those before the rebase are in {earlier[-1].state}"
                raise Stop("no_such_round", reason)
        return self.load(name, Record)[0]

    def delta(self, number: int) -> Delta:
        """How a round's tree differs from the baseline, which is round 0."""
        return self.record(number).candidate.changes if number else {}

    def history(self) -> Iterator[tuple[Record, Summary]]:
        """This generation's finished rounds, each with the summary up to it, in a whole chain."""
        claimed, state = self.summary(), self.start
        agrees = claimed == state
        for record, later in self._rounds_after(state):
            state, agrees = later, agrees or later == claimed
            yield record, state
        last = state.records
        # In this order, because a live runner finishes one round before it opens the next.
        if last < claimed.records or self.has(round_folder(last + 2)):
            if not self.has(record_of(last + 1)):
                raise corrupt(record_of(last + 1), "is missing")
        if not agrees:
            raise corrupt(STATE, "is not what the records add up to")

    def checked_summary(self) -> Summary:
        """From the whole chain, so that it is what the head pins."""
        state = self.start
        for _, later in self.history():
            state = later
        return state

    def summary_after(self, number: int) -> Summary:
        """From the chain as far as that round, so that later damage does not matter."""
        state = self.start
        if number:
            self.record(number)  # refuses a round that there never was
        for _, later in islice(self._rounds_after(state), max(0, number - state.records)):
            state = later
        if state.records < number:
            raise corrupt(record_of(state.records + 1), "is missing")
        return state

    def summary(self) -> Summary:
        """From `state.json`, which a crash can leave one step behind, in constant time."""
        state = self.load(STATE, Summary)[0] if self.has(STATE) else self.start
        with distrusting(STATE):
            newest, is_own = self.file_of(state), state.records > self.start.records
            if (self.load(newest, Record)[1] if is_own else self.frozen_head) != state.head:
                raise corrupt(newest, f"is not the record that {STATE} names")
        for _, later in self._rounds_after(state):
            state = later
        return state

    def check_links(self, state: Summary) -> None:
        """The chain up to `state`, quickly: a record that is altered loses its successor's link."""
        head = self.frozen_head
        for number in range(self.start.records + 1, state.records + 1):
            data = disk.read(self.path(name)) if self.has(name := record_of(number)) else b""
            if b'\n "previous": "%s",' % head.encode() not in data:
                self.checked_summary()  # which names the damaged file
            head = disk.sha256([data])

    def unfinished(self, state: Summary) -> Record | None:
        """The opening record of the round after `state`, if that round has begun."""
        folder = round_folder(state.records + 1)
        return self._following(state, f"{folder}/{OPEN}")[0] if self.has(folder) else None

    def interrupted(self, opening: Record) -> Record:
        """The record of a round whose runner died."""
        seconds = self.progress(opening.round).get("seconds", opening.seconds)
        return opening.ended(Outcome("interrupted", INTERRUPTED), seconds)

    def cut_off(self, state: Summary, opening: Record) -> tuple[Record, Summary]:
        """The record and the summary that the next writer will make of an open round."""
        record = self.interrupted(opening)
        return record, summary.advance(state, record, state.head)

    def busy(self) -> bool:
        return locks.is_held(self.path(LOCK))

    def progress(self, number: int) -> Json:
        """What round `number` last said of itself. It is not synced, so a crash may lose it."""
        try:
            said: Json = json.loads(disk.read(self.path(LOCK)))
            return said if said["round"] == number and 0 <= said["seconds"] < math.inf else {}
        except (OSError, ValueError, LookupError, TypeError):
            return {}

    def _rounds_after(self, state: Summary) -> Iterator[tuple[Record, Summary]]:
        while self.has(name := record_of(state.records + 1)):
            record, head = self._following(state, name)
            with distrusting(name):
                state = summary.advance(state, record, head)
            yield record, state

    def _following(self, state: Summary, name: str) -> tuple[Record, str]:
        record, head = self.load(name, Record)
        if (record.previous, record.round) != (state.head, state.records + 1):
            raise corrupt(name, "does not follow the record before it")
        return record, head


class _Earlier(Campaign):
    """An earlier generation, whose rounds end where the next one took over."""

    def __init__(self, folder: str, frozen_file: str, end: Summary) -> None:
        super().__init__(folder, frozen_file)
        self._end = end

    def history(self) -> Iterator[tuple[Record, Summary]]:
        state = self.start
        for record, later in islice(
            self._rounds_after(state), max(0, self._end.records - state.records)
        ):
            state = later
            yield record, state
        if state.records < self._end.records:
            raise corrupt(record_of(state.records + 1), "is missing")
        if state.head != self._end.head:
            raise corrupt(self.file_of(state), "is not the record that was inherited")
