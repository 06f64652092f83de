"""What a series of pairs comes to, with its guards and defences. Pure; `verify` repeats it."""

from improvement.base.errors import Json
from improvement.verdict.judge import Verdict, judge
from improvement.verdict.rules import Rule

DIFFERS = "the benchmark's output differs from the control's (benchmark.same_output)"


def outputs_differ(pair: Json) -> bool:
    return bool(pair["control"].get("output") != pair["candidate"].get("output"))


def decide(series: Json) -> Json:
    """The verdict on the pairs so far. `code` is None while more are needed, and "pass" for one."""
    pairs, rule = series["pairs"], Rule(**series["rule"])
    values = [(p["control"]["value"], p["candidate"]["value"]) for p in pairs]
    verdict = judge(rule, values, one_order=len({pair["first"] for pair in pairs}) == 1)
    guards = {}
    for name, guard in series["guards"].items():
        values = [(p["control"]["guards"][name], p["candidate"]["guards"][name]) for p in pairs]
        guards[name] = judge(Rule(**guard), values)
    code, why = _combine(verdict, guards)
    ratio = series["max_ratio"]
    if ratio and verdict.decision != "more" and _beyond(ratio, rule.direction, *verdict.medians):
        code = "implausible"
        why = f"{_medians(verdict)} is better by more than benchmark.max_ratio ({ratio:g})"
    return {
        "code": code,
        "why": why,
        "gain": verdict.gain,
        "interval": list(verdict.interval),
        "pairs": len(pairs),
        "medians": dict(zip(("control", "candidate"), verdict.medians, strict=True)),
    }


def _combine(verdict: Verdict, guards: dict[str, Verdict]) -> tuple[str | None, str]:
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


def _medians(verdict: Verdict) -> str:
    control, candidate = (float(f"{median:.4g}") for median in verdict.medians)
    return f"{candidate:.10g} against {control:.10g}"
