"""Is every byte as it was recorded?"""

import os
from collections.abc import Iterator

from improvement.base import disk
from improvement.changes.apply import patch_matches
from improvement.model.record import Record
from improvement.state import archive
from improvement.state.campaign import Campaign
from improvement.state.records import (
    ARCHIVE,
    MANIFEST,
    OBJECTS,
    OPEN,
    PATCH,
    RECORD,
    UNFINISHED,
    corrupt,
    round_folder,
)
from improvement.state.store import Store, kept_files
from improvement.trees.safety import check_contained
from improvement.trees.snapshot import Snapshot, digest_of, is_file, size_of
from improvement.verdict.plan import control_name

LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # and ._*: left by viewing or copying a folder


def listing(campaign: Campaign, folder: str) -> list[str]:
    names = os.listdir(campaign.path(folder)) if os.path.isdir(campaign.path(folder)) else []
    kept = (name for name in names if not name.endswith(UNFINISHED) and not name.startswith("._"))
    return sorted(set(kept) - LITTER)


def check_file(campaign: Campaign, name: str, digest: str) -> None:
    try:
        found = disk.sha256(disk.chunks(campaign.path(name)))
    except FileNotFoundError:
        raise corrupt(name, "is missing") from None
    except OSError as error:
        raise corrupt(name, f"cannot be read ({error.strerror})") from None
    if found != digest:
        raise corrupt(name, "does not match its checksum")


def check_baseline(store: Store) -> None:
    """The archive must be the very one that the manifest describes, names and modes included."""

    def rebuilt() -> Iterator[bytes]:
        for path, entry in store.archived.items():
            if is_file(entry):
                yield archive.header(path, entry[:4], size_of(entry))
                yield from store.content(path, entry)
                yield archive.padding(size_of(entry))
        yield archive.ending(store.archived)

    digest = store.campaign.frozen.files[ARCHIVE]
    check_contained(store.snapshot({}), MANIFEST)
    check_file(store.campaign, ARCHIVE, digest)
    if disk.sha256(rebuilt()) != digest:
        raise corrupt(ARCHIVE, "does not hold the tree that the manifest describes")


def is_withheld(campaign: Campaign, record: Record) -> bool:
    """Only format 1 stored content that a child may not."""
    return record.format == 1 and record.round in campaign.frozen.withheld


def of_round(campaign: Campaign, record: Record) -> dict[str, str]:
    """The patch and the logs, each with its SHA-256."""
    names = record.files.keys() - ({PATCH} if is_withheld(campaign, record) else set())
    folder = round_folder(record.round)
    return {f"{folder}/{os.path.basename(name)}": record.files[name] for name in sorted(names)}


def check_round_files(campaign: Campaign, record: Record, *, is_open: bool) -> None:
    folder = round_folder(record.round)
    for name, digest in of_round(campaign, record).items():
        check_file(campaign, name, digest)
    if not is_open:  # an open round's logs are not recorded yet
        for name in sorted(set(listing(campaign, folder)) - {RECORD, OPEN, *record.files}):
            raise corrupt(f"{folder}/{name}", "is not part of the round's record", "remove it")


def check_tree(store: Store, record: Record, name: str) -> None:
    """`name` is the record's file."""
    delta = record.candidate.changes
    check_contained(Snapshot({}, delta), name)
    if store.fingerprint(delta) != record.candidate.tree:
        raise corrupt(name, "lists changes that do not give its tree")


def check_content(store: Store, record: Record, name: str, objects: dict[str, int]) -> None:
    """`objects` has the size of each sound object."""
    delta = record.candidate.changes
    for path, entry in kept_files(store.campaign.frozen, delta).items():
        if digest_of(entry) not in objects:
            problem = f"is missing ({path} of round {record.round})"
            raise corrupt(f"{OBJECTS}/{digest_of(entry)}", problem)
        if objects[digest_of(entry)] != size_of(entry):
            raise corrupt(name, f"gives {path} another size than its content has")


def check_patch(store: Store, record: Record, name: str, control: int) -> None:
    start = control if record.format > 1 else 0  # format 1 showed every round against the baseline
    changes = store.changes(record.candidate.changes, store.campaign.delta(start))
    if record.changed.files != len(changes):
        raise corrupt(name, "miscounts its changes")
    patch = f"{round_folder(record.round)}/{PATCH}"
    if not patch_matches(disk.read(store.campaign.path(patch)), changes):
        raise corrupt(patch, f"does not turn {control_name(start)} into the round's tree")
