"""One round on the record, from the candidate's checkout to the appended record."""

from improvement.base import interrupts
from improvement.base.errors import Json, Stop, as_stop
from improvement.process.forks import together
from improvement.round import admit as admission
from improvement.round import gates as checks
from improvement.round import output, winning
from improvement.round.trial import Trial
from improvement.state import ledger, summary
from improvement.state.campaign import INTERRUPTED
from improvement.state.ledger import Ledger
from improvement.trees import scan
from improvement.trees.snapshot import Delta
from improvement.views import replies


def referee(trial: Trial, book: Ledger, note: str | None, author: str | None, retry: bool) -> Json:
    """Returns the record. A `Stop` means that no round was opened."""
    try:
        delta = _take_candidate(trial, book, retry)
        _open_round(trial, book, delta, note, author)
        return _finish_round(trial, book, delta)
    finally:
        trial.close(ended=bool(summary.spent(book.state, trial.contract["limits"])))


def _take_candidate(trial: Trial, book: Ledger, retry: bool) -> Delta:
    def check_baseline() -> dict[str, str]:
        if trial.checkout != trial.baseline:  # else the user edits in place
            trial.drift.check_checkout(trial.baseline, 0, {})
        return trial.drift.sound

    trial.check_checkout()
    trial.drift.sound, delta = together(
        len(trial.store.base), check_baseline, trial.snapshot_candidate
    )
    trial.check_inputs()
    trial.store.check_kept(trial.campaign.delta(trial.incumbent))
    admission.refuse_secrets(trial.store, delta, trial.executor.secrets)
    if not retry and (tried := book.tried.get(trial.store.fingerprint(delta))):
        reason = "round {} already tried this tree ({}); change it"
        if tried[0] != trial.incumbent and delta:
            reason += ", or spend a round with --retry"
        raise Stop("duplicate", reason.format(*tried), round=tried[0])
    return delta


def _open_round(
    trial: Trial, book: Ledger, delta: Delta, note: str | None, author: str | None
) -> None:
    assert trial.checkout
    recorded = trial.recorded_programs
    opening: Json = {
        "note": output.masked(note, trial.executor.secrets),
        "author": output.masked(author, trial.executor.secrets),
        "started": ledger.now(),
        "seconds": trial.clock.spent(),
        "control": trial.incumbent,
        "sandbox": trial.tier,
        "rss_floor_bytes": trial.executor.launcher.rss_floor_bytes,
        "programs": {name: now for name, now in trial.programs.items() if name not in recorded},
        "changed": {},
        "candidate": {
            "path": trial.checkout,
            "git_commit": scan.git_commit(trial.checkout),
            "tree": trial.store.fingerprint(delta),
            "changes": delta,
        },
    }
    patch = admission.counted_patch(trial.store.changes(delta), opening["changed"])
    book.open_round(opening, trial.store, patch)


def _finish_round(trial: Trial, book: Ledger, delta: Delta) -> Json:
    try:
        try:
            _play(trial, delta, book.opening["note"])
        finally:
            interrupts.hold()
        gain = replies.amount(trial.findings["gain"], trial.contract["benchmark"])
        stop = Stop("gain_proven", f"{gain} better than {winning.control_name(trial.incumbent)}")
    except (Exception, KeyboardInterrupt) as error:
        stop = as_stop(error)
    outcome = {
        "code": stop.code,
        "reason": INTERRUPTED if stop.code == "interrupted" else stop.reason,
        "seconds": trial.clock.spent(),
    }
    return book.close_round(outcome | stop.details | trial.findings)


def _play(trial: Trial, delta: Delta, note: str | None) -> None:
    """Returns only for a winner."""
    if delta in ({}, trial.campaign.delta(trial.incumbent)):
        same = winning.control_name(trial.incumbent if delta else 0)
        raise Stop("unchanged", f"nothing in source_paths differs from {same}; check --candidate")
    admission.admit(trial.contract, trial.store.changes(delta))
    controls = {trial.incumbent: checks.ready_control(trial, trial.incumbent)}
    candidate = checks.ready_candidate(trial, delta, controls[trial.incumbent])
    winning.win_benchmark(trial, controls, candidate)
    if trial.contract["holdout"]:
        winning.win_holdout(trial, controls, candidate)
    winning.check_usage_is_counted(trial, candidate)
    if trial.contract["review"]:
        from improvement.round.review import review  # most contracts have none

        review(trial, delta, replies.figures(trial.findings) | {"note": note})
    trial.clock.announce("rehashing")
    trial.check_untouched(*controls.values(), candidate, by_content=True)
    trial.clock.left()
