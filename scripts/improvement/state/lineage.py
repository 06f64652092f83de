"""How a campaign descends from earlier ones. It is frozen whole, so that it stands alone."""

import math
from collections.abc import Iterator
from typing import Any

from improvement.base.paths import within
from improvement.model.codec import encode
from improvement.model.contract import Contract
from improvement.model.frozen import ContractChange, Frozen, Generation
from improvement.model.record import Brief, Record, Summary
from improvement.state import readings, summary
from improvement.state.campaign import Campaign
from improvement.state.store import Store
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta, Manifest
from improvement.verdict import plan

_MOST_PATHS = 20


class Tried(dict[str, tuple[int, bool]]):
    """Each tree's newest round, and whether that refuted it for good."""

    def note(self, record: Record) -> None:
        if record.status != "error":
            self[record.candidate.tree] = record.round, plan.is_final(record)

    def hand_over(self, parent: Frozen, child: Frozen) -> None:
        if other_terms(parent, child):
            self.clear()


def summaries(parent: Campaign) -> list[Summary]:
    """From its start, round by round. One that was cut off counts as its next writer would."""
    found = [parent.start, *(state for _, state in parent.history())]
    opening = parent.unfinished(found[-1])
    return found + ([parent.cut_off(found[-1], opening)[1]] if opening else [])


def continued(parent: Campaign, states: list[Summary], contract: Contract) -> Generation:
    """`states` are the parent's summaries, and `contract` is the child's."""
    old, best = _as_it_ran(parent.frozen, contract), states[-1].control
    return Generation(
        state=parent.folder,
        objective=parent.contract.objective,
        head=states[-1].head,
        rounds=states[-1].records,
        incumbent=states[-1].incumbent,
        baseline_is_its_best=not states[-1].incumbent,
        contract_changes=list(_differences("", encode(old), encode(contract))),
        continued=True,
        notes=[state.recent[-1] for state in states[1:]],
        runner=parent.frozen.runner,
        spent=summary.spent(states[-1], old.limits),
        compounded=bool(best and plan.last_measured(parent.record(best)).against),
    )


def rebased(parent: Campaign, contract: Contract, baseline: Manifest, scope: Scope) -> Generation:
    states, store = summaries(parent), Store(parent)
    won = parent.delta(states[-1].control)
    paths = {path for path, _ in store.base.items() ^ baseline.items()}
    paths -= {path for path in store.unstored if scope.fate(path, False) == "ignored"}
    moved = {path: baseline.get(path) for path in paths}
    differing = store.snapshot(moved).differing(store.snapshot(won))
    holdout = parent.contract.holdout_paths + contract.holdout_paths
    protected = {
        "the holdout" if within(path, holdout) else path  # its files' names may give it away
        for path in differing
        if parent.contract.protects(path) or contract.protects(path)
    }
    return continued(parent, states, contract)._replace(
        baseline_is_its_best=not differing,
        continued=False,
        protected_changes=sorted(protected)[:_MOST_PATHS],
        lacking=[path for path in differing if path in won][:_MOST_PATHS],
        rejected=_rejection(parent, moved) if moved and differing else None,
    )


def _rejection(parent: Campaign, tree: Delta) -> Brief | None:
    tries = [r for r in parent.rounds() if r.candidate.changes == tree and r.status != "error"]
    if not tries or tries[-1].status == "accepted":
        return None
    return Brief(tries[-1].round, tries[-1].code, None, "")


def _as_it_ran(parent: Frozen, child: Contract) -> Contract:
    """Format 1 had no soak to set, and a soak can only refuse more, so the child's is no change."""
    contract = parent.contract
    return contract.with_soak(child.benchmark.soak_seconds) if parent.format == 1 else contract


def other_terms(parent: Frozen, child: Frozen) -> list[str]:
    """What keeps the parent's verdicts from holding in a child with the same baseline."""
    old = _as_it_ran(parent, child.contract)
    new = child.contract._replace(limits=old.limits)
    found = [change.key for change in _differences("", encode(old), encode(new))]
    if old != new and not found:
        found.append("the order of the contract's steps")
    found += [path for path, digest in child.shared.items() if parent.shared.get(path) != digest]
    readers = (r for each in old.benchmarks.values() for r in readings.readers(each, old.guards))
    if parent.format == 1 and any("[*]" in (reader.path or "") for reader in readers):
        found.append("what a [*] path reads")
    return found


def term(frozen: Frozen, key: str) -> list[Any]:
    """A key of `benchmark` in every generation, this one last, by undoing the changes to it."""
    values = [getattr(frozen.contract.benchmark, key)]
    for generation in reversed(frozen.lineage):
        changes = (c.was for c in generation.contract_changes if c.key == f"benchmark.{key}")
        values.insert(0, next(changes, values[0]))
    return values


def false_accept_bound(frozen: Frozen) -> float:
    """Each generation has had its own chance of a false win."""
    return min(1.0, round(math.fsum(term(frozen, "false_accept_rate")), 12))


def earlier_wins(frozen: Frozen, state: Summary) -> list[tuple[int, Generation]]:
    """Gains that are no part of a later incumbent's on their baseline.

    Each has the number of the generation that won it, and the last generation that held it.
    """
    found, later = [], state.incumbent
    for number, generation in reversed([*enumerate(frozen.lineage, 1)]):
        later = later if generation.continued else None
        if generation.incumbent and not later:
            found.append((won_in(frozen, number), generation))
            later = generation.incumbent
    return found[::-1]


def won_in(frozen: Frozen, number: int) -> int:
    """The generation that played the round of that generation's incumbent."""
    held = frozen.lineage[number - 1].incumbent
    for earlier in reversed(frozen.lineage[: number - 1]):
        if not (held and earlier.continued and earlier.incumbent == held):
            break
        number -= 1
    return number


def _differences(key: str, old: Any, new: Any) -> Iterator[ContractChange]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(f"{key}.{name}", old.get(name), new.get(name))
    elif isinstance(old, list) and isinstance(new, list) and _are_named(old + new):
        yield from _differences(key, *({item["name"]: item for item in x} for x in (old, new)))
    elif old != new:
        yield ContractChange(key[1:], old, new)


def _are_named(items: list[Any]) -> bool:
    return all(isinstance(item, dict) for item in items)
