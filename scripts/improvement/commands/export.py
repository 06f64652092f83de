"""`export`: a round's tree, or its patch against the baseline."""

import os

from improvement.audit.checksums import check_history
from improvement.base.errors import Json, Stop
from improvement.changes.patch import file_patch
from improvement.state.campaign import Campaign
from improvement.state.records import MANIFEST, distrusting, record_of
from improvement.state.store import Store
from improvement.trees import safety
from improvement.trees.snapshot import Snapshot
from improvement.views import output


def run(state: str, round: int | None, patch: str | None, tree: str | None) -> Json:
    campaign = Campaign(state)
    standing = campaign.checked_summary() if round is None else campaign.summary_after(round)
    check_history(campaign, map(campaign.record, range(1, standing.records + 1)), {})
    if round is None:
        if not standing.incumbent:
            raise Stop("no_incumbent", "no round has been accepted; choose one with --round")
        round = standing.incumbent.round
    with distrusting(MANIFEST):
        store = Store(campaign)
        safety.check_contained(store.snapshot({}), MANIFEST)
    with distrusting(record_of(round)):
        delta = campaign.delta(round)
        snapshot = store.snapshot(delta)
        safety.check_contained(snapshot, record_of(round))
        if patch:
            safety.check_names(delta, for_windows=False)  # git judges for its own system
            patches = (file_patch(change, complete=True).text for change in store.changes(delta))
            output.write_file(patch, patches, campaign.folder)
        elif tree:
            safety.check_names(dict(snapshot.entries()), for_windows=os.name == "nt")
            if os.name == "nt":
                safety.check_link_targets(snapshot)
            with output.new_folder(tree, campaign.folder) as root:
                _write_tree(store, snapshot, root)
    written = {"patch": patch, "files": len(delta)} if patch else {"tree": tree}
    verdict = {"verdict": campaign.record(round).status} if round else {}
    return {"status": "ok", "round": round} | verdict | written | {"head": standing.head}


def _write_tree(store: Store, snapshot: Snapshot, root: str) -> None:
    """Links come last, so that nothing is ever written through one."""
    for folder in {os.path.dirname(path) for path, _ in snapshot.entries()}:
        os.makedirs(f"{root}/{folder}", exist_ok=True)
    for links in (False, True):
        for path, entry in snapshot.entries():
            if entry.startswith("link:") == links:
                store.extract(path, entry, root)
