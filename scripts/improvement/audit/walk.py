"""One pass over a state directory. It goes on past damage, so as to say what is still sound."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from improvement.audit import files
from improvement.audit.verdicts import Replay
from improvement.base import disk
from improvement.base.errors import Stop
from improvement.model.record import Record, Summary
from improvement.state import lineage, summary
from improvement.state.campaign import Campaign
from improvement.state.records import (
    ARCHIVE,
    FROZEN,
    MANIFEST,
    OBJECTS,
    OPEN,
    STATE,
    corrupt,
    distrusting,
    record_of,
    round_folder,
)
from improvement.state.store import Store


class Audit:
    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.damage: dict[str, str] = {}  # a reason for each file
        self.baseline_is_sound = False
        self.sound_rounds: list[int] = []
        self.summaries = [campaign.start]  # of one generation, as far as the chain is whole
        self.heads: dict[str, int] = {}  # of earlier generations, with their rounds
        self._generations = [campaign]  # the one being checked, and those after it
        self._store: Store | None = None
        self._objects: dict[str, int] = {}
        self._tried = lineage.Tried()
        self._began_with = self._state_bytes()
        self._check_all()

    def was_overtaken(self) -> bool:
        """No lock is taken, so what looked like damage may have been a round ending."""
        return self._state_bytes() != self._began_with

    def _check_all(self) -> None:
        # The reverse of the order of writing, so that a live round does no harm.
        saved: Summary | None = None
        with self._noting(STATE):
            saved = self.campaign.load(STATE, Summary)[0]
        numbers = self._round_numbers() | {self.campaign.start.records} - {0}
        last = max(numbers, default=0)
        with self._noting(MANIFEST):
            self._store = Store(self.campaign)
            files.check_baseline(self._store)
            self.baseline_is_sound = True
        for digest in files.listing(self.campaign, OBJECTS):
            with self._noting(name := f"{OBJECTS}/{digest}"):
                files.check_file(self.campaign, name, digest)
                self._objects[digest] = os.path.getsize(self.campaign.path(name))
        for name, digest in self.campaign.frozen.files.items():
            if name not in (MANIFEST, ARCHIVE):
                with self._noting(name):
                    files.check_file(self.campaign, name, digest)
        with self._noting(FROZEN):
            self._generations = self.campaign.generations()
            self.summaries = [self._generations[0].start]
        self._hand_over(0)
        first_of_gaps = {number + 1 for number in (0, *numbers) if number < last}
        for number in sorted(numbers | first_of_gaps):
            name = record_of(number)
            if number == last and not self.campaign.has(name):
                if not (saved and saved.records == last):
                    name = f"{round_folder(number)}/{OPEN}"
            with self._noting(name):
                self._check_round(number, name)
            self._hand_over(number)
        if saved is not None and self.summaries[-1].records >= last - 1:
            with self._noting(STATE):
                self._check_state(saved)

    def _hand_over(self, number: int) -> None:
        """To each generation that began after that round."""
        while self._generations[1:] and self._generations[1].start.records <= number:
            parent, child = self._generations.pop(0), self._generations[0]
            with self._noting(child.file_of(child.start)):
                if self.summaries[-1].records == number:
                    self._check_inheritance(parent, child)
                self._tried.hand_over(parent.frozen, child.frozen)
            self.heads |= {state.head: state.records for state in self.summaries}
            self.summaries = [child.start]

    def _check_inheritance(self, parent: Campaign, child: Campaign) -> None:
        frozen, states, name = child.frozen, self.summaries, child.file_of(child.start)
        end, said = states[-1], frozen.lineage[-1]
        due = summary.initial(end.head, end)
        is_in_doubt = (
            lineage.other_terms(parent.frozen, frozen)
            or end.control in self.campaign.frozen.withheld
        )
        if is_in_doubt or not child.start.incumbent:
            due = due._replace(incumbent=None)
        if frozen.inherited != due:
            raise corrupt(name, "inherits other rounds or another incumbent than its parent left")
        generation = lineage.continued(parent, states, child.contract)._replace(state=said.state)
        if states[1:] and end.recent[-1].code == "interrupted" and said.head == states[-2].head:
            generation = generation._replace(head=said.head)  # the parent never closed that round
        if frozen.lineage != [*parent.frozen.lineage, generation]:
            raise corrupt(name, "tells another lineage than the earlier generations give")
        if frozen.files[MANIFEST] != parent.frozen.files[MANIFEST]:
            raise corrupt(name, "has another baseline than its parent")

    def _round_numbers(self) -> set[int]:
        numbers = set()
        for name in files.listing(self.campaign, "rounds"):
            with self._noting(folder := f"rounds/{name}"):
                if not (name.isdecimal() and int(name) and round_folder(int(name)) == folder):
                    raise corrupt(folder, "is not a round", "remove it")
                numbers.add(int(name))
        return numbers

    def _check_round(self, number: int, name: str) -> None:
        record, head = self.campaign.load(name, Record)
        is_open = name != record_of(number)
        before = self.summaries[-1] if self.summaries[-1].records == number - 1 else None
        if record.round != number or (before and record.previous != before.head):
            earlier = self._generations[0].file_of(before) if before else record_of(number - 1)
            self.sound_rounds = [sound for sound in self.sound_rounds if sound != number - 1]
            self.baseline_is_sound &= number > 1
            raise corrupt(name, f"does not follow {earlier}, so one of them was replaced")
        if before and not is_open:
            self.summaries.append(summary.advance(before, record, head))
        files.check_round_files(self.campaign, record, is_open=is_open)
        if self._store:
            store = self._store.under(self._generations[0])
            files.check_tree(store, record, name)
            withheld = files.is_withheld(self.campaign, record)
            if not withheld and number > store.campaign.start.records:
                files.check_content(store, record, name, self._objects)
                if before:
                    files.check_patch(store, record, name, before.control)
            if before and not is_open:
                Replay(store, record, before, withheld).check()
                _, is_refuted = self._tried.get(record.candidate.tree, (0, False))
                if is_refuted and record.format > 1:  # format 1 let a later round clear a tree
                    raise corrupt(name, "tries a tree that an earlier round had refuted")
                self._tried.note(record)
                self.sound_rounds.append(number)

    def _check_state(self, saved: Summary) -> None:
        if saved.records > (last := self.summaries[-1].records):
            raise corrupt(record_of(last + 1), "is missing")
        if saved not in self.summaries[-2:]:
            raise corrupt(STATE, "is not what the records add up to")

    def _state_bytes(self) -> bytes | None:
        with suppress(OSError):
            return disk.read(self.campaign.path(STATE))
        return None

    @contextmanager
    def _noting(self, name: str) -> Iterator[None]:
        try:
            with distrusting(name):
                yield
        except Stop as stop:
            if stop.code != "corrupt":
                raise
            self.damage.setdefault(stop.details["file"], stop.reason)
        except OSError as error:
            name = disk.relative_to(str(error.filename), self.campaign.folder) or name
            self.damage.setdefault(name, corrupt(name, f"cannot be read ({error.strerror})").reason)
