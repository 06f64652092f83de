"""The series that a candidate must win, and what their verdicts mean for its round."""

import math
from typing import NamedTuple

from improvement.model.contract import Contract, Guard, is_seeded
from improvement.model.record import Outcome, Record, Summary
from improvement.model.series import Look, Medians, Rule, Series, Soak, Units, guard_label
from improvement.verdict import memory, phrases
from improvement.verdict.evidence import finite
from improvement.verdict.judge import judge
from improvement.verdict.rules import baseline_rule, guard_rule, member_rule, win_rule
from improvement.verdict.series import UNPROVEN, broke_a_limit, is_beyond
from improvement.verdict.soak import judge_soak

_NEXT_STEP = {
    "no_gain": "try a different change",
    "max_repeats": "--retry on a quieter machine, or ask for a larger benchmark.max_repeats",
    "guard": "keep the gain without that loss",
    "implausible": "check that the work is still being done",
}
_IF_UNPROVEN = "keep such changes, and submit several together"
_IF_STALE = (
    "this build reused the control's products, so if it may have missed your change, --retry"
)
# What these saw is the tree's own doing, however rarely it shows.
_WRONG = ("gate_failed", "benchmark_failed", "output_differs", "holdout")
# A tolerance of this size, in each of many steps, still adds up to rounding.
_ROUNDING_TOLERANCE = 1e-8
_NEAR_RATIO = 0.8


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
    shared = benchmark.shares_a_core or None
    return series._replace(member_rule=member_rule(benchmark, rule), shared_core=shared)


def with_units(series: Series, units: Units) -> Series:
    """A new series, once it is known which names its readers give."""
    guards = {guard: units.guards[guard] for guard in series.guards if guard in units.guards}
    rules = {guard_label(g, name): series.guards[g] for g in guards for name in guards[g]}
    return series._replace(guards=rules, units=units._replace(guards=guards))


def baseline_units(incumbent: Record, key: str) -> Units | None:
    """An incumbent may print other units than those that the contract's bounds are meant in."""
    return next((s.units for s in incumbent.series if s.benchmark == key and not s.warm), None)


def limits(contract: Contract) -> list[Guard]:
    return [guard for guard in contract.guards if guard.limit is not None]


def proof(contract: Contract, key: str, before: Summary | None = None) -> Series:
    """The series against the control. `before` sums up the earlier rounds."""
    control, proofs = (before.control, before.rounds) if before else (0, 0)
    proofs -= before.memory.spared if before and before.memory else 0
    rule = win_rule(contract.benchmarks[key], contract.limits.max_rounds, bool(control), proofs)
    guards = limits(contract) if control else _guards_against_baseline(contract, key)
    return new_series(contract, key, control, rule, guards)


def against_baseline(contract: Contract, key: str) -> Series:
    rule = baseline_rule(contract.benchmarks[key])
    return new_series(contract, key, 0, rule, _guards_against_baseline(contract, key))


def _guards_against_baseline(contract: Contract, key: str) -> list[Guard]:
    """A loss is held against the baseline. A limit holds in every series."""
    return contract.guards if key == "benchmark" else limits(contract)


def needs_baseline(contract: Contract, won: Series, before: Summary) -> bool:
    """The incumbent met the minimum, so only what adds up over the steps can still refuse."""
    verdict, benchmark = won.verdict, contract.benchmarks[won.benchmark]
    if not (verdict and before.incumbent):
        return False
    guards = _guards_against_baseline(contract, won.benchmark)
    if len(verdict.members or ()) > 1 or any(guard.limit is None for guard in guards):
        return True
    if benchmark.same_output and benchmark.tolerance > _ROUNDING_TOLERANCE:
        return True
    if not benchmark.max_ratio or won.benchmark == "holdout":
        return bool(benchmark.max_ratio)
    (control, candidate), base = verdict.medians, before.incumbent.gain_over_baseline
    change = -base if benchmark.direction == "lower" else base
    baseline = control / ((1 + change) or 1e-300) if benchmark.relative else control - change
    return is_beyond(_NEAR_RATIO * benchmark.max_ratio, benchmark.direction, baseline, candidate)


def soak(contract: Contract, won: list[Series], budget: float) -> Series | None:
    """What follows the benchmark's series, of which the first is the proof, if anything must."""
    first = won[0]
    benchmark = contract.benchmarks[first.benchmark]
    runs = sum(len(series.warmup + series.pairs) for series in won)
    seconds = benchmark.soak_seconds - math.fsum(series.seconds for series in won)
    series = new_series(contract, first.benchmark, first.against, first.rule, limits(contract))
    terms = Soak(runs, seconds, budget, benchmark.metric.measure)
    series = series._replace(log="soak.log", member_rule=None, shared_core=None, soak=terms)
    return None if judge_soak(first, series)[0] == "pass" else series


