"""Samples, the pairs and series that they form, and what a series comes to."""

import math
from typing import NamedTuple

Span = tuple[int, int]  # an offset and a length in a log


class Rule(NamedTuple):
    """What a series of pairs has to show."""

    method: str  # pins every constant in `verdict`
    purpose: str  # win, baseline, guard, limit, member, recheck, screen or compare
    direction: str
    relative: bool
    minimum: float  # for a guard or a comparison, minus the loss that it allows
    steady_minimum: float  # takes the minimum's place while no samples vary
    rate: float  # the chance of error that a proof may have
    repeats: int
    max_repeats: int
    limit: float | None = None  # takes the control's place: the gain is the room left under it
    claim: float | None = None  # the gain that a comparison must prove


class Sample(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_rss_bytes: int
    outputs: dict[str, Span]  # standard output and each result file
    stderr: Span
    # The readings, which follow from the above and the log.
    value: float = 0.0
    output: str | None = None  # a hash of what `same_output` compares
    guards: dict[str, float] = {}  # noqa: RUF012
    members: dict[str, float] | None = None
    queued_seconds: float | None = None  # for a shared core, if one thread did the work


class Units(NamedTuple):
    """The names that each reader gives, and the unit of each, as the baseline first printed them.

    A value with no name has the empty one.
    """

    metric: dict[str, str]
    guards: dict[str, dict[str, str]]
    mean: str  # of the members in focus; empty if they have none in common

    @property
    def by_guard_label(self) -> dict[str, str]:
        each = self.guards.items()
        return {guard_label(g, name): unit for g, units in each for name, unit in units.items()}


def guard_label(guard: str, member: str) -> str:
    """A guard that reads a suite holds for each member."""
    return f"{guard}: {member}" if member else guard


class Pair(NamedTuple):
    seed: int
    first: str  # "control" or "candidate"
    core: int | None
    control: Sample
    candidate: Sample

    @property
    def in_order(self) -> list[tuple[str, Sample]]:
        sides = [("control", self.control), ("candidate", self.candidate)]
        return sides if self.first == "control" else sides[::-1]


class Medians(NamedTuple):
    control: float
    candidate: float


class Figure(NamedTuple):
    """One member of a suite, or one guard."""

    gain: float
    interval: tuple[float, float]
    medians: Medians
    unit: str | None = None
    decision: str | None = None  # pass, fail, undecided, or more if something else ended the series


class Verdict(NamedTuple):
    code: str | None  # "pass" or a round's code; None while more pairs are needed
    why: str
    gain: float
    interval: tuple[float, float]
    pairs: int
    medians: Medians
    unit: str | None = None
    members: dict[str, Figure] | None = None
    guards: dict[str, Figure] | None = None
    costs: dict[str, float] | None = None  # the candidate's CPU time and memory over the control's


class Soak(NamedTuple):
    """The terms on which a would-be winner goes on running."""

    runs: int  # the candidate's samples so far
    seconds: float  # left of `soak_seconds`
    budget: float  # the campaign's seconds left
    measure: str | None


class Look(NamedTuple):
    """One run of the candidate, beside what is remembered of the control."""

    seed: int
    sample: Sample
    remembered: float
    gain: float
    needed: float


class Series(NamedTuple):
    benchmark: str  # the contract's key
    against: int  # the control's round
    log: str
    rule: Rule
    guards: dict[str, Rule]
    max_ratio: float | None
    warmup: list[Pair]
    pairs: list[Pair]
    verdict: Verdict | None  # None if the series was cut short
    warm: bool = False  # the candidate was built on the control's products
    member_rule: Rule | None = None
    units: Units | None = None  # known from the first pair on
    shared_core: bool | None = None  # both sides of a pair ran at once, except to warm up
    soak: Soak | None = None

    @property
    def values(self) -> list[tuple[float, float]]:
        return [(pair.control.value, pair.candidate.value) for pair in self.pairs]

    @property
    def seconds(self) -> float:
        """That its samples took."""
        warmup, times = (
            [(p.control.wall_seconds, p.candidate.wall_seconds) for p in pairs]
            for pairs in (self.warmup, self.pairs)
        )
        each = [max(old, new) if self.shared_core else old + new for old, new in times]
        # `sum` rounds otherwise from Python 3.12 on, and `verify` must find the same.
        return math.fsum(each + [old + new for old, new in warmup])

    def guard_values(self, name: str) -> list[tuple[float, float]]:
        return [(pair.control.guards[name], pair.candidate.guards[name]) for pair in self.pairs]

    def member_values(self, name: str) -> list[tuple[float, float]]:
        return [
            (pair.control.members[name], pair.candidate.members[name])
            for pair in self.pairs
            if pair.control.members and pair.candidate.members
        ]
