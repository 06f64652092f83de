"""What a series of pairs comes to, with its guards and defences. Pure; `verify` repeats it."""

import math
from statistics import median
from typing import NamedTuple

from improvement.model.series import Figure, Pair, Rule, Series, Verdict
from improvement.verdict import phrases, waiting
from improvement.verdict.judge import Judgement, judge, reaches
from improvement.verdict.soak import judge_soak

UNPROVEN = "a gain is not proven, but could still be as large as"
_LONGEST_NAME = 80  # in a reason


class _Other(NamedTuple):
    """A guard or a member."""

    name: str
    found: Judgement
    rule: Rule
    unit: str | None

    @property
    def why(self) -> str:
        seen = _medians(self.found, self.unit)
        if self.rule.limit is None:
            change = phrases.change(self.found.gain, self.rule._replace(relative=True), self.unit)
            seen = f"{change}, {seen}"
        return f"{self.name[:_LONGEST_NAME]} ({seen}): {self.found.why}"


def decide(series: Series, proof: Series | None = None) -> Verdict:
    """The verdict on the pairs so far. A soak needs the `proof` that it follows."""
    if series.soak:
        assert proof
        return _decide_soak(series, proof)
    pairs, rule, units = series.pairs, series.rule, series.units
    one_order = len({pair.first for pair in pairs}) == 1
    found = judge(rule, series.values, one_order)
    guards = {name: _judge_guard(series, name) for name in series.guards}
    members = _judge_members(series, one_order)
    of_guards, of_members = (units.by_guard_label, units.metric) if units else ({}, {})
    others = [
        _Other(f"guard {name}", each, series.guards[name], of_guards.get(name))
        for name, each in guards.items()
    ]
    # A member's loss must not hide a plain `no_gain`, nor the only code that a shortcut may give.
    all_lose = found.gain < 0 and all(each.gain < 0 for each in members.values())
    if not (series.warm or all_lose) or rule.purpose == "compare":
        worst_first = sorted(members, key=lambda name: members[name].gain)
        others += [_Other(f"member {n}", members[n], rule, of_members[n]) for n in worst_first]
    if found.decision != "pass" and _is_open(rule, found.interval):
        size = phrases.size_and_way(found.interval[1], rule, units.mean if units else None)[0]
        found = found._replace(why=f"{UNPROVEN} {size}")
    code, why = _combine(found, others)
    if rule.purpose == "compare" and series.shared_core:
        code = _with_waiting(series, code, found.gain)
    ratio = series.max_ratio
    readings = [(f"member {n[:_LONGEST_NAME]}: ", members[n], of_members[n]) for n in members]
    for lead, each, unit in [*readings, ("", found, units.mean if units else "")]:
        if ratio and found.decision != "more" and is_beyond(ratio, rule.direction, *each.medians):
            code = "implausible"
            why = f"{lead}{_medians(each, unit)} is better by more than benchmark.max_ratio"
            why += f" ({ratio:g})"
    verdict = Verdict(code, why, found.gain, found.interval, len(pairs), found.medians)
    if not units:
        return verdict
    return verdict._replace(
        unit=units.mean or None,
        members=_figures(members, of_members),
        guards=_figures(guards, of_guards),
        costs=_costs(pairs),
    )


def _with_waiting(series: Series, code: str | None, gain: float) -> str | None:
    """It ends once wall time must decide, and goes on while waiting may hide a loss."""
    if not series.rule.repeats <= len(series.pairs) < series.rule.max_repeats:
        return code
    if waiting.differs(series):
        return code or "max_repeats"
    return None if code == "pass" and waiting.may_hide_a_loss(series, gain) else code


def _decide_soak(soak: Series, proof: Series) -> Verdict:
    """It keeps the figures of the proof."""
    assert proof.verdict
    code, why = judge_soak(proof, soak)
    for name in soak.guards:
        if (held := _judge_limit(soak, name)).decision == "fail":
            code, why = "guard", f"guard {name[:_LONGEST_NAME]}: {held.why}"
    return Verdict(code, why, *proof.verdict[2:7])


def _is_open(rule: Rule, interval: tuple[float, float]) -> bool:
    """Whether a candidate that did not win may yet be worth the minimum."""
    return rule.purpose == "win" and interval[0] != interval[1] and reaches(interval[1], rule)


def broke_a_limit(series: Series) -> bool:
    limits = (name for name, rule in series.guards.items() if rule.purpose == "limit")
    taken = series.warmup or series.pairs
    return bool(taken) and any(_judge_limit(series, name).decision == "fail" for name in limits)


def _judge_limit(series: Series, name: str) -> Judgement:
    every = series._replace(pairs=series.warmup + series.pairs)
    return judge(series.guards[name]._replace(repeats=1), every.guard_values(name))


def _judge_guard(series: Series, name: str) -> Judgement:
    rule, values = series.guards[name], series.guard_values(name)
    if rule.purpose != "limit":
        return judge(rule, values)
    # Its figures compare the two sides, as every other guard's do.
    change = judge(rule._replace(purpose="guard", limit=None, relative=True), values)
    held = _judge_limit(series, name)
    decision = held.decision if len(values) >= rule.repeats else "more"
    return change._replace(decision=decision, why=held.why)


def _judge_members(series: Series, one_order: bool) -> dict[str, Judgement]:
    names, rule = series.pairs[0].control.members, series.member_rule
    if not (names and rule):
        return {}
    rule = rule._replace(rate=rule.rate / len(names))
    return {name: judge(rule, series.member_values(name), one_order) for name in names}


def _combine(verdict: Judgement, others: list[_Other]) -> tuple[str | None, str]:
    def about(decision: str) -> str | None:
        return next((other.why for other in others if other.found.decision == decision), None)

    if why := about("fail"):
        return "guard", why
    if verdict.decision != "pass":
        return {"fail": "no_gain", "undecided": "max_repeats"}.get(verdict.decision), verdict.why
    if why := about("undecided"):
        return "max_repeats", why
    return None if about("more") else "pass", verdict.why


def _figures(found: dict[str, Judgement], units: dict[str, str]) -> dict[str, Figure] | None:
    return {
        name: Figure(each.gain, each.interval, each.medians, units[name] or None, each.decision)
        for name, each in found.items()
    } or None


def _costs(pairs: list[Pair]) -> dict[str, float]:
    """CPU time is summed, since a short sample may read zero. What reads zero is left out."""
    sides = [pair.control for pair in pairs], [pair.candidate for pair in pairs]
    used = {
        "cpu": [math.fsum(sample.cpu_seconds for sample in side) for side in sides],
        "memory": [median(sample.peak_rss_bytes for sample in side) for side in sides],
    }
    return {name: new / old for name, (old, new) in used.items() if old and new}


def is_beyond(ratio: float, direction: str, control: float, candidate: float) -> bool:
    if direction == "lower" and control > 0:
        return candidate * ratio < control
    # A signed score may well cross zero; it is the size reached that is suspect.
    reached = candidate if direction == "higher" else -candidate
    return control != 0 and reached > abs(control) * ratio


def _medians(verdict: Judgement, unit: str | None) -> str:
    control, candidate = phrases.readings(*verdict.medians, unit)
    return f"{candidate} against {control}"