def shortcut(contract: Contract, incumbent: int) -> Series:
    """It cannot accept, so it stops at far weaker evidence of a gain than a win needs."""
    rule = win_rule(contract.benchmark, 1, bool(incumbent))
    series = new_series(contract, "benchmark", incumbent, rule, [])
    return series._replace(log=f"warm-{series.log}", warm=True)


def look(contract: Contract, before: Summary) -> Series | None:
    """The terms of a first look, once enough is remembered of the control. It takes no pairs."""
    known, benchmark = before.memory, contract.benchmark
    if not (known and known.units) or benchmark.shares_a_core:
        return None
    # With a fresh seed in its build, the control is not the one that is remembered.
    if is_seeded(contract.build or contract.gates):
        return None
    if len(known.values) < benchmark.repeats:  # a proof was cut short
        return None
    rule = proof(contract, "benchmark", before).rule
    series = new_series(contract, "benchmark", before.control, rule, limits(contract))
    return with_units(series._replace(log="look.log"), known.units)


def refusal_at_look(series: Series, seen: Look) -> Outcome | None:
    for name, rule in series.guards.items():
        if (held := judge(rule, [(0.0, seen.sample.guards[name])])).decision == "fail":
            return Outcome("guard", f"guard {name[:80]}: {held.why}; {_NEXT_STEP['guard']}")
    if memory.is_promising(series.rule, seen):
        return None
    unit = series.units.mean if series.units else None
    found, needed = (phrases.change(gain, series.rule, unit) for gain in (seen.gain, seen.needed))
    reason = f"one run was {found} than {control_name(series.against)} as remembered"
    needed = needed if seen.needed else "a gain"
    reason += f", and it takes {needed} to earn fresh pairs; {_NEXT_STEP['no_gain']}"
    return Outcome("no_gain", f"{reason}, or --retry to take them anyway")


def decides(series: Series) -> bool:
    """A shortcut counts only when it turns the candidate away."""
    return not series.warm or bool(series.verdict and series.verdict.code == "no_gain")


def measured(taken: list[Series]) -> dict[int, Series]:
    """The series whose figures are quoted, by their control's round. The holdout's are not."""
    quoted = (s for s in taken if s.benchmark != "holdout" and s.verdict and not s.soak)
    return {series.against: series for series in filter(decides, quoted)}


def last_measured(winner: Record) -> Series:
    """Against the baseline, if the round met it."""
    return [*measured(winner.series).values()][-1]


def figures(taken: list[Series], before: Summary) -> Figures:
    by_control = measured(taken)
    if not ((step := by_control.get(before.control)) and (verdict := step.verdict)):
        return Figures()
    overall = None
    if 0 in by_control and by_control[0].verdict:
        overall = by_control[0].verdict.gain
    elif before.incumbent and verdict.code == "pass":
        overall = compounded(step.rule, before.incumbent.gain_over_baseline, verdict.gain)
    return Figures(
        verdict.gain, verdict.interval, verdict.pairs, verdict.medians, overall, verdict.costs
    )


def compounded(rule: Rule, base: float, step: float) -> float:
    """The gain over the baseline, of a step over a control that had gained `base`."""
    scale = 1 if not rule.relative else 1 - base if rule.direction == "lower" else 1 + base
    return finite(base + step * scale)


def runs(record: Record) -> int:
    """The samples of the benchmark that the candidate's cold build gave."""
    taken = (s for s in record.series if s.benchmark != "holdout" and not s.warm)
    return bool(record.look) + sum(len(series.warmup + series.pairs) for series in taken)


def holdout_result(
    contract: Contract, taken: list[Series], before: Summary, code: str
) -> str | None:
    if code == "holdout":
        return "fail"
    own = [series for series in taken if series.benchmark == "holdout"]
    passed = sum(bool(series.verdict and series.verdict.code == "pass") for series in own)
    return "pass" if own and passed > needs_baseline(contract, own[0], before) else None


def refusal(series: Series) -> Outcome | None:
    """For a series that has its verdict."""
    verdict = series.verdict
    assert verdict and verdict.code
    if verdict.code == "pass":
        return None
    step = _IF_STALE if series.warm else _NEXT_STEP[verdict.code]
    if (
        verdict.gain > series.rule.minimum / 2
        and verdict.why.startswith(UNPROVEN)
        and not series.warm
    ):
        step = _IF_UNPROVEN
    where = " on the shared core" * bool(
        series.soak and series.soak.measure == "shared_core_seconds"
    )
    return Outcome(verdict.code, f"{compared(series)}{where}: {verdict.why}; {step}")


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
