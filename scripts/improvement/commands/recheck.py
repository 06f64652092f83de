"""`recheck`: the incumbent against the baseline, free of the luck that selected it.

It applies the guards, but not the holdout or the review. With `--tree`, the frozen protected files
take the place of the tree's own, and the exit status follows the measurement alone, as later work
may have touched the winner's files. Away from the owner's checkout, `--tree` must supply the shared
paths and the files that are not stored.
"""

import os

from improvement.audit.checksums import check_history
from improvement.base.errors import Json, Stop
from improvement.base.paths import within
from improvement.model.frozen import Frozen
from improvement.model.record import Outcome
from improvement.model.series import Series
from improvement.round import admit, environment, surroundings
from improvement.round.clock import Clock
from improvement.round.context import Context, open_context
from improvement.round.environment import start_launcher
from improvement.round.measure import check_untouched, measure
from improvement.round.ready import ready_candidate, ready_control
from improvement.round.win import soak
from improvement.state.campaign import Campaign
from improvement.trees import shared
from improvement.trees.snapshot import Delta
from improvement.verdict import cautions, plan
from improvement.verdict.rules import recheck_rule
from improvement.views import going_on, progress, replies

_CODES = {"pass": "holds", "no_gain": "gone", "max_repeats": "inconclusive"}


def run(state: str, tree: str | None) -> Json:
    campaign = Campaign(state)
    frozen, remark = _on_this_machine(campaign.frozen, tree)
    launcher, summary = start_launcher(frozen), campaign.summary()._replace(programs={})
    if not summary.incumbent:
        cause = going_on.no_incumbent(frozen, summary)
        raise Stop("no_incumbent", f"{cause}, so there is no gain to recheck")
    check_history(campaign, map(campaign.record, range(1, summary.records + 1)), {})
    delta, facts = campaign.delta(summary.control), Json(round=summary.control)
    parts = campaign, frozen, summary, tree, launcher, Clock([progress.show])
    with open_context("look", *parts) as context:
        if tree:
            admit.check_checkout(context)
            merged = admit.snapshot(context)
            lacking = [p for p in delta if context.store.snapshot(merged).get(p) != delta[p]]
            facts |= {"holds_winner": not lacking} | ({"differs": lacking[:5]} if lacking else {})
            delta = _with_frozen_protected_files(context, merged)
        result = _measure(context, delta)
    if isinstance(result, Outcome):
        return _refused(result, tree) | facts
    verdict = result.verdict
    assert verdict
    facts |= replies.of_series(result)
    if verdict.code not in _CODES and (refusal := plan.refusal(result)):
        return _refused(refusal, tree) | facts
    if verdict.code == "pass":
        facts["cautions"] = cautions.of_series(frozen.contract, launcher.tier, result)
    reason = f"{plan.compared(result)} on fresh samples: {verdict.why}{remark}"
    return {"status": "ok", "code": _CODES[verdict.code or ""], "reason": reason} | facts


def _refused(outcome: Outcome, tree: str | None) -> Json:
    reason = outcome.reason.replace("the candidate", "the tree" if tree else "the incumbent")
    return replies.of_outcome(outcome._replace(reason=reason))


def _on_this_machine(frozen: Frozen, tree: str | None) -> tuple[Frozen, str]:
    """An auditor has neither the owner's checkout nor tools. Both sides get the same ones."""
    checkout_is_here, remark = os.path.isdir(frozen.baseline.path), ""
    if not checkout_is_here and not frozen.contract.in_checkouts:
        # Without a tree, any path that can be mounted does.
        root, found = os.path.realpath(tree or f"/tmp/{os.urandom(4).hex()}"), {}
        for path, was in frozen.shared.items():
            if not os.path.exists(f"{root}/{path}"):
                reason = f"the shared path {path} is not stored; give --tree a checkout that has it"
                raise Stop("baseline_drift", reason)
            found[path] = shared.fingerprint(f"{root}/{path}")
            if found[path] != was:
                remark += f"; both sides had the tree's {path}, which is not the frozen one"
        frozen = frozen._replace(baseline=frozen.baseline._replace(path=root), shared=found)
    if not (checkout_is_here and os.path.isfile(frozen.interpreter.executable)):
        variables = environment.freeze_environment(frozen.contract)
        frozen = frozen._replace(
            interpreter=environment.freeze_interpreter(), environment=variables
        )
    frozen = frozen._replace(programs={})
    return frozen._replace(surroundings=surroundings.observe(frozen)), remark


def _measure(context: Context, delta: Delta) -> Series | Outcome:
    contract = context.contract
    admit.check_inputs(context)
    baseline = ready_control(context, 0, "baseline")
    side = ready_candidate(context, delta, baseline)
    if isinstance(side, Outcome):
        return side
    rule = recheck_rule(contract.benchmark)
    series = plan.new_series(contract, "benchmark", 0, rule, contract.guards)
    taken = measure(context, series, baseline, side)
    if isinstance(taken, Outcome):
        return taken
    # A gain in CPU time may hide waiting, which only the soak would show.
    is_held = taken.verdict and taken.verdict.code == "pass"
    if is_held and (refusal := soak(context, [taken], baseline, side)):
        soaked = context.journal.series[-1]
        return soaked if soaked.verdict and refusal.code in _CODES else refusal
    return check_untouched(context, [baseline, side], by_content=True) or taken


def _with_frozen_protected_files(context: Context, delta: Delta) -> Delta:
    protected = [path for path in delta if within(path, context.contract.protected_paths)]
    if protected and context.contract.in_checkouts:
        reason = f'{protected[0]} differs, and with run_in "checkout" it cannot be swapped back'
        raise Stop("protected_changed", f"{reason}; recheck a copy in which it is restored")
    return {path: delta[path] for path in delta.keys() - protected}
