"""One round on the record, from the candidate's checkout to the appended record."""

from improvement.base import interrupts, machine
from improvement.base.errors import Stop, as_stop
from improvement.model.record import Candidate, Machine, Outcome, Record
from improvement.round import admit, failures, output, surroundings, versions
from improvement.round.compare import measure_head, ready_head
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.holdout import win_holdout
from improvement.round.look import look
from improvement.round.measure import check_untouched, check_usage_is_counted
from improvement.round.ready import ready_candidate, ready_control, ready_warm_candidate
from improvement.round.rebuild import check_generated
from improvement.round.review import review
from improvement.round.win import soak, win
from improvement.state import ledger
from improvement.state.campaign import INTERRUPTED
from improvement.state.ledger import Ledger
from improvement.trees.snapshot import Delta
from improvement.verdict import cautions, comparison, plan


def referee(
    context: Context, book: Ledger, note: str | None, author: str | None, retry: bool
) -> Record:
    """A `Stop` means that no round was opened."""
    delta = admit.take_candidate(context, check_baseline=True)
    if tried := book.tried.get(context.store.fingerprint(delta)):
        _refuse_duplicate(context, context.campaign.record(tried[0]), retry)
    assert context.checkout
    commit, dirty = surroundings.git_state(context.checkout)
    candidate = Candidate(context.checkout, commit, context.store.fingerprint(delta), delta, dirty)
    return play(context, book, candidate, note, author, retry)


def play(
    context: Context,
    book: Ledger,
    candidate: Candidate,
    note: str | None,
    author: str | None,
    retry: bool,
) -> Record:
    opening = book.open_round(_opening(context, candidate, note, author), context.store)
    try:
        try:
            outcome = _play(context, candidate.changes, opening.note, retry)
        finally:
            interrupts.hold()
    except (Exception, KeyboardInterrupt) as error:
        stop = as_stop(error)
        reason = INTERRUPTED if stop.code == "interrupted" else stop.reason
        outcome = Outcome(stop.code, reason, stop.details.get("failure"))
    outcome = output.masked_outcome(outcome, context.executor.secrets)
    return book.close_round(_with_findings(context, opening.ended(outcome, context.clock.spent())))


def _refuse_duplicate(context: Context, earlier: Record, retry: bool) -> None:
    reason = f"round {earlier.round} already tried this tree ({earlier.code})"
    if plan.is_final(earlier):
        reason += ", and a luckier run would not undo what it saw; fix the cause in the tree"
    elif retry:
        return
    elif earlier.round != context.incumbent and earlier.candidate.changes:
        reason += "; change it, or spend a round with --retry"
    else:
        reason += "; change it"
    raise Stop("duplicate", reason, round=earlier.round)


def _play(context: Context, delta: Delta, note: str | None, retry: bool) -> Outcome:
    if refusal := admit.unchanged(context, delta) or admit.refusal(context, delta):
        return refusal
    control = ready_control(context, context.incumbent)
    _ask_versions(context, control)
    is_comparison = bool(context.contract.comparison)
    if not (retry or is_comparison) and (refusal := _shortcut(context, delta, control)):
        return refusal
    candidate = (ready_head if is_comparison else ready_candidate)(context, delta, control)
    if isinstance(candidate, Outcome):
        return candidate
    controls = {context.incumbent: control}
    return (
        (None if retry else look(context, control, candidate))
        or (
            measure_head(context, control, candidate, delta)
            if is_comparison
            else _win_benchmark(context, controls, candidate)
        )
        or win_holdout(context, controls, candidate)
        or _rehash(context, [*controls.values(), candidate])
        or (check_generated(context, candidate) if context.contract.is_strict else None)
        or check_usage_is_counted(context, candidate)
        or review(context, delta, note)
        or _accept(context, candidate)
    )


def _ask_versions(context: Context, control: Side) -> None:
    """In the control's workspace, since a project can choose its own toolchain."""
    if not context.journal.checks:
        return
    found = {}
    for name, argv in versions.questions(context.contract).items():
        ran = context.executor.run(control, "versions", argv, "versions.log", 0)
        if ran.finished.exit_code == 0 and (
            version := versions.in_answer(failures.describe(ran).output)
        ):
            found[name] = version
    control.workspace.reset()
    context.journal.note_versions(found)


def _shortcut(context: Context, delta: Delta, control: Side) -> Outcome | None:
    """An incremental build may be stale, so it can turn a candidate away and do nothing else."""
    if side := ready_warm_candidate(context, delta, control):
        taken = win(context, plan.shortcut(context.contract, context.incumbent), control, side)
        # The control is discarded if the candidate has changed its files.
        if isinstance(taken, Outcome) and (taken.code == "no_gain" or not control.workspace.passed):
            return taken
    return None


def _win_benchmark(context: Context, controls: dict[int, Side], candidate: Side) -> Outcome | None:
    """Adds the baseline to `controls` if the candidate gets as far as meeting it."""
    contract, control = context.contract, controls[context.incumbent]
    first = win(context, plan.proof(contract, "benchmark", context.summary), control, candidate)
    if isinstance(first, Outcome):
        return first
    won = [first]
    if plan.needs_baseline(contract, first, context.summary):
        controls[0] = ready_control(context, 0, "baseline")
        second = win(context, plan.against_baseline(contract, "benchmark"), controls[0], candidate)
        if isinstance(second, Outcome):
            return second
        won.append(second)
    return soak(context, won, control, candidate)


def _rehash(context: Context, sides: list[Side]) -> Outcome | None:
    context.clock.announce("rehashing")
    return check_untouched(context, sides, by_content=True)


def _accept(context: Context, candidate: Side) -> Outcome:
    context.clock.left()
    context.sides.keep(candidate)
    if context.contract.comparison:
        return Outcome("gain_proven", comparison.reason(context.contract, context.journal.series))
    won = next(filter(plan.decides, context.journal.series))  # the first is against the control
    return Outcome("gain_proven", plan.compared(won))


def _opening(
    context: Context, candidate: Candidate, note: str | None, author: str | None
) -> Record:
    known = context.frozen.programs | context.summary.programs
    return Record(
        note=output.masked(note, context.executor.secrets),
        author=output.masked(author, context.executor.secrets),
        started=ledger.now(),
        seconds=context.clock.spent(),
        control=context.incumbent,
        sandbox=context.tier,
        rss_floor_bytes=context.executor.rss_floor_bytes,
        programs={name: now for name, now in context.programs.items() if name not in known},
        candidate=candidate,
        machine=Machine(machine.processor(), machine.cores(), machine.load()),
    )


def _with_findings(context: Context, record: Record) -> Record:
    journal = context.journal
    return record._replace(
        machine=record.machine
        and record.machine._replace(load=record.machine.load + machine.load()),
        waited=round(context.clock.waited, 1) or None,
        versions=journal.versions,
        checks=journal.checks,
        series=journal.series,
        look=journal.look,
        review=journal.review,
        cautions=cautions.of_round(context.contract, record._replace(series=journal.series)),
        holdout=plan.holdout_result(context.contract, journal.series, context.summary, record.code),
        **plan.figures(journal.series, context.summary)._asdict(),
    )
