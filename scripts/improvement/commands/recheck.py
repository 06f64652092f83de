"""`recheck`: the incumbent against the baseline, free of the luck that selected it."""

import os

from improvement.base.errors import Json, Stop
from improvement.base.paths import within
from improvement.round import environment as toolchain
from improvement.round import gates as checks
from improvement.round import winning
from improvement.round.measure import Series
from improvement.round.trial import Trial, off_the_record
from improvement.state.campaign import Campaign
from improvement.trees import shared
from improvement.trees.snapshot import Delta
from improvement.verdict.rules import recheck_rule
from improvement.views import replies

_CODES = {"pass": "holds", "no_gain": "gone", "max_repeats": "inconclusive"}


def run(state: str, tree: str | None) -> Json:
    campaign = Campaign(state)
    remark = _adapt_to_this_machine(campaign.frozen, tree)
    with off_the_record(campaign, tree, any_tools=True) as trial:
        if not trial.incumbent:
            raise Stop("no_incumbent", "no round has been accepted, so there is no gain to recheck")
        delta, facts = trial.campaign.delta(trial.incumbent), Json(round=trial.incumbent)
        if tree:
            merged = trial.snapshot_candidate()
            lacking = [p for p in delta if trial.store.snapshot(merged).get(p) != delta[p]]
            facts |= {"holds_winner": not lacking} | ({"differs": lacking[:5]} if lacking else {})
            delta = _with_frozen_protected_files(trial, merged)
        try:
            verdict = _measure(trial, delta)
        except Stop as stop:
            reason = stop.reason.replace("the candidate", "the tree" if tree else "the incumbent")
            raise Stop(stop.code, reason, **facts, **stop.details) from None
        gain = replies.amount(verdict["gain"], trial.contract["benchmark"])
        reason = f"{gain} over the baseline on fresh samples: {verdict['why']}{remark}"
        reply = {"status": "ok", "code": _CODES[verdict["code"]], "reason": reason}
        return reply | facts | replies.figures(verdict)


def _adapt_to_this_machine(frozen: Json, tree: str | None) -> str:
    """An auditor has neither the owner's checkout nor tools. Both sides get the same ones."""
    checkout_is_here, remark = os.path.isdir(frozen["baseline"]["path"]), ""
    if not checkout_is_here and frozen["contract"]["run_in"] == "copy":
        # Without a tree, any path that can be mounted does.
        root = frozen["baseline"]["path"] = os.path.realpath(tree or f"/tmp/{os.urandom(4).hex()}")
        for path, was in frozen["shared"].items():
            if not os.path.exists(f"{root}/{path}"):
                reason = f"the shared path {path} is not stored; give --tree a checkout that has it"
                raise Stop("baseline_drift", reason)
            frozen["shared"][path] = shared.fingerprint(f"{root}/{path}")
            if frozen["shared"][path] != was:
                remark += f"; both sides had the tree's {path}, which is not the frozen one"
    if not (checkout_is_here and os.path.isfile(frozen["interpreter"]["executable"])):
        frozen["interpreter"] = toolchain.freeze_interpreter()
        frozen["environment"] = toolchain.freeze_environment(frozen["contract"])
    return remark


def _measure(trial: Trial, delta: Delta) -> Json:
    trial.check_inputs()
    baseline = checks.ready_control(trial, 0, "baseline")
    side = checks.ready_candidate(trial, delta, baseline, cold=True)
    rule = recheck_rule(trial.contract["benchmark"])
    verdict = Series(trial, "benchmark", rule, 0).measure(baseline, side)
    if verdict["code"] not in _CODES:
        raise winning.refusal(trial, verdict, 0)
    trial.check_untouched(baseline, side, by_content=True)
    return verdict


def _with_frozen_protected_files(trial: Trial, delta: Delta) -> Delta:
    protected = [path for path in delta if within(path, trial.contract["protected_paths"])]
    if protected and trial.in_checkouts:
        reason = f'{protected[0]} differs, and with run_in "checkout" it cannot be swapped back'
        raise Stop("protected_changed", f"{reason}; recheck a copy in which it is restored")
    return {path: delta[path] for path in delta.keys() - protected}
