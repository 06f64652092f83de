"""Taking pairs of samples until their verdict is clear."""

import os
import stat
from contextlib import suppress
from itertools import count

from improvement import process
from improvement.base import disk
from improvement.base.errors import Stop
from improvement.model.contract import Guard
from improvement.model.record import Outcome
from improvement.model.series import Pair, Sample, Series
from improvement.round import failures, output
from improvement.round.context import Context
from improvement.round.execution import Ran, Side, fresh_seed
from improvement.round.failures import Symptom
from improvement.state import readings
from improvement.verdict import plan
from improvement.verdict.series import decide
from improvement.workspace.measuring_lock import measuring_lock


def win(context: Context, series: Series, control: Side, candidate: Side) -> Outcome | None:
    taken = measure(context, series, control, candidate)
    return taken if isinstance(taken, Outcome) else plan.refusal(taken)


def measure(context: Context, series: Series, control: Side, candidate: Side) -> Series | Outcome:
    """Fills a new series with pairs, and returns it with its verdict."""
    benchmark, clock = context.contract.benchmarks[series.benchmark], context.clock
    guards = [guard for guard in context.contract.guards if guard.name in series.guards]
    if series.against:
        incumbent = context.campaign.record(series.against)
        if units := plan.baseline_units(incumbent, series.benchmark):
            series = plan.with_units(series, units)
    context.journal.note_series(series)
    _even_out_bytecode(control, candidate)
    progress: dict[str, float] = {}
    with measuring_lock(benchmark.exclusive, clock.wait):
        for number in count(1 - benchmark.warmup):
            if series.benchmark == "holdout":
                clock.announce("holdout")
            else:
                clock.announce("measuring" if number > 0 else "warming up", **progress)
            result = _take_pair(context, series, guards, control, candidate, is_counted=number > 0)
            if isinstance(result, Outcome):
                return result
            series = result
            if number > 0:
                verdict = decide(series)
                progress = {"pairs": number, "gain": verdict.gain}
                if verdict.code:
                    break
    if refusal := check_untouched(context, [control, candidate]):
        return refusal
    series = series._replace(verdict=verdict)
    context.journal.note_series(series)
    return series


def check_untouched(
    context: Context, sides: list[Side], *, by_content: bool = False
) -> Outcome | None:
    for side in sides:
        if path := side.workspace.rehash() if by_content else side.workspace.touched():
            try:
                return failures.mutated(context, side, path)
            finally:
                side.workspace.discard()
    if by_content:
        context.drift.check_shared(context.baseline, by_content=True)
    elif context.tier == "process" and (path := context.drift.shared_touched()):
        return Outcome("mutated", f"a command changed the shared file {path}; restore it")
    return None


def check_usage_is_counted(context: Context, side: Side) -> Outcome | None:
    """One more sample, after all the measured ones. The watch can interrupt it, so it may fail."""
    if context.tier == "process" or not readings.reads_usage(context.contract):
        return None
    context.clock.announce("checking the measured usage")
    argv = context.contract.benchmark.argv
    ran = context.executor.run(side, "benchmark", argv, "usage.log", fresh_seed(), watch_usage=True)
    symptom = failures.of_process(ran, "benchmark_failed", context.contract.limits)
    if symptom and ran.finished.problem in ("uncounted", "moved"):
        return failures.of_command(context, side, ran, symptom)
    return (None if symptom else _check_limits(context, side, ran)) or _reset(context, side)


def _check_limits(context: Context, side: Side, ran: Ran) -> Outcome | None:
    """The watch distorts a sample's time and memory, but what the sample prints still counts."""
    guards = [guard for guard in plan.limits(context.contract) if not guard.metric.measure]
    units = next(series.units for series in context.journal.series if not series.warm)
    sample = _collect(context, side, ran, readings.result_files(context.contract.benchmark, guards))
    secrets = context.executor.secrets
    assert units
    for guard in guards:
        with suppress(Stop):
            values = readings.read_guard(guard, units, sample, ran.log.path, secrets)
            for name in [name for name, value in values.items() if not guard.allows(value)]:
                what = f"read {values[name]:.10g} for the guard {name}, beyond its limit,"
                return failures.of_command(context, side, ran, Symptom("guard", what))
    return None


def _even_out_bytecode(*sides: Side) -> None:
    """Both sides have bytecode for all their modules, or for none."""
    wanted = all(side.workspace.has_all_bytecode() for side in sides)
    for side in sides:
        side.workspace.use_bytecode(wanted)


