"""The files in a state directory that are for people and for Git. They are not evidence."""

README = """\
# Evidence of an improvement-runner campaign

An agent proposed changes to a project. The runner tested and measured each against a frozen
contract, and recorded it here. Edit nothing: the evidence is checksummed.

    improvement-runner verify --state .                       # is it whole, and right?
    improvement-runner report --state . --out ../report.html  # what happened
    improvement-runner export --state . --tree ../best        # the winning code

| Where | What |
|---|---|
| `frozen.json` | The contract, and what else was fixed at the start. |
| `rounds/NNN/` | A round's verdict and samples (`round.json`), its `change.patch`, and its logs. |
| `snapshots/baseline.tar` | The baseline's files. `baseline.json` has each one's SHA-256. |
| `snapshots/objects/` | The files that the rounds changed, each named by its SHA-256. |
| `generations/` | After `init --parent`: the earlier contracts, which judged the earlier rounds. |
| `state.json` | The budget spent, and the best round so far. |

A round's tree is the baseline with the record's `candidate.changes` laid over it, where `null` is a
deletion. `previous` is the SHA-256 of the record before, and that of the newest record is the head.
A round with only `open.json` is running or was interrupted. `lock` and `*.tmp` are not evidence.

Before you pass it on: it holds the project's source, the output of its commands, and the holdout if
there is one, so keep it from the agent. Of files that Git's rules ignored when the campaign began,
well-known credential files and files refused for their scope, it has at most the name and hash.
"""

COMPANIONS = {
    "README.md": README,
    ".gitignore": "# Git must take the logs too, whatever else it ignores.\n!*\n/lock\n*.tmp\n",
    ".gitattributes": "# Every byte is checksummed.\n* -text -ident -working-tree-encoding\n",
}
