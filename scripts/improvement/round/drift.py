"""Checking that what the campaign relies on outside its state directory is as it was frozen."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable

from improvement.base import disk
from improvement.base.amounts import listed
from improvement.base.errors import Stop
from improvement.model.frozen import Frozen
from improvement.state.store import Store, unstored_differs
from improvement.trees import scan, shared
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta, is_file, without
from improvement.workspace.cache_folder import CacheFolder

Stats = Iterable[tuple[str, os.stat_result]]


def check_is_there(root: str, number: int) -> None:
    if not os.path.isdir(root):
        code, whose, remedy = _words(number)
        raise Stop(code, f"{whose} checkout {root} is gone; {remedy}")


def _words(number: int) -> tuple[str, str, str]:
    """The code, the owner and the remedy, for the checkout of that round."""
    code = "incumbent_drift" if number else "baseline_drift"
    export = f"export --round {number} --tree DIR" + " --with-holdout" * (not number)
    whose = f"round {number}'s" if number else "the baseline"
    return code, whose, f"restore it (`{export}` writes the frozen files)"


class Drift:
    """Hashes only what has a stat that differs from the last time that it was found sound."""

    def __init__(self, frozen: Frozen, cache: CacheFolder, store: Store, scope: Scope) -> None:
        self.frozen, self.cache, self.store, self.scope = frozen, cache, store, scope
        self._key = store.campaign.frozen_head
        self._sound: dict[str, str] = cache.take("signatures", self._key) or {}
        self._seen: dict[str, str] = {}
        # The part of the baseline that a checkout is compared with.
        self.watched = store.base if frozen.contract.in_checkouts else store.archived

    def signatures(self) -> dict[str, str]:
        return self._sound

    def learn(self, signatures: dict[str, str]) -> None:
        """Those that a fork of this process found."""
        self._sound = signatures

    def check_checkout(self, root: str, number: int, delta: Delta) -> None:
        """`root` must hold the tree of round `number`: the baseline, or the incumbent."""
        check_is_there(root, number)
        code, whose, remedy = _words(number)
        if not number and not self.frozen.contract.in_checkouts:
            remedy = f"if you edit it in place, give it as --candidate; else {remedy}"

        def rehash() -> None:
            try:
                found = scan.changes_in(root, self.scope, self.watched)
            except Stop as stop:
                raise Stop(code, f"in {whose} checkout, {stop.reason}") from None
            if paths := self.store.snapshot(found).differing(self.store.snapshot(delta)):
                raise Stop(code, f"{whose} checkout changed: {listed(paths, 3)}; {remedy}")

        self._unless_known(f"{number} {root}", scan.stats(self.scope.walk(root)), rehash)

    def check_unstored(self, root: str, skip: list[str]) -> None:
        """The files that copies take from the baseline's checkout. New ones do not matter."""
        files = without(self.store.unstored, skip)

        def stats() -> Stats:
            for path in files:
                if not (info := disk.lstat(f"{root}/{path}")) or disk.is_folder(info):
                    raise unstored_differs(root, path)
                yield path, info

        def rehash() -> None:
            for path, entry in files.items():
                if is_file(entry):
                    deque(self.store.content(path, entry), 0)

        if files:
            self._unless_known(f"unstored {skip} {root}", stats(), rehash)

    def check_shared(self, root: str, *, by_content: bool = False) -> None:
        for path, frozen in self.frozen.shared.items():
            place = os.path.join(root, path)
            if not os.path.exists(place):
                raise Stop("baseline_drift", f"the shared path {place} is gone; restore it")

            def rehash(place: str = place, frozen: str = frozen) -> None:
                if shared.fingerprint(place) != frozen:
                    newest = shared.newest(place)
                    reason = f"the shared path {place} changed (most lately {newest}); restore it"
                    raise Stop("baseline_drift", reason)

            if by_content:
                rehash()
            else:
                self._seen[place] = self._unless_known(place, shared.stats(place), rehash)

    def shared_touched(self) -> str | None:
        """A shared file written since `check_shared`, even if the change was undone."""
        for place, seen in self._seen.items():
            if not os.path.exists(place):
                return place
            if scan.signature(shared.stats(place))[0] != seen:
                return shared.newest(place)
        return None

    def save(self) -> None:
        self.cache.save("signatures", self._key, self._sound)

    def _unless_known(self, key: str, stats: Stats, rehash: Callable[[], None]) -> str:
        started = time.time_ns()
        signature, newest = scan.signature(stats)
        if self._sound.get(key) != signature:
            rehash()
            if newest < started - disk.SETTLED_NS:
                self._sound[key] = signature
        return signature
