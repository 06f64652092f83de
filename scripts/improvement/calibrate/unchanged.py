"""The baseline against a second copy of itself, which goes a candidate's way."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from improvement.base.errors import Json, Stop, status_of
from improvement.round import gates as checks
from improvement.round.execution import Side
from improvement.round.measure import Series
from improvement.round.trial import Trial
from improvement.round.winning import holdout_present
from improvement.verdict.judge import judge
from improvement.verdict.rules import guard_rule, screen_rule

LEAST_PAIRS, STEADY_PAIRS, MOST_PAIRS = 3, 10, 30
SECONDS = 30  # a slow benchmark gets fewer pairs


class Measured(NamedTuple):
    record: Json  # as a round would hold it
    pair_seconds: float

    @property
    def values(self) -> list[tuple[float, float]]:
        return [(p["control"]["value"], p["candidate"]["value"]) for p in self.record["pairs"]]


def ready_twin(trial: Trial, control: Side) -> Side:
    """From here on the trial has no `fails_on_baseline` gates: the control showed that they do."""
    gates = [gate for gate in trial.contract["gates"] if not gate["fails_on_baseline"]]
    trial.contract = trial.contract | {"gates": gates}
    with _nothing_was_changed():
        return checks.ready_candidate(trial, {}, control)


def take_pairs(trial: Trial, key: str, count: int, control: Side, other: Side) -> Measured:
    """Exactly so many: no rule, and no guard, decides before the last."""
    rule = screen_rule(trial.contract[key])._replace(repeats=count, max_repeats=count)
    series = Series(trial, key, rule, 0, trial.contract["guards"] if key == "benchmark" else [])
    for guard in series.record["guards"].values():
        guard |= {"repeats": count, "max_repeats": count}
    started = trial.clock.spent()
    series.measure(control, other)
    taken = len(series.record["pairs"]) + len(series.record["warmup"])
    return Measured(series.record, (trial.clock.spent() - started) / taken)


def measure_benchmark(trial: Trial, control: Side, twin: Side) -> Measured:
    with _nothing_was_changed():
        first = take_pairs(trial, "benchmark", LEAST_PAIRS, control, twin)
        pairs = first.record["pairs"]
        readings = {str([s["value"], s.get("guards")]) for p in pairs for s in _samples(p)}
        wanted = STEADY_PAIRS if len(readings) == 1 else MOST_PAIRS
        more = min(wanted, int(SECONDS / first.pair_seconds)) - LEAST_PAIRS
        if more <= 0:
            return first
        rest = take_pairs(trial, "benchmark", more, control, twin)
    return rest._replace(record=rest.record | {"pairs": pairs + rest.record["pairs"]})


def measure_holdout(trial: Trial, control: Side, twin: Side) -> Measured:
    with _nothing_was_changed(), holdout_present(trial, control, twin):
        return take_pairs(trial, "holdout", LEAST_PAIRS, control, twin)


def check_guards(trial: Trial, measured: Measured) -> list[str]:
    """Refuses a guard that the baseline breaks, and warns of those that noise keeps undecided."""
    warnings = []
    for guard in trial.contract["guards"]:
        name, pairs = guard["name"], measured.record["pairs"]
        rule = guard_rule(guard, trial.contract["benchmark"])
        rule = rule._replace(repeats=len(pairs), max_repeats=len(pairs))
        verdict = judge(
            rule, [(a["guards"][name], b["guards"][name]) for a, b in map(_samples, pairs)]
        )
        if verdict.decision == "fail":
            raise Stop(
                "cannot_accept",
                f"the baseline itself fails the guard {name}: at {verdict.medians[1]:.4g}, "
                f"{verdict.why}; loosen it, unless candidates are meant to cure that",
            )
        if verdict.decision != "pass" and len(pairs) >= STEADY_PAIRS:
            warnings.append(f"noise may leave the guard {name} undecided; loosen it")
    return warnings


def _samples(pair: Json) -> tuple[Json, Json]:
    return pair["control"], pair["candidate"]


@contextmanager
def _nothing_was_changed() -> Iterator[None]:
    """Whatever rejects the twin would reject any candidate, so the contract is at fault."""
    try:
        yield
    except Stop as stop:
        if status_of(stop.code) != "rejected":
            raise
        cause = stop.reason.replace("the candidate", "the copy")
        remedy = "no candidate could win like this"
        if stop.code == "output_differs":
            remedy = (
                "keep timings and unseeded chance out of the output; "
                "remove same_output only if a gate without it tests the answers"
            )
        reason = f"an unchanged copy of the baseline is rejected ({stop.code}): {cause}; {remedy}"
        raise Stop("cannot_accept", reason, **stop.details) from None
