"""What a report says about a campaign, whichever form it takes."""

from typing import NamedTuple

from improvement.base import amounts
from improvement.changes.patch import write_patch
from improvement.model.contract import Benchmark, Contract, Limits
from improvement.model.frozen import Frozen
from improvement.model.record import Record, Summary
from improvement.model.series import Look, Rule
from improvement.state import lineage, summary
from improvement.state.campaign import Campaign
from improvement.state.store import Store
from improvement.trees.snapshot import Delta
from improvement.verdict import phrases, plan
from improvement.verdict.rules import baseline_rule
from improvement.verdict.suite import in_focus
from improvement.views import going_on, table, words
from improvement.views.report import circumstances, diffs, rounds, terms
from improvement.views.report.diffs import Diff
from improvement.views.report.rounds import Estimate, Round
from improvement.views.report.terms import Generation
from improvement.views.size import clip
from improvement.views.table import Table
from improvement.views.words import Fact

_ROUND_LINES, _WINNER_LINES = 200, 1000
# `commands/report.py` writes no report unless this is so.
VERIFIED = (
    "The evidence was verified when this report was written: the chain of records is whole, and "
    "each file that it pins matches its checksum. "
    "`verify --head HEAD` also recomputes the verdicts."
)


class Outcome(NamedTuple):
    figure: str  # the winner's gain, if there is a winner
    headline: str
    measure: str
    command: str
    table: Table | None
    remarks: list[str]
    cautions: list[str]
    facts: list[Fact]
    diff: Diff | None


class Report(NamedTuple):
    objective: str
    outcome: Outcome
    story: list[Fact]  # the gains of earlier generations that the outcome does not include
    steps: list[int]  # the rounds that led to the incumbent
    relative: bool
    minimum: float
    rounds: list[Round]
    standings: list[Estimate | None]  # of each round, against the baseline
    terms: list[Fact]
    generation: int
    lineage: list[Generation]
    provenance: list[Fact]
    versions: list[Fact]
    head: str


def read(campaign: Campaign) -> Report:
    benchmark = campaign.contract.benchmark
    relative = benchmark.relative
    store = Store(campaign)
    judged, state = _records(campaign)
    records, shown, standings = [record for record, _ in judged], [], []
    for record, contract in judged:
        control = records[record.control - 1] if record.control else None
        diff = _diff(store, record, control, _ROUND_LINES)
        shown.append(rounds.read(record, diff, contract))
        base = (control and control.gain_over_baseline) or 0.0
        standing = _standing(shown[-1], record.look, base, baseline_rule(benchmark))
        standings.append(standing if _scale(contract.benchmark) == _scale(benchmark) else None)
    budget = _budget(state, campaign.contract.limits)
    story, steps = _story(campaign.frozen, state), [state.control]
    outcome = _not_won(state, budget, story)
    if state.incumbent:
        index = state.incumbent.round - 1
        outcome = _won(store, records[index], shown[index], budget)
        earlier = ["The headline leaves out the wins of earlier generations."] * bool(story)
        outcome = outcome._replace(remarks=earlier + outcome.remarks)
    elif campaign.contract.comparison and records:
        outcome = outcome._replace(headline=clip(records[-1].reason, 400), remarks=[])
    while steps[-1]:
        steps.append(records[steps[-1] - 1].control)
    if campaign.frozen.lineage:
        bound = amounts.exact(lineage.false_accept_bound(campaign.frozen), True)
        summed = f"summed over {campaign.frozen.generation} generations"
        chance = Fact("False-accept bound", bound, summed)
        outcome = outcome._replace(facts=[*outcome.facts, chance])
    return Report(
        objective=clip(campaign.contract.objective, 1000),
        outcome=outcome,
        story=story,
        steps=steps[:-1],
        relative=relative,
        minimum=benchmark.minimum,
        rounds=shown,
        standings=standings,
        terms=terms.of(campaign.contract),
        generation=campaign.frozen.generation,
        lineage=terms.lineage(campaign.frozen),
        provenance=circumstances.of_campaign(campaign.frozen, records, state.head),
        versions=circumstances.versions(campaign.frozen, records),
        head=state.head,
    )


