"""A starting point for a coordinator: propose, evaluate, review, apply, recheck.

It works in a scratch clone and never pushes. `improvement-runner` and `git` must be on the PATH.

Name the agents by absolute paths, and put a reviewer's API key in the contract's `env.pass`. Each
baseline is a clone of --repo, so it has only what is committed, and links to the `shared_paths`.

A winner is committed on the branch `improvements`, and merging that is yours. Each outcome goes
into journal.jsonl, from which a later run continues: `kept`, `reverted` (the second one halts),
`conflict`, `no_winner`, or `halted`, after an error or a failed check, with nothing reverted.
"""

import argparse
import json
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import failures
import issues

BRANCH = "improvements"
MAX_REVERTS = 2


def runner(command, **flags):
    options = [f"--{flag}={value}" for flag, value in flags.items()]
    done = subprocess.run(["improvement-runner", command, *options], stdout=subprocess.PIPE)
    reply = json.loads(done.stdout)
    if reply["status"] == "error" and not failures.not_reproduced(reply):
        sys.exit(f"halted: {command} said {json.dumps(reply)}")
    return reply


def git(folder, *arguments, check=True):
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(f"halted: git {arguments[0]} failed in {folder}\n{done.stdout}{done.stderr}")
    return done.returncode == 0


def printable(text):
    """A proposer may repeat what an issue says, escape codes and all."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def run_campaign(folder, task, proposer, history):
    """Gives each proposal a round, and adds it to `history`. Returns the winner's note, or None."""
    state, winner = folder / "state", None
    files = {"contract": folder / "contract.json", "baseline": folder / "baseline"}
    rounds = runner("init", state=state, **files)["campaign"]["rounds_left"]
    incumbent = 0
    for number in range(1, rounds + 1):  # a duplicate spends no round, so count proposals too
        tree = folder / f"candidate-{number}"
        runner("export", state=state, round=incumbent, tree=tree)  # leaves out the holdout
        brief = json.dumps(task | {"history": history}).encode()
        proposal = subprocess.run(proposer, cwd=tree, input=brief, stdout=subprocess.PIPE)
        if proposal.returncode:
            break
        note = printable(proposal.stdout.decode(errors="replace").strip()[-200:])
        reply = runner("evaluate", state=state, candidate=tree, note=note)
        history.append({"note": note, "reply": reply})
        print(f"  {note}\n    {reply['code']}: {printable(reply['reason'])}", flush=True)
        if reply["status"] == "accepted":
            incumbent, winner = reply["round"], note
        if reply["status"] == "error" or not reply["campaign"]["open"]:
            break
    return winner


def apply_winner(folder, clone, note):
    """Upstream may have moved during the campaign, so the gain is measured again where it lands."""
    state, patch = folder / "state", folder / "winner.patch"
    head = runner("export", state=state, patch=patch)["head"]
    git(clone, "pull", "--no-rebase", "--no-edit")
    if not git(clone, "apply", "--index", patch, check=False):
        return "conflict"
    git(clone, "commit", "-m", note or "Apply the winner", "-m", f"Evidence: head {head}")
    reply = runner("recheck", state=state, tree=clone)
    print(f"  recheck\n    {reply['code']}: {reply['reason']}", flush=True)
    if reply["code"] == "gone":
        git(clone, "revert", "--no-edit", "HEAD")
        return "reverted"
    if reply["status"] != "ok":
        sys.exit(f"halted: the last commit in {clone} needs a person's look: {json.dumps(reply)}")
    return "kept"  # `inconclusive` shows that the machine is noisy, not that the gain is gone


def link_shared_paths(contract, repo, baseline):
    """A clone lacks what Git ignores, such as .venv or node_modules."""
    for path in contract.get("shared_paths", []):
        if (repo / path).exists() and not (baseline / path).exists():
            (baseline / path).parent.mkdir(parents=True, exist_ok=True)
            (baseline / path).symlink_to(repo / path)


