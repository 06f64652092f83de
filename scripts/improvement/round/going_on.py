"""A campaign that goes on with its parent's baseline, rounds and incumbent.

The child is only a draft until its incumbent has passed the gates, or has had its round to win
again. So an `init` that is cut short leaves no campaign, and can be run again.
"""

import os
import re
from collections.abc import Iterable

from improvement.base.amounts import listed
from improvement.base.errors import Stop
from improvement.base.paths import within
from improvement.model.contract import Contract
from improvement.model.frozen import Frozen
from improvement.model.record import Record
from improvement.round import admit
from improvement.round.clock import Clock, Listener
from improvement.round.context import open_context
from improvement.round.drift import check_is_there
from improvement.round.environment import start_launcher
from improvement.round.freeze import check_manifest, survey
from improvement.round.play import play
from improvement.round.ready import ready_control
from improvement.state import ledger, lineage
from improvement.state.campaign import Campaign
from improvement.state.store import Store
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Manifest


def go_on(parent: Campaign, contract: Contract, state: str, show: Listener) -> tuple[int, str]:
    """Returns the number of files in the baseline, and why the incumbent had to win again."""
    baseline, state, store = parent.frozen.baseline, os.path.realpath(state), Store(parent)
    check_is_there(baseline.path, 0)
    frozen, _, files = survey(contract, baseline.path, state)
    frozen = _with_rules_of(parent.frozen, frozen._replace(baseline=baseline), store.base)
    scope = Scope(contract, frozen.gitignores, frozen.git_rules)
    if lineage.other_terms(parent.frozen, frozen):
        before = Scope(parent.contract, frozen.gitignores, frozen.git_rules)
        _check_scope(before, scope, store.base, (path for path, _ in files))
    check_manifest(contract, store.base)
    unstored = set(store.unstored)
    if parent.frozen.format == 1:
        unstored = {path for path in store.base if scope.fate(path, False) != "stored"}
    new = ledger.NewCampaign(state, unstored)
    try:
        child = new.finish(store.base, ledger.inherit(new, store, frozen, scope))
        doubt = _settle(new, parent, child, scope, show)
        new.publish()
    except BaseException:
        new.abandon()
        raise
    return len(store.base), doubt


def _with_rules_of(parent: Frozen, child: Frozen, baseline: Manifest) -> Frozen:
    """The checkout may have been edited, so it gives only the rules that format 1 did not keep."""
    if parent.git_rules:
        return child._replace(gitignores=parent.gitignores, git_rules=parent.git_rules)
    assert child.git_rules
    tracked = [path for path in child.git_rules.tracked if path in baseline]
    rules = child.git_rules._replace(tracked=tracked)
    return child._replace(gitignores=child.gitignores | parent.gitignores, git_rules=rules)


def _check_scope(old: Scope, new: Scope, baseline: Manifest, present: Iterable[str]) -> None:
    for path in sorted({*baseline, *present}):
        if old.fate(path, False) != new.fate(path, False):
            name = "the holdout" if within(path, old.holdout + new.holdout) else path
            raise Stop(
                "bad_contract",
                f"this contract changes whether the baseline holds {name}, and that makes another "
                "baseline; add --baseline with a checkout of it, or of the parent's best tree",
            )


def _settle(
    new: ledger.NewCampaign, parent: Campaign, child: Campaign, scope: Scope, show: Listener
) -> str:
    """Keeps the incumbent, or else gives it a round against the baseline and says why."""
    frozen, number = child.frozen, child.start.control
    if not number:
        return _check_control(child, show)
    winner = child.record(number)
    delta = {p: e for p, e in winner.candidate.changes.items() if scope.fate(p, False) == "stored"}
    if changed := lineage.other_terms(parent.frozen, frozen):
        doubt = f"{listed(changed, 1)} changed"
    elif delta != winner.candidate.changes:
        doubt = "some of its files are now ignored"
    elif not (doubt := _check_control(child, show)):
        return ""
    assert frozen.inherited
    child = new.draft(frozen._replace(inherited=frozen.inherited._replace(incumbent=None)))
    tree = winner.candidate._replace(changes=delta, tree=Store(child).fingerprint(delta))
    record = _try_again(ledger.Ledger(child, new.lock), winner._replace(candidate=tree), show)
    if record.code == "interrupted":
        raise KeyboardInterrupt
    if record.status == "error":
        reason = f"{record.reason}; no campaign was made, and the parent is as it was"
        raise Stop(record.code, reason, failure=record.failure and record.failure._replace(log=""))
    return doubt


def _check_control(child: Campaign, show: Listener) -> str:
    """Why the incumbent is no control today, if it is none.

    This is off the record, so the first round runs the gates once more, and keeps their logs.
    """
    parts = child, child.frozen, child.start, None, start_launcher(child.frozen), Clock([show])
    with open_context("look", *parts) as context:
        admit.check_inputs(context, with_holdout=True)
        if not context.incumbent:
            return ""
        if admit.refusal(context, child.delta(context.incumbent)):
            return "its change is not allowed today"
        try:
            ready_control(context, context.incumbent)
        except Stop as stop:
            if stop.code != "control_failed":
                raise
            return "it failed the build or the gates"
    return ""


def _try_again(book: ledger.Ledger, winner: Record, show: Listener) -> Record:
    """A round like any other, so it is charged, and lies within the child's bound."""
    child, tree, clock = book.campaign, winner.candidate, Clock([show])
    book.recover()
    clock.allow(child.contract.limits.wall_seconds)
    checkout = tree.path if child.contract.in_checkouts else None
    parts = child, child.frozen, book.state, checkout, start_launcher(child.frozen), clock, book.log
    with open_context("round", *parts) as context:
        if checkout:
            context.drift.check_checkout(checkout, winner.round, tree.changes)
        admit.check_inputs(context, with_holdout=True)
        said = re.sub(r"^round \d+ again(: |$)", "", winner.note or "")
        note = f"round {winner.round} again" + f": {said}" * bool(said)
        return play(context, book, tree, note, winner.author, retry=True)
