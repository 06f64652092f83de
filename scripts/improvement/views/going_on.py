"""What replies and reports say of earlier generations, and of how to start the next."""

import json
import os
import re
import shlex

from improvement.base import identity
from improvement.base.amounts import listed
from improvement.base.errors import Json, Stop
from improvement.model.frozen import ContractChange, Frozen, Generation
from improvement.model.record import Summary
from improvement.model.series import Rule
from improvement.state import lineage
from improvement.state.campaign import Campaign
from improvement.verdict import phrases
from improvement.verdict.rules import baseline_rule
from improvement.views.size import clip

_GO_ON = "`init --parent`"
_UPSTREAM = ("baseline_drift", "protected_changed", "out_of_scope")


def spent(limit: str) -> str:
    return f"limits.{limit} has ended this campaign; go on with {_GO_ON}"


def check_runner(campaign: Campaign) -> None:
    try:
        identity.check(campaign.frozen.runner)
    except Stop as stop:
        raise Stop(stop.code, pointed({"reason": stop.reason}, campaign)["reason"]) from None


def pointed(reply: Json, campaign: Campaign, commit: str | None = None) -> Json:
    """Spells out the command that goes on. `commit` is the one that the candidate is on."""
    reason, code = reply.get("reason", ""), reply.get("code")
    number = len(campaign.frozen.lineage) + 2
    child = re.sub(f"-{number - 1}$", "", campaign.folder) + f"-{number}"
    command = f"init --parent {_word(campaign.folder)} --state {_word(child)}"
    has_not_moved = commit and commit == campaign.frozen.baseline.git_commit
    if code in _UPSTREAM and not has_not_moved:
        reason += f"; if upstream has moved, rebase with `{command} --baseline CHECKOUT`"
    return reply | {"reason": reason.replace(_GO_ON, f"`{command}`")} if reason else reply


def _word(path: str) -> str:
    return shlex.quote(path.replace(os.sep, "/"))


def rule_of(frozen: Frozen, number: int) -> Rule:
    """As much of that generation's as it takes to put a gain into words."""
    then = {
        key: lineage.term(frozen, key)[number - 1] for key in ("min_absolute_gain", "direction")
    }
    return baseline_rule(frozen.contract.benchmark._replace(**then))


def result(frozen: Frozen, number: int) -> str:
    """How the generation with that number ended."""
    if not (incumbent := frozen.lineage[number - 1].incumbent):
        return "no round was accepted"
    gain = phrases.change(incumbent.gain_over_baseline, rule_of(frozen, number), None)
    return f"round {incumbent.round}, {gain} than its baseline"


def new_baseline(parent: Generation) -> str:
    """For a parent that was rebased."""
    said = "the new baseline is the parent's best tree"
    if not parent.baseline_is_its_best:
        best = f"round {parent.incumbent.round}" if parent.incumbent else "its baseline"
        said = f"the new baseline is not the parent's best tree ({best})"
    paths = parent.protected_changes
    if not paths:
        return f"{said}; no protected file changed"
    return f"{said}; protected files changed: {listed(paths, 3)}"


def of_lineage(frozen: Frozen, state: Summary) -> Json:
    """The report has every generation and every change in full."""
    parent = frozen.lineage[-1]
    changes = [
        clip(f"{c.key}: {json.dumps(c.was)} -> {json.dumps(c.now)}", 70)
        if not c.key.startswith("holdout")
        else f"{c.key}: changed"
        for c in sorted(parent.contract_changes, key=_interest)
    ]
    wins = [f"generation {n}: {result(frozen, n)}" for n, _ in lineage.earlier_wins(frozen, state)]
    return {
        "generation": len(frozen.lineage) + 1,
        "false_accept_bound": lineage.false_accept_bound(frozen),
        "parent_head": parent.head,
        "parent_incumbent": parent.incumbent and parent.incumbent.round,
        "contract_changes": few(changes, 4),
    } | ({"gains": few(wins[::-1], 3)} if wins else {})


def few(items: list[str], most: int) -> list[str]:
    return items[:most] + ([f"and {len(items) - most} more"] if items[most:] else [])


def _interest(change: ContractChange) -> tuple[bool, bool]:
    """Thresholds first, as they are what an auditor looks for; budgets last."""
    is_budget = change.key.startswith(("limits", "objective"))
    return is_budget, not isinstance(change.was, int | float)
