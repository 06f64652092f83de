"""The report as GitHub's Markdown, sized for a pull request.

All text goes through `_text` or `_block`, and `_text` never starts a line. GitHub finds mentions,
links and references after it has undone any escaping, so only code keeps them as text.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sized
from html import escape
from itertools import groupby

from improvement.views import words
from improvement.views.report.diffs import Diff
from improvement.views.report.model import VERIFIED, Report
from improvement.views.report.rounds import Round
from improvement.views.report.terms import Generation
from improvement.views.size import clip
from improvement.views.table import Table
from improvement.views.words import Fact

# In bytes, which are never fewer than characters. GitHub takes 65,536, and the author needs some.
_ROOM = 60_000
_WINNER_ROOM, _LINEAGE_ROOM, _TERMS_ROOM, _TABLE_ROOM, _DIFF_ROOM = 12_000, 9000, 5000, 16_000, 3000
_FIGURES_ROOM, _ROUND_FIGURES_ROOM, _VERSIONS_ROOM = 9000, 2500, 3000
_MOST_NOTES = 10  # of an earlier generation, besides its winners
_PLAIN_WORD = re.compile(
    r"""(?i)[("]?(?!www|[\da-f]{7})"""  # neither an address nor a commit
    r"""([^\W\d_]+(['-][^\W\d_]+)*|[+-]?\d[\d,]*(\.\d+)?[%\u00d7]?|[^\W\d_]+/[^\W\d_]+|→)[)".,;:]*"""
)
_ELSEWHERE = "left out for length; the HTML report has everything."


def render(report: Report) -> Iterator[str]:
    front = _outcome(report) + _lineage(report.lineage) + _table(report.rounds)
    terms = _fitting((f"- {_code(t.label)}: {_code(t.value)}\n" for t in report.terms), _TERMS_ROOM)
    back = _folded("Contract", "".join(terms) + _omitted(report.terms, terms, "term"))
    if report.versions:
        lines = (f"- {_code(v.label)}: {_code(clip(v.value, 1500))}\n" for v in report.versions)
        kept = _fitting(lines, _VERSIONS_ROOM)
        omitted = _omitted(report.versions, kept, "item")
        back += _folded("Programs and packages", "".join(kept) + omitted)
    back += f"### Evidence\n\n{VERIFIED}\n\n{_facts(report.provenance)}"
    room = _ROOM - len((front + back).encode())
    details = _chosen(report.rounds, _round, room)
    yield front + "".join(details) + _omitted(report.rounds, details, "detailed round") + back


def _text(text: str) -> str:
    """Plain words stay prose, and anything else becomes code."""
    runs = groupby(words.visible(text).split(), key=lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(run) if plain else _code(" ".join(run)) for plain, run in runs)


def _prose(text: str) -> str:
    """The runner's own sentence, in which backticks mark a command, around a user's unit."""
    parts = text.split("`")
    return " ".join(_code(part) if n % 2 else _text(part) for n, part in enumerate(parts))


def _code(text: str) -> str:
    text = _unfenced(words.visible(text))
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{text or ' '}{pad}{fence}"


def _block(text: str, language: str = "text") -> str:
    text = _unfenced(words.visible(text, "\n\t"))
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}\n\n"


def _unfenced(text: str) -> str:
    """Breaks up very long runs of backticks: parsers stop counting them, and a fence would fail."""
    return re.sub("`{40}(?=`)", r"\g<0> ", text)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _row(*cells: str) -> str:
    """GitHub splits a row before it looks for code."""
    return "| " + " | ".join(_text(cell).replace("|", "\\|") for cell in cells) + " |\n"


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body.strip()}\n\n</details>\n\n"


def _facts(facts: list[Fact]) -> str:
    lines = (
        f"- **{f.label}:** {_text(f.value)}" + (f.remark and f" ({_text(f.remark)})") for f in facts
    )
    return "\n".join(lines) + "\n\n"