def work_on(failure, issue, options, clone, journal):
    folder = options.work / f"campaign-{len(list(options.work.glob('campaign-*'))) + 1:03}"
    git(clone, "pull", "--no-rebase", "--no-edit")
    git(clone, "clone", clone, folder / "baseline")
    contract = options.contract | {"review": {"argv": options.reviewer}}
    link_shared_paths(contract, options.repo, folder / "baseline")
    if failure:
        contract = failures.contract_for(failure, contract, options.replay, folder / "baseline")
    (folder / "contract.json").write_text(json.dumps(contract, indent=2))

    task, brief = contract["objective"], {"objective": contract["objective"]}
    if failure:
        task = failure["name"]
    elif issue:  # it steers the proposer, but has no say in what counts as a win
        task, brief["issue"] = issues.task_of(issue), issue
    print(f"{folder.name}: {contract['objective']}", flush=True)
    earlier = [attempt for entry in journal if entry["task"] == task for attempt in entry["rounds"]]
    history, outcome = list(earlier), "halted"
    try:
        winner = run_campaign(folder, brief, options.proposer, history)
        outcome = "no_winner" if winner is None else apply_winner(folder, clone, winner)
    finally:
        journal.append({"task": task, "outcome": outcome, "rounds": history[len(earlier) :]})
        with open(options.work / "journal.jsonl", "a") as file:
            print(json.dumps(journal[-1]), file=file)
    print(f"  {outcome}", flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    path, command = {"type": lambda text: Path(text).resolve()}, {"type": shlex.split}
    add = parser.add_argument
    add("--repo", **path, required=True, help="the Git repository to improve; it is only read")
    add("--contract", **path, required=True)
    add("--work", **path, required=True, help="holds the scratch clone, campaigns and journal")
    add("--proposer", **command, required=True, help="edits its working directory; prints a note")
    add("--reviewer", **command, required=True, help="reads the diff; approves with exit 0")
    add("--campaigns", type=int, default=1, help="the most campaigns to run now (default 1)")
    add("--failures", **path, help="a JSON Lines log to take tasks from")
    add("--replay", **command, help="counts the logged inputs that still fail")
    add("--issues", **path, help="a JSON file of open issues, to take one a day from")
    add("--assessor", **command, help="scores each of the top ten issues")
    add("--reranker", **command, help="puts the best three in order")
    options = parser.parse_args()
    if not bool(options.issues) == bool(options.assessor) == bool(options.reranker):
        parser.error("--issues, --assessor and --reranker go together")
    if options.issues and options.failures:
        parser.error("give --issues or --failures, not both")
    if bool(options.failures) != bool(options.replay):
        parser.error("--failures and --replay go together")
    if options.failures and not options.failures.is_file():
        parser.error(f"--failures {options.failures} is not a file")
    try:
        options.contract = dict(json.loads(options.contract.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        parser.error(f"--contract {options.contract} cannot be read as a JSON object: {error}")
    for key in ("objective", "source_paths", "protected_paths", "gates"):
        if key not in options.contract:
            parser.error(f"--contract lacks {key}")
    for name in ("proposer", "assessor", "reranker") if options.issues else ("proposer",):
        words = getattr(options, name)
        if not (words and Path(shutil.which(words[0]) or "").is_absolute()):
            parser.error(f"--{name} must start with a program on the PATH, or an absolute path")
    return options


def lock(work):
    """One run at a time. SQLite's lock works on every system, and ends with the process."""
    work.mkdir(parents=True, exist_ok=True)
    try:
        held = sqlite3.connect(work / "lock", timeout=0)
        held.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        sys.exit(f"halted: {work} is in use by another run, or cannot be locked ({error})")
    return held


def coordinate(options):
    clone, journal_file = options.work / "repo", options.work / "journal.jsonl"
    if not clone.exists():
        git(options.repo, "clone", options.repo, clone)
        git(clone, "switch", "--create", BRANCH, "--track", "origin/HEAD")
    journal_file.touch()
    journal = [json.loads(line) for line in journal_file.read_text().splitlines()]
    for _ in range(options.campaigns):
        halt_after_reverts(journal)
        failure = options.failures and failures.next_task(options.failures, journal)
        if options.failures and not failure:
            print("no recurring failure is left to try")
            break
        issue = options.issues and issues.take_next(options, journal)
        if options.issues and not issue:
            break
        work_on(failure, issue, options, clone, journal)
    halt_after_reverts(journal)
    print(f"what was kept is on the branch {BRANCH} of {clone}")


def halt_after_reverts(journal):
    if sum(entry["outcome"] == "reverted" for entry in journal) >= MAX_REVERTS:
        sys.exit(
            f"halted: {MAX_REVERTS} winners were reverted; find out why, then use a new --work"
        )


def main():
    options = parse_arguments()
    sys.stdout.reconfigure(errors="backslashreplace")
    with closing(lock(options.work)):
        coordinate(options)


if __name__ == "__main__":
    main()
