"""`calibrate`: before freezing, does the contract work, and how noisy is it?"""

import os

from improvement.base.amounts import amount
from improvement.base.errors import Json, Stop
from improvement.calibrate import blind_spots, forecast, scratch, sensitivity, unchanged
from improvement.round import admit
from improvement.round.clock import Clock
from improvement.round.context import Context
from improvement.round.freeze import read_contract
from improvement.round.measure import check_usage_is_counted
from improvement.round.ready import ready_control
from improvement.views import progress


def run(contract: str, baseline: str) -> Json:
    terms, clock = read_contract(contract), Clock([progress.show])
    with scratch.scratch_context(terms, baseline, clock) as context:
        _check_reviewer(context)
        files = sensitivity.changeable(context)
        built_since = scratch.copy_checkout(context) if terms.in_checkouts else 0
        admit.check_inputs(context)
        control = ready_control(context, 0, "baseline")
        blind_spots.check_gates(context, control)
        context, started = unchanged.without_acceptance_tests(context), clock.spent()
        copy = unchanged.ready_copy(context, control)
        preparing = clock.spent() - started
        series = {"benchmark": unchanged.measure_benchmark(context, control, copy)}
        warnings = unchanged.check_guards(context, series["benchmark"])
        warnings += blind_spots.check_metric(context, series["benchmark"])
        if terms.holdout:
            series["holdout"] = unchanged.measure_holdout(context, control, copy)
        if files:
            warnings += sensitivity.Check(context, control, series).run(files, built_since)
        check_usage_is_counted(context, control)
    figures = forecast.of_noise(terms, series["benchmark"], warnings)
    seconds = forecast.of_time(terms, series, preparing, warnings)
    if not files:
        warnings.append("no changeable file exists yet, so none was spoiled")
    elif not context.contract.gates:
        warnings.append("every gate fails on the baseline, so none was tried on spoiled files")
    smallest = figures["smallest_gain"]
    reason = "the contract works; " + (
        f"a gain of {amount(smallest, terms.benchmark.relative)} or more can be proven"
        if smallest
        else "no noise was seen, so any gain can be proven"
    )
    reply = {
        "status": "ok",
        "reason": reason,
        **figures,
        "seconds": seconds,
        "sandbox": context.tier,
    }
    return reply | ({"warnings": list(dict.fromkeys(warnings))} if warnings else {})


def _check_reviewer(context: Context) -> None:
    """It is not run, as it may cost money, but one that is missing would never approve."""
    review = context.contract.review
    if review and (name := review.argv[0]) not in context.programs:
        if not os.path.isfile(os.path.join(context.baseline, name)):
            raise Stop("cannot_accept", f"review.argv: {name} is not installed; correct it")
