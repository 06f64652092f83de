"""The page's style sheet. A status's class sets `--tone`, which its marks and badge take."""

STYLE = """
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --well: #f6f7f9; --edge: #e1e4ea; --grid: #edeff3;
  --ink: #161b26; --soft: #5d6677; --tone: #5d6677;
  --good: #087a55; --bad: #c2334d; --unsure: #966000; --busy: #2f62d6;
  --mono: ui-monospace, "JetBrains Mono", "Cascadia Mono", Menlo, Consolas, monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0e1117; --card: #161b24; --well: #11151d; --edge: #2a313e; --grid: #212733;
    --ink: #e7eaf0; --soft: #98a2b3; --tone: #98a2b3;
    --good: #45d19e; --bad: #ff8597; --unsure: #eab44e; --busy: #82aaff;
  }
}
.accepted, .pass, .add { --tone: var(--good) }
.rejected, .fail, .del { --tone: var(--bad) }
.inconclusive, .undecided { --tone: var(--unsure) }
.running { --tone: var(--busy) }
* { box-sizing: border-box; margin: 0; padding: 0; min-width: 0;
  --tint: color-mix(in srgb, var(--tone) 11%, transparent) }
body { background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.5 Inter, system-ui, -apple-system, "Segoe UI", sans-serif }
main { max-width: 1000px; margin: auto; padding: 36px 24px 64px; display: grid; gap: 30px }
h1 { font-size: 26px; line-height: 1.25; letter-spacing: -.015em; margin: 2px 0 18px }
h2 { font-size: 17px }
h3 { font-size: 13px }
h1, h2, h3, b { font-weight: 600 }
a { color: inherit }
ul { list-style: none }
code, pre { font: 12.5px/1.6 var(--mono); font-variant-ligatures: none; tab-size: 4 }
section > header { display: flex; flex-wrap: wrap; gap: 8px; justify-content: space-between;
  align-items: center; margin-bottom: 10px }
section > .card + * { margin-top: 10px }
.card { background: var(--card); border: 1px solid var(--edge); border-radius: 12px;
  overflow: clip }
.aside, dt, .key { color: var(--soft); font-size: 13px }
.eyebrow { color: var(--soft); font-size: 12px; font-weight: 600; letter-spacing: .07em;
  text-transform: uppercase }
nav { display: flex; gap: 16px }
nav a:not(:hover) { text-decoration: none }
#outcome > header { margin: 0; row-gap: 0 }

.lead { padding: 20px 22px }
.headline { font-size: 21px; font-weight: 600; line-height: 1.25; margin-bottom: 4px }
.headline strong { font-size: 52px; letter-spacing: -.03em; color: var(--good); margin-right: 6px }
.headline span { color: var(--soft); font-weight: 400 }
.cautions { font-size: 13px; color: var(--soft) }
.lead .cautions { margin-top: 6px }
.cautions b { color: var(--unsure) }
.figures { width: 100%; border-collapse: collapse; font-size: 14px; --tone: var(--soft);
  font-variant-numeric: tabular-nums }
.figures tr { border-top: 1px solid var(--grid) }
.figures th, .figures td { padding: 6px 0 6px 22px; text-align: right; font-weight: 400;
  vertical-align: baseline }
.figures td { overflow-wrap: normal }
.figures th:first-child { text-align: left; width: 38% }
.figures tr > :last-child { padding-right: 22px; color: var(--soft); font-size: 13px }
.figures thead th { color: var(--soft); font-size: 13px; background: var(--well) }
.figures td:nth-child(4) { color: var(--tone); font-weight: 600 }
.figures .guard.pass { --tone: var(--soft) }
.figures .metric > :not(:last-child) { font-weight: 600 }
.figures .member + .metric { border-top-color: var(--soft) }
.figures .aside { display: inline-block }
.round .figures { font-size: 13px }
.round .figures th, .round .figures td { padding: 3px 10px }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(96px, 1fr)) }
.tiles > div { padding: 13px 0 13px 22px; box-shadow: -1px -1px var(--edge), 0 -1px var(--edge) }
.tiles dt + dd { font-size: 19px; font-weight: 600; letter-spacing: -.01em }

summary { cursor: pointer; display: flex; align-items: center; gap: 12px; padding: 9px 22px }
summary::-webkit-details-marker { display: none }
summary::before { content: ""; flex: none; width: 6px; height: 6px; rotate: -45deg;
  border: solid var(--soft); border-width: 0 1.5px 1.5px 0 }
[open] > summary::before { rotate: 45deg }
summary:hover { background: var(--well) }
summary:focus-visible { outline-offset: -2px }
.winner, .round + .round { border-top: 1px solid var(--edge) }
.winner > summary { font-size: 14px }
.body { display: grid; gap: 16px; padding: 6px 22px 22px; scroll-margin-top: 90px }
.card.body { padding-top: 18px }
.round[open] { box-shadow: inset 3px 0 var(--tone) }
.round[open] .note { font-weight: 600 }
.number, .gain { flex: none; font-variant-numeric: tabular-nums }
.number { color: var(--soft); min-width: 3ch }
.note { flex: 1 }
.gain { min-width: 116px; text-align: right; color: var(--soft) }
.accepted .gain { color: var(--good); font-weight: 600 }
.badge { flex: none; color: var(--tone); background: var(--tint); border-radius: 99px;
  padding: 1px 10px; font-size: 12.5px; font-weight: 600 }
.inline, .checks, .key, .filter { display: flex; flex-wrap: wrap; gap: 4px 20px; font-size: 13px }
.inline > div { display: flex; gap: 6px }
.inline dt { flex: none }
.round .inline { margin-top: -10px }
b.pass, b.fail { color: var(--tone) }

.filter { gap: 4px }
.filter label { cursor: pointer; color: var(--soft); padding: 2px 10px; border-radius: 99px;
  border: 1px solid transparent }
.filter input { position: absolute; opacity: 0 }
.filter label:has(:checked) { color: var(--ink); background: var(--card);
  border-color: var(--edge) }
.filter label:has(:focus-visible) { outline: 2px solid var(--busy) }
#rounds:has(#show-accepted:checked) .round:not(.accepted, :has(:target)),
#rounds:has(#show-rejected:checked) .round:not(.rejected, :has(:target)),
#rounds:has(#show-inconclusive:checked) .round:not(.inconclusive, :has(:target)),
#rounds:has(#show-stopped:checked) .round:not(.stopped, :has(:target)),
#rounds:has(#show-error:checked) .round:not(.error, :has(:target)),
#rounds:has(#show-running:checked) .round:not(.running, :has(:target)) { display: none }

figure.card { padding: 12px 22px 16px; display: grid; gap: 6px }
.plots { display: grid; gap: 12px 28px;
  grid-template-columns: repeat(auto-fit, minmax(min(320px, 100%), 1fr)) }
.plots figure { display: grid; align-content: space-between }
.chart { padding: 0 4px 0 48px }
svg { display: block; overflow: visible }
svg text { fill: var(--soft); font-size: 11.5px; font-variant-numeric: tabular-nums }
.side { text-anchor: end }
.foot { text-anchor: middle }
.grid { stroke: var(--grid) }
.zero { stroke: var(--soft); opacity: .55 }
.threshold { stroke: var(--ink); stroke-dasharray: 4 4; opacity: .6 }
.best, .won { pointer-events: none }
.best { stroke: var(--good); stroke-width: 2; stroke-linecap: round }
.won { fill: var(--good); opacity: .08; shape-rendering: crispEdges }
rect.band { fill: var(--tint) }
.median, .whisker, path.cross { stroke: var(--tone); stroke-width: 1.5; stroke-linecap: round }
.whisker { opacity: .5 }
circle, .beyond { fill: var(--tone) }
svg a.accepted circle { stroke: var(--card); stroke-width: 1.5 }
svg a:not(.accepted) { opacity: .8 }
svg a:not(.accepted) circle { fill: var(--card); stroke: var(--tone); stroke-width: 1.4 }
#campaign a:hover circle { stroke: var(--ink) }
.key { margin-top: 6px; font-size: 12px; gap: 2px 16px }
.key li { display: flex; align-items: center; gap: 6px }
.key + figcaption { font-size: 12px }
i.dot, i.ring { width: 9px; height: 9px; border-radius: 50%; border: 1.5px solid var(--tone) }
i.dot, i.ring.accepted { background: var(--tone) }
i.line { width: 16px; border-top: 2px solid var(--tone) }
i.dashes { width: 16px; border-top: 1px dashed var(--ink) }
i.band { width: 16px; height: 10px; background: var(--tint) }
i.cross::before { content: "\\d7"; color: var(--tone); font: 16px/1 sans-serif }

.quote, .file { border: 1px solid var(--edge); border-radius: 8px; margin: 6px 0; overflow: clip }
.quote { background: var(--well); padding: 10px 12px; white-space: pre-wrap }
.file > p { display: flex; gap: 8px; background: var(--well); padding: 5px 12px; font-size: 12.5px }
.file > p code { flex: 1 }
.file pre { overflow-x: auto }
.file pre code { display: block; width: max-content; min-width: 100% }
.file span { display: block; padding: 0 12px }
.add, .del { background: var(--tint) }
.meta { color: var(--soft) }

.table { padding: 8px 22px }
.table > div { display: grid; grid-template-columns: 250px 1fr; gap: 0 16px; padding: 4px 0;
  align-items: baseline }
.table > div + div { border-top: 1px solid var(--grid) }
.table dd, .terms dt, .amendments span { font: 12.5px/1.6 var(--mono);
  font-variant-ligatures: none }
.amendments li { display: flex; flex-wrap: wrap; gap: 2px 16px; align-items: baseline;
  padding: 5px 10px; margin-top: 4px; border-radius: 6px; background: var(--well) }
.amendments code { flex: 0 0 240px }
.amendments span { flex: 1 1 120px }
del { color: var(--soft); text-decoration: none }
ins { font-weight: 700; text-decoration: none }

@media (max-width: 620px) {
  main { padding: 22px 12px 40px; gap: 24px }
  h1 { font-size: 21px }
  .headline strong { display: block; font-size: 44px }
  .lead, .tiles > div, summary, .body, figure.card, .table { padding-inline: 14px }
  .tiles > div { padding-right: 4px }
  .tiles dt + dd { font-size: 16px }
  .round > summary { display: grid; grid-template-columns: auto auto 1fr auto; gap: 3px 10px }
  svg a:not(.accepted) { opacity: .6 }
  .headline span { display: block; font-size: 16px }
  .figures, .figures thead, .figures tbody { display: block; font-size: 13px }
  .figures tr { display: grid; grid-template-columns: 1fr 1fr 1.3fr; gap: 0 8px; padding: 6px 14px }
  .round .figures tr { padding-inline: 6px }
  main .figures tr > *, main .round .figures tr > * { padding: 0; overflow-wrap: anywhere }
  .figures tr > :nth-child(-n + 3) { text-align: left }
  .figures tr > :first-child, .figures tr > :last-child { grid-column: 1 / -1; width: auto }
  main .figures tr > :last-child { padding: 0; font-size: 12px }
  .figures thead tr { background: var(--well) }
  .figures thead th:first-child { display: none }
  .gain { min-width: 0 }
  .note { grid-column: 3 / 5 }
  .round .badge { grid-column: 3; justify-self: start }
  .table > div { grid-template-columns: 1fr }
}
@media print { .filter, nav { display: none } figure, .file { break-inside: avoid } }
"""
