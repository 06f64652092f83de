"""`screen`: a look at a candidate, off the record.

It takes no campaign lock and writes nothing to the state directory, so any number can run at once.
It applies no guard on a loss, and no soak, holdout or review.
"""

from improvement.base.errors import Json
from improvement.changes.patch import write_patch
from improvement.model.record import Outcome
from improvement.round import admit
from improvement.round.clock import Clock
from improvement.round.context import Context, open_context
from improvement.round.environment import start_launcher
from improvement.round.measure import check_untouched, measure
from improvement.round.ready import ready_candidate, ready_control, ready_warm_candidate
from improvement.state.campaign import Campaign
from improvement.verdict import plan
from improvement.verdict.rules import screen_rule
from improvement.views import going_on, progress, replies


def run(state: str, candidate: str, gates_only: bool) -> Json:
    campaign = Campaign(state)
    going_on.check_runner(campaign)
    launcher, clock = start_launcher(campaign.frozen), Clock([progress.show])
    parts = campaign, campaign.frozen, campaign.summary(), candidate, launcher, clock
    with open_context("look", *parts) as context:
        result = _screen(context, gates_only)
    return replies.of_outcome(result) if isinstance(result, Outcome) else result


def _screen(context: Context, gates_only: bool) -> Json | Outcome:
    contract, incumbent = context.contract, context.incumbent
    delta = admit.take_candidate(context, check_baseline=False)
    if refusal := admit.refusal(context, delta):
        return refusal
    own = context.store.changes(delta, context.campaign.delta(incumbent))
    changed = {"changed": write_patch(own, len)._asdict()}
    control = ready_control(context, incumbent)
    side = ready_warm_candidate(context, delta, control) or ready_candidate(context, delta, control)
    if isinstance(side, Outcome):
        return side
    if gates_only:
        reply = {"status": "ok", "reason": "in scope, and the gates pass"}
        return check_untouched(context, [side]) or reply | changed
    rule = screen_rule(contract.benchmark)
    series = plan.new_series(contract, "benchmark", incumbent, rule, plan.limits(contract))
    taken = measure(context, series, control, side)
    if isinstance(taken, Outcome):
        return taken
    assert taken.verdict
    if taken.verdict.code in ("implausible", "guard") and (refusal := plan.refusal(taken)):
        return replies.of_outcome(refusal) | replies.of_series(taken)
    reason = f"{plan.compared(taken, proven=False)}; only `evaluate` can accept it"
    return {"status": "ok", "reason": reason} | replies.of_series(taken) | changed
