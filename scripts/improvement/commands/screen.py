"""`screen`: a look at a candidate, off the record."""

from collections import deque

from improvement.base import identity
from improvement.base.errors import Json
from improvement.round import admit as admission
from improvement.round import gates as checks
from improvement.round import winning
from improvement.round.measure import Series
from improvement.round.trial import off_the_record
from improvement.state.campaign import Campaign
from improvement.verdict.rules import screen_rule
from improvement.views import replies


def run(state: str, candidate: str, gates_only: bool) -> Json:
    with off_the_record(Campaign(state), candidate) as trial:
        identity.check(trial.frozen["runner"])
        delta = trial.snapshot_candidate()
        trial.check_inputs()
        changes, changed = trial.store.changes(delta), Json()
        admission.refuse_secrets(trial.store, delta, trial.executor.secrets)
        admission.admit(trial.contract, changes)
        deque(admission.counted_patch(changes, changed), 0)
        control = checks.ready_control(trial, trial.incumbent)
        side = checks.ready_candidate(trial, delta, control)
        if gates_only:
            trial.check_untouched(side)
            return {"status": "ok", "reason": "in scope, and the gates pass", "changed": changed}
        benchmark = trial.contract["benchmark"]
        series = Series(trial, "benchmark", screen_rule(benchmark), trial.incumbent)
        verdict = series.measure(control, side)
        if verdict["code"] == "implausible":
            raise winning.refusal(trial, verdict, trial.incumbent)
        gain, name = (
            replies.amount(verdict["gain"], benchmark),
            winning.control_name(trial.incumbent),
        )
        reason = f"an estimated gain of {gain} over {name}; only `evaluate` can accept it"
        return {"status": "ok", "reason": reason} | replies.figures(verdict | {"changed": changed})
