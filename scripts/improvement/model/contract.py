"""A contract with every default filled in. `contract/keys.py` says what each key means."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from improvement.base.paths import is_outside, within

ALONE = "benchmark-alone"  # a comparison's benchmark on the wall clock, beside the shared core


class Reader(NamedTuple):
    """Exactly one of the first four is set."""

    field: str | None = None
    measure: str | None = None
    path: str | None = None
    pattern: str | None = None
    file: str | None = None
    pick: str | None = None
    name: str | None = None


class Step(NamedTuple):
    name: str
    argv: list[str]
    expect_stdout: str | None


class Gate(NamedTuple):
    name: str
    argv: list[str]
    expect_stdout: str | None
    same_output: bool
    fails_on_baseline: bool
    tolerance: float = 0
    passes: str | None = None


class Benchmark(NamedTuple):
    argv: list[str]
    metric: Reader
    direction: str
    min_relative_gain: float | None
    min_absolute_gain: float | None
    min_step_gain: float | None
    repeats: int
    max_repeats: int
    warmup: int
    false_accept_rate: float
    noise: str
    same_output: bool | Reader
    max_ratio: float | None
    exclusive: bool | str
    focus: list[str] = []  # noqa: RUF012
    max_member_loss: float = 0.05
    tolerance: float = 0
    soak_seconds: float = 0
    paths: list[str] | None = None  # only the holdout has these

    @property
    def relative(self) -> bool:
        return self.min_absolute_gain is None

    @property
    def shares_a_core(self) -> bool:
        return self.metric.measure == "shared_core_seconds"

    @property
    def minimum(self) -> float:
        return self.min_relative_gain or self.min_absolute_gain or 0


def is_seeded(commands: Iterable[Step | Gate | Benchmark]) -> bool:
    return any("{seed}" in word for command in commands for word in command.argv)


class Guard(NamedTuple):
    name: str
    metric: Reader
    direction: str
    max_relative_loss: float | None
    limit: float | None

    def allows(self, value: float) -> bool:
        if self.limit is None:
            return True
        return value <= self.limit if self.direction == "lower" else value >= self.limit


class Environment(NamedTuple):
    set: dict[str, str]
    pass_: list[str]


class ChangePolicy(NamedTuple):
    max_files: int | None
    max_lines: int | None
    denied_patterns: list[str]
    editable_regions: bool


class Review(NamedTuple):
    argv: list[str]


class Sandbox(NamedTuple):
    enabled: bool
    require: str
    network: bool
    writable: list[str]

    @property
    def writable_outside(self) -> list[str]:
        return [path for path in self.writable if is_outside(path)]

    @property
    def writable_in_tree(self) -> list[str]:
        return [path for path in self.writable if not is_outside(path)]


class Limits(NamedTuple):
    max_rounds: int
    max_no_gain: int
    wall_seconds: float
    command_seconds: float
    output_bytes: int


class Comparison(NamedTuple):
    """The terms of `compare`. They come from its flags, and are no key of a contract's file."""

    max_loss: float
    claim: float | None
    from_base: list[str]  # the changed files that belong to the benchmark
    from_head: list[str]  # those that might, and that are measured as HEAD has them


class Contract(NamedTuple):
    schema_version: int
    objective: str
    source_paths: list[str]
    allowed_changes: list[str]
    protected_paths: list[str]
    shared_paths: list[str]
    ignore: list[str]
    run_in: str
    env: Environment
    build: list[Step]
    gates: list[Gate]
    benchmark: Benchmark
    guards: list[Guard]
    holdout: Benchmark | None
    change_policy: ChangePolicy
    review: Review | None
    sandbox: Sandbox
    limits: Limits
    comparison: Comparison | None = None

    @property
    def is_strict(self) -> bool:
        """Whether a candidate is held to the control's tests and output."""
        return not self.comparison or self.comparison.claim is not None

    @property
    def in_checkouts(self) -> bool:
        return self.run_in == "checkout"

    @property
    def benchmarks(self) -> dict[str, Benchmark]:
        """By the contract's key: the benchmark, and then any holdout."""
        found = {"benchmark": self.benchmark}
        if self.comparison and self.benchmark.shares_a_core:
            found[ALONE] = self.benchmark._replace(metric=Reader(measure="wall_seconds"))
        return found | ({"holdout": self.holdout} if self.holdout else {})

    @property
    def shares_a_core(self) -> bool:
        return any(benchmark.shares_a_core for benchmark in self.benchmarks.values())

    @property
    def holdout_paths(self) -> list[str]:
        return (self.holdout.paths or []) if self.holdout else []

    @property
    def command_lines(self) -> list[list[str]]:
        steps: list[Step | Gate | Benchmark | Review | None]
        steps = [*self.build, *self.gates, *self.benchmarks.values(), self.review]
        return [step.argv for step in steps if step]

    @property
    def python_path(self) -> list[str]:
        places = self.env.set.get("PYTHONPATH", "").replace(";", ":").split(":")
        return [posixpath.normpath(place) for place in places if place]

    def with_soak(self, seconds: float) -> "Contract":
        return self._replace(benchmark=self.benchmark._replace(soak_seconds=seconds))

    def protects(self, path: str) -> bool:
        return within(path, self.protected_paths + self.holdout_paths)

    def takes_from_base(self, path: str) -> bool:
        """Whether a comparison measures HEAD with this path as BASE has it."""
        if not (terms := self.comparison) or path in terms.from_head:
            return False
        return within(path, terms.from_base) or (self.is_strict and not self.may_change(path))

    def may_change(self, path: str) -> bool:
        return within(path, self.allowed_changes) and not self.protects(path)
