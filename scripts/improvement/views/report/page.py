"""The report as one HTML file. Its policy allows its own style sheet and nothing else."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape

from improvement.views import words
from improvement.views.report import charts
from improvement.views.report.diffs import Diff
from improvement.views.report.model import VERIFIED, Report
from improvement.views.report.rounds import Round
from improvement.views.report.style import STYLE
from improvement.views.report.terms import Generation
from improvement.views.table import Table
from improvement.views.words import Fact

_FEW = 4  # rounds, which all start unfolded
_LINE_KINDS = {"+": "add", "-": "del", " ": "same"}
_STATUSES = ("accepted", "rejected", "inconclusive", "stopped", "error", "running")
_PAIRS_KEY = {"dot": "pair", "line": "median", "band": "95% interval", "dashes": "threshold"}


def render(report: Report) -> Iterator[str]:
    digest = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    yield (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_text(report.objective)}</title>\n<style>{STYLE}</style></head>\n<body><main>\n"
    )
    yield _outcome(report)
    if report.lineage:
        yield _section("lineage", "Lineage", "".join(map(_generation, report.lineage)))
    if report.rounds:
        yield _campaign(report)
        yield f'<section id="rounds"><header><h2>Rounds</h2>{_filter(report.rounds)}</header>'
        yield '<div class="card">\n'
        for round in report.rounds:
            yield _round(round, report.relative, unfolded=len(report.rounds) <= _FEW)
        yield "</div></section>\n"
    yield _section("contract", "Contract", _facts(report.terms, "card table terms"))
    body = _facts(report.provenance, "card table") + f'<p class="aside">{_prose(VERIFIED)}</p>'
    if report.versions:
        yield _section("versions", "Programs and packages", _facts(report.versions, "card table"))
    yield _section("evidence", "Evidence", body)
    yield "</main></body></html>\n"


def _text(text: str, keep: str = "") -> str:
    return escape(words.visible(text, keep))


def _prose(text: str) -> str:
    """The runner's own sentences, in which backticks mark a command."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", _text(text))


def _section(anchor: str, title: str, body: str) -> str:
    return f'<section id="{anchor}"><header><h2>{title}</h2></header>{body}</section>\n'


def _facts(facts: Iterable[Fact], kind: str) -> str:
    items = "".join(
        f"<div><dt>{_text(fact.label)}</dt><dd>{_text(fact.value)}</dd>"
        + (f'<dd class="aside">{_text(fact.remark)}</dd>' if fact.remark else "")
        + "</div>"
        for fact in facts
    )
    return f'<dl class="{kind}">{items}</dl>'


def _key(entries: dict[str, str]) -> str:
    items = "".join(f'<li><i class="{kind}"></i>{name}</li>' for kind, name in entries.items())
    return f'<ul class="key">{items}</ul>'


def _table(table: Table | None) -> str:
    if not table:
        return ""
    rows = ["".join(f"<th>{head}</th>" for head in table.heads).join(("<thead><tr>", "</thead>"))]
    for row in table.rows:
        remark = row.remark and f' <span class="aside">{_text(row.remark)}</span>'
        cells = "".join(f"<td>{_text(cell)}</td>" for cell in row.cells[1:])
        rows.append(f'<tr class="{row.kind} {row.tone}"><th>{_text(row.name)}{remark}</th>{cells}')
    return f'<table class="figures">{"".join(rows)}</table>'


def _cautions(cautions: list[str]) -> str:
    items = "".join(f"<li><b>Caution</b> {_text(caution)}</li>" for caution in cautions)
    return items and f'<ul class="cautions">{items}</ul>'


def _outcome(report: Report) -> str:
    outcome = report.outcome
    generation = f" · generation {report.generation}" if report.lineage else ""
    figure = f"<strong>{_text(outcome.figure)}</strong> " if outcome.figure else ""
    places = ["lineage"] * bool(report.lineage) + ["contract", "evidence"]
    links = "".join(f'<a href="#{place}">{place.title()}</a>' for place in places)
    command = outcome.command and f"<code>{_text(outcome.command)}</code><br>"
    parts = [
        f'<section id="outcome"><header><p class="eyebrow">Campaign report{generation}',
        f' · evidence verified</p><nav class="aside">{links}</nav></header>',
        f'<h1>{_text(report.objective)}</h1><div class="card"><div class="lead">',
        f'<p class="headline">{figure}{_text(outcome.headline)} ',
        f"<span>{_text(outcome.measure)}</span></p>",
        f'<p class="aside">{command}{"<br>".join(map(_prose, outcome.remarks))}</p>',
        f"{_cautions(outcome.cautions)}</div>{_table(outcome.table)}",
    ]
    parts += (_facts(facts, "tiles") for facts in (outcome.facts, report.story[-4:]) if facts)
    if outcome.diff:
        parts.append('<details class="winner"><summary>The winning change</summary>')
        parts.append(f'<div class="body">{_diff(outcome.diff)}</div></details>')
    return "".join(parts) + "</div></section>\n"


