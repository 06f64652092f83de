"""One try of a contract: watch the baseline, correct what that shows, and then measure."""

import os
from collections.abc import Sequence
from typing import NamedTuple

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
from improvement.calibrate.look import Looks, text_of
from improvement.calibrate.programs import Started
from improvement.calibrate.tool import Tool
from improvement.round import admit
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.measure import check_usage_is_counted
from improvement.state.readings import result_files


class Knowledge(NamedTuple):
    tools: Sequence[Tool]
    counters: Sequence[str]  # the `passes` of each known test runner


class Tried(NamedTuple):
    series: dict[str, unchanged.Measured]
    preparing: float  # the seconds of one side's cold build and gates
    tier: str
    clocks: dict[str, unchanged.Measured]


def attempt(
    context: Context, corrections: Corrections, answers: Answers, known: Knowledge
) -> Tried | None:
    """None if the contract was corrected, and must be tried again."""
    contract, warnings = context.contract, corrections.warnings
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
    _correct_benchmark(context, control, files, watched.started, corrections, answers, known.tools)
    # The benchmark's own keys take effect at once. The rest need a new workspace.
    rest = corrections.contract._replace(benchmark=contract.benchmark, guards=contract.guards)
    if rest != contract:
        return None
    corrections.refuse_unless_fixing()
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
    clocks = measures.by_clock(context, series["benchmark"], control, copy)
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
    if corrections.offer(measures.of_clock(context.contract, clocks)):
        series["benchmark"] = clocks[corrections.contract.benchmark.metric.measure or ""]
    return Tried(series, watched.seconds, context.tier, clocks)


def _correct_benchmark(
    context: Context,
    control: Side,
    files: list[str],
    tested: Started,
    corrections: Corrections,
    answers: Answers,
    tools: Sequence[Tool],
) -> None:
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
        return
    for number, step in enumerate(context.contract.build, 1):
        log = f"{context.cache.folder}/baseline-build-{number}.log"
        if os.path.exists(log) and compiling.runs_the_benchmark(text_of(log), look):
            warnings.append(
                f"the build step {step.name} seems to run the benchmark, so a candidate could "
                "save its answers there; let it only compile"
            )
    offer(answers.from_looks(contract, looks, look))
    offer(metric.of_count(corrections.contract, look))
