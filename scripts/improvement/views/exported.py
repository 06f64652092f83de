"""What `export` says of its output: what is missing, and what a patch would take away."""

import os

from improvement.base.amounts import listed
from improvement.base.errors import Stop
from improvement.base.paths import within
from improvement.changes.change import Change, File
from improvement.state.store import Store

REFUSED = "refused for its scope, so only the name and hash were kept"
HOLDOUT = "the holdout, which --with-holdout adds"
UNSTORED = "never stored, as Git ignores it or it holds credentials; copy it from the baseline"
_MOST_PATHS = 10


def left_out(files: dict[str, list[str]]) -> list[str]:
    parts = [
        why
        if why == HOLDOUT
        else f"{listed(paths, 1)} ({why})"  # its names may give the holdout away
        for why, paths in files.items()
        if paths
    ]
    return ["left out: " + "; ".join(parts)] if parts else []


def cannot_start_from(round: int, paths: list[str]) -> Stop:
    cause = f"no patch can start from {listed(paths, 1)} of round {round} ({REFUSED})"
    return Stop("io", f"{cause}; give --against the checkout that holds it")


def of_patch(store: Store, changes: list[Change], round: int, start: int | str | None) -> list[str]:
    """`start` is what --against gave."""
    remarks = [] if changes else ["the patch is empty, so there is nothing to apply"]
    if isinstance(start, int) and os.path.isdir(str(start)):
        remarks.append(f"it starts from round {start}; for the folder of that name, give ./{start}")
    if start and (wins := _wins_undone(store, changes, round, start)):
        remarks.append(f"it undoes accepted work, of round {listed([*map(str, wins)], 1)}")
        if round and (record := store.campaign.record(round)).status != "accepted":
            remarks.append(
                f"to keep that, export round {round} --against the round that it was built on "
                f"(its control was {record.control}), and apply it to today's tree"
            )
    if isinstance(start, str):  # which may hold work that the campaign never saw
        allowed = store.campaign.contract.allowed_changes
        if deleted := [change.path for change in changes if not change.new]:
            deleted.sort(key=lambda path: within(path, allowed))  # the user's own come first
            remarks.append(f"it deletes {listed(deleted, _MOST_PATHS)}")
        if others := [c.path for c in changes if c.new and not within(c.path, allowed)]:
            remarks.append(f"it changes {listed(others, _MOST_PATHS)}, outside allowed_changes")
    return remarks


def _wins_undone(store: Store, changes: list[Change], round: int, start: int | str) -> list[int]:
    """Judged by whole files: the start has touched a file of the win's, and the round lacks it."""
    campaign, found, standing = store.campaign, [], store.campaign.summary()
    if round and round == standing.control:
        return []
    patched = {change.path: change for change in changes}
    last = start if isinstance(start, int) else standing.records
    for win in map(campaign.record, range(1, last + 1)):
        if win.status != "accepted":
            continue
        for path, before, _ in store.changes(win.candidate.changes, campaign.delta(win.control)):
            if change := patched.get(path):
                lacks = win.round > round or _same(change.new, before)
                if lacks and not _same(change.old, before):
                    found.append(win.round)
                    break
    return found


def _same(one: File | None, other: File | None) -> bool:
    return (one and (one.kind, one.sha256)) == (other and (other.kind, other.sha256))