def _campaign(report: Report) -> str:
    placed = {r.status for r, at in zip(report.rounds, report.standings, strict=True) if at}
    key = {f"ring {status}": status for status in _STATUSES if status in placed}
    if not all(report.standings):
        key["cross rejected"] = "no measurement"
    key |= {"line accepted": "incumbent", "dashes": "minimum gain"}
    caption = (
        "Whiskers are 95% intervals, and arrows point off the scale. "
        "A round that met only the incumbent is placed by compounding their gains."
    )
    body = (
        f'<figure class="card">{charts.of_campaign(report)}{_key(key)}'
        f'<figcaption class="aside">{caption}</figcaption></figure>'
    )
    return _section("campaign", "Gain over the baseline", body)


def _filter(rounds: list[Round]) -> str:
    tally = Counter(round.status for round in rounds)
    choices = {"all": len(rounds)} | {name: tally[name] for name in _STATUSES if tally[name]}
    labels = "".join(
        f'<label><input type="radio" name="show" id="show-{name}"{" checked" * (name == "all")}>'
        f"{name} <b>{count:,}</b></label>"
        for name, count in choices.items()
    )
    return f'<div class="filter" role="radiogroup" aria-label="Rounds to show">{labels}</div>'


def _round(round: Round, relative: bool, unfolded: bool) -> str:
    title = _text(round.title) or '<span class="aside">no note</span>'
    parts = [
        f'<details class="round {_text(round.status)}"{" open" * unfolded}><summary>',
        f'<span class="number">{round.number}</span><span class="note">{title}</span>',
        f'<span class="badge">{_text(round.verdict)}</span>',
        f'<span class="gain">{_text(round.gain)}</span></summary>',
        # A link to what lies inside a folded element unfolds it.
        f'<div class="body" id="round-{round.number}"><p>{_text(round.reason)}</p>',
        _facts(round.facts, "inline"),
        _cautions(round.cautions),
        *(_table(pairs.table) for pairs in round.series),
    ]
    if round.series:
        plots = "".join(
            f"<figure><figcaption><h3>{_text(pairs.title)}</h3>"
            f'<p class="aside">{_text(pairs.caption)}</p></figcaption>'
            f"{charts.of_pairs(pairs, relative)}</figure>"
            for pairs in round.series
        )
        parts.append(f'<div><div class="plots">{plots}</div>{_key(_PAIRS_KEY)}</div>')
    if round.checks:
        checks = "".join(
            f'<li><b class="{_text(check.result)}">{_text(check.result)}</b> '
            f"{_text(check.name)}</li>"
            for check in round.checks
        )
        parts.append(f'<ul class="checks">{checks}</ul>')
    for quote in round.quotes:
        text = _text(quote.text, "\n\t")
        parts.append(f'<div><h3>{_text(quote.title)}</h3><pre class="quote">{text}</pre></div>')
    return "".join(parts) + f"{_diff(round.diff)}</div></details>\n"


def _diff(diff: Diff) -> str:
    parts = [f"<div><h3>{_text(diff.title)}</h3>"]
    for file in diff.files:
        lines = "".join(map(_line, file.lines))
        parts.append(
            f'<div class="file"><p><code>{_text(file.path)}</code><b class="pass">+{file.added:,}'
            f'</b><b class="fail">-{file.removed:,}</b></p><pre><code>{lines}</code></pre></div>'
        )
    if diff.cut:
        parts.append(f'<p class="aside">{_prose(diff.pointer)}</p>')
    return "".join(parts) + "</div>"


def _line(line: str) -> str:
    text = _text(line, "\t")
    return f'<span class="{_LINE_KINDS.get(line[0], "meta")}">{text}\n</span>'


def _generation(generation: Generation) -> str:
    rows = "".join(
        f"<li><code>{_text(change.key)}</code>"
        f"<span><del>{_text(change.was)}</del> → <ins>{_text(change.now)}</ins></span></li>"
        for change in generation.amendments
    )
    changes = "What the next contract changed" if rows else "The next contract changed nothing"
    notes = _facts(generation.notes, "table") if generation.notes else ""
    return (
        f'<div class="card body"><p><b>{generation.title}</b> {_text(generation.objective)}</p>'
        f"{_facts(generation.facts, 'inline')}{notes}"
        f'<div><h3>{changes}</h3><ul class="amendments">{rows}</ul></div></div>'
    )
