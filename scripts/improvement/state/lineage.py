"""How a campaign descends from earlier ones. It is frozen whole, so that it stands alone."""

from collections.abc import Iterator
from typing import Any

from improvement.base.errors import Stop
from improvement.model.codec import encode
from improvement.model.contract import Contract
from improvement.model.frozen import ContractChange, Generation
from improvement.state.campaign import Campaign
from improvement.state.store import Store
from improvement.trees.snapshot import Manifest


def descend(parent: Campaign, contract: Contract, baseline: Manifest) -> list[Generation]:
    """The parent's own lineage, oldest first, and then the parent."""
    try:
        state = parent.checked_summary()
        best = Store(parent).snapshot(parent.delta(state.control))
    except Stop as stop:
        raise Stop(stop.code, f"in the parent, {stop.reason}", **stop.details) from None
    generation = Generation(
        state=parent.folder,
        objective=parent.contract.objective,
        head=state.head,
        rounds=state.records,
        incumbent=state.incumbent,
        baseline_is_its_best=dict(best.entries()) == baseline,
        contract_changes=list(_differences("", encode(parent.contract), encode(contract))),
    )
    return [*parent.frozen.lineage, generation]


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
