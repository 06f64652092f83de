"""What a series of pairs comes to, with its guards and defences. Pure; `verify` repeats it."""

from improvement.model.series import Pair, Series, Verdict
from improvement.verdict.judge import Judgement, judge

DIFFERS = "the benchmark's output differs from the control's (benchmark.same_output)"


def outputs_differ(pair: Pair) -> bool:
    return pair.control.output != pair.candidate.output


def decide(series: Series) -> Verdict:
    """The verdict on the pairs so far."""
    pairs, rule = series.pairs, series.rule
    found = judge(rule, series.values, one_order=len({pair.first for pair in pairs}) == 1)
    guards = {name: judge(own, series.guard_values(name)) for name, own in series.guards.items()}
    code, why = _combine(found, guards)
    ratio = series.max_ratio
    if ratio and found.decision != "more" and _beyond(ratio, rule.direction, *found.medians):
        code = "implausible"
        why = f"{_medians(found)} is better by more than benchmark.max_ratio ({ratio:g})"
    return Verdict(code, why, found.gain, found.interval, len(pairs), found.medians)


def _combine(verdict: Judgement, guards: dict[str, Judgement]) -> tuple[str | None, str]:
    def about(decision: str) -> str | None:
        name = next((name for name, guard in guards.items() if guard.decision == decision), None)
        return name and f"guard {name} ({_medians(guards[name])}): {guards[name].why}"

    if why := about("fail"):
        return "guard", why
    if verdict.decision != "pass":
        return {"fail": "no_gain", "undecided": "max_repeats"}.get(verdict.decision), verdict.why
    if why := about("undecided"):
        return "max_repeats", why
    return None if about("more") else "pass", verdict.why


def _beyond(ratio: float, direction: str, control: float, candidate: float) -> bool:
    if direction == "lower" and control > 0:
        return candidate * ratio < control
    # A signed score may well cross zero; it is the size reached that is suspect.
    reached = candidate if direction == "higher" else -candidate
    return control != 0 and reached > abs(control) * ratio


def _medians(verdict: Judgement) -> str:
    control, candidate = (float(f"{median:.4g}") for median in verdict.medians)
    return f"{candidate:.10g} against {control:.10g}"
