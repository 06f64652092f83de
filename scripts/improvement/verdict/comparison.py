"""What `compare` measures, and the answer that it reads off the result."""

from improvement.base.amounts import exact
from improvement.model.contract import ALONE, Contract
from improvement.model.record import Outcome
from improvement.model.series import Figure, Series, Verdict
from improvement.verdict import phrases, plan, waiting
from improvement.verdict.judge import LEAST_GAIN
from improvement.verdict.rules import comparison_rule

ANSWERS = ("better", "same", "worse", "unsure")


def following(contract: Contract, taken: list[Series], budget: float) -> Series | None:
    """The next series to take. Wherever the shared core may mislead, wall time decides."""
    if not taken:
        return _proof(contract, "benchmark")
    last, is_strict = taken[-1], contract.is_strict
    assert last.verdict
    if last.soak:
        has_failed = last.verdict.code in ("no_gain", "max_repeats")
        is_shared = taken[-2].shared_core
        return _proof(contract, ALONE) if has_failed and is_shared and not is_strict else None
    if last.shared_core and _misleads(last):
        return _proof(contract, ALONE)
    is_soaked = any(series.soak for series in taken)
    is_gain = last.verdict.code == "pass" and (is_strict or _answer(last) == "better")
    return plan.soak(contract, [last], budget) if is_gain and not is_soaked else None


def own(taken: list[Series]) -> list[Series]:
    """Without the holdout's, which a claim may go on to."""
    return [series for series in taken if series.benchmark != "holdout"]


def deciding(taken: list[Series]) -> Series | None:
    """The series whose figures are the answer's."""
    return next((s for s in reversed(own(taken)) if not s.soak), None)


def answer(taken: list[Series]) -> str:
    series, last = deciding(taken), own(taken)[-1]
    assert series and last.verdict
    if last.soak and last.verdict.code != "pass":
        return "worse" if last.verdict.code == "guard" else "unsure"
    return _answer(series)


def of_figure(figure: Figure | Verdict, max_loss: float) -> str:
    low, high = figure.interval
    if high < 0 and figure.gain < -max_loss:
        return "worse"
    if low > 0 and figure.gain >= LEAST_GAIN:
        return "better"
    return "same" if low >= -max_loss else "unsure"


def refusal(contract: Contract, taken: list[Series]) -> Outcome | None:
    """None if HEAD is proven better, and by as much as is claimed."""
    found, verdict = answer(taken), taken[-1].verdict
    assert verdict
    if verdict.code == "implausible":
        return plan.refusal(taken[-1])
    if found == "better" and verdict.code == "pass":
        return None
    return Outcome("no_gain" if found == "better" else found, reason(contract, taken))


def reason(contract: Contract, taken: list[Series]) -> str:
    series, found = deciding(taken), answer(taken)
    last = own(taken)[-1].verdict
    assert series and series.verdict and last and contract.comparison
    verdict, rule = series.verdict, series.rule
    change = phrases.change(verdict.gain, rule, verdict.unit)
    if verdict.interval[0] != verdict.interval[1]:
        span = phrases.span(verdict.interval, rule, verdict.unit)
        change = f"an estimated {change} than BASE ({span})"
    else:
        change = f"{change} than BASE"
    allowed = f"the {exact(contract.comparison.max_loss, True)} loss allowed"
    why = {"better": "", "same": f", which is within {allowed}"}.get(found, f": {last.why}")
    if rule.claim is not None and found != "worse":
        why = f": {last.why}"
    step = "; a quieter machine or a longer benchmark would tell" * (last.code == "max_repeats")
    return f"HEAD is {change}{why}{step}"


def _proof(contract: Contract, key: str) -> Series:
    assert contract.comparison
    rule = comparison_rule(contract.benchmarks[key], contract.comparison)
    series = plan.new_series(contract, key, 0, rule, contract.guards)
    assert series.member_rule
    return series._replace(member_rule=series.member_rule._replace(method=rule.method))


def _answer(series: Series) -> str:
    verdict = series.verdict
    assert verdict
    if verdict.code == "guard":
        return "worse"
    found = of_figure(verdict, -series.rule.minimum)
    others = [*(verdict.members or {}).values(), *(verdict.guards or {}).values()]
    is_open = verdict.code == "max_repeats" and series.rule.claim is None
    is_open = is_open or any(figure.decision != "pass" for figure in others)
    return "unsure" if is_open and found != "worse" else found


def _misleads(series: Series) -> bool:
    assert series.verdict
    is_passed = series.verdict.code == "pass"
    return waiting.differs(series) or (
        is_passed and waiting.may_hide_a_loss(series, series.verdict.gain)
    )
