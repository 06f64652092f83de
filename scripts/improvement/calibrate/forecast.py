"""What a campaign under the contract can expect: its figures, warnings and refusals. Pure."""

import math
from statistics import median

from improvement.base.amounts import amount
from improvement.base.errors import Json, Stop
from improvement.calibrate import noise
from improvement.calibrate.unchanged import STEADY_PAIRS, Measured
from improvement.model.contract import Contract, is_seeded
from improvement.model.series import Rule, Series
from improvement.verdict import plan
from improvement.verdict.rules import least_pairs
from improvement.verdict.soak import RUNS

_SHORT_SECONDS = 0.01
_MEDIAN_REACH = 2.5  # two standard errors of a median, over that of a mean


def of_noise(contract: Contract, measured: Measured, warnings: list[str]) -> Json:
    benchmark, values = contract.benchmark, measured.series.values
    rule = _rule(contract, "benchmark")
    found = noise.estimate(rule, values)
    if is_seeded([benchmark]):
        found = _across_seeds(contract, rule, values, found, warnings)
    smallest = noise.smallest_gain(rule, found)
    if found.bias:
        bias = f"the same code scores {amount(abs(found.bias), benchmark.relative)} "
        bias += f"{'better' if found.bias > 0 else 'worse'} in the candidate's workspace"
        if found.least_bias >= rule.minimum:
            remedy = "look for a path or a cache that differs, or ask for a larger gain"
            raise Stop("biased", f"{bias}, which reaches the minimum gain; {remedy}")
        warnings.append(bias)
    if smallest > rule.minimum:
        least = amount(smallest, benchmark.relative)
        warnings.append(f"gains under {least} will often go unproven; raise benchmark.max_repeats")
    warnings += _noisy_members(rule, measured.series, benchmark.max_member_loss)
    if len(values) < STEADY_PAIRS:
        warnings.append(f"only {len(values)} pairs were taken, so these figures are rough")
    typical = median(value for pair in values for value in pair)
    if (benchmark.metric.measure or "").endswith("seconds") and typical < _SHORT_SECONDS:
        warnings.append(
            f"a sample takes {typical * 1000:.1f} ms, mostly start-up; give it more work"
        )
    figures = {"median": typical, "noise": found.spread, "bias": found.bias}
    return {"pairs": len(values)} | _rounded(figures | {"smallest_gain": smallest})


def of_time(
    contract: Contract, series: dict[str, Measured], preparing: float, warnings: list[str]
) -> Json:
    """`preparing` is the seconds of one side's cold build and gates."""
    least = most = 0.0
    for key, measured in series.items():
        rule, warmup = _rule(contract, key), contract.benchmarks[key].warmup
        least += (warmup + least_pairs(rule)) * measured.pair_seconds
        most += (warmup + rule.max_repeats) * measured.pair_seconds
    limits = contract.limits
    # Even a candidate that takes no time at all leaves the control's half.
    if preparing + least / 2 > limits.wall_seconds:
        reason = (
            f"a win takes about {2 * preparing + least:.3g} s, which is past limits.wall_seconds"
        )
        raise Stop("cannot_accept", f"{reason}; raise it")
    soaking = min(contract.benchmark.soak_seconds, RUNS * series["benchmark"].pair_seconds)
    least, slow = max(least, soaking), preparing + max(most, soaking)
    campaign = preparing + limits.max_rounds * slow
    if campaign > limits.wall_seconds:
        warnings.append(f"max_rounds may take {campaign:.0f} s; raise limits.wall_seconds")
    return _rounded({"clear_win": preparing + least, "close_round": slow, "campaign": campaign})


def _noisy_members(rule: Rule, series: Series, allowed: float) -> list[str]:
    """An unchanged member whose estimate can stray past the bound would block a real win."""
    each, names = rule._replace(relative=True), series.pairs[0].control.members or {}
    spreads = {name: noise.estimate(each, series.member_values(name)).spread for name in names}
    for name in sorted(spreads, key=spreads.__getitem__)[-1:]:
        if (reach := _MEDIAN_REACH * spreads[name] / math.sqrt(rule.max_repeats)) > allowed:
            stray = f"noise can move the member {name[:60]} by {amount(reach, True)}"
            return [f"{stray}; raise benchmark.max_member_loss or max_repeats"]
    return []


def _across_seeds(
    contract: Contract, rule: Rule, values: noise.Pairs, found: noise.Noise, warnings: list[str]
) -> noise.Noise:
    """The same code makes the same of a seed, but changed code may be lucky with other seeds."""
    spread = noise.between_seeds(rule, values)
    if spread > 2 * found.spread:
        size = amount(spread, contract.benchmark.relative)
        warnings.append(f"the metric varies by {size} with {{seed}}, which counts as noise")
    return found._replace(spread=max(spread, found.spread))


def _rule(contract: Contract, key: str) -> Rule:
    return plan.proof(contract, key).rule


def _rounded(figures: dict[str, float]) -> Json:
    return {name: float(f"{value:.3g}") for name, value in figures.items()}
