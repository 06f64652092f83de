"""Copying a parent's baseline and rounds into a child that goes on with them."""

import os
from collections import deque

from improvement.base import disk
from improvement.model.codec import encode
from improvement.model.frozen import Frozen
from improvement.model.record import Record
from improvement.state import lineage, records, summary
from improvement.state.campaign import Campaign
from improvement.state.ledger.founding import NewCampaign
from improvement.state.ledger.rounds import closed
from improvement.state.records import FROZEN, GENERATIONS, OBJECTS, PATCH, record_of, round_folder
from improvement.state.store import Store, kept_files, object_of
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta, digest_of, is_file, size_of


def inherit(new: NewCampaign, store: Store, frozen: Frozen, scope: Scope) -> Frozen:
    """Returns the child's `frozen` with all that it takes from the parent, whose `store` it is."""
    parent = store.campaign
    for path, entry in store.archived.items():
        if is_file(entry):
            deque(new.store(path, entry[:4], size_of(entry), store.content(path, entry)), 0)
    states, withheld = lineage.summaries(parent), list(parent.frozen.withheld)
    pinned = {
        name: sha
        for name, sha in parent.frozen.files.items()
        if name.startswith((OBJECTS, GENERATIONS))
    }
    itself = records.generation_file(parent.frozen.generation)
    _copy(new, parent, FROZEN, parent.frozen_head, itself)
    head, heads = parent.frozen_head, {}
    for number in range(1, states[-1].records + 1):
        record, data = _finished(parent, number)
        if number > parent.start.records:
            delta = record.candidate.changes
            kept = _storable(parent.frozen, scope, delta)
            pinned |= {
                object_of(entry): digest_of(entry) for entry in kept.values() if is_file(entry)
            }
            withheld += [number] * (record.format == 1 and kept != delta)
        for name, digest in record.files.items():
            if name != PATCH or number not in withheld:
                _copy(new, parent, f"{round_folder(number)}/{os.path.basename(name)}", digest)
        heads[record_of(number)] = new.inherit(record_of(number), [data])
        head = heads[record_of(number)] if number > parent.start.records else head
    for name, digest in pinned.items():
        _copy(new, parent, name, digest)
    return frozen._replace(
        lineage=[*parent.frozen.lineage, lineage.continued(parent, states, frozen.contract)],
        inherited=summary.initial(head, states[-1]),
        withheld=withheld,
        files=pinned | {itself: parent.frozen_head} | heads,
    )


def _storable(parent: Frozen, scope: Scope, delta: Delta) -> Delta:
    """Format 1 stored more: what it refused for its scope, and some of what is now ignored."""
    kept = kept_files(parent._replace(format=records.FORMAT), delta)
    return {
        path: entry
        for path, entry in delta.items()
        if (path in kept or not is_file(entry))
        and (parent.format > 1 or scope.fate(path, False) == "stored")
    }


def _finished(parent: Campaign, number: int) -> tuple[Record, bytes]:
    """A round's record and its file. One that was cut off is closed in the child alone."""
    if parent.has(name := record_of(number)):
        return parent.record(number), disk.read(parent.path(name))
    opening, folder = parent.unfinished(parent.summary()), parent.path(round_folder(number))
    assert opening
    names = sorted(name for name in disk.names_in(folder) if name.endswith(".log"))
    logs = {name: disk.sha256(disk.chunks(f"{folder}/{name}")) for name in names}
    record = closed(parent.interrupted(opening), logs)
    return record, records.seal(encode(record))


def _copy(new: NewCampaign, parent: Campaign, name: str, digest: str, to: str = "") -> None:
    if new.inherit(to or name, disk.chunks(parent.path(name))) != digest:
        raise records.corrupt(name, "of the parent changed while it was being copied")
