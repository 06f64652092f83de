"""What the stages are given while they try one tree against another."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from improvement.model.contract import Contract
from improvement.model.frozen import Frozen
from improvement.model.record import Check, Program, Reviewed, Summary
from improvement.model.series import Look, Series
from improvement.process.command import Launcher
from improvement.round import environment, surroundings
from improvement.round.clock import Clock
from improvement.round.drift import Drift
from improvement.round.execution import Executor, fresh_seed
from improvement.round.output import masking_errors
from improvement.round.sides import Sides
from improvement.round.visibility import Visibility
from improvement.state.campaign import Campaign
from improvement.state.ledger import Log
from improvement.state.store import Store
from improvement.state.summary import spent
from improvement.trees.scope import Scope
from improvement.workspace.cache_folder import CacheFolder
from improvement.workspace.measuring_lock import measuring_lock


class Journal:
    """What has been seen so far. It reaches the record even if an error ends the round."""

    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.series: list[Series] = []
        self.look: Look | None = None
        self.review: Reviewed | None = None
        self.versions: dict[str, str] | None = None
        self._seeds: dict[str, int] = {}

    def seed_of(self, step: str) -> int:
        """One for each build step and gate, on every side."""
        return self._seeds.setdefault(step, fresh_seed())

    def note_check(self, check: Check) -> None:
        self.checks.append(check)

    def note_series(self, series: Series) -> None:
        """Adds it, or replaces an earlier state of it."""
        self.series = [*(old for old in self.series if old.pairs is not series.pairs), series]

    def note_look(self, look: Look) -> None:
        self.look = look

    def note_versions(self, versions: dict[str, str]) -> None:
        self.versions = versions

    def note_review(self, review: Reviewed) -> None:
        self.review = review


class Context(NamedTuple):
    purpose: str  # round, look or calibrate
    campaign: Campaign
    frozen: Frozen
    summary: Summary
    checkout: str | None  # holds the candidate
    programs: dict[str, Program]
    scope: Scope
    store: Store
    cache: CacheFolder
    clock: Clock
    drift: Drift
    executor: Executor
    sides: Sides
    journal: Journal

    @property
    def contract(self) -> Contract:
        return self.frozen.contract

    @property
    def baseline(self) -> str:
        return self.frozen.baseline.path

    @property
    def incumbent(self) -> int:
        return self.summary.control

    @property
    def tier(self) -> str:
        return self.executor.tier


@contextmanager
def open_context(
    purpose: str,
    campaign: Campaign,
    frozen: Frozen,
    summary: Summary,
    checkout: str | None,
    launcher: Launcher,
    clock: Clock,
    open_log: Callable[[str], Log] | None = None,
) -> Iterator[Context]:
    """With no `open_log`, logs are not evidence."""
    contract, baseline = frozen.contract, frozen.baseline.path
    checkout = checkout and os.path.realpath(checkout)
    programs = environment.programs(frozen, frozen.programs | summary.programs)
    scope = Scope(contract, frozen.gitignores, frozen.git_rules)
    store = Store(campaign, checkout, baseline)
    checkouts = {0: baseline}
    if summary.control:
        checkouts[summary.control] = campaign.record(summary.control).candidate.path
    private = [campaign.folder, *checkouts.values(), *filter(None, [checkout])]
    private += [generation.state for generation in frozen.lineage]
    repository = surroundings.enclosing_repository(frozen)
    with ExitStack() as stack:
        cache = CacheFolder(
            baseline, "look" if purpose == "look" else "round", private + repository
        )
        ended = None

        def close_cache() -> None:
            cache.close(ended)

        stack.callback(close_cache)
        cache.belong_to("" if purpose == "calibrate" else campaign.folder)

        def scratch_log(name: str) -> Log:
            return Log(os.path.join(cache.folder, name), os.path.join(cache.folder, name))

        executor = Executor(frozen, programs, launcher, cache, clock, open_log or scratch_log)
        stack.enter_context(masking_errors(executor.secrets))
        visibility = Visibility(frozen, programs, [*private, cache.root], repository)
        sides = Sides(frozen, store, scope, cache, executor, visibility, checkouts, checkout)
        drift = Drift(frozen, cache, store, scope)
        stack.callback(drift.save)
        stack.callback(sides.close, keep_failed=purpose == "calibrate")
        stack.callback(executor.close)
        if contract.in_checkouts:  # every command of the runner builds in the baseline's
            stack.enter_context(measuring_lock(baseline, clock.wait))
        parts = programs, scope, store, cache, clock, drift, executor, sides, Journal()
        yield Context(purpose, campaign, frozen, summary, checkout, *parts)
        if purpose != "calibrate" and spent(campaign.summary(), contract.limits):
            ended = campaign.folder
