"""The two charts, as inline SVG.

Across, positions are percentages and down they are pixels, with no viewBox: a chart fills any
width while its text and marks keep their size.

A round that lost to the incumbent never met the baseline, so its gain is compounded with the
incumbent's.
"""

from html import escape
from itertools import count

from improvement.views import words
from improvement.views.report.axis import Axis
from improvement.views.report.model import Report
from improvement.views.report.rounds import Estimate, Pairs

_TOP = 14
_FOOT = 24
_CROWDED = 60  # columns, past which marks shrink and whiskers go


class _Frame:
    """Gain down the side, and numbered columns across."""

    def __init__(self, axis: Axis, columns: int, height: int, relative: bool) -> None:
        self.axis, self.columns, self.height, self.relative = axis, columns, height, relative

    def x(self, column: float) -> str:
        return f"{(column - 0.5) / self.columns * 100:.4g}%"

    def y(self, gain: float) -> float:
        return round(_TOP + self.axis.depth(gain) * self.height, 1)

    def level(self, kind: str, gain: float) -> str:
        return f'<line class="{kind}" x2="100%" y1="{self.y(gain)}" y2="{self.y(gain)}"/>'

    def mark(self, column: int, gain: float, radius: float) -> str:
        place = self.x(column), self.y(gain)
        if self.axis.low <= gain <= self.axis.high:
            return '<circle cx="{}" cy="{}" r="{}"/>'.format(*place, radius)
        tip = 6 if gain < self.axis.low else -6
        arrow = f'<path class="beyond" d="M-5 {-tip // 2}h10L0 {tip}z"/>'
        return '<svg x="{}" y="{}">{}</svg>'.format(*place, arrow)

    def draw(self, label: str, noun: str, marks: list[str], extra: int = 0) -> str:
        bottom = _TOP + self.height + extra + _FOOT
        grid = [
            self.level("grid" if tick else "zero", tick)
            + f'<text class="side" x="-8" y="{self.y(tick) + 4:.1f}">{self._tick(tick)}</text>'
            for tick in self.axis.ticks
        ]
        labels = 12 if self.columns < 100 else 6  # as many as fit on a phone
        steps = (factor * 10**power for power in count() for factor in (1, 2, 5))
        step = next(step for step in steps if step * labels >= self.columns)
        grid += [
            f'<text class="foot" x="{self.x(column)}" y="{bottom - 5}">{column}</text>'
            for column in range(step, self.columns + 1, step)
        ]
        grid.append(f'<text class="side" x="-8" y="{bottom - 5}">{noun}</text>')
        return (
            f'<div class="chart"><svg width="100%" height="{bottom}" role="group" '
            f'aria-label="{escape(label)}">{"".join(grid + marks)}</svg></div>'
        )

    def _tick(self, gain: float) -> str:
        """Short enough for the margin."""
        value, unit = (gain * 100, "%") if self.relative else (gain, "")
        for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if size <= abs(value) < size * 1000:
                return f"{value / size:.3g}{prefix}{unit}"
        return f"{value:.3g}{unit}"


def of_campaign(report: Report) -> str:
    rows = list(zip(report.rounds, report.standings, strict=True))
    wins = [(r.number, at.gain) for r, at in rows if at and r.number in report.steps]
    gains = [at.gain for at in report.standings if at]
    axis = Axis([report.minimum, *(gain for _, gain in wins)], gains, 7)
    frame = _Frame(axis, len(rows), 230, report.relative)
    marks: dict[bool, list[str]] = {False: [], True: []}  # winners are drawn last, on top
    for round, standing in rows:
        won = round.status == "accepted"
        tip = f"Round {round.number}: {round.verdict} {round.gain}\n{words.visible(round.title)}"
        marks[won].append(
            f'<a href="#round-{round.number}" class="{escape(round.status)}" tabindex="-1">'
            f"<title>{escape(tip.strip())}</title>"
            f"{_round_mark(frame, round.number, standing, won)}</a>"
        )
    threshold = frame.level("threshold", report.minimum)
    layers = [threshold, *marks[False], *_staircase(frame, wins), *marks[True]]
    extra = 0 if all(report.standings) else 20
    return frame.draw("Gain over the baseline, round by round", "round", layers, extra)


def _staircase(frame: _Frame, wins: list[tuple[int, float]]) -> list[str]:
    """The incumbent's gain, which holds from one win to the next."""
    starts = [(0.5, 0.0), *wins]
    ends = [*wins, (frame.columns + 0.5, starts[-1][1])]
    parts = []
    for (start, gain), (end, next_gain) in zip(starts, ends, strict=True):
        left, right, y = frame.x(start), frame.x(end), frame.y(gain)
        parts.append(
            f'<rect class="won" x="{left}" width="{frame.x(end - start + 0.5)}" y="{y}" '
            f'height="{frame.y(0) - y:.1f}"/>'
            f'<line class="best" x1="{left}" x2="{right}" y1="{y}" y2="{y}"/>'
            f'<line class="best" x1="{right}" x2="{right}" y1="{y}" y2="{frame.y(next_gain)}"/>'
        )
    return parts


def _round_mark(frame: _Frame, number: int, standing: Estimate | None, won: bool) -> str:
    x, crowded = frame.x(number), frame.columns > _CROWDED
    if not standing:
        shape = "M-2-2l4 4m0-4l-4 4" if crowded else "M-4-4l8 8m0-8l-8 8"
        return (
            f'<svg x="{x}" y="{_TOP + frame.height + 16}"><path class="cross" d="{shape}"/></svg>'
        )
    mark = frame.mark(
        number, standing.gain, (4.5 if won else 1.8) if crowded else (6 if won else 4)
    )
    if crowded or standing.rough:
        return mark
    low, high = map(frame.y, standing.interval)
    return f'<line class="whisker" x1="{x}" x2="{x}" y1="{low}" y2="{high}"/>{mark}'


def of_pairs(pairs: Pairs, relative: bool) -> str:
    estimate = pairs.estimate
    axis = Axis([pairs.threshold], [*pairs.gains, *(estimate.interval if estimate else [])], 5)
    frame = _Frame(axis, len(pairs.gains), 110, relative)
    marks = []
    if estimate:
        bottom, top = map(frame.y, estimate.interval)
        marks.append(f'<rect class="band" width="100%" y="{top}" height="{bottom - top:.1f}"/>')
        marks.append(frame.level("median", estimate.gain))
    marks.append(frame.level("threshold", pairs.threshold))
    radius = 2 if frame.columns > _CROWDED else 3.5
    for number, (gain, tip) in enumerate(zip(pairs.gains, pairs.tips, strict=True), 1):
        title = f"<title>{escape(words.visible(tip))}</title>"
        marks.append(f"<g>{title}{frame.mark(number, gain, radius)}</g>")
    return frame.draw(f"{pairs.title}: the gain in each pair", "pair", marks)
