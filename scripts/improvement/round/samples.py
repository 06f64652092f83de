"""Running the benchmark on one side or both, and reading what it gave."""

import os
import stat

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.model.contract import Guard
from improvement.model.record import Outcome
from improvement.model.series import Sample, Series
from improvement.round import failures, output
from improvement.round.context import Context
from improvement.round.execution import Ran, Side
from improvement.round.failures import Symptom
from improvement.state import readings

Taken = tuple[Ran, Sample]


def take(
    context: Context,
    series: Series,
    guards: list[Guard],
    sides: list[Side],
    seed: int,
    core: int | None,
) -> list[Taken | Outcome]:
    """They start in the order given."""
    benchmark, executor = context.contract.benchmarks[series.benchmark], context.executor
    files = readings.result_files(benchmark, guards)
    terms = series.benchmark, benchmark.argv, series.log, seed, core

    def finish(side: Side, ran: Ran) -> Taken | Outcome:
        if symptom := failures.of_process(ran, "benchmark_failed", context.contract.limits):
            return failures.of_command(context, side, ran, symptom)
        sample = collect(context, side, ran, files)
        return reset(context, side) or (ran, sample)

    if series.shared_core and len(sides) > 1:
        for side in sides:
            _clear(context, side, files)
        return [finish(side, logged()) for side, logged in executor.run_together(sides, *terms)]
    return [
        _clear(context, side, files) or finish(side, executor.run(side, *terms)) for side in sides
    ]


def read(context: Context, series: Series, guards: list[Guard], side: Side, taken: Taken) -> Sample:
    """For a series that has its units. Raises `Stop` if the output is unreadable."""
    assert series.units
    benchmark, (ran, sample) = context.contract.benchmarks[series.benchmark], taken
    is_baseline = side.role != "candidate" and not series.against
    return readings.read_sample(
        benchmark,
        guards,
        series.units,
        sample,
        ran.log.path,
        context.executor.secrets,
        is_baseline=is_baseline,
    )


def unreadable(context: Context, side: Side, ran: Ran, stop: Stop) -> Outcome:
    symptom = Symptom(stop.code, f"gave no result ({stop.reason})")
    return failures.of_command(context, side, ran, symptom)


def _clear(context: Context, side: Side, files: list[str]) -> Outcome | None:
    tree = side.workspace.tree
    # With no sandbox, the other side could have written here since the last reset.
    if context.tier == "process" and (path := side.workspace.reset().damaged):
        return failures.mutated(context, side, path)
    for name in files:
        if name != "{out}" and _is_file_in(tree, f"{tree}/{name}"):
            os.unlink(f"{tree}/{name}")  # what an earlier stage left is not this sample's result
    return None


def collect(context: Context, side: Side, ran: Ran, files: list[str]) -> Sample:
    spans = {readings.STDOUT: ran.stdout}
    for name in files:
        root = side.workspace.tmp if name == "{out}" else side.workspace.tree
        file = ran.out if name == "{out}" else f"{root}/{name}"
        if _is_file_in(root, file) and os.path.getsize(file) <= readings.MAX_READ:
            spans[name] = output.append(ran.log, name, disk.chunks(file), context.executor.secrets)
    # A reading that may miss processes must not decide anything, and zero never does.
    memory = ran.finished.peak_rss_bytes if context.executor.measures_memory else 0
    sample = Sample(ran.finished.wall_seconds, ran.finished.cpu_seconds, memory, spans, ran.stderr)
    return sample._replace(queued_seconds=ran.finished.queued_seconds)


def reset(context: Context, side: Side) -> Outcome | None:
    contract, (damaged, added) = context.contract, side.workspace.reset()
    if damaged:
        return failures.mutated(context, side, damaged)
    for path in added:
        benchmarks = contract.benchmarks.values()
        is_result = any(path in readings.result_files(b, contract.guards) for b in benchmarks)
        if context.scope.covers(path, False) and not (
            is_result or side.workspace.is_writable(path)
        ):
            return failures.mutated(context, side, path, "added")
    return None


def _is_file_in(root: str, file: str) -> bool:
    """A link could make the runner, which is not confined, read what the sample may not."""
    info = disk.lstat(file)
    inside = disk.relative_to(os.path.realpath(file), root)
    return bool(info and stat.S_ISREG(info.st_mode) and inside)
