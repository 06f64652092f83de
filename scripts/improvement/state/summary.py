"""What `state.json` holds: the records folded into a size that does not grow. Pure."""

from improvement.model.contract import Limits
from improvement.model.record import Brief, Incumbent, Record, Summary
from improvement.verdict import memory

RECENT = 10


def initial(head: str, inherited: Summary | None = None) -> Summary:
    """The budget is fresh, and nothing is remembered of programs or samples."""
    if not inherited:
        return Summary(head, 0, 0, 0, 0.0, None, None, {}, [])
    return Summary(
        head, inherited.records, 0, 0, 0.0, inherited.incumbent, None, {}, inherited.recent
    )


def counts(record: Record) -> bool:
    """Whether a round is charged. Once there are samples it has had its chance of a false win."""
    if record.code == "control_failed" and record.format > 1:
        return False
    return record.status != "error" or any(s.pairs or s.warmup for s in record.series)


def advance(summary: Summary, record: Record, head: str) -> Summary:
    won, incumbent = record.status == "accepted", summary.incumbent
    if won:
        incumbent = Incumbent(record.round, record.gain_over_baseline or 0.0, record.candidate.tree)
    gain = record.look.gain if record.look and record.gain is None else record.gain
    brief = Brief(record.round, record.code, gain, (record.note or "")[:200])
    return Summary(
        head=head,
        records=record.round,
        rounds=summary.rounds + counts(record),
        no_gain=0 if won else summary.no_gain + counts(record),
        seconds=summary.seconds + record.seconds,
        incumbent=incumbent,
        sandbox=record.sandbox,
        programs=summary.programs | record.programs,
        recent=[*summary.recent, brief][-RECENT:],
        memory=memory.after(summary.memory, record._replace(counted=counts(record))),
    )


def spent(summary: Summary, limits: Limits) -> str | None:
    """The limit that has ended the campaign, if one has."""
    left = {
        "max_rounds": limits.max_rounds - summary.rounds,
        "max_no_gain": limits.max_no_gain - summary.no_gain,
        "wall_seconds": limits.wall_seconds - summary.seconds,
    }
    return next((limit for limit, rest in left.items() if rest <= 0), None)
