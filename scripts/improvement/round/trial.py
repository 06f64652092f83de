"""Everything that the stages share while they try one tree against another."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import groupby

from improvement import process
from improvement.base import disk
from improvement.base.errors import Json, Stop
from improvement.base.paths import parents, within
from improvement.process.command import Launcher
from improvement.round import environment as toolchain
from improvement.round import failures
from improvement.round.clock import Clock
from improvement.round.drift import Drift
from improvement.round.execution import Executor, Ran, Side
from improvement.round.visibility import Visibility
from improvement.state import summary
from improvement.state.campaign import Campaign
from improvement.state.ledger import Log
from improvement.state.store import Store
from improvement.trees import scan
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Delta
from improvement.views import progress
from improvement.workspace.cache_folder import Slot
from improvement.workspace.copy import Copy
from improvement.workspace.measuring_lock import turn
from improvement.workspace.space import Space


@contextmanager
def off_the_record(
    campaign: Campaign, checkout: str | None, *, any_tools: bool = False
) -> Iterator["Trial"]:
    """A trial that takes no campaign lock and writes nothing to the state directory."""
    launcher = process.start(campaign.contract["sandbox"], toolchain.roots(campaign.frozen))
    standing, limits = campaign.summary(), campaign.contract["limits"]
    if any_tools:
        campaign.frozen["programs"] = standing["programs"] = {}
    trial = Trial(campaign, standing, checkout, launcher, Clock([progress.show]))
    try:
        if checkout:
            trial.check_checkout()
        yield trial
    except BaseException:
        trial.close(ended=False)  # the reply may name a log in the slot
        raise
    trial.close(ended=bool(summary.spent(standing, limits)))


class Trial:
    def __init__(
        self,
        campaign: Campaign,
        state: Json,
        checkout: str | None,
        launcher: Launcher,
        clock: Clock,
        open_log: Callable[[str], Log] | None = None,
    ) -> None:
        """`checkout` holds the candidate. With no `open_log` the trial is off the record."""
        self.campaign, self.state, self.clock = campaign, state, clock
        self.frozen, self.contract = campaign.frozen, campaign.contract
        self.baseline: str = self.frozen["baseline"]["path"]
        self.checkout = checkout and os.path.realpath(checkout)
        self.in_checkouts: bool = self.contract["run_in"] == "checkout"
        self.tier = launcher.tier
        self.incumbent: int = state["incumbent"]["round"] if state["incumbent"] else 0
        self.findings: Json = {"checks": [], "series": []}
        self.recorded_programs: Json = self.frozen["programs"] | state["programs"]
        self.programs = toolchain.programs(self.frozen, self.recorded_programs)
        self.scope = Scope(self.contract, self.frozen["gitignores"])
        self.store = Store(campaign, self.checkout)
        checkouts = [path for path in (self.baseline, self.checkout) if path]
        self.slot = Slot(campaign, "round" if open_log else "look", checkouts)
        self.drift = Drift(self.slot, self.store, self.scope)
        checkouts.append(self.checkout_of(self.incumbent))
        if self.frozen["lineage"]:
            checkouts.append(self.frozen["lineage"][-1]["state"])
        hidden = [campaign.folder, self.slot.root, *checkouts]
        self.visibility = Visibility(self.frozen, self.programs, hidden)
        open_log = open_log or self._scratch_log
        self.executor = Executor(self.frozen, self.programs, launcher, clock, open_log)
        self.concealed: Delta = {}
        if self.scope.holdout:
            self.concealed = {p: None for p in self.store.base if within(p, self.scope.holdout)}
        self.seeds: dict[str, int] = {}  # one for each build step and gate, on every side
        self._copies: dict[str, Copy] = {}
        self._held = ExitStack()
        if self.in_checkouts:  # every trial builds in the baseline's
            self._held.enter_context(turn(self.baseline, clock.waited))

    def check_checkout(self) -> None:
        """A slip on the command line must not cost a round, nor put strange files on the record."""
        assert self.checkout
        tops = (path.partition("/")[0] for path in self.store.base)
        if not any(os.path.lexists(f"{self.checkout}/{top}") for top, _ in groupby(tops)):
            remedy = "--candidate and --tree take the root of a checkout"
            raise Stop("io", f"{self.checkout} holds nothing of the project; {remedy}")
        if disk.relative_to(self.checkout, self.campaign.folder):
            raise Stop("io", f"{self.checkout} lies in the state directory; give a checkout")
        if self.in_checkouts and self.checkout == self.baseline:
            reason = 'with run_in "checkout" the baseline cannot be edited in place; use a copy'
            raise Stop("baseline_drift", reason)

    def snapshot_candidate(self) -> Delta:
        """The holdout always comes from the baseline, so a candidate need not have it."""
        assert self.checkout
        self.clock.announce("reading the candidate")
        delta = scan.changes_in(self.checkout, self.scope, self.store.base, skip=self.scope.holdout)
        for folder in (folder for path in self.scope.holdout for folder in parents(path)):
            if delta.get(folder):
                raise Stop("out_of_scope", f"{folder} must stay a folder; restore it")
        return delta

    def check_inputs(self) -> None:
        """What commands will read from the user's checkouts, where no snapshot stands in."""
        self.drift.check_shared(self.baseline)
        if not self.in_checkouts:
            return
        for number in {0, self.incumbent}:
            self.drift.check_checkout(self.checkout_of(number), number, self.campaign.delta(number))
        for folder in {self.checkout_of(self.incumbent), self.checkout or self.baseline}:
            self.drift.check_shared(folder)

    def copy(self, name: str) -> Copy:
        if name not in self._copies:
            self._copies[name] = Copy(self.slot, name, self.store, self._conditions)
        return self._copies[name]

    def show(self, space: Space) -> None:
        """The space must be as it was last marked or reset."""
        launcher, stirs = self.executor.launcher, self.executor.stirs
        launcher.prepare(space.name, self.visibility.view(space, launcher.tier))
        # Showing makes links and mount points, among the sources too if anything is attached.
        space.calm_at = None if space.attached else stirs
        space.mark(stirs)

    def blame(self, side: Side, ran: Ran, stage: str, code: str, what: str) -> Stop:
        """A changed source explains a failure better than its symptom does."""
        stop = failures.blame(self.frozen, self.tier, self.checkout, side, ran, stage, code, what)
        if side.role != "candidate":
            side.space.passed = None  # so that the next round does not trust this workspace
        if (path := side.space.touched()) and (side.role == "candidate" or self.findings["series"]):
            return Stop("mutated", failures.mutated(side, path).reason, **stop.details)
        return stop

    def check_untouched(self, *sides: Side, by_content: bool = False) -> None:
        for side in sides:
            if path := side.space.rehash() if by_content else side.space.touched():
                if isinstance(side.space, Copy):
                    side.space.usable = False
                raise failures.mutated(side, path)
        if by_content:
            self.drift.check_shared(self.baseline, by_content=True)
        elif self.tier == "process" and (path := self.drift.shared_touched()):
            raise Stop("mutated", f"a command changed the shared file {path}; restore it")

    def close(self, *, ended: bool) -> None:
        self.executor.close()
        self._held.close()
        with suppress(OSError):
            copies = [self.copy(name) for name in ("w0", "w1", "w2")]
            kept = {name for copy in copies for name, _ in copy.kept()}
            for name in set(os.listdir(self.slot.pool)) - kept:
                disk.remove(f"{self.slot.pool}/{name}")
            for copy in self._copies.values():
                copy.save()
            self.drift.save()
        self.slot.close(ended=ended)

    @cached_property
    def _conditions(self) -> str:
        """A control built with other tools, passed values or paths would not be a fair one."""
        environment = self.executor.environment
        tools = [program["sha256"] for program in self.programs.values()]
        compilers = toolchain.compilers(environment) if self.contract["build"] else []
        facts = self.tier, self.baseline, environment, tools, compilers
        return disk.sha256([ascii(facts).encode()])

    def checkout_of(self, number: int) -> str:
        return self.campaign.record(number)["candidate"]["path"] if number else self.baseline

    def _scratch_log(self, name: str) -> Log:
        path = os.path.join(self.slot.folder, name)
        return Log(path, path)