def _records(campaign: Campaign) -> tuple[list[tuple[Record, Contract]], Summary]:
    """Every round with the contract that judged it, an open one included, and their summary."""
    records = []
    for generation in campaign.generations():
        state = generation.start
        for record, after in generation.history():
            records.append((record, generation.contract))
            state = after
    if opening := campaign.unfinished(state):
        record, later = campaign.cut_off(state, opening)
        is_alive = campaign.busy()
        records.append((opening if is_alive else record, campaign.contract))
        state = state if is_alive else later
    return records, state


def _scale(benchmark: Benchmark) -> object:
    """Gains share a chart only while this stays."""
    return (
        benchmark.argv,
        benchmark.metric,
        benchmark.direction,
        benchmark.relative,
        benchmark.focus,
    )


def _story(frozen: Frozen, state: Summary) -> list[Fact]:
    facts = []
    for number, generation in lineage.earlier_wins(frozen, state):
        remark = "it did not win again"
        if not generation.continued:
            remark = clip(f"the next baseline {going_on.next_baseline(generation)}", 600)
        facts.append(Fact(f"Generation {number}", going_on.result(frozen, number), remark))
    return facts


def _diff(store: Store, record: Record, control: Record | None, room: int) -> Diff:
    since: Delta = control.candidate.changes if control else {}
    changes = store.changes(record.candidate.changes, since)
    return diffs.read(changes, room, record.round, control.round if control else 0)


def _standing(round: Round, look: Look | None, base: float, rule: Rule) -> Estimate | None:
    """Most rounds meet only their control, so their gain is compounded with its own, `base`."""
    found = {pairs.against: pairs.estimate for pairs in round.series if pairs.estimate}
    if look and not found:
        gain = plan.compounded(rule, base, look.gain)
        return Estimate(gain, [gain, gain], True)
    if not found or 0 in found:
        return found.get(0)
    (step,) = found.values()
    gain, *interval = (plan.compounded(rule, base, value) for value in (step.gain, *step.interval))
    return Estimate(gain, interval, step.rough)


def _won(store: Store, record: Record, round: Round, budget: list[Fact]) -> Outcome:
    contract = store.campaign.contract
    changed = write_patch(store.changes(record.candidate.changes), len)  # the whole of it
    pairs, series = round.series[-1], plan.last_measured(record)
    verdict = rounds.completed(series, contract).verdict
    assert verdict
    figure, way = phrases.size_and_way(record.gain_over_baseline or 0, series.rule, verdict.unit)
    steps = ["The headline compounds the accepted steps, and the table shows the last of them."]
    size = f"{words.count(changed.files, 'file')}, +{changed.added:,} -{changed.removed:,}"
    return Outcome(
        figure,
        f"{way} than the baseline",
        _measure(contract.benchmark, list(verdict.members or {})),
        clip(words.command(contract.benchmark.argv), 200),
        pairs.table,
        [
            *(steps if series.against else []),
            f"Measured {pairs.doubt}. Each change is the median over the pairs.",
            "Stopping at a win flatters a gain; `recheck` measures it afresh.",
        ],
        round.cautions,
        [Fact("Winner", f"Round {round.number}", size), *budget],
        _diff(store, record, None, _WINNER_LINES),
    )


def _measure(benchmark: Benchmark, members: list[str]) -> str:
    """What the headline's figure is a figure of."""
    if len(members) < 2:
        return f"in {clip(members[0], 60) if members else table.metric_name(benchmark)}"
    chosen = in_focus(benchmark.focus, members)
    whole = words.count(len(members), "benchmark")
    if len(chosen) == 1:
        return f"in {clip(chosen[0], 60)}, one of {whole}"
    return f"in the {table.MEAN} of {f'{len(chosen):,} of ' * (len(chosen) < len(members))}{whole}"


def _not_won(state: Summary, budget: list[Fact], story: list[Fact]) -> Outcome:
    headline = "No round has been accepted" if state.records else "No round has finished yet"
    remark = "The baseline stands."
    if story:
        headline = f"{story[-1].label} won with {story[-1].value}"
        remark = "This generation has no winner of its own yet."
    return Outcome("", headline, "", "", None, [remark], [], budget, None)


def _budget(state: Summary, limits: Limits) -> list[Fact]:
    limit = summary.spent(state, limits)
    return [
        Fact(
            "Rounds used",
            f"{state.rounds:,} of {limits.max_rounds:,}",
            f"ended by {limit}" if limit else "the campaign is open",
        ),
        Fact(
            "Time used",
            words.duration(state.seconds),
            f"of {words.duration(limits.wall_seconds)}",
        ),
    ]
