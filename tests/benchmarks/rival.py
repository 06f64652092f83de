"""Three no-ops and one clear win, beside autor3search, each with its defaults.

python -m tests.benchmarks.rival, with a Python that has autor3search and pytest-benchmark.
The project is a small one with two benchmarks. Each referee sets itself up from nothing.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.rig import duration, heading, project, row, run_parts
from tests.support import RUNNER, write

SLOW = """    seen = []
    for word in words:
        seen += [word] * (word not in seen)
    return seen
"""
FAST = "    return list(dict.fromkeys(words))\n"
TESTS = """import random
from words import distinct, longest

TEXT = [str(random.Random(n).randrange(300)) for n in range(2000)]

def test_answers():
    assert distinct(["b", "a", "b"]) == ["b", "a"] and longest(["a", "bb"]) == "bb"

def test_distinct(benchmark):
    benchmark(distinct, TEXT)

def test_longest(benchmark):
    benchmark(longest, TEXT)
"""


def library(body=SLOW, comment=0):
    longest = "def longest(words):\n    return max(sorted(words), key=len)\n"
    return {"words/__init__.py": f"# {comment}\ndef distinct(words):\n{body}\n{longest}"}


FILES = library() | {
    "tests/test_words.py": TESTS,
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    ".gitignore": "__pycache__\n.pytest_cache\n.benchmarks\n",
}
CANDIDATES = [*(library(comment=number) for number in (1, 2, 3)), library(FAST)]


def run(rig, folder, *argv):
    env = rig.env | {"XDG_CACHE_HOME": str(rig.root / "cache")}
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)


def commit(rig, folder):
    for words in ("init", "add -A", "-c user.name=n -c user.email=n@example.com commit -m change"):
        run(rig, folder, "git", *words.split()).check_returncode()


def the_runner(rig, folder):
    def cli(*words):
        return run(rig, folder, sys.executable, RUNNER, *words)

    contract, state = ("--contract", rig.folder()), ("--state", rig.folder())
    command = f"{sys.executable} -m pytest --benchmark-only"
    cli("template", "--baseline", ".", "--out", contract[1], "--benchmark", command)
    cli("calibrate", "--baseline", ".", *contract, "--fix").check_returncode()
    cli("init", "--baseline", ".", *contract, *state).check_returncode()

    def evaluate():
        return json.loads(cli("evaluate", *state, "--candidate", ".").stdout)["code"]

    return evaluate


def autor3search(rig, folder):
    program = Path(sys.executable).with_name("autor3search-python")
    run(rig, folder, program, "init").check_returncode()
    commit(rig, folder)
    run(rig, folder, program, "baseline", "-tag", "run").check_returncode()
    return lambda: json.loads(run(rig, folder, program, "eval", "--json").stdout)["status"]


def both(rig):
    heading("Referee", "Setting up", "No-op", "No-op", "No-op", "Win", "In all")
    for set_up in (the_runner, autor3search):
        folder = project(rig, FILES)
        commit(rig, folder)
        began = time.monotonic()
        evaluate = set_up(rig, folder)
        cells = [duration(time.monotonic() - began)]
        for files in CANDIDATES:
            write(folder, files)
            commit(rig, folder)
            started = time.monotonic()
            cells.append(f"{evaluate()}, {duration(time.monotonic() - started)}")
        row(set_up.__name__, *cells, duration(time.monotonic() - began))


if __name__ == "__main__":
    run_parts(both)
