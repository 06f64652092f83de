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
| `snapshots/` | The baseline, and the files that the rounds changed. |
| `generations/` | After `init --parent`: the earlier contracts, which judged the earlier rounds. |
| `state.json` | The budget spent, and the best round so far. |

Before you pass it on: it holds the project's source, the output of its commands, and the holdout if
there is one, so keep it from the agent. Of files that Git's rules ignored when the campaign began,
well-known credential files and files refused for their scope, it has at most the name and hash.
"""

COMPANIONS = {
    "README.md": README,
    ".gitignore": "# Git must take the logs too, whatever else it ignores.\n!*\n/lock\n*.tmp\n",
    ".gitattributes": "# Every byte is checksummed.\n* -text -ident -working-tree-encoding\n",
}
