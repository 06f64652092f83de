"""One round, from its record. Of the holdout, only pass or fail is ever read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from improvement.base import amounts
from improvement.model.contract import Contract, Guard, Reader
from improvement.model.record import Record
from improvement.model.series import Figure, Series
from improvement.verdict import phrases, plan
from improvement.verdict.evidence import TAIL, Evidence, pair_gain
from improvement.verdict.judge import judge
from improvement.verdict.plan import control_name
from improvement.verdict.rules import baseline_rule
from improvement.views import table, words
from improvement.views.report import circumstances
from improvement.views.report.diffs import Diff
from improvement.views.size import clip
from improvement.views.table import Table
from improvement.views.words import Fact


class Estimate(NamedTuple):
    gain: float
    interval: Sequence[float]
    rough: bool  # the pairs were too few to bound the gain, so the interval was widened to zero


class Pairs(NamedTuple):
    against: int
    title: str
    caption: str
    doubt: str
    gains: list[float]
    tips: list[str]  # each pair in words
    threshold: float
    estimate: Estimate | None  # none when the series was cut short, and so is the table
    table: Table | None


class Check(NamedTuple):
    result: str  # pass or fail
    name: str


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
    cautions: list[str]
    series: list[Pairs]
    checks: list[Check]
    quotes: list[Quote]
    diff: Diff


def read(record: Record, diff: Diff, contract: Contract) -> Round:
    shown = [s for s in record.series if s.benchmark == "benchmark" and s.pairs and not s.soak]
    note = (record.note or "").strip()
    title = clip(note.partition("\n")[0].rstrip(), 140)
    gain = interval = ""
    if series := plan.measured(record.series).get(record.control):
        verdict = completed(series, contract).verdict
        assert verdict
        gain = phrases.change(verdict.gain, series.rule, verdict.unit)
        if verdict.interval[0] != verdict.interval[1]:
            interval = phrases.span(verdict.interval, series.rule, verdict.unit)
    elif record.look:
        gain = phrases.change(record.look.gain, baseline_rule(contract.benchmark), None)
    return Round(
        number=record.round,
        status=record.status,
        verdict="accepted" if record.status == "accepted" else record.code.replace("_", " "),
        title=title,
        reason=clip(record.reason.replace("`failure`", "the output"), 1000),
        gain=gain,
        interval=interval,
        facts=circumstances.of_round(record),
        cautions=record.cautions or [],
        series=[_pairs(completed(found, contract), contract) for found in shown],
        checks=_checks(record),
        quotes=([Quote("Note", clip(note, 4000))] if note != title else []) + _outputs(record),
        diff=diff,
    )


def completed(series: Series, contract: Contract) -> Series:
    """A verdict of format 1 has no units and no guards, but both follow from the evidence."""
    if not (verdict := series.verdict) or verdict.unit or verdict.guards:
        return series
    guards = {g.name: _guard(series, g) for g in contract.guards if g.name in series.guards}
    unit = _unit(contract.benchmark.metric)
    return series._replace(verdict=verdict._replace(unit=unit, guards=guards))


def _guard(series: Series, guard: Guard) -> Figure:
    rule, values = series.guards[guard.name], series.guard_values(guard.name)
    seen = Evidence(rule._replace(limit=None, relative=True), values)
    decision = judge(rule, values).decision
    return Figure(seen.gain, seen.interval(), seen.medians, _unit(guard.metric), decision)


def _unit(reader: Reader) -> str | None:
    return reader.measure and ("B" if reader.measure.endswith("_bytes") else "s")


def _pairs(series: Series, contract: Contract) -> Pairs:
    rule, verdict, readings = series.rule, series.verdict, series.values
    unit, pairs = verdict and verdict.unit, words.count(len(readings), "pair")
    gains, seen = [pair_gain(rule, *pair) for pair in readings], Evidence(rule, readings)
    threshold = rule.steady_minimum if seen.steady else rule.minimum
    estimate, doubt, caption = None, "", f"Cut short after {pairs}, with no verdict."
    if verdict:
        estimate = Estimate(verdict.gain, verdict.interval, math.inf in seen.bounds(TAIL))
        span = phrases.span(verdict.interval, rule, unit)
        doubt = f"from {pairs}, with a 95% interval of {span}"
        if estimate.rough:
            spread = phrases.span([min(gains), max(gains)], rule, unit)
            doubt = f"from {pairs} ({spread}); with so few, the 95% interval is {span}"
        elif min(gains) == max(gains):
            doubt = f"from {pairs}, all alike"
        caption = (
            f"{phrases.change(verdict.gain, rule, unit)} {doubt}. "
            f"Threshold {amounts.exact(threshold, rule.relative)}."
        )
    return Pairs(
        against=series.against,
        title=f"Against {control_name(series.against)}" + ", on a warm build" * series.warm,
        caption=caption,
        doubt=doubt,
        gains=gains,
        tips=[
            "{} ({} → {})".format(phrases.change(gain, rule, unit), *phrases.readings(*pair, unit))
            for gain, pair in zip(gains, readings, strict=True)
        ],
        threshold=threshold,
        estimate=estimate,
        table=table.of(series, table.metric_name(contract.benchmark)) if verdict else None,
    )


def _checks(record: Record) -> list[Check]:
    steps = {  # a step that was repeated counts once
        f"{step.kind} {step.name}": step for step in record.checks if step.side == "candidate"
    }
    checks = []
    for name, step in steps.items():
        counted = f" ({step.passes} passed, and {step.control_passes} on the control)"
        is_counted = None not in (step.passes, step.control_passes)
        checks.append(Check("pass" if step.passed else "fail", name + counted * is_counted))
    if record.holdout:
        checks.append(Check(record.holdout, "holdout"))
    if record.review:
        checks.append(Check("pass" if record.review.approved else "fail", "review"))
    return checks


def _outputs(record: Record) -> list[Quote]:
    """A reviewer's refusal is both its reasons and the round's failure, and is quoted once."""
    quotes = []
    if record.review:
        quotes.append(Quote("The reviewer said", record.review.reasons))
    if (failure := record.failure) and failure.stage != "review":
        title = f"Output of {failure.stage} (all of it is in {failure.log})"
        quotes.append(Quote(title, failure.output))
    return [quote for quote in quotes if quote.text.strip()]
