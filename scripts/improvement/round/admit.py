"""What a candidate's changes must satisfy before any command runs."""

import os
from collections.abc import Iterator
from itertools import chain, product

from improvement.base.errors import Json, Stop
from improvement.changes.change import Change
from improvement.changes.patch import file_patch
from improvement.changes.policy import check_policy, check_scope
from improvement.round import output
from improvement.state.store import Store
from improvement.trees.snapshot import Delta, is_file

_WORD = 11  # letters; a value such as "release" turns up in honest code


def admit(contract: Json, changes: list[Change]) -> None:
    check_scope(contract, changes)
    check_policy(contract["change_policy"], changes)


def refuse_secrets(store: Store, delta: Delta, secrets: list[bytes]) -> None:
    """Before anything is recorded. A value that the baseline's file has too is no secret."""

    def holds(path: str, entry: str | None, secret: bytes) -> bool:
        content = store.content(path, entry) if is_file(entry) else [os.fsencode(entry or "")]
        return bool(entry) and output.holds(chain([os.fsencode(path)], content), secret)

    telling = [secret for secret in secrets if len(secret) > _WORD or not secret.isalpha()]
    for secret, (path, entry) in product(telling, delta.items()):
        if holds(path, entry, secret) and not holds(path, store.base.get(path), secret):
            problem = "holds a value of env.pass, which must never be recorded"
            reason = f"{output.masked(path, secrets)} {problem}; take it out"
            raise Stop("policy", reason)


def counted_patch(changes: list[Change], counts: Json) -> Iterator[bytes]:
    """The patch a file at a time; `counts` becomes the reply's `changed` as it is consumed."""
    counts |= {"files": len(changes), "added": 0, "removed": 0}
    for change in changes:
        patch = file_patch(change, complete=False)
        counts["added"] += patch.added
        counts["removed"] += patch.removed
        yield patch.text
