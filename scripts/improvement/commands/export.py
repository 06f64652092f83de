"""`export`: a round's tree, or its patch against the baseline."""

import os
from itertools import chain

from improvement.audit.checksums import check_history
from improvement.base.errors import Json, Stop
from improvement.base.paths import within
from improvement.changes.patch import file_patch
from improvement.state.campaign import Campaign
from improvement.state.records import MANIFEST, distrusting, record_of
from improvement.state.store import Store, kept_files
from improvement.trees import safety
from improvement.trees.snapshot import Delta, Snapshot, is_file
from improvement.views import output

_REFUSED = "refused for its scope, so only the name and hash were kept"
_HOLDOUT = "the holdout, which --with-holdout adds"
_UNSTORED = "never stored, as Git ignores it or it holds credentials; copy it from the baseline"


def run(
    state: str, round: int | None, patch: str | None, tree: str | None, with_holdout: bool
) -> Json:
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
        safety.check_contained(store.snapshot(delta), record_of(round))
        kept = kept_files(campaign.frozen, delta)
        refused = [path for path, entry in delta.items() if is_file(entry) and path not in kept]
        left_out = {_REFUSED: refused}
        if patch:
            delta = {path: delta[path] for path in delta.keys() - refused}
            _write_patch(store, delta, patch)
        elif tree:
            holdout = [] if with_holdout else campaign.contract.holdout_paths
            left_out[_HOLDOUT] = [path for path in store.base if within(path, holdout)]
            left_out[_UNSTORED] = [path for path in store.unstored if not within(path, holdout)]
            absent = dict.fromkeys(chain(*left_out.values()))
            _write_tree(store, store.snapshot(delta | absent), tree)
    written = {"patch": patch, "files": len(delta)} if patch else {"tree": tree}
    verdict = {"verdict": campaign.record(round).status} if round else {}
    said = {"reason": _explain(left_out)} if any(left_out.values()) else {}
    return {"status": "ok", **said, "round": round} | verdict | written | {"head": standing.head}


def _explain(left_out: dict[str, list[str]]) -> str:
    def part(why: str, paths: list[str]) -> str:
        if why == _HOLDOUT:  # the names of its files may give it away
            return why
        more = f" and {len(paths) - 1} more" if paths[1:] else ""
        return f"{paths[0]}{more} ({why})"

    return "left out: " + "; ".join(part(why, paths) for why, paths in left_out.items() if paths)


def _write_patch(store: Store, delta: Delta, file: str) -> None:
    safety.check_names(delta, for_windows=False)  # git judges for its own system
    patches = (file_patch(change, complete=True).text for change in store.changes(delta))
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
