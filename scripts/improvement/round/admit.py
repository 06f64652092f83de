"""Taking a candidate from its checkout, and what it must satisfy before any command runs."""

import stat

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import parents
from improvement.changes import policy
from improvement.model.record import Outcome
from improvement.process.forks import together
from improvement.round import surroundings
from improvement.round.checkout import check_root, refuse_secrets
from improvement.round.context import Context
from improvement.trees import scan
from improvement.trees.snapshot import Delta, Snapshot, without
from improvement.verdict.plan import control_name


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
    check_inputs(context, with_holdout=check_baseline)
    if not context.contract.in_checkouts and context.checkout != context.baseline:
        _refuse_edits_to_unstored(context)
    refuse_secrets(context.store, delta, context.executor.secrets)
    return delta


def check_checkout(context: Context) -> None:
    """A slip on the command line must not cost a round, nor put strange files on the record."""
    checkout, state = context.checkout, context.campaign.folder
    assert checkout
    check_root(context.store, "--candidate and --tree take the root of a checkout")
    if disk.relative_to(checkout, state):
        raise Stop("io", f"{checkout} lies in the state directory; give a checkout")
    if inside := disk.relative_to(state, checkout):
        if checkout != context.baseline or context.scope.covers(inside, True):
            raise Stop("bad_state", f"{state} lies in the candidate; move one of them")
    if context.contract.in_checkouts and checkout == context.baseline:
        reason = 'with run_in "checkout" the baseline cannot be edited in place; use a copy'
        raise Stop("baseline_drift", reason)


def snapshot(context: Context) -> Delta:
    """The holdout and the unstored files come from the baseline, so a candidate needs neither."""
    assert context.checkout
    context.clock.announce("reading the candidate")
    holdout, unstored = context.contract.holdout_paths, context.store.unstored
    delta = scan.changes_in(context.checkout, context.scope, context.drift.watched, skip=holdout)
    if context.contract.in_checkouts:
        for path in delta:
            if path in unstored or context.scope.fate(path, False) == "unstored":
                remedy = 'with run_in "checkout" commands see it, so make it the same'
                raise _unstored_differs(context, path, remedy)
    folders = Snapshot(unstored, {}).folders().union(*map(parents, holdout))
    for path in filter(delta.get, delta):
        if path in folders:
            raise Stop("out_of_scope", f"{path} must stay a folder; restore it")
        for above in filter(unstored.get, parents(path)):
            raise Stop("out_of_scope", f"{above} must not become a folder; restore it")
    return delta


def _refuse_edits_to_unstored(context: Context) -> None:
    """Commands would get the baseline's file, and the candidate's author should know."""
    for path, entry in without(context.store.unstored, context.contract.holdout_paths).items():
        info = disk.lstat(file := f"{context.checkout}/{path}")
        if info and stat.S_ISREG(info.st_mode) and scan.file_entry(file)[4:] != entry[4:]:
            raise _unstored_differs(context, path, "restore it, or delete the candidate's copy")


def _unstored_differs(context: Context, path: str, remedy: str) -> Stop:
    code = "protected_changed" if context.contract.protects(path) else "out_of_scope"
    cause = "Git ignores it or it holds credentials, so no change to it can be recorded"
    return Stop(code, f"{path} is not as in the baseline, and {cause}; {remedy}")


def check_inputs(context: Context, *, with_holdout: bool = False) -> None:
    """What commands will find outside the snapshots."""
    campaign, drift, checkouts = context.campaign, context.drift, {context.baseline}
    if context.contract.in_checkouts:
        for number in {0, context.incumbent}:
            folder = campaign.record(number).candidate.path if number else context.baseline
            drift.check_checkout(folder, number, campaign.delta(number))
            checkouts |= {folder, context.checkout or folder}
    else:
        unneeded = [] if with_holdout else context.contract.holdout_paths
        drift.check_unstored(context.baseline, unneeded)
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
