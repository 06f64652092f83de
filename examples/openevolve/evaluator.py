"""An evaluator for openevolve: `screen` ranks every program, and `evaluate` confirms the best.

IMPROVEMENT_STATE names the campaign, and `improvement-runner` must be on the PATH. To confirm:

    python3 evaluator.py openevolve_output/best/best_program.py

Confirm only after the search, since an accepted round becomes the control for later screens.
`combined_score` is the screen's gain, and `feedback`, which openevolve puts into later prompts, is
its reason. A refused program scores below any loss. For a task of your own, change PROGRAM.

The example task bets on a synthetic series. Its contract's `editable_regions` refuses edits outside
the evolve block, and `denied_patterns` refuses imports, which stops slips but not a determined
cheat. `max_ratio` refuses a program that memorises the visible period, and the holdout one that is
tuned to it.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = "strategy.py"  # where the evolved file lies in the tree
REFUSED = -1e6  # gains are signed, so zero would rank a broken program above a poor one


def evaluate(program_path):
    """Never raises: openevolve would run it again, and the model would learn nothing."""
    try:
        reply = submit("screen", program_path)
    except Exception as error:
        return {"combined_score": REFUSED, "feedback": f"the evaluator failed: {error}"}
    if reply["status"] == "ok":
        return {"combined_score": float(reply["gain"]), "feedback": reply["reason"]}
    output = reply.get("failure", {}).get("output", "")
    feedback = f"{reply['code']}: {reply['reason']}\n{output}"
    return {"combined_score": REFUSED, "feedback": feedback.strip()}


def submit(command, program_path, *flags):
    """Puts the program into a copy of the baseline, and returns the command's reply."""
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "tree")
        exported = runner("export", "--round=0", f"--tree={tree}")
        if exported["status"] != "ok":
            return exported
        # openevolve strips the last newline, which would be a change outside the editable region.
        (tree / PROGRAM).write_bytes(Path(program_path).read_bytes().rstrip() + b"\n")
        return runner(command, f"--candidate={tree}", *flags)


def runner(command, *flags):
    argv = ["improvement-runner", command, f"--state={os.environ['IMPROVEMENT_STATE']}", *flags]
    return json.loads(subprocess.run(argv, stdout=subprocess.PIPE).stdout)


if __name__ == "__main__":
    if len(sys.argv) != 2 or "IMPROVEMENT_STATE" not in os.environ:
        sys.exit(__doc__)
    verdict = submit("evaluate", sys.argv[1], "--author=openevolve", f"--note={sys.argv[1]}")
    print(json.dumps(verdict))
    sys.exit(verdict["status"] != "accepted")
