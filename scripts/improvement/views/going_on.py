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
    if campaign.contract.comparison:  # which cannot go on
        again = reason.replace(f"go on with {_GO_ON}", "run `compare` again")
        return reply | {"reason": again} if reason else reply
    number = campaign.frozen.generation + 1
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
    generation = frozen.lineage[number - 1]
    if not (incumbent := generation.incumbent):
        return "no round was accepted"
    gain = phrases.change(incumbent.gain_over_baseline, rule_of(frozen, number), None)
    how = ", compounded from steps" * generation.compounded
    return f"round {incumbent.round}, {gain} than its baseline{how}"


def causes(frozen: Frozen, number: int) -> str:
    """Why the generation after that one began."""
    parent = frozen.lineage[number - 1]
    was, now = [*(each.runner for each in frozen.lineage), frozen.runner][number - 1 : number + 1]
    found = [f"limits.{parent.spent} was spent"] if parent.spent else []
    if was and now and was != now:
        key = next(key for key in ("version", "python", *now) if was.get(key) != now[key])
        found.append(f"the runner's {key} went from {was.get(key, ''):.16} to {now[key]:.16}")
    found += ["it was rebased"] * (not parent.continued)
    found += ["the contract changed"] * bool(parent.contract_changes)
    return "; ".join(found) or "a fresh start was asked for, on the same terms"


def no_incumbent(frozen: Frozen, state: Summary) -> str:
    if not (wins := lineage.earlier_wins(frozen, state)):
        return "no round has been accepted"
    number, held = wins[-1]
    assert held.incumbent
    if number > len(frozen.before_rebase):
        return f"round {held.incumbent.round} was accepted, but did not win again"
    return f"this baseline has no winner yet, and generation {number}'s is in {held.state}"


def next_baseline(parent: Generation) -> str:
    """What became of a rebased parent's best tree. The subject is the baseline after it."""
    if parent.baseline_is_its_best:
        return "is the parent's best tree"
    said = "is not the parent's best tree"
    if parent.incumbent and parent.lacking is not None:
        winner = f"the winner, round {parent.incumbent.round},"
        said = f"has every file that {winner} changed, as the winner had it"
        if parent.lacking:
            said = f"differs from {winner} in {listed(parent.lacking, 3)}"
    if tried := parent.rejected:
        said += f", and is the tree that round {tried.round} rejected ({tried.code})"
    return said


def new_baseline(parent: Generation) -> str:
    """For a parent that was rebased."""
    said, paths = f"the new baseline {next_baseline(parent)}", parent.protected_changes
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
        "generation": frozen.generation,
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
