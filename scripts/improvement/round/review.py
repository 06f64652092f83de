"""The independent reviewer: run last, unconfined, among the baseline's files."""

import json

from improvement import process
from improvement.base import disk
from improvement.base.errors import Json, Stop
from improvement.changes.change import Change
from improvement.changes.patch import file_patch, same_content, texts
from improvement.round import failures
from improvement.round.execution import Side, fresh_seed
from improvement.round.trial import Trial
from improvement.trees.snapshot import Delta


def review(trial: Trial, delta: Delta, results: Json) -> None:
    trial.clock.announce("review")
    changes = trial.store.changes(delta)
    patch = b"".join(file_patch(change, complete=False).text for change in changes)
    brief = {
        "objective": trial.contract["objective"],
        "diff": patch.decode("utf-8", "replace"),
        "unreadable": _unreadable(changes),
    }
    stdin = f"{trial.slot.folder}/review.json"
    disk.remove(stdin)
    disk.create(stdin, [json.dumps(brief | {"results": results}).encode()])
    trial.executor.launcher.close()
    trial.executor.launcher = process.start(trial.contract["sandbox"] | {"enabled": False})
    # A reviewer that lies in the tree must be the frozen one, not the candidate's.
    space = trial.copy("reviewer")
    space.tidy()
    space.become(trial.concealed)
    trial.show(space)
    side, argv = Side("reviewer", space), trial.contract["review"]["argv"]
    ran = trial.executor.run(side, argv, "review.log", fresh_seed(), stdin=stdin)
    problem = failures.of_process(ran, "review", trial.contract["limits"])
    said = failures.describe(ran, "review")
    trial.findings["review"] = {
        "approved": not problem,
        "exit_code": said["exit_code"],
        "reasons": said["output"],
    }
    if problem:
        advice = "answer its reasons, in `failure`, or cure it and use --retry"
        raise Stop(
            "review", f"the reviewer did not approve: it {problem[1]}; {advice}", failure=said
        )


def _unreadable(changes: list[Change]) -> list[str]:
    """Files whose content the diff does not show. One NUL byte in a comment would hide a source."""
    hidden = [c for c in changes if c.new and not same_content(c) and texts(c) is None]
    for change in hidden:
        if change.old and texts(change._replace(new=None)):
            problem = f"{change.path} has become binary or too large for the reviewer to read"
            raise Stop("review", f"{problem}; keep it text")
    return [change.path for change in hidden]
