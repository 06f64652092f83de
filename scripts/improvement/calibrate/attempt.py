"""One try of a contract: watch the baseline, correct what that shows, and then measure."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from improvement.base.errors import Stop
from improvement.calibrate import (
    compiling,
    drivers,
    first_gates,
    measures,
    metric,
    scratch,
    sensitivity,
    unchanged,
)
from improvement.calibrate.answers import Answers, differing_outputs
from improvement.calibrate.cures import Corrections
from improvement.calibrate.look import Look, Looks, text_of
from improvement.calibrate.programs import Started
from improvement.calibrate.tool import Tool
from improvement.round import admit
from improvement.round.clock import Clock
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.measure import check_usage_is_counted
from improvement.state.readings import result_files

MOST_TRIES = 8

T = TypeVar("T")


class Knowledge(NamedTuple):
    tools: Sequence[Tool]
    counters: Sequence[str]  # the `passes` of each known test runner


class Tried(NamedTuple):
    series: dict[str, unchanged.Measured]
    preparing: float  # the seconds of one side's cold build and gates
    tier: str
    clocks: dict[str, unchanged.Measured]


class Observed(NamedTuple):
    control: Side
    look: Look  # at the benchmark as it now is
    preparing: float
    files: list[str]  # that may change
    built_since: int


def until_sound(
    corrections: Corrections, baseline: str, clock: Clock, once: Callable[[Context], T | None]
) -> T:
    """`once` gives None if it has corrected the contract, which must then be tried again."""
    for _ in range(MOST_TRIES):
        with scratch.scratch_context(corrections.contract, baseline, clock) as context:
            if result := once(context):
                return result
        corrections.refuse_unless_fixing()
    last = corrections.made[-1]
    reason = f"after {MOST_TRIES} tries, {last.cause}; correct {last.keys} by hand"
    raise Stop("cannot_accept", reason)


def observe(
    context: Context, corrections: Corrections, answers: Answers | None, known: Knowledge
) -> Observed | None:
    """What the baseline shows by itself. With no `answers`, `same_output` is left as it is."""
    contract = context.contract
    unchanged.check_reviewer(context)
    files = sensitivity.changeable(context)
    built_since = scratch.copy_checkout(context) if contract.in_checkouts else 0
    admit.check_inputs(context)
    watched = first_gates.watch(context, known.counters)
    for cure in watched.cures:
        corrections.offer(cure)
    if not (control := watched.control):
        return None
    sensitivity.check_gates_print(context, control)
    parts = files, watched.started, corrections, answers, known.tools
    look = _correct_benchmark(context, control, *parts)
    # The benchmark's own keys take effect at once. The rest need a new workspace.
    rest = corrections.contract._replace(benchmark=contract.benchmark, guards=contract.guards)
    if rest != contract:
        return None
    corrections.refuse_unless_fixing()
    return Observed(control, look, watched.seconds, files, built_since)


def glance(
    corrections: Corrections, answers: Answers | None, known: Knowledge, context: Context
) -> Observed | None:
    """A try that takes no pairs, for a comparison, whose own pairs show the noise."""
    if not (seen := observe(context, corrections, answers, known)):
        return None
    context = unchanged.without_acceptance_tests(context, corrections.contract)
    check = sensitivity.Check(context, seen.control, {}, seen.look)
    corrections.warnings += check.run(seen.files, seen.built_since)
    corrections.offer(measures.of_look(context.contract, context.tier, seen.look))
    return seen


def attempt(
    corrections: Corrections, answers: Answers, known: Knowledge, context: Context
) -> Tried | None:
    if not (seen := observe(context, corrections, answers, known)):
        return None
    contract, warnings = context.contract, corrections.warnings
    control, look, preparing, files, built_since = seen
    context = unchanged.without_acceptance_tests(context, corrections.contract)
    copy = unchanged.ready_copy(context, control)
    try:
        series = {"benchmark": unchanged.measure_benchmark(context, control, copy)}
    except Stop as stop:
        if not (outputs := differing_outputs(context)):
            raise
        if corrections.offer(answers.from_pair(context.contract, outputs)):
            return None
        reason = f"the same code prints different outputs; {unchanged.UNSTEADY}"
        raise Stop("cannot_accept", reason, **stop.details) from None
    warnings += unchanged.check_guards(context, series["benchmark"])
    clocks = measures.by_clock(context, look, series["benchmark"], control, copy)
    if contract.holdout:
        series["holdout"] = unchanged.measure_holdout(context, control, copy)
    if files:
        warnings += sensitivity.Check(context, control, series).run(files, built_since)
    check_usage_is_counted(context, control)
    if not files:
        warnings.append("allowed_changes holds no file yet, so none was spoiled")
    elif not context.contract.gates:
        warnings.append("every gate has fails_on_baseline, so none was tried on spoiled files")
    # These change how the same samples are read, so they need no new try.
    corrections.offer(measures.of_noise(context.contract, series["benchmark"]))
    if corrections.offer(measures.of_clock(context.contract, look, clocks)):
        series["benchmark"] = clocks[corrections.contract.benchmark.metric.measure or ""]
    return Tried(series, preparing, context.tier, clocks)


def _correct_benchmark(
    context: Context,
    control: Side,
    files: list[str],
    tested: Started,
    corrections: Corrections,
    answers: Answers | None,
    tools: Sequence[Tool],
) -> Look:
    looks, offer, warnings = Looks(context, control), corrections.offer, corrections.warnings
    offer(metric.of_likely_tool(context, looks, tools))
    look = looks.at_working(corrections.contract.benchmark.argv)
    offer(drivers.protect(context, look, files, tested, tools))
    offer(metric.of_output(corrections.contract, looks, look, tools, warnings))
    contract = corrections.contract
    look = looks.at_working(contract.benchmark.argv)
    results = result_files(contract.benchmark, contract.guards)
    written = [path for path in look.written if path not in results]
    offer(first_gates.litter(context, control, written, "the benchmark", needed=True))
    if offer(compiling.move_to_build(contract, looks, look, warnings)):
        return look
    for number, step in enumerate(context.contract.build, 1):
        log = f"{context.cache.folder}/baseline-build-{number}.log"
        if os.path.exists(log) and compiling.runs_the_benchmark(text_of(log), look):
            warnings.append(
                f"the build step {step.name} seems to run the benchmark, so a candidate could "
                "save its answers there; let it only compile"
            )
    if answers:
        offer(answers.from_looks(contract, looks, look))
    offer(metric.of_count(corrections.contract, look))
    return look
