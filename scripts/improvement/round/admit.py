"""Taking a candidate from its checkout, and what it must satisfy before any command runs."""

import os
from itertools import chain, groupby, product

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import parents
from improvement.changes import policy
from improvement.model.record import Outcome
from improvement.process.forks import together
from improvement.round import output, surroundings
from improvement.round.context import Context
from improvement.state.store import Store
from improvement.trees import scan
from improvement.trees.snapshot import Delta, is_file
from improvement.verdict.plan import control_name

_WORD = 11  # letters; a value such as "release" turns up in honest code


def take_candidate(context: Context, *, check_baseline: bool) -> Delta:
    """Whatever is raised here costs no round."""

    def look_at_baseline() -> dict[str, str]:
        if check_baseline and context.checkout != context.baseline:  # else the user edits in place
            context.drift.check_checkout(context.baseline, 0, {})
        return context.drift.signatures()

    check_checkout(context)
    files = len(context.store.base) * check_baseline
    signatures, delta = together(files, look_at_baseline, lambda: snapshot(context))
    context.drift.learn(signatures)
    check_inputs(context)
    _refuse_secrets(context.store, delta, context.executor.secrets)
    return delta


def check_checkout(context: Context) -> None:
    """A slip on the command line must not cost a round, nor put strange files on the record."""
    checkout, state = context.checkout, context.campaign.folder
    assert checkout
    tops = (path.partition("/")[0] for path in context.store.base)
    if not any(os.path.lexists(f"{checkout}/{top}") for top, _ in groupby(tops)):
        remedy = "--candidate and --tree take the root of a checkout"
        raise Stop("io", f"{checkout} holds nothing of the project; {remedy}")
    if disk.relative_to(checkout, state):
        raise Stop("io", f"{checkout} lies in the state directory; give a checkout")
    if inside := disk.relative_to(state, checkout):
        if checkout != context.baseline or context.scope.covers(inside, True):
            raise Stop("bad_state", f"{state} lies in the candidate; move one of them")
    if context.contract.in_checkouts and checkout == context.baseline:
        reason = 'with run_in "checkout" the baseline cannot be edited in place; use a copy'
        raise Stop("baseline_drift", reason)


def snapshot(context: Context) -> Delta:
    """The holdout always comes from the baseline, so a candidate need not have it."""
    assert context.checkout
    context.clock.announce("reading the candidate")
    holdout = context.contract.holdout_paths
    delta = scan.changes_in(context.checkout, context.scope, context.store.base, skip=holdout)
    for folder in (folder for path in holdout for folder in parents(path)):
        if delta.get(folder):
            raise Stop("out_of_scope", f"{folder} must stay a folder; restore it")
    return delta


def check_inputs(context: Context) -> None:
    """What commands will find outside the snapshots."""
    campaign, drift, checkouts = context.campaign, context.drift, {context.baseline}
    if context.contract.in_checkouts:
        for number in {0, context.incumbent}:
            folder = campaign.record(number).candidate.path if number else context.baseline
            drift.check_checkout(folder, number, campaign.delta(number))
            checkouts |= {folder, context.checkout or folder}
    for folder in checkouts:
        drift.check_shared(folder)
    surroundings.check(context.frozen, context.tier, context.cache.root, checkouts)


def unchanged(context: Context, delta: Delta) -> Outcome | None:
    if delta not in ({}, context.campaign.delta(context.incumbent)):
        return None
    same = control_name(context.incumbent if delta else 0)
    return Outcome("unchanged", f"nothing in source_paths differs from {same}; check --candidate")


def refusal(context: Context, delta: Delta) -> Outcome | None:
    store = context.store
    return policy.refusal(context.frozen, store.snapshot(delta), store.changes(delta))


def _refuse_secrets(store: Store, delta: Delta, secrets: list[bytes]) -> None:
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
