"""The independent reviewer: run last, unconfined, among the baseline's files."""

import json

from improvement.base import disk
from improvement.changes.patch import file_patch, same_content, texts
from improvement.model.codec import encode
from improvement.model.record import Outcome, Reviewed
from improvement.round import failures
from improvement.round.context import Context
from improvement.round.execution import fresh_seed
from improvement.trees.snapshot import Delta
from improvement.verdict import plan


def review(context: Context, delta: Delta, note: str | None) -> Outcome | None:
    contract = context.contract
    if not contract.review:
        return None
    context.clock.announce("review")
    changes = context.store.changes(delta)
    # One NUL byte in a comment would hide a source from the diff.
    unreadable = [c for c in changes if c.new and not same_content(c) and texts(c) is None]
    for change in unreadable:
        if change.old and texts(change._replace(new=None)):
            problem = f"{change.path} has become binary or too large for the reviewer to read"
            return Outcome("review", f"{problem}; keep it text")
    patch = b"".join(file_patch(change, complete=False).text for change in changes)
    results = encode(plan.figures(context.journal.series, context.summary)) | {"note": note}
    brief = {
        "objective": contract.objective,
        "diff": patch.decode("utf-8", "replace"),
        "unreadable": [change.path for change in unreadable],
        "results": results | ({"holdout": "pass"} if contract.holdout else {}),
    }
    stdin = f"{context.cache.folder}/review.json"
    disk.remove(stdin)
    disk.create(stdin, [json.dumps(brief).encode()])
    context.executor.leave_sandbox()
    side, argv = context.sides.reviewer(), contract.review.argv
    ran = context.executor.run(side, "review", argv, "review.log", fresh_seed(), stdin=stdin)
    symptom, said = failures.of_process(ran, "review", contract.limits), failures.describe(ran)
    context.journal.note_review(Reviewed(not symptom, said.exit_code, said.output))
    if not symptom:
        return None
    advice = "answer its reasons, in `failure`, or cure it and use --retry"
    return Outcome("review", f"the reviewer did not approve: it {symptom.what}; {advice}", said)
