"""`calibrate`: before freezing, does the contract work, and how noisy is it?"""

import os
from functools import partial

from improvement.base import disk
from improvement.base.amounts import amount
from improvement.base.errors import Json, Stop
from improvement.calibrate import forecast, measures
from improvement.calibrate.answers import Answers
from improvement.calibrate.attempt import Knowledge, Tried, attempt, until_sound
from improvement.calibrate.cures import Corrections
from improvement.round.clock import Clock
from improvement.round.freeze import read_contract
from improvement.templates.draft import encoded
from improvement.templates.passes import PASSES
from improvement.templates.tools import TOOLS
from improvement.views import progress, replies


def run(contract: str, baseline: str, fix: bool = False) -> Json:
    read_contract(contract)  # so that a fault in it is named as `init` would
    corrections = Corrections(disk.read(contract), fix=fix)
    once = partial(attempt, corrections, Answers(TOOLS), Knowledge(TOOLS, PASSES))
    try:
        reply = _reply(
            until_sound(corrections, baseline, Clock([progress.show]), once), corrections
        )
    except Stop as stop:
        corrections.refuse_unless_fixing()
        stop.details |= _fixed(corrections)
        raise
    finally:
        if fix and corrections.made:
            _replace(os.path.realpath(contract), encoded(corrections.document))
    return reply | _fixed(corrections)


def _reply(tried: Tried, corrections: Corrections) -> Json:
    contract, warnings = corrections.contract, corrections.warnings
    figures = forecast.of_noise(contract, tried.series["benchmark"], warnings)
    seconds = forecast.of_time(contract, tried.series, tried.preparing, warnings)
    smallest = figures["smallest_gain"]
    reason = "the contract works; " + (
        f"a gain of {amount(smallest, contract.benchmark.relative)} or more can be proven"
        if smallest
        else "no noise was seen, so any gain can be proven"
    )
    reply = {"status": "ok", "reason": reason, **figures, "seconds": seconds, "sandbox": tried.tier}
    if gains := measures.smallest_gains(contract, tried.clocks):
        reply["smallest_gains"] = replies.rounded(gains, 3)
    return reply | ({"warnings": list(dict.fromkeys(warnings))} if warnings else {})


def _fixed(corrections: Corrections) -> Json:
    fixed = dict.fromkeys(cure.told for cure in corrections.made)
    return {"fixed": [*fixed]} if fixed else {}


def _replace(file: str, content: bytes) -> None:
    """Whole or not at all, since it may be the user's only copy."""
    new = f"{file}.{os.getpid()}.new"
    disk.create(new, [content], os.stat(file).st_mode & 0o777)
    disk.rename(new, file)
