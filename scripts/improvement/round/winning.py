"""What a candidate must win to be accepted: the benchmark, the holdout, and a look at its usage."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from improvement.base.errors import Json, Stop, status_of
from improvement.round import failures, sides
from improvement.round import gates as checks
from improvement.round.execution import Side, fresh_seed
from improvement.round.measure import Series
from improvement.round.trial import Trial
from improvement.state import readings
from improvement.verdict.rules import Rule, baseline_rule, win_rule
from improvement.views import replies

_NEXT_STEP = {
    "no_gain": "try a different change",
    "max_repeats": "try a larger change, or --retry on a quieter machine",
    "guard": "keep the gain without that loss",
    "implausible": "check that the work is still being done",
}


def planned_series(contract: Json, key: str, incumbent: int) -> list[tuple[int, Rule, list[Json]]]:
    """Each series' control, rule and guards. Guards are held against the baseline."""
    benchmark = contract[key]
    guards = contract["guards"] if key == "benchmark" else []
    rule = win_rule(benchmark, contract["limits"]["max_rounds"], bool(incumbent))
    if not incumbent:
        return [(0, rule, guards)]
    return [(incumbent, rule, []), (0, baseline_rule(benchmark), guards)]


def win_benchmark(trial: Trial, controls: dict[int, Side], candidate: Side) -> None:
    for against, rule, guards in planned_series(trial.contract, "benchmark", trial.incumbent):
        if against not in controls:
            controls[against] = checks.ready_control(trial, against, "baseline")
        series = Series(trial, "benchmark", rule, against, guards)
        verdict = series.measure(controls[against], candidate)
        trial.findings |= figures(verdict, against, trial.incumbent)
        if verdict["code"] != "pass":
            raise refusal(trial, verdict, against)


def win_holdout(trial: Trial, controls: dict[int, Side], candidate: Side) -> None:
    """Whatever happens, no more than pass or fail gets out."""
    try:
        with holdout_present(trial, *controls.values(), candidate):
            for against, rule, _ in planned_series(trial.contract, "holdout", trial.incumbent):
                verdict = Series(trial, "holdout", rule, against).measure(
                    controls[against], candidate
                )
                if verdict["code"] != "pass":
                    raise refusal(trial, verdict, against)
            trial.check_untouched(*controls.values(), candidate, by_content=True)
    except OSError as error:
        raise Stop(
            "io", f"during the holdout: {error.strerror}; cure that, then run again"
        ) from None
    except Stop as stop:
        if stop.code == "control_failed":
            reason = "the holdout fails on the control; its owner can read the round's log"
            raise Stop(stop.code, reason) from None
        if status_of(stop.code) == "rejected" or stop.code == "max_repeats":
            reason = "the candidate did not pass the holdout; try a change that is more general"
            trial.findings["holdout"] = "fail"
            raise Stop("holdout", reason) from None
        raise
    trial.findings["holdout"] = "pass"


@contextmanager
def holdout_present(trial: Trial, *shown: Side) -> Iterator[None]:
    for side in shown:
        sides.set_holdout(trial, side, present=True)
    try:
        yield
    except Stop:
        # Else a holdout that fails would cost the control its workspace.
        with suppress(Stop, OSError):
            _conceal(trial, shown)
        raise
    _conceal(trial, shown)


def _conceal(trial: Trial, shown: tuple[Side, ...]) -> None:
    for side in shown:
        side.space.reset()
        sides.set_holdout(trial, side, present=False)


def check_usage_is_counted(trial: Trial, side: Side) -> None:
    """One more sample, the last of all. The watch can interrupt it, so it is allowed to fail."""
    if trial.tier == "process" or not readings.reads_usage(trial.contract):
        return
    trial.clock.announce("checking the measured usage")
    argv = trial.contract["benchmark"]["argv"]
    ran = trial.executor.run(side, argv, "usage.log", fresh_seed(), watch_usage=True)
    problem = failures.of_process(ran, "benchmark_failed", trial.contract["limits"])
    if problem and ran.finished.problem in ("uncounted", "moved"):
        raise trial.blame(side, ran, "benchmark", *problem)
    side.space.reset()


def figures(verdict: Json, against: int, control: int) -> Json:
    """What a series adds to its round's record and reply."""
    keys = ("gain", "interval", "pairs", "medians") if against == control else ()
    over_baseline = {} if against else {"gain_over_baseline": verdict["gain"]}
    return {key: verdict[key] for key in keys} | over_baseline


def control_name(number: int) -> str:
    return f"round {number}" if number else "the baseline"


def refusal(trial: Trial, verdict: Json, against: int) -> Stop:
    gain = verdict["gain"]
    size = replies.amount(abs(gain), trial.contract["benchmark"])
    seen = f"{size} {'better' if gain > 0 else 'worse'} than"
    if not gain or verdict["interval"][0] < 0 < verdict["interval"][1]:
        seen = f"an estimated {replies.amount(gain, trial.contract['benchmark'])} gain over"
    reason = f"{seen} {control_name(against)}: {verdict['why']}"
    return Stop(verdict["code"], f"{reason}; {_NEXT_STEP[verdict['code']]}")
