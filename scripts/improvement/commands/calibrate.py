"""`calibrate`: before freezing, does the contract work, and how noisy is it?"""

import os

from improvement.base.errors import Json, Stop
from improvement.calibrate import blind_spots, scratch
from improvement.calibrate import forecast as outlook
from improvement.calibrate import sensitivity as wreck
from improvement.calibrate import unchanged as twin
from improvement.round import gates as checks
from improvement.round import winning
from improvement.round.trial import Trial
from improvement.views.replies import amount


def run(contract: str, baseline: str) -> Json:
    with scratch.scratch_trial(contract, baseline) as trial:
        terms, clock = trial.contract, trial.clock
        _check_reviewer(trial)
        files = wreck.changeable(trial)
        built_since = scratch.copy_checkout(trial, files) if trial.in_checkouts else 0
        started = clock.spent()
        trial.check_inputs()
        control = checks.ready_control(trial, 0, "baseline")
        cold = clock.spent() - started
        blind_spots.check_gates(trial, control)
        second = twin.ready_twin(trial, control)
        warm = clock.spent() - started - cold
        series = {"benchmark": twin.measure_benchmark(trial, control, second)}
        warnings = twin.check_guards(trial, series["benchmark"])
        warnings += blind_spots.check_metric(trial, series["benchmark"])
        if terms["holdout"]:
            series["holdout"] = twin.measure_holdout(trial, control, second)
        if files:
            warnings += wreck.Wreck(trial, control, series).check(files, built_since)
        winning.check_usage_is_counted(trial, control)
    figures = outlook.of_noise(terms, series["benchmark"], warnings)
    seconds = outlook.of_time(terms, series, cold, warm, warnings)
    if not files:
        warnings.append("no changeable file exists yet, so none was wrecked")
    elif not trial.contract["gates"]:
        warnings.append("every gate fails on the baseline, so none was tried on wrecked files")
    reason = "the contract works; " + (
        f"a gain of {amount(figures['smallest_gain'], terms['benchmark'])} or more can be proven"
        if figures["smallest_gain"]
        else "no noise was seen, so any gain can be proven"
    )
    reply = {"status": "ok", "reason": reason, **figures, "seconds": seconds, "sandbox": trial.tier}
    return reply | ({"warnings": list(dict.fromkeys(warnings))} if warnings else {})


def _check_reviewer(trial: Trial) -> None:
    """It is not run, as it may cost money, but one that is missing would never approve."""
    review = trial.contract["review"]
    if review and (name := review["argv"][0]) not in trial.programs:
        if not os.path.isfile(os.path.join(trial.baseline, name)):
            raise Stop("cannot_accept", f"review.argv: {name} is not installed; correct it")
