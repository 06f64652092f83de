"""Taking pairs of samples until their verdict is clear."""

import os
from contextlib import suppress
from itertools import count

from improvement import process
from improvement.base.errors import Stop
from improvement.model.contract import Guard
from improvement.model.record import Outcome
from improvement.model.series import Pair, Series
from improvement.round import failures, samples
from improvement.round.context import Context
from improvement.round.execution import Ran, Side, fresh_seed
from improvement.round.failures import Symptom
from improvement.state import readings
from improvement.verdict import plan
from improvement.verdict.series import decide
from improvement.workspace.measuring_lock import measuring_lock


def measure(
    context: Context, series: Series, control: Side, candidate: Side, proof: Series | None = None
) -> Series | Outcome:
    """Fills a new series with pairs, and returns it with its verdict. A soak needs its `proof`."""
    benchmark, clock = context.contract.benchmarks[series.benchmark], context.clock
    guards = [guard for guard in context.contract.guards if guard.name in series.guards]
    if series.against:
        incumbent = context.campaign.record(series.against)
        if units := plan.baseline_units(incumbent, series.benchmark):
            series = plan.with_units(series, units)
    context.journal.note_series(series)
    even_out_bytecode(control, candidate)
    progress: dict[str, float] = {}
    with measuring_lock(benchmark.exclusive, clock.wait):
        for number in count(1 if series.soak else 1 - benchmark.warmup):
            if series.benchmark == "holdout":
                clock.announce("holdout")
            elif series.soak:
                clock.announce("soaking", pairs=number)
            else:
                clock.announce("measuring" if number > 0 else "warming up", **progress)
            result = _take_pair(context, series, guards, control, candidate, is_counted=number > 0)
            if isinstance(result, Outcome):
                return result
            series = result
            if number > 0:
                verdict = decide(series, proof)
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
    return (None if symptom else _check_limits(context, side, ran)) or samples.reset(context, side)


def _check_limits(context: Context, side: Side, ran: Ran) -> Outcome | None:
    """The watch distorts a sample's time and memory, but what the sample prints still counts."""
    guards = [guard for guard in plan.limits(context.contract) if not guard.metric.measure]
    units = next(series.units for series in context.journal.series if not series.warm)
    sample = samples.collect(
        context, side, ran, readings.result_files(context.contract.benchmark, guards)
    )
    secrets = context.executor.secrets
    assert units
    for guard in guards:
        with suppress(Stop):
            values = readings.read_guard(guard, units, sample, ran.log.path, secrets)
            for name in [name for name, value in values.items() if not guard.allows(value)]:
                what = f"read {values[name]:.10g} for the guard {name}, beyond its limit,"
                return failures.of_command(context, side, ran, Symptom("guard", what))
    return None


def even_out_bytecode(*sides: Side) -> None:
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
    in_order = [sides[name] for name in order]
    terms = series if is_counted else series._replace(shared_core=None)
    runs = samples.take(context, terms, guards, in_order, seed, core)
    taken = dict(zip(order, runs, strict=True))
    found, secrets = [], context.executor.secrets
    for name, side in sides.items():  # if the control fails too, the fault is the contract's
        if isinstance(result := taken[name], Outcome):
            return result
        ran, sample = result
        try:
            if not series.units:
                units = readings.units_of(benchmark, guards, sample, ran.log.path, secrets)
                series = plan.with_units(series, units)
                context.journal.note_series(series)
            found.append(samples.read(context, series, guards, side, result))
        except Stop as stop:
            return samples.unreadable(context, side, ran, stop)
    pair = Pair(seed, order[0], core, *found)
    (series.pairs if is_counted else series.warmup).append(pair)
    return check_same_output(context, series, guards, control, pair, ran) or series


def check_same_output(
    context: Context, series: Series, guards: list[Guard], control: Side, pair: Pair, ran: Ran
) -> Outcome | None:
    """`ran` is the candidate's run."""
    benchmark, secrets = context.contract.benchmarks[series.benchmark], context.executor.secrets
    if not context.contract.is_strict:
        return None
    if not (difference := readings.output_difference(benchmark, pair, ran.log.path, secrets)):
        return None
    if context.purpose != "calibrate":  # there, both sides are the control
        _check_control_is_steady(context, series, guards, control, pair)
    reason = f"with seed {pair.seed}, the benchmark printed {difference} (benchmark.same_output)"
    return Outcome("output_differs", f"{reason}; both are in the log", failures.describe(ran))


def _check_control_is_steady(
    context: Context, series: Series, guards: list[Guard], control: Side, pair: Pair
) -> None:
    """Output that differs is the candidate's doing only if the control repeats its own."""
    benchmark, secrets = context.contract.benchmarks[series.benchmark], context.executor.secrets
    (again,) = samples.take(context, series, guards, [control], pair.seed, pair.core)
    if isinstance(again, Outcome):
        return
    ran = again[0]
    try:
        pair = pair._replace(candidate=samples.read(context, series, guards, control, again))
        difference = readings.output_difference(benchmark, pair, ran.log.path, secrets)
    except Stop:
        difference = "no result"
    if difference:
        what = "printed something else for the same seed (benchmark.same_output)"
        advice = "`calibrate --fix` compares only the lines that do not vary"
        failures.of_command(context, control, ran, Symptom("output_differs", what, advice))
