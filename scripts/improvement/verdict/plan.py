"""The series that a candidate must win, and what their verdicts mean for its round."""

from typing import NamedTuple

from improvement.model.contract import Contract, Guard
from improvement.model.record import Outcome, Record
from improvement.model.series import Medians, Rule, Series, Units, guard_label
from improvement.verdict import phrases
from improvement.verdict.rules import baseline_rule, guard_rule, member_rule, win_rule
from improvement.verdict.series import broke_a_limit

_NEXT_STEP = {
    "no_gain": "try a different change",
    "max_repeats": "try a larger change, or --retry on a quieter machine",
    "guard": "keep the gain without that loss",
    "implausible": "check that the work is still being done",
}
_IF_STALE = (
    "this build reused the control's products, so if it may have missed your change, --retry"
)
# What these saw is the tree's own doing, however rarely it shows.
_WRONG = ("gate_failed", "benchmark_failed", "output_differs", "holdout")


class Figures(NamedTuple):
    """What a round's series add to its record."""

    gain: float | None = None
    interval: tuple[float, float] | None = None
    pairs: int | None = None
    medians: Medians | None = None
    gain_over_baseline: float | None = None
    costs: dict[str, float] | None = None


def new_series(
    contract: Contract, key: str, against: int, rule: Rule, guards: list[Guard]
) -> Series:
    """One with no pairs yet. `key` is the contract's "benchmark" or "holdout"."""
    benchmark = contract.benchmarks[key]
    rules = {guard.name: guard_rule(guard, benchmark) for guard in guards}
    log = f"{key}-against-{against}.log"
    series = Series(key, against, log, rule, rules, benchmark.max_ratio, [], [], None)
    return series._replace(member_rule=member_rule(benchmark, rule))


def with_units(series: Series, units: Units) -> Series:
    """A new series, once it is known which names its readers give."""
    guards = {guard: units.guards[guard] for guard in series.guards if guard in units.guards}
    rules = {guard_label(g, name): series.guards[g] for g in guards for name in guards[g]}
    return series._replace(guards=rules, units=units._replace(guards=guards))


def baseline_units(incumbent: Record, key: str) -> Units | None:
    """An incumbent may print other units than those that the contract's bounds are meant in."""
    return next((s.units for s in incumbent.series if s.benchmark == key and not s.against), None)


def limits(contract: Contract) -> list[Guard]:
    return [guard for guard in contract.guards if guard.limit is not None]


def to_win(contract: Contract, key: str, incumbent: int) -> list[Series]:
    """A loss is held against the baseline. A limit holds in every series."""
    benchmark = contract.benchmarks[key]
    guards = contract.guards if key == "benchmark" else limits(contract)
    rule = win_rule(benchmark, contract.limits.max_rounds, bool(incumbent))
    if not incumbent:
        return [new_series(contract, key, 0, rule, guards)]
    return [
        new_series(contract, key, incumbent, rule, limits(contract)),
        new_series(contract, key, 0, baseline_rule(benchmark), guards),
    ]


def shortcut(contract: Contract, incumbent: int) -> Series:
    """It cannot accept, so it stops at far weaker evidence of a gain than a win needs."""
    rule = win_rule(contract.benchmark, 1, bool(incumbent))
    series = new_series(contract, "benchmark", incumbent, rule, [])
    return series._replace(log=f"warm-{series.log}", warm=True)


def decides(series: Series) -> bool:
    """A shortcut counts only when it turns the candidate away."""
    return not series.warm or bool(series.verdict and series.verdict.code == "no_gain")


def figures(taken: list[Series], control: int) -> Figures:
    found = Figures()
    for series in filter(decides, taken):
        if series.benchmark == "benchmark" and (verdict := series.verdict):
            if series.against == control:
                found = Figures(verdict.gain, verdict.interval, verdict.pairs, verdict.medians)
                found = found._replace(costs=verdict.costs)
            if not series.against:
                found = found._replace(gain_over_baseline=verdict.gain)
    return found


def holdout_result(contract: Contract, taken: list[Series], control: int, code: str) -> str | None:
    if code == "holdout":
        return "fail"
    verdicts = [series.verdict for series in taken if series.benchmark == "holdout"]
    passed = sum(bool(verdict and verdict.code == "pass") for verdict in verdicts)
    return (
        "pass" if contract.holdout and passed == len(to_win(contract, "holdout", control)) else None
    )


def refusal(series: Series) -> Outcome | None:
    """For a series that has its verdict."""
    verdict = series.verdict
    assert verdict and verdict.code
    if verdict.code == "pass":
        return None
    step = _IF_STALE if series.warm else _NEXT_STEP[verdict.code]
    return Outcome(verdict.code, f"{compared(series)}: {verdict.why}; {step}")


def compared(series: Series, *, proven: bool = True) -> str:
    """Such as "3.1% better than round 2", for a series that has its verdict."""
    verdict = series.verdict
    assert verdict
    is_rough = verdict.gain and (not proven or verdict.interval[0] < 0 < verdict.interval[1])
    change = phrases.change(verdict.gain, series.rule, verdict.unit)
    return f"{'an estimated ' * bool(is_rough)}{change} than {control_name(series.against)}"


def is_final(record: Record) -> bool:
    """Whether the round saw something in its tree that no further round can clear."""
    if record.code in _WRONG or any(map(broke_a_limit, record.series)):
        return True
    # With no series to blame, a guard could not be read, or the watched sample broke a limit.
    verdicts = (series.verdict for series in record.series if series.verdict)
    return record.code == "guard" and all(verdict.code != "guard" for verdict in verdicts)


def control_name(number: int) -> str:
    return f"round {number}" if number else "the baseline"
