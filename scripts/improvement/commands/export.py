"""`export`: a round's tree, or the patch that leads to it from another tree.

It checks the chain and each byte that it writes, but recomputes no verdict, as `verify` does. An
error leaves no partial output, but a kill can.
"""

import os
from itertools import chain

from improvement.audit.checksums import check_history
from improvement.base.errors import Json, Stop
from improvement.base.paths import within
from improvement.changes.change import Change
from improvement.changes.patch import file_patch
from improvement.round.checkout import read_checkout
from improvement.state.campaign import Campaign
from improvement.state.records import MANIFEST, distrusting, record_of
from improvement.state.store import Store
from improvement.trees import safety
from improvement.trees.snapshot import Delta, Snapshot, is_file
from improvement.views import exported, going_on, output


def run(
    state: str,
    round: int | None,
    against: str | None,
    patch: str | None,
    tree: str | None,
    with_holdout: bool,
) -> Json:
    if against and tree:
        raise Stop("usage", "--against says where a patch starts; give --patch, not --tree")
    start = int(against) if against and against.isascii() and against.isdigit() else against
    campaign = Campaign(state)
    whole = round is None or against  # only the whole chain shows which wins a patch would undo
    standing = campaign.checked_summary() if whole else campaign.summary_after(round or 0)
    check_history(campaign, map(campaign.record, range(1, standing.records + 1)), {})
    if round is None:
        if not (standing.incumbent or against):
            cause = going_on.no_incumbent(campaign.frozen, standing)
            raise Stop("no_incumbent", f"{cause}; choose a tree with --round")
        round = standing.control
    with distrusting(MANIFEST):
        store = Store(campaign, os.path.realpath(start) if isinstance(start, str) else None)
        safety.check_contained(store.snapshot({}), MANIFEST)
    since = read_checkout(store) if isinstance(start, str) else _tree_of(store, start or 0)
    delta = _tree_of(store, round)
    with distrusting(record_of(round)):
        refused = _refused(store, delta, since)
        left_out, remarks = {exported.REFUSED: refused}, []
        if patch:
            changes = [c for c in store.changes(delta, since) if c.path not in refused]
            if isinstance(start, int) and (unknown := _refused(store, since, delta)):
                raise exported.cannot_start_from(start, unknown)
            remarks = exported.of_patch(store, changes, round, start)
            _write_patch(store, changes, patch)
        elif tree:
            holdout = [] if with_holdout else campaign.contract.holdout_paths
            left_out[exported.HOLDOUT] = [path for path in store.base if within(path, holdout)]
            left_out[exported.UNSTORED] = [p for p in store.unstored if not within(p, holdout)]
            absent = dict.fromkeys(chain(*left_out.values()))
            _write_tree(store, store.snapshot(delta | absent), tree)
    written = {"patch": patch, "files": len(changes)} if patch else {"tree": tree}
    verdict = {"verdict": campaign.record(round).status} if round else {}
    remarks += exported.left_out(left_out)
    said = {"reason": "; ".join(remarks)} if remarks else {}
    return {"status": "ok", **said, "round": round} | verdict | written | {"head": standing.head}


def _tree_of(store: Store, round: int) -> Delta:
    with distrusting(record_of(round)):
        delta = store.campaign.delta(round)
        safety.check_contained(store.snapshot(delta), record_of(round))
        return delta


def _refused(store: Store, delta: Delta, other: Delta) -> list[str]:
    """Files of a round's that have no stored content, unless the other tree has them too."""
    return [
        path
        for path, entry in delta.items()
        if path in store.unstored or (is_file(entry) and not store.has_object(path, entry))
        if path not in other or entry != other[path]
    ]


def _write_patch(store: Store, changes: list[Change], file: str) -> None:
    safety.check_names((c.path for c in changes), for_windows=False)  # git judges for its system
    patches = (file_patch(change, complete=True).text for change in changes)
    output.write_file(file, patches, store.campaign.folder)


def _write_tree(store: Store, snapshot: Snapshot, place: str) -> None:
    """Links come last, so that nothing is ever written through one."""
    safety.check_names(dict(snapshot.entries()), for_windows=os.name == "nt")
    if os.name == "nt":
        safety.check_link_targets(snapshot)
    with output.new_folder(place, store.campaign.folder) as root:
        for folder in {os.path.dirname(path) for path, _ in snapshot.entries()}:
            os.makedirs(f"{root}/{folder}", exist_ok=True)
        for links in (False, True):
            for path, entry in snapshot.entries():
                if entry.startswith("link:") == links:
                    store.extract(path, entry, root)
