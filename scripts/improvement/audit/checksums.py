"""The part of `verify` that other commands repeat: is every pinned file as it was recorded?"""

import time
from collections.abc import Iterable

from improvement.audit import files
from improvement.base import disk
from improvement.model.record import Record, Summary
from improvement.state.campaign import Campaign
from improvement.state.records import ARCHIVE, corrupt, record_of
from improvement.state.store import kept_files, object_of
from improvement.trees.snapshot import digest_of

Stamps = dict[str, tuple[int, int, int]]  # how each file looked when it last matched its checksum


def check_history(campaign: Campaign, records: Iterable[Record], sound: Stamps) -> Stamps:
    """The baseline and these rounds. A file that still has its stamp is not hashed again."""
    pinned = dict(campaign.frozen.files)
    for record in records:
        pinned |= _pinned_by(campaign, record)
    settled, stamps = time.time_ns() - disk.SETTLED_NS, {}
    for name, digest in pinned.items():
        info = disk.lstat(campaign.path(name))
        stamp = (getattr(info, disk.CHANGED), info.st_size, info.st_ino) if info else None
        if not stamp or sound.get(name) != stamp:
            files.check_file(campaign, name, digest)
        if stamp and stamp[0] < settled:
            stamps[name] = stamp
    return stamps


def check_recent(campaign: Campaign, summary: Summary) -> None:
    """The chain, the newest round and the incumbent's; of the baseline's archive, only the size."""
    campaign.check_links(summary)
    for number in {summary.records, summary.control} - {0}:
        if inherited := campaign.frozen.files.get(record_of(number)):
            files.check_file(campaign, record_of(number), inherited)
        for name, digest in _pinned_by(campaign, campaign.record(number)).items():
            files.check_file(campaign, name, digest)
    info = disk.lstat(campaign.path(ARCHIVE))
    if not info or info.st_size != campaign.frozen.archive_bytes:
        raise corrupt(ARCHIVE, "has the wrong size" if info else "is missing")


def _pinned_by(campaign: Campaign, record: Record) -> dict[str, str]:
    """`frozen.json` pins the objects of an inherited round."""
    is_own = record.round > campaign.start.records
    entries = kept_files(campaign.frozen, record.candidate.changes).values() if is_own else []
    return files.of_round(campaign, record) | {object_of(e): digest_of(e) for e in entries}
