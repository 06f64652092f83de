"""Reading a checkout as a round would store it, with no round."""

import os

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.masks import Secrets
from improvement.round import environment
from improvement.round.admit import _refuse_secrets
from improvement.state.store import Store
from improvement.trees import scan
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta


def read_checkout(store: Store) -> Delta:
    """The holdout, and whatever is ignored or holds credentials, is taken as unchanged."""
    frozen, root, state = store.campaign.frozen, store.checkout, store.campaign.folder
    assert root
    contract = frozen.contract._replace(run_in="copy")  # else the walk takes unstored files too
    scope = Scope(contract, frozen.gitignores, frozen.git_rules)
    if not any(os.path.lexists(f"{root}/{path.partition('/')[0]}") for path in store.base):
        remedy = "give a round's number or the root of a checkout"
        raise Stop("io", f"{root} holds nothing of the project; {remedy}")
    if (inside := disk.relative_to(state, root)) and scope.covers(inside, True):
        raise Stop("bad_state", f"{state} lies in the checkout; move one of them")
    delta = scan.changes_in(root, scope, store.archived, skip=contract.holdout_paths)
    _refuse_secrets(store, delta, Secrets(environment.passed(contract).values()))
    return delta
