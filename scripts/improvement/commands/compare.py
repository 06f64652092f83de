"""`compare`: two versions, one round, one answer."""

import math
import os
import shlex
import shutil
import tempfile
from functools import partial

from improvement.base import disk, interrupts
from improvement.base.amounts import listed
from improvement.base.errors import Json, Stop
from improvement.commands.evaluate import run as evaluate
from improvement.compare import sides, terms
from improvement.compare.sides import Sides
from improvement.compare.terms import Flags
from improvement.model.contract import Contract
from improvement.round.clock import Clock
from improvement.round.freeze import freeze, read_contract
from improvement.state.campaign import Campaign
from improvement.views import comment, comparison, output, progress, replies


def run(
    base: str,
    head: str,
    benchmark: str | None,
    contract: str | None,
    claim: float | None,
    max_loss: float | None,
    state: str | None,
    out: str | None,
) -> Json:
    max_loss = 0.05 if max_loss is None else max_loss
    if not 0 <= max_loss < 1:
        raise Stop("usage", "--max-loss takes a fraction from 0 up to 1; 0.05 is 5%")
    if claim is not None and not 0 <= claim < math.inf:
        raise Stop("usage", "--claim takes a gain as a fraction; 0.15 is 15%")
    if state and disk.names_in(state):
        raise Stop("state_exists", f"{state} is not empty; give --state a new directory")
    if state:
        os.makedirs(state, exist_ok=True)  # so that a place that cannot be written fails early
    if out:
        output.make_way(out, state and os.path.realpath(state))
    given = read_contract(contract) if contract else None
    command = shlex.join(given.benchmark.argv) if given else benchmark or ""
    scratch, found = os.path.realpath(tempfile.mkdtemp(prefix="compare-")), None
    try:
        found = sides.find(base, head, command, given.shared_paths if given else [], scratch)
        reply = _compare(found, given, Flags(max_loss, claim), scratch, state)
    except Stop as stop:
        if stop.code == "usage":
            raise
        reply = comparison.in_its_words(replies.of_stop(stop))
    finally:
        disk.remove(scratch)
    if found and found.is_new and reply["code"] == "control_failed":
        reply["reason"] += "; if it lacks part of HEAD's new benchmark, commit that to BASE first"
    if out:
        names = found.names if found else [base, head]
        output.write_file(out, [comment.render(reply, names, command).encode()])
    return reply


def _compare(
    found: Sides, given: Contract | None, flags: Flags, scratch: str, state: str | None
) -> Json:
    warnings = []
    if found.brought:
        warnings.append(f"for lack of its own, BASE ran HEAD's {listed(found.brought)}")
    drafted = partial(terms.drafted, found, flags, Clock([progress.show]), warnings)
    # Few tests need a correction, and to watch them is to run them once more.
    is_watched = bool(given) or flags.is_strict
    played = _play(given or drafted(watching_tests=is_watched), found, flags, scratch)
    if played[0].record(1).code == "control_failed" and not is_watched:
        try:
            played = _play(drafted(watching_tests=True), found, flags, scratch)
        except Stop as stop:
            if stop.code != "control_failed":  # of which the first try has the evidence
                raise
    answers = [comparison.reply(each, warnings, is_kept=bool(state)) for each in played]
    worst = comparison.least_favourable(answers, is_strict=flags.is_strict)
    if state:
        interrupts.hold()
        shutil.copytree(played[answers.index(worst)].folder, state, dirs_exist_ok=True)
    return worst


def _play(contract: Contract, found: Sides, flags: Flags, scratch: str) -> list[Campaign]:
    played = []
    for each in terms.applied(contract, found, flags):
        state = tempfile.mkdtemp(dir=scratch)
        freeze(each, found.base, state)
        reply = evaluate(state, found.head, " against ".join(found.names[::-1]), None, False)
        if "evidence" not in reply:
            raise Stop(reply["code"], reply["reason"])
        played.append(Campaign(state))
        if reply["code"] == "interrupted":
            return played[-1:]
        interrupts.install()  # which the end of a round has held off
    return played
