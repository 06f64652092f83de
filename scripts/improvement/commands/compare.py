"""`compare`: two versions, one round, one answer."""

import math
import os
import shlex
import tempfile
from functools import partial

from improvement.base import disk, interrupts
from improvement.base.errors import Json, Stop
from improvement.commands.evaluate import run as evaluate
from improvement.compare import sides, terms
from improvement.compare.sides import Sides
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
    if out:
        output.make_way(out, state and os.path.realpath(state))
    given = read_contract(contract) if contract else None
    command = shlex.join(given.benchmark.argv) if given else benchmark or ""
    scratch, names = os.path.realpath(tempfile.mkdtemp(prefix="compare-")), [base, head]
    try:
        found = sides.find(base, head, command, given.shared_paths if given else [], scratch)
        names = found.names
        campaign = _compare(found, given, max_loss, claim, state or f"{scratch}/state")
        reply = comparison.reply(campaign, is_kept=bool(state))
    except Stop as stop:
        if stop.code == "usage":
            raise
        reply = comparison.in_its_words(replies.of_stop(stop))
    finally:
        disk.remove(scratch)
    if out:
        output.write_file(out, [comment.render(reply, names, command).encode()])
    return reply


def _compare(
    found: Sides, given: Contract | None, max_loss: float, claim: float | None, state: str
) -> Campaign:
    def play(contract: Contract) -> Campaign:
        freeze(terms.applied(contract, found, max_loss, claim), found.base, state)
        reply = evaluate(state, found.head, " against ".join(found.names[::-1]), None, False)
        if "evidence" not in reply:
            raise Stop(reply["code"], reply["reason"])
        return Campaign(state)

    if given:
        return play(given)
    drafted = partial(terms.drafted, found, Clock([progress.show]), is_strict=claim is not None)
    if claim is None:
        # Few tests need a correction, and to watch them is to run them once more.
        campaign = play(drafted(watching_tests=False))
        if campaign.record(1).code != "control_failed":
            return campaign
        disk.remove(state)
        interrupts.install()  # which the end of a round has held off
    return play(drafted(watching_tests=True))
