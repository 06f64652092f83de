"""Tasks from a JSON Lines log. A line is {"failure": NAME, "source": WHO MET IT, "input": ANY}.

The next task is the failure that most sources met, among those logged twice or more, not yet fixed,
and tried in fewer than three campaigns. --replay gets a JSON file of the logged inputs and prints
{"failed": N}. It becomes the benchmark, and a `fails_on_baseline` gate, so a failure that cannot be
reproduced gets no fix. The contract's own gates still apply, but not its guards or holdout.
"""

import json
import sys
from collections import Counter

MAX_ATTEMPTS = 3
INPUTS = "failing-inputs.json"
GATE = "the logged failure"


def read(log):
    failures = {}
    for number, line in enumerate(log.read_bytes().splitlines(), 1):
        try:
            event = json.loads(line)
            name, source, data = str(event["failure"]), str(event["source"]), event["input"]
        except (ValueError, KeyError, TypeError):  # such as a line that is still being written
            print(f"{log.name}, line {number}: not a failure, so skipped", file=sys.stderr)
            continue
        failure = failures.setdefault(name, {"name": name, "sources": set(), "inputs": []})
        failure["sources"].add(source)
        failure["inputs"].append(data)
    return failures.values()


def next_task(log, journal):
    """The recurring failure that most sources met, unless it is fixed or has beaten us enough."""
    fixed = {entry["task"] for entry in journal if entry["outcome"] == "kept"}
    attempts = Counter(entry["task"] for entry in journal)
    worth_trying = [
        failure
        for failure in read(log)
        if len(failure["inputs"]) > 1
        and failure["name"] not in fixed
        and attempts[failure["name"]] < MAX_ATTEMPTS
    ]
    return max(worth_trying, key=lambda f: (len(f["sources"]), len(f["inputs"])), default=None)


def not_reproduced(reply):
    """This error ends only its own campaign. Any other command that fails needs a person."""
    failure = reply.get("failure", {})
    passed = failure.get("stage") == f"gate {GATE}" and failure["exit_code"] == 0
    return reply["code"] == "control_failed" and passed


def contract_for(failure, contract, replay, baseline):
    """Keeps the scope and the gates, and measures how many of the logged inputs still fail.

    The inputs are data in a protected file: nothing from the log is run as a command.
    """
    (baseline / INPUTS).write_text(json.dumps(failure["inputs"]))
    argv = [*replay, INPUTS]
    gate = {"argv": argv, "expect_stdout": '"failed": *0\\b', "fails_on_baseline": True}
    own = contract["gates"]  # a list, or an object from name to command
    kept = {key: value for key, value in contract.items() if key not in ("guards", "holdout")}
    return kept | {
        "objective": f"Fix {failure['name']}, which the inputs in {INPUTS} cause",
        "source_paths": [*contract["source_paths"], INPUTS],
        "protected_paths": [*contract["protected_paths"], INPUTS],
        "gates": own | {GATE: gate} if isinstance(own, dict) else [*own, {"name": GATE} | gate],
        "benchmark": {
            "argv": argv,
            "metric": "failed",
            "direction": "lower",
            "min_absolute_gain": 1,
            "repeats": 3,
            "noise": "normal",
            "exclusive": False,
        },
    }
