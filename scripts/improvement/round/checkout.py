"""Reading a checkout: the checks that every command makes, and a reading with no round."""

import os
from itertools import chain, groupby

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.masks import Secrets
from improvement.round import environment
from improvement.state.store import Store
from improvement.trees import scan
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta, is_file


def read_checkout(store: Store) -> Delta:
    """The holdout, and whatever is ignored or holds credentials, is taken as unchanged."""
    frozen, root, state = store.campaign.frozen, store.checkout, store.campaign.folder
    assert root
    contract = frozen.contract._replace(run_in="copy")  # else the walk takes unstored files too
    scope = Scope(contract, frozen.gitignores, frozen.git_rules)
    check_root(store, "give a round's number or the root of a checkout")
    if (inside := disk.relative_to(state, root)) and scope.covers(inside, True):
        raise Stop("bad_state", f"{state} lies in the checkout; move one of them")
    delta = scan.changes_in(root, scope, store.archived, skip=contract.holdout_paths)
    refuse_secrets(store, delta, Secrets(environment.passed(contract).values()))
    return delta


def check_root(store: Store, remedy: str) -> None:
    tops = (path.partition("/")[0] for path in store.base)
    if not any(os.path.lexists(f"{store.checkout}/{top}") for top, _ in groupby(tops)):
        raise Stop("io", f"{store.checkout} holds nothing of the project; {remedy}")


def refuse_secrets(store: Store, delta: Delta, secrets: Secrets) -> None:
    """Before anything is recorded. A value that the baseline's file has too is no secret."""

    def held(path: str, entry: str | None) -> set[str]:
        content = store.content(path, entry) if is_file(entry) else [os.fsencode(entry or "")]
        return secrets.held_by(chain([os.fsencode(path) + b"\0"], content)) if entry else set()

    for path, entry in delta.items() if secrets else ():
        if (found := held(path, entry)) and found - held(path, store.base.get(path)):
            problem = "holds a value of env.pass, which must never be recorded"
            raise Stop("policy", f"{secrets.hide(path)} {problem}; take it out")
