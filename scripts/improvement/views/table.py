"""A series as a table, for the terminal and both reports: its members, its metric, its guards.

A change is the median of the pairs' changes, which can differ a little from the change between the
two medians. Each interval is for its row alone.
"""

from typing import NamedTuple

from improvement.base.amounts import exact
from improvement.model.contract import Benchmark
from improvement.model.series import Figure, Rule, Series
from improvement.verdict import phrases
from improvement.views.size import clip

MEAN = "geometric mean"

_MEASURES = {
    "wall_seconds": "wall time",
    "cpu_seconds": "CPU time",
    "shared_core_seconds": "CPU time on a shared core",
    "peak_rss_bytes": "peak memory",
}
_DECISIONS: dict[str | None, tuple[str, str]] = {
    "pass": ("pass", "within"),
    "fail": ("fail", "beyond"),
}


class Row(NamedTuple):
    kind: str  # member, metric or guard
    tone: str  # pass, fail, undecided, or none when no difference is shown
    gain: float
    name: str
    before: str
    after: str
    change: str
    interval: str
    remark: str = ""

    @property
    def cells(self) -> list[str]:
        return [self.name, self.before, self.after, self.change, self.interval]


class Table(NamedTuple):
    heads: list[str]
    rows: list[Row]


def metric_name(benchmark: Benchmark) -> str:
    reader = benchmark.metric
    name = _MEASURES.get(reader.measure or "", reader.measure) or reader.field or reader.path
    return clip(name or "the benchmark's reading", 60)


def of(series: Series, metric: str = "metric") -> Table:
    verdict, rule = series.verdict, series.rule
    assert verdict
    members, each = verdict.members or {}, rule._replace(relative=True)
    whole = Figure(verdict.gain, verdict.interval, verdict.medians, verdict.unit)
    rows = [_row("member", name, figure, each) for name, figure in members.items()]
    if len(members) != 1:
        rows.append(_row("metric", MEAN if members else metric, whole, rule))
    for name, figure in (verdict.guards or {}).items():
        rows.append(_guard(name, figure, series.guards[name]))
    control = f"round {series.against}" if series.against else "baseline"
    return Table(["name", control, "candidate", "change", "95% interval"], rows)


def _row(kind: str, name: str, figure: Figure, rule: Rule) -> Row:
    (low, high), unit = figure.interval, figure.unit
    tone = "fail" if high < 0 or figure.decision == "fail" else "pass" if low > 0 else ""
    change = phrases.change(figure.gain, rule, unit) if figure.gain else "none"
    interval = phrases.span(figure.interval, rule, unit) if low != high else "no variation"
    before, after = phrases.readings(*figure.medians, unit)
    return Row(kind, tone, figure.gain, name, before, after, change, interval)


def _guard(name: str, figure: Figure, rule: Rule) -> Row:
    """Its tone is its decision, since a guard may lose a little."""
    bound = f"the {exact(abs(rule.minimum), True)} loss allowed"
    if rule.limit is not None:
        bound = f"the limit of {phrases.reading(rule.limit, figure.unit, 6)}"
    tone, where = _DECISIONS.get(figure.decision, ("undecided", "not shown to be within"))
    row = _row("guard", f"guard {name}", figure, rule._replace(relative=True))
    return row._replace(tone=tone, remark=f"{where} {bound}")
