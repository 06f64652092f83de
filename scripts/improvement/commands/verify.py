"""`verify`: the audit's findings as a reply."""

import re
from contextlib import suppress

from improvement.audit.heads import may_hold
from improvement.audit.walk import Audit
from improvement.base import disk
from improvement.base.errors import Json, Stop
from improvement.state.campaign import Campaign
from improvement.state.records import round_folder


def run(state: str, head: str | None) -> Json:
    if head and not re.fullmatch("[0-9a-f]{64}", head := head.strip().lower()):
        raise Stop("usage", "--head takes all 64 hex digits of a reply's `head`, and nothing else")
    if head and disk.names_in(state) and not may_hold(state, head):
        raise _mismatch(state, head)
    try:
        campaign = Campaign(state)
    except Stop as stop:
        if stop.code != "corrupt":
            raise
        raise _damaged({stop.details["file"]: stop.reason}, False, []) from None
    audit = Audit(campaign)
    if audit.damage and audit.was_overtaken():
        audit = Audit(campaign)
    heads = audit.heads | {state.head: state.records for state in audit.summaries}
    newest = audit.summaries[-1]
    pinned = {"pinned_rounds": heads[head]} if head and head in heads else {}
    if audit.damage:
        raise _damaged(audit.damage, audit.baseline_is_sound, audit.sound_rounds, **pinned)
    if head and not pinned:
        raise _mismatch(state, head)
    reason = f"every checksum matches, and {newest.records} rounds were recomputed"
    if campaign.contract.env.pass_:
        reason += "; output in which a value of env.pass is masked was not read again"
    if head and (later := newest.records - heads[head]):
        reason += f"; the last {later} came after the head that you gave"
    if head in audit.heads:
        reason += "; that head is an earlier generation's, so it does not pin today's contract"
    if campaign.has(round_folder(newest.records + 1)):
        reason += f"; round {newest.records + 1} is still open, or was cut off"
    return {
        "status": "ok",
        "reason": reason,
        "rounds": newest.records,
        "incumbent": newest.control or None,
        **pinned,
        "head": newest.head,
    }


def _mismatch(state: str, head: str) -> Stop:
    reason = "no record has that head: the history was rolled back or rewritten"
    reason += ", or it is another campaign's"
    with suppress(Stop):
        if earlier := Campaign(state).frozen.before_rebase:
            reason += f", or it is from before the rebase and belongs to {earlier[-1].state}"
        for number, generation in enumerate(earlier, 1):
            if generation.head == head:
                reason = (
                    f"that head is an earlier generation's ({number}), whose rounds were left "
                    f"behind by a rebase; verify it with --state {generation.state}"
                )
    return Stop("head_mismatch", reason)


def _damaged(
    damage: dict[str, str], baseline_is_sound: bool, sound_rounds: list[int], **pinned: int
) -> Stop:
    file, reason = next(iter(damage.items()))
    return Stop(
        "corrupt",
        reason,
        file=file,
        problems=[reason.rpartition(";")[0] for reason in damage.values()][:30],
        sound={"baseline": baseline_is_sound, "rounds": _ranges(sound_rounds)},
        **pinned,
    )


def _ranges(numbers: list[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(f"{a}-{b}" if a < b else f"{a}" for a, b in runs) or "none"
