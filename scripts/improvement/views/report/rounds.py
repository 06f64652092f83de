"""One round, from its record. Of the holdout, only pass or fail is ever read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from improvement.base import amounts
from improvement.model.record import Record
from improvement.model.series import Series
from improvement.state.records import round_folder
from improvement.verdict.evidence import Evidence, pair_gain
from improvement.verdict.judge import judge
from improvement.verdict.plan import control_name
from improvement.views.replies import clip
from improvement.views.report import words
from improvement.views.report.diffs import Diff
from improvement.views.report.words import Fact

_GUARD_RESULTS = {"pass": "pass", "fail": "fail"}
_TAIL = 0.025  # of a 95% interval


class Estimate(NamedTuple):
    gain: float
    interval: Sequence[float]
    rough: bool  # the pairs were too few to bound the gain, so the interval was widened to zero

    def doubt(self, gains: list[float], relative: bool) -> str:
        span, pairs = words.span(self.interval, relative), words.count(len(gains), "pair")
        if self.rough:
            seen = words.span([min(gains), max(gains)], relative)
            return f"from {pairs} ({seen}); with so few, the 95% interval is {span}"
        if min(gains) == max(gains):
            return f"from {pairs}, all alike"
        return f"from {pairs}, with a 95% interval of {span}"


class Pairs(NamedTuple):
    against: int
    title: str
    caption: str
    gains: list[float]
    readings: list[tuple[float, float]]  # control, candidate
    medians: tuple[float, float]
    threshold: float
    estimate: Estimate | None  # none when the series was cut short


class Check(NamedTuple):
    result: str  # pass, fail or undecided
    name: str
    remark: str = ""


class Quote(NamedTuple):
    title: str
    text: str


class Round(NamedTuple):
    number: int
    status: str
    verdict: str
    title: str
    reason: str
    gain: str
    interval: str
    facts: list[Fact]
    series: list[Pairs]
    checks: list[Check]
    quotes: list[Quote]
    diff: Diff


def read(record: Record, diff: Diff, relative: bool) -> Round:
    series = [s for s in record.series if s.benchmark == "benchmark" and s.pairs]
    note = (record.note or "").strip()
    title = clip(note.partition("\n")[0].rstrip(), 140)
    return Round(
        number=record.round,
        status=record.status,
        verdict="accepted" if record.status == "accepted" else record.code.replace("_", " "),
        title=title,
        reason=clip(record.reason.replace("`failure`", "the output"), 1000),
        gain=amounts.amount(record.gain, relative, "+") if record.gain is not None else "",
        interval=words.span(record.interval, relative) if record.interval else "",
        facts=_facts(record),
        series=[_pairs(found) for found in series],
        checks=_checks(record, series),
        quotes=([Quote("Note", clip(note, 4000))] if note != title else []) + _outputs(record),
        diff=diff,
    )


def _facts(record: Record) -> list[Fact]:
    facts = {
        "Status": record.status,
        "Author": clip(record.author or "", 200),
        "Started": words.moment(record.started),
        "Took": words.duration(record.seconds),
        "Sandbox": record.sandbox,
        "Checkout's HEAD": (record.candidate.git_commit or "")[:12],
        "Evidence": round_folder(record.round),
    }
    return [Fact(label, value) for label, value in facts.items() if value]


def _pairs(series: Series) -> Pairs:
    rule, verdict = series.rule, series.verdict
    readings = series.values
    gains, seen = [pair_gain(rule, *pair) for pair in readings], Evidence(rule, readings)
    threshold = rule.steady_minimum if seen.steady else rule.minimum
    estimate, caption = (
        None,
        f"Cut short after {words.count(len(readings), 'pair')}, with no verdict.",
    )
    if verdict:
        estimate = Estimate(verdict.gain, verdict.interval, math.inf in seen.bounds(_TAIL))
        caption = (
            f"{amounts.amount(estimate.gain, rule.relative, '+')} "
            f"{estimate.doubt(gains, rule.relative)}. "
            f"Threshold {amounts.exact(threshold, rule.relative)}, "
            f"medians {words.shift(*seen.medians)}."
        )
    return Pairs(
        against=series.against,
        title=f"Against {control_name(series.against)}",
        caption=caption,
        gains=gains,
        readings=readings,
        medians=seen.medians,
        threshold=threshold,
        estimate=estimate,
    )


def _checks(record: Record, series: list[Series]) -> list[Check]:
    steps = {  # a step that was repeated counts once
        f"{step.kind} {step.name}": "pass" if step.passed else "fail"
        for step in record.checks
        if step.side == "candidate"
    }
    checks = [Check(result, name) for name, result in steps.items()]
    checks += [_guard(found, name) for found in series for name in found.guards]
    if record.holdout:
        checks.append(Check(record.holdout, "holdout"))
    if record.review:
        checks.append(Check("pass" if record.review.approved else "fail", "review"))
    return checks


def _guard(series: Series, name: str) -> Check:
    verdict = judge(series.guards[name], series.guard_values(name))
    result = _GUARD_RESULTS.get(verdict.decision, "undecided")
    return Check(result, f"guard {name}", f"{words.shift(*verdict.medians)}; {verdict.why}")


def _outputs(record: Record) -> list[Quote]:
    """A reviewer's refusal is both its reasons and the round's failure, and is quoted once."""
    quotes = []
    if record.review:
        quotes.append(Quote("The reviewer said", record.review.reasons))
    if (failure := record.failure) and failure.stage != "review":
        title = f"Output of {failure.stage} (all of it is in {failure.log})"
        quotes.append(Quote(title, failure.output))
    return [quote for quote in quotes if quote.text.strip()]
