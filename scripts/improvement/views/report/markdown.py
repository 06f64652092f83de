"""The report as GitHub's Markdown, sized for a pull request."""

from collections.abc import Callable, Iterator
from html import escape

from improvement.views import markdown as md
from improvement.views import words
from improvement.views.report.diffs import Diff
from improvement.views.report.model import VERIFIED, Report
from improvement.views.report.rounds import Round
from improvement.views.report.terms import Generation
from improvement.views.size import clip
from improvement.views.words import Fact

# In bytes, which are never fewer than characters. GitHub takes 65,536, and the author needs some.
_ROOM = 60_000
_WINNER_ROOM, _LINEAGE_ROOM, _TERMS_ROOM, _TABLE_ROOM, _DIFF_ROOM = 12_000, 9000, 5000, 16_000, 3000
_FIGURES_ROOM, _ROUND_FIGURES_ROOM, _VERSIONS_ROOM = 9000, 2500, 3000
_MOST_NOTES = 10  # of an earlier generation, besides its winners


def render(report: Report) -> Iterator[str]:
    front = _outcome(report) + _lineage(report.lineage) + _table(report.rounds)
    terms = md.fitting(
        (f"- {md.code(t.label)}: {md.code(t.value)}\n" for t in report.terms), _TERMS_ROOM
    )
    back = _folded("Contract", "".join(terms) + md.omitted(report.terms, terms, "term"))
    if report.versions:
        lines = (f"- {md.code(v.label)}: {md.code(clip(v.value, 1500))}\n" for v in report.versions)
        kept = md.fitting(lines, _VERSIONS_ROOM)
        omitted = md.omitted(report.versions, kept, "item")
        back += _folded("Programs and packages", "".join(kept) + omitted)
    back += f"### Evidence\n\n{VERIFIED}\n\n{_facts(report.provenance)}"
    room = _ROOM - len((front + back).encode())
    details = _chosen(report.rounds, _round, room)
    yield front + "".join(details) + md.omitted(report.rounds, details, "detailed round") + back


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body.strip()}\n\n</details>\n\n"


def _facts(facts: list[Fact]) -> str:
    lines = (
        f"- **{f.label}:** {md.plain(f.value)}" + (f.remark and f" ({md.plain(f.remark)})")
        for f in facts
    )
    return "\n".join(lines) + "\n\n"


def _chosen(rounds: list[Round], write: Callable[[Round], str], room: int) -> list[str]:
    """As many rounds as fit, in their order. The accepted have first call, then the newest."""
    ranked = sorted(rounds, key=lambda round: (round.status != "accepted", -round.number))
    kept = zip(
        (round.number for round in ranked), md.fitting(map(write, ranked), room), strict=False
    )
    return [part for _, part in sorted(kept)]


def _outcome(report: Report) -> str:
    outcome = report.outcome
    headline = md.plain(f"{outcome.figure} {outcome.headline} {outcome.measure}")
    text = f"## {headline}\n\n{md.figures(outcome.table, _FIGURES_ROOM)}"
    text += " ".join(md.prose(remark) for remark in outcome.remarks) + "\n\n"
    text += f"- **Benchmark:** {md.code(outcome.command)}\n" if outcome.command else ""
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
        lines.append(f"\n**{generation.title}:** {md.plain(generation.objective)}\n\n")
        lines.append(_facts(generation.facts).rstrip() + "\n")
        for change in generation.amendments:
            key, was, now = map(md.code, (change.key, change.was, change.now))
            lines.append(f"- Then changed: {key} from {was} to {now}\n")
        notes = generation.notes[-_MOST_NOTES:]
        won = [n for n in generation.notes[:-_MOST_NOTES] if n.remark.startswith("accepted")]
        lines += (_facts([note]).rstrip() + "\n" for note in won + notes)
        if len(won + notes) < len(generation.notes):
            lines.append(md.omitted(generation.notes, won + notes, "round"))
    kept = md.fitting(lines, _LINEAGE_ROOM)
    return f"### Lineage\n{''.join(kept)}{md.omitted(lines, kept, 'item')}" if lines else ""


def _table(rounds: list[Round]) -> str:
    if not rounds:
        return ""
    rows = _chosen(
        rounds,
        lambda r: md.table_row(str(r.number), r.verdict, r.gain, r.interval, r.title),
        _TABLE_ROOM,
    )
    head = md.table_row("Round", "Verdict", "Against its control", "95% interval", "Note")
    head += "|--:|---|--:|---|---|\n"
    return f"### Rounds\n\n{head}{''.join(rows)}{md.omitted(rounds, rows, 'round')}"


def _round(round: Round) -> str:
    lines = [
        f"- **{md.plain(pairs.title)}:** {md.plain(pairs.caption)}\n" for pairs in round.series
    ]
    lines += (f"- **{md.plain(c.result)}:** {md.plain(c.name)}\n" for c in round.checks)
    facts = _facts(round.facts + [Fact("Caution", caution) for caution in round.cautions])
    body = f"**Reason:** {md.plain(round.reason)}\n\n{facts.rstrip()}\n{''.join(lines)}\n"
    body += "".join(md.figures(pairs.table, _ROUND_FIGURES_ROOM) for pairs in round.series)
    for quote in round.quotes:
        body += f"**{md.plain(quote.title)}**\n\n{md.block(quote.text)}"
    verdict = escape(words.visible(f"{round.verdict}{round.gain and ', '}{round.gain}"))
    title = f"Round {round.number:d}: <code>{verdict}</code>"
    return _folded(title, body + _diff(round.diff, _DIFF_ROOM))


def _diff(diff: Diff, room: int) -> str:
    lines = [
        words.visible(line, "\t") + "\n"
        for file in diff.files
        for line in (f"=== {file.path} (+{file.added} -{file.removed})", *file.lines)
    ]
    kept = md.fitting(lines, room)
    block = md.block("".join(kept).removesuffix("\n"), "diff") if kept else ""
    pointer = f"{diff.pointer}\n" if diff.cut or len(kept) < len(lines) else ""
    return f"**{md.plain(diff.title)}**\n\n{block}{pointer}"