def _take_pair(
    context: Context,
    series: Series,
    guards: list[Guard],
    control: Side,
    candidate: Side,
    *,
    is_counted: bool,
) -> Series | Outcome:
    """Returns the series, which learns its units from its first pair."""
    benchmark = context.contract.benchmarks[series.benchmark]
    # The bound on false accepts rests on this coin being fair and fresh.
    order = ["control", "candidate"][:: 1 if os.urandom(1)[0] & 1 else -1]
    seed, core = fresh_seed(), process.free_core()
    sides = {"control": control, "candidate": candidate}
    taken = {name: _take_sample(context, series, guards, sides[name], seed, core) for name in order}
    samples, secrets = [], context.executor.secrets
    for name, side in sides.items():  # if the control fails too, the fault is the contract's
        if isinstance(result := taken[name], Outcome):
            return result
        ran, sample = result
        log, is_baseline = ran.log.path, side is control and not series.against
        try:
            if not (units := series.units):
                units = readings.units_of(benchmark, guards, sample, log, secrets)
                series = plan.with_units(series, units)
                context.journal.note_series(series)
            samples.append(
                readings.read_sample(
                    benchmark, guards, units, sample, log, secrets, is_baseline=is_baseline
                )
            )
        except Stop as stop:
            symptom = Symptom(stop.code, f"gave no result ({stop.reason})")
            return failures.of_command(context, side, ran, symptom)
    pair = Pair(seed, order[0], core, *samples)
    (series.pairs if is_counted else series.warmup).append(pair)
    if difference := readings.output_difference(benchmark, pair, log, secrets):
        _check_control_is_steady(context, series, guards, control, pair)
        reason = f"with seed {seed}, the benchmark printed {difference} (benchmark.same_output)"
        return Outcome("output_differs", f"{reason}; both are in the log", failures.describe(ran))
    return series


def _check_control_is_steady(
    context: Context, series: Series, guards: list[Guard], control: Side, pair: Pair
) -> None:
    """Output that differs is the candidate's doing only if the control repeats its own."""
    benchmark, secrets = context.contract.benchmarks[series.benchmark], context.executor.secrets
    again = _take_sample(context, series, guards, control, pair.seed, pair.core)
    if isinstance(again, Outcome) or not series.units:
        return
    ran, log = again[0], again[0].log.path
    try:
        sample = readings.read_sample(
            benchmark, guards, series.units, again[1], log, secrets, is_baseline=not series.against
        )
        difference = readings.output_difference(
            benchmark, pair._replace(candidate=sample), log, secrets
        )
    except Stop:
        difference = "no result"
    if difference:
        what = "printed something else for the same seed (benchmark.same_output)"
        advice = "`calibrate --fix` compares only the lines that do not vary"
        failures.of_command(context, control, ran, Symptom("output_differs", what, advice))


def _take_sample(
    context: Context, series: Series, guards: list[Guard], side: Side, seed: int, core: int | None
) -> tuple[Ran, Sample] | Outcome:
    contract, tree = context.contract, side.workspace.tree
    benchmark = contract.benchmarks[series.benchmark]
    files = readings.result_files(benchmark, guards)
    # With no sandbox, the other side could have written here since the last reset.
    if context.tier == "process" and (path := side.workspace.reset().damaged):
        return failures.mutated(context, side, path)
    for name in files:
        if name != "{out}" and _is_file_in(tree, f"{tree}/{name}"):
            os.unlink(f"{tree}/{name}")  # what an earlier stage left is not this sample's result
    ran = context.executor.run(side, series.benchmark, benchmark.argv, series.log, seed, core)
    if symptom := failures.of_process(ran, "benchmark_failed", contract.limits):
        return failures.of_command(context, side, ran, symptom)
    sample = _collect(context, side, ran, files)
    return _reset(context, side) or (ran, sample)


def _collect(context: Context, side: Side, ran: Ran, files: list[str]) -> Sample:
    spans = {readings.STDOUT: ran.stdout}
    for name in files:
        root = side.workspace.tmp if name == "{out}" else side.workspace.tree
        file = ran.out if name == "{out}" else f"{root}/{name}"
        if _is_file_in(root, file) and os.path.getsize(file) <= readings.MAX_READ:
            spans[name] = output.append(ran.log, name, disk.chunks(file), context.executor.secrets)
    # A reading that may miss processes must not decide anything, and zero never does.
    memory = ran.finished.peak_rss_bytes if context.executor.measures_memory else 0
    return Sample(ran.finished.wall_seconds, ran.finished.cpu_seconds, memory, spans, ran.stderr)


def _reset(context: Context, side: Side) -> Outcome | None:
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
