"""`compare` on commits of a real library, beside hyperfine's default runs. Linux.

MISTUNE=CLONE python -m tests.benchmarks.comparing [PART...], with a Python that has pytest.

CLONE is a clone of mistune, the Markdown parser; its release 3.1.4 is used. The benchmark renders
the README 100 times. A regression renders some of those twice, so many that the whole command
takes a tenth longer. "Loaded" adds three jobs that are busy and idle by turns.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from statistics import fmean, median

from tests.benchmarks.live import machine
from tests.benchmarks.rig import duration, heading, row, run_parts
from tests.support import RUNNER, write

TRIES = int(os.environ.get("TRIES", "20"))
ANSWERS = ("better", "same", "worse", "unsure")
BENCH = """import mistune
text = open("README.md").read()
render = mistune.create_markdown()
print(len({render(text) for _ in range(100)}))
"""
TWICE = """
_once, _calls = Markdown.__call__, iter(range(10**9))
Markdown.__call__ = lambda self, s: (next(_calls) < {} and _once(self, s), _once(self, s))[1]
"""
MODULE = "src/mistune/markdown.py"


def git(folder, *words):
    person = "-c user.name=n -c user.email=n@example.com".split()
    subprocess.run(["git", "-C", folder, *person, *words], check=True, capture_output=True)


def checkout(rig, addition):
    folder = rig.folder()
    git(rig.root, "clone", "--branch", "v3.1.4", os.environ["MISTUNE"], folder)
    write(folder, {"bench.py": BENCH})
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Add a benchmark")
    write(folder, {MODULE: (folder / MODULE).read_text() + addition})
    git(folder, "commit", "--allow-empty", "-am", "Change it")
    return folder


def hyperfine(rig, *folders):
    """Its seconds, and the second command's least time over the first's."""
    rig.time(sys.executable, "-m", "compileall", "-q", *(f"{folder}/src" for folder in folders))
    commands = [f"env -C {folder} PYTHONPATH=src {sys.executable} bench.py" for folder in folders]
    result = rig.folder()
    timed = rig.time("hyperfine", "--style", "none", "--export-json", result, *commands)
    old, new = (entry["min"] for entry in json.loads(result.read_bytes())["results"])
    return timed.seconds, new / old


def compare(rig, folder):
    """The reply, the seconds, and those of them that the two sides' tests took."""
    state = rig.folder()
    flags = "--benchmark", f"{sys.executable} bench.py", "--state", state
    timed = rig.time(sys.executable, RUNNER, "compare", "HEAD^", "HEAD", *flags, cwd=folder)
    assert timed.reply["code"] in ANSWERS, timed.reply
    checks = json.loads((state / "rounds/001/round.json").read_bytes())["checks"]
    return timed.reply, timed.seconds, sum(c["seconds"] for c in checks if c["kind"] == "gate")


def answers(rig, state):
    base = checkout(rig, "")
    twice = round(10 / (hyperfine(rig, base, checkout(rig, TWICE.format(100)))[1] - 1))
    heading(state, *ANSWERS, "Median change", "Pairs", "Time", "Of that, tests", "hyperfine")
    with machine(state, neighbours=3):
        for kind, addition in (("comment", ""), ("regression", TWICE.format(twice))):
            folders = [checkout(rig, f"{addition}# {number}\n") for number in range(TRIES)]
            replies, seconds, tests = zip(
                *(compare(rig, folder) for folder in folders), strict=True
            )
            codes = Counter(reply["code"] for reply in replies)
            rival = fmean(hyperfine(rig, base, folder)[0] for folder in folders[:3])
            row(
                kind,
                *(codes[answer] for answer in ANSWERS),
                f"{median(reply['gain'] for reply in replies):+.1%}",
                f"{fmean(reply['pairs'] for reply in replies):.1f}",
                *map(duration, (fmean(seconds), fmean(tests), rival)),
            )


def idle(rig):
    answers(rig, "idle")


def loaded(rig):
    answers(rig, "loaded")


if __name__ == "__main__":
    run_parts(idle, loaded)
