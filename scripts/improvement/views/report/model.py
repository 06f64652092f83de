"""What a report says about a campaign, whichever form it takes."""

from typing import NamedTuple

from improvement.base import amounts
from improvement.model.contract import Limits
from improvement.model.frozen import Frozen
from improvement.model.record import Record, Summary
from improvement.state import summary
from improvement.state.campaign import Campaign
from improvement.state.store import Store
from improvement.trees.snapshot import Delta
from improvement.verdict.plan import control_name
from improvement.views.replies import clip
from improvement.views.report import diffs, rounds, terms, words
from improvement.views.report.diffs import Diff
from improvement.views.report.rounds import Estimate, Round
from improvement.views.report.terms import Generation
from improvement.views.report.words import Fact

_ROUND_LINES, _WINNER_LINES = 200, 1000
_NAMES_A_METRIC = ("field", "measure", "path")


class Outcome(NamedTuple):
    figure: str  # the winner's gain, if there is a winner
    headline: str
    remarks: list[str]
    facts: list[Fact]
    diff: Diff | None


class Report(NamedTuple):
    objective: str
    outcome: Outcome
    relative: bool
    minimum: float
    rounds: list[Round]
    standings: list[Estimate | None]  # of each round, against the baseline
    terms: list[Fact]
    lineage: list[Generation]
    provenance: list[Fact]
    head: str


def read(campaign: Campaign) -> Report:
    benchmark = campaign.contract.benchmark
    relative = benchmark.relative
    store = Store(campaign)
    records, state = _records(campaign)
    shown, standings = [], []
    for record in records:
        control = records[record.control - 1] if record.control else None
        diff = _diff(store, record, control, _ROUND_LINES)
        shown.append(rounds.read(record, diff, relative))
        base = (control and control.gain_over_baseline) or 0.0
        standings.append(_standing(shown[-1], base, relative, benchmark.direction))
    budget = _budget(state, campaign.contract.limits)
    outcome = _not_won(state, budget)
    if state.incumbent:
        index = state.incumbent.round - 1
        outcome = _won(store, records[index], shown[index], relative, budget)
    return Report(
        objective=clip(campaign.contract.objective, 1000),
        outcome=outcome,
        relative=relative,
        minimum=benchmark.minimum,
        rounds=shown,
        standings=standings,
        terms=terms.of(campaign.contract),
        lineage=terms.lineage(campaign.frozen),
        provenance=_provenance(campaign.frozen, records, state),
        head=state.head,
    )


def _records(campaign: Campaign) -> tuple[list[Record], Summary]:
    """Every round, an open one included, and the summary after them."""
    records, state = [], summary.initial(campaign.frozen_head)
    for record, after in campaign.history():
        records.append(record)
        state = after
    if opening := campaign.unfinished(state):
        record, later = campaign.cut_off(state, opening)
        is_alive = campaign.busy()
        records.append(opening if is_alive else record)
        state = state if is_alive else later
    return records, state


def _diff(store: Store, record: Record, control: Record | None, room: int) -> Diff:
    since: Delta = control.candidate.changes if control else {}
    changes = store.changes(record.candidate.changes, since)
    return diffs.read(changes, room, record.round, control_name(control.round if control else 0))


def _standing(round: Round, base: float, relative: bool, direction: str) -> Estimate | None:
    """Most rounds meet only their control, so their gain is compounded with its own, `base`."""
    found = {pairs.against: pairs.estimate for pairs in round.series if pairs.estimate}
    if not found or 0 in found:
        return found.get(0)
    (step,) = found.values()
    scale = 1 if not relative else 1 - base if direction == "lower" else 1 + base
    gain, *interval = (base + value * scale for value in (step.gain, *step.interval))
    return Estimate(gain, interval, step.rough)


def _won(store: Store, record: Record, round: Round, relative: bool, budget: list[Fact]) -> Outcome:
    pairs, changed = round.series[-1], record.changed  # a winner's last is against the baseline
    assert pairs.estimate
    benchmark = store.campaign.contract.benchmark
    names = [clip(name, 60) for key in _NAMES_A_METRIC if (name := getattr(benchmark.metric, key))]
    reading = ", ".join([*names, f"{benchmark.direction} is better"])
    size = f"{words.count(changed.files, 'file')}, +{changed.added:,} -{changed.removed:,}"
    return Outcome(
        amounts.amount(pairs.estimate.gain, relative),
        "better than the baseline",
        [
            f"Measured {pairs.estimate.doubt(pairs.gains, relative)}.",
            "Stopping at a win flatters a gain; `recheck` measures it afresh.",
        ],
        [
            Fact("Median", words.shift(*pairs.medians), reading),
            Fact("Winner", f"Round {round.number}", size),
            *budget,
        ],
        _diff(store, record, None, _WINNER_LINES),
    )


def _not_won(state: Summary, budget: list[Fact]) -> Outcome:
    headline = "No round has been accepted" if state.records else "No round has finished yet"
    return Outcome("", headline, ["The baseline stands."], budget, None)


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


def _provenance(frozen: Frozen, records: list[Record], state: Summary) -> list[Fact]:
    facts = {
        "Head": state.head,
        "Frozen": words.moment(frozen.created),
        "Baseline checkout's HEAD": frozen.baseline.git_commit,
        "Sandbox": ", ".join(sorted({r.sandbox for r in records})) or frozen.sandbox,
        "Platform": "Python {python}, {system}, {architecture}".format(**frozen.runner),
        "Runner": "{version}, {fingerprint}".format(**frozen.runner),
    }
    return [Fact(label, value) for label, value in facts.items() if value]
