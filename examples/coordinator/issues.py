"""Tasks from the JSON that `gh issue list --json` writes.

Anyone can write an issue, so its text is only ever passed on as JSON on a command's input, and
never in a command line, a file name or the contract.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC, date, datetime

FIELDS = "number,title,body,labels,assignees,createdAt"  # state and reactionGroups are optional
WANTED = ("regression", "performance")  # an issue needs one of these labels; the first ranks higher
UNWANTED = {"blocked", "duplicate", "invalid", "question", "wontfix"}
ASSESSED, RERANKED = 10, 3
COOLDOWN_DAYS, MAX_ATTEMPTS = 7, 3
MAX_TITLE, MAX_BODY = 256, 8000  # characters
COMMAND_SECONDS = 600


def read(file):
    """The issues that are open, unassigned and suitably labelled, in the order of the rules."""
    try:
        listed = json.loads(file.read_bytes())  # from bytes, it accepts a BOM and UTF-16
    except (OSError, ValueError, RecursionError) as error:
        halt(f"{file} cannot be read as JSON: {error}")
    if not isinstance(listed, list):
        halt(f"{file} must hold a list, as `gh issue list --json {FIELDS}` writes")
    found = {}
    for place, entry in enumerate(listed, 1):
        try:
            issue, rank = describe(entry)
        except (AttributeError, KeyError, TypeError, ValueError):
            halt(f"entry {place} of {file} is not as `gh issue list --json {FIELDS}` writes it")
        if rank:
            found[issue["number"]] = rank, issue
    return [issue for _, issue in sorted(found.values(), key=lambda pair: pair[0])]


def describe(entry):
    """What the commands are told of an issue, and its rank, or None if the rules leave it out."""
    number, labels = entry["number"], {label["name"].lower() for label in entry["labels"] or []}
    if type(number) is not int or not 0 < number < 10**9:
        raise ValueError(number)
    title, body = entry["title"].strip(), (entry["body"] or "").strip()
    issue = {"number": number, "title": title[:MAX_TITLE], "body": body[:MAX_BODY]}
    reactions = entry.get("reactionGroups") or []
    votes = sum(one["users"]["totalCount"] for one in reactions if one["content"] == "THUMBS_UP")
    opened = datetime.fromisoformat(entry["createdAt"]).timestamp()
    wanted = [place for place, label in enumerate(WANTED) if label in labels]
    is_free = not entry["assignees"] and entry.get("state", "OPEN").upper() == "OPEN"
    suits = is_free and wanted and not labels & UNWANTED
    return issue, (wanted[0], -votes, opened, number) if suits else None


def task_of(issue):
    return f"issue {issue['number']}"


def take_next(options, journal):
    """Today's issue, or None. The caller holds the lock on the work folder."""
    folder, today = options.work / "taken", datetime.now(UTC).date()
    folder.mkdir(exist_ok=True)
    marks = [mark.name.split("-issue-") for mark in sorted(folder.glob("*-issue-*"))]
    days_ago = {int(number): (today - date.fromisoformat(day)).days for day, number in marks}
    if any(days <= 0 for days in days_ago.values()):
        print("an issue has been taken today already")
        return None
    fixed = {entry["task"] for entry in journal if entry["outcome"] == "kept"}
    attempts = Counter(entry["task"] for entry in journal if entry["outcome"] != "halted")
    worth_trying = [
        issue
        for issue in read(options.issues)
        if task_of(issue) not in fixed
        and attempts[task_of(issue)] < MAX_ATTEMPTS
        and days_ago.get(issue["number"], COOLDOWN_DAYS) >= COOLDOWN_DAYS
    ]
    if not (issue := choose(worth_trying[:ASSESSED], options)):
        print("no issue is worth taking today")
        return None
    # Before the work, so that a run that is killed has still had its turn.
    (folder / f"{today}-issue-{issue['number']}").touch()
    print(f"taking {task_of(issue)}: {json.dumps(issue['title'])}", flush=True)
    return issue


def choose(issues, options):
    """Each issue is assessed alone, so that its text cannot sway the score of another."""
    objective, assessed = options.contract["objective"], []
    for issue in issues:
        name = f"--assessor, on {task_of(issue)},"
        answer = ask(name, options.assessor, {"objective": objective, "issue": issue})
        score = answer.get("score") if isinstance(answer, dict) else None
        if type(score) not in (int, float) or not 0 <= score <= 10:
            halt(f'{name} must print {{"score": 0 to 10}}, not {json.dumps(answer)[:200]}')
        if score:
            reason = str(answer.get("reason", ""))[:MAX_BODY]
            assessed.append(issue | {"score": score, "reason": reason})
    best = sorted(assessed, key=lambda issue: -issue["score"])[:RERANKED]
    if not best:
        return None
    order = ask("--reranker", options.reranker, {"objective": objective, "issues": best})
    numbers = [issue["number"] for issue in best]
    if not isinstance(order, list) or any(type(n) is not int or n not in numbers for n in order):
        said = json.dumps(order)[:200]
        halt(f"--reranker must print a list of numbers from {numbers}, not {said}")
    return next((issue for issue in issues if [issue["number"]] == order[:1]), None)


def ask(name, command, question):
    """It runs in an empty folder, as the clone holds the holdout."""
    pipes = {"input": json.dumps(question).encode(), "stdout": subprocess.PIPE}
    try:
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(command, cwd=folder, timeout=COMMAND_SECONDS, check=True, **pipes)
        return json.loads(done.stdout)
    except (OSError, subprocess.SubprocessError) as error:
        halt(f"{name} failed: {error}")
    except (ValueError, RecursionError):
        halt(f"{name} must print JSON, not {done.stdout[:200]!r}")


def halt(problem):
    sys.exit(f"halted, with no issue taken: {problem}")