def _fitting(parts: Iterable[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        if (room := room - len(part.encode())) < 0:
            break
        kept.append(part)
    return kept


def _omitted(whole: Sized, kept: Sized, noun: str) -> str:
    left = len(whole) - len(kept)
    return f"\n_{words.count(left, noun)} {_ELSEWHERE}_\n\n" if left else "\n"


def _chosen(rounds: list[Round], write: Callable[[Round], str], room: int) -> list[str]:
    """As many rounds as fit, in their order. The accepted have first call, then the newest."""
    ranked = sorted(rounds, key=lambda round: (round.status != "accepted", -round.number))
    kept = zip((round.number for round in ranked), _fitting(map(write, ranked), room), strict=False)
    return [part for _, part in sorted(kept)]


def _figures(table: Table | None, room: int) -> str:
    """If not all fit, the metric and the guards have first call, and then the worst members."""
    if not table:
        return ""
    ranked = sorted(table.rows, key=lambda r: (r.kind != "metric", r.kind == "member", r.gain))
    lines = (
        _row(clip(row.name, 200) + (row.remark and f" ({row.remark})"), *row.cells[1:])
        for row in ranked
    )
    kept = dict(zip(ranked, _fitting(lines, room), strict=False))
    rows = [kept[row] for row in table.rows if row in kept]
    head = _row(*table.heads) + "|---|--:|--:|--:|---|\n"
    return head + "".join(rows) + _omitted(table.rows, rows, "row")


def _outcome(report: Report) -> str:
    outcome = report.outcome
    headline = _text(f"{outcome.figure} {outcome.headline} {outcome.measure}")
    text = f"## {headline}\n\n{_figures(outcome.table, _FIGURES_ROOM)}"
    text += " ".join(_prose(remark) for remark in outcome.remarks) + "\n\n"
    text += f"- **Benchmark:** {_code(outcome.command)}\n" if outcome.command else ""
    cautions = [Fact("Caution", caution) for caution in outcome.cautions]
    text += _facts(
        [Fact("Objective", report.objective), *outcome.facts, *report.story[-4:], *cautions]
    )
    if outcome.diff:
        text += _folded("The winning change", _diff(outcome.diff, _WINNER_ROOM))
    return text


def _lineage(lineage: list[Generation]) -> str:
    lines = []
    for generation in lineage:
        lines.append(f"\n**{generation.title}:** {_text(generation.objective)}\n\n")
        lines.append(_facts(generation.facts).rstrip() + "\n")
        lines += (
            f"- Then changed: {_code(change.key)} from {_code(change.was)} to {_code(change.now)}\n"
            for change in generation.amendments
        )
        notes = generation.notes[-_MOST_NOTES:]
        won = [n for n in generation.notes[:-_MOST_NOTES] if n.remark.startswith("accepted")]
        lines += (_facts([note]).rstrip() + "\n" for note in won + notes)
        if len(won + notes) < len(generation.notes):
            lines.append(_omitted(generation.notes, won + notes, "round"))
    kept = _fitting(lines, _LINEAGE_ROOM)
    return f"### Lineage\n{''.join(kept)}{_omitted(lines, kept, 'item')}" if lines else ""


def _table(rounds: list[Round]) -> str:
    if not rounds:
        return ""
    rows = _chosen(
        rounds, lambda r: _row(str(r.number), r.verdict, r.gain, r.interval, r.title), _TABLE_ROOM
    )
    head = _row("Round", "Verdict", "Against its control", "95% interval", "Note")
    head += "|--:|---|--:|---|---|\n"
    return f"### Rounds\n\n{head}{''.join(rows)}{_omitted(rounds, rows, 'round')}"


def _round(round: Round) -> str:
    lines = [f"- **{_text(pairs.title)}:** {_text(pairs.caption)}\n" for pairs in round.series]
    lines += (f"- **{_text(c.result)}:** {_text(c.name)}\n" for c in round.checks)
    facts = _facts(round.facts + [Fact("Caution", caution) for caution in round.cautions])
    body = f"**Reason:** {_text(round.reason)}\n\n{facts.rstrip()}\n{''.join(lines)}\n"
    body += "".join(_figures(pairs.table, _ROUND_FIGURES_ROOM) for pairs in round.series)
    for quote in round.quotes:
        body += f"**{_text(quote.title)}**\n\n{_block(quote.text)}"
    verdict = escape(words.visible(f"{round.verdict}{round.gain and ', '}{round.gain}"))
    title = f"Round {round.number:d}: <code>{verdict}</code>"
    return _folded(title, body + _diff(round.diff, _DIFF_ROOM))


def _diff(diff: Diff, room: int) -> str:
    lines = [
        words.visible(line, "\t") + "\n"
        for file in diff.files
        for line in (f"=== {file.path} (+{file.added} -{file.removed})", *file.lines)
    ]
    kept = _fitting(lines, room)
    block = _block("".join(kept).removesuffix("\n"), "diff") if kept else ""
    pointer = f"{diff.pointer}\n" if diff.cut or len(kept) < len(lines) else ""
    return f"**{_text(diff.title)}**\n\n{block}{pointer}"
