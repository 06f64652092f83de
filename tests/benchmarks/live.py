"""Campaigns on real processes and real noise. Linux; `verdicts` needs hyperfine.

python -m tests.benchmarks.live [PART...]

The program takes about 50 ms and is timed by the runner, with a 5% minimum, `max_rounds` 10 and the
defaults. "Loaded" adds one process a core that is busy and idle by turns. The sandbox's effect is
the same command's median time in 15 rounds of each tier, against the `process` tier.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from statistics import fmean, median, stdev

from tests.benchmarks.replay_noise import mann_whitney
from tests.benchmarks.rig import Campaign, duration, heading, project, row, run_parts
from tests.simulated_rounds import MIX
from tests.support import RUNNER, write
from tests.tiers import scene

ANY_VERDICT = ("gain_proven", "no_gain", "max_repeats")
EACH = 8  # candidates of each true gain
# Busy and idle by turns, as a neighbour's builds are.
NEIGHBOUR = """
import random, time
while True:
    end = time.monotonic() + random.uniform(0.02, 0.5)
    while time.monotonic() < end:
        bytes(1 << 20)
    time.sleep(random.uniform(0, 0.2))
"""
FILE_HEAVY = """
import os, tempfile
for _ in range(5):
    for name in os.listdir("bench/data"):
        open("bench/data/" + name).read()
folder = tempfile.mkdtemp()
for number in range(1000):
    open(f"{folder}/{number}", "w").write("x" * 100)
    os.remove(f"{folder}/{number}")
os.rmdir(folder)
"""


def program(gain=0.0, comment=0):
    """About 50 ms of work. Its start-up is fixed, so the true gain is a little under `gain`."""
    loop = f"total = 0\nfor i in range({round(6e5 * (1 - gain))}):\n    total += i * i % 7\n"
    return {"bench/work.py": "import loop\n", "bench/loop.py": f"# {comment}\n{loop}"}


def timed_campaign(rig, baseline, sandbox=True, **benchmark):
    terms = {"argv": ["{python}", "-S", "bench/work.py"], "metric": {"measure": "wall_seconds"}}
    terms["soak_seconds"] = None  # the default
    limits = {"max_rounds": 10}
    build = {"bytecode": ["{python}", "-m", "compileall", "-q", "bench"]}
    return Campaign(
        rig,
        baseline,
        build=build,
        benchmark=terms | benchmark,
        limits=limits,
        sandbox={"enabled": sandbox},
    )


def pairs_of(campaign, number):
    pairs = campaign.record(number)["series"][0]["pairs"]
    return [(pair["control"]["value"], pair["candidate"]["value"]) for pair in pairs]


@contextmanager
def machine(state, neighbours=None):
    """A given number of neighbours are separate jobs, among which Linux shares the cores first."""
    count = (neighbours or len(os.sched_getaffinity(0))) if state == "loaded" else 0
    argv, apart = [sys.executable, "-c", NEIGHBOUR], bool(neighbours)
    neighbours = [subprocess.Popen(argv, start_new_session=apart) for _ in range(count)]
    try:
        yield
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()


def comments(rig):
    baseline = project(rig, program())
    heading(
        "100 comment-only candidates", "Accepted", "`no_gain`", "`max_repeats`", "Pairs a round"
    )
    for state in ("idle", "loaded"):
        with machine(state):
            campaigns = (timed_campaign(rig, baseline) for _ in range(10))
            replies = [
                campaign.round(program(comment=number), *ANY_VERDICT).reply
                for campaign in campaigns
                for number in range(1, 11)
            ]
        codes = Counter(reply["code"] for reply in replies)
        row(
            state,
            *(codes[code] for code in ANY_VERDICT),
            f"{fmean(r['pairs'] for r in replies):.1f}",
        )


def cores(rig):
    baseline = project(rig, program())
    runners = {"same first core": [RUNNER], "any core": list(scene("any-core"))}
    heading("Deviation of a pair's log ratio (median size)", *runners)
    for state in ("idle", "loaded"):
        ratios = {name: [] for name in runners}
        with machine(state):
            for name in list(runners) * 8:
                rig.runner = runners[name]
                campaign = timed_campaign(rig, baseline, repeats=25, max_repeats=25)
                campaign.round(program(comment=1), *ANY_VERDICT)
                ratios[name] += [math.log(new / old) for old, new in pairs_of(campaign, 1)]
        row(state, *(f"{stdev(r):.3f} ({median(map(abs, r)):.3f})" for r in ratios.values()))


def by_the_runner(rig, baseline, candidate, gain):
    campaign = timed_campaign(rig, baseline)
    timed = campaign.round(program(gain, 1), *ANY_VERDICT)
    return timed.reply["status"] == "accepted", timed.seconds


def by_hyperfine(rig, baseline, candidate, gain):
    """Its default runs; a win is a mean that is better by the minimum."""
    commands = [f"{rig.python} -S {folder}/bench/work.py" for folder in (baseline, candidate)]
    result = rig.folder()
    timed = rig.time("hyperfine", "-N", "--style", "none", "--export-json", result, *commands)
    old, new = (entry["mean"] for entry in json.loads(result.read_bytes())["results"])
    return 1 - new / old >= 0.05, timed.seconds


def by_thirty_pairs(rig, baseline, candidate, gain):
    def sample(folder):
        started = time.perf_counter()
        subprocess.run([rig.python, "-S", "bench/work.py"], cwd=folder, env=rig.env, check=True)
        return time.perf_counter() - started

    def pair():
        order = [baseline, candidate][:: 1 if os.urandom(1)[0] & 1 else -1]
        seconds = {folder: sample(folder) for folder in order}
        return seconds[baseline], seconds[candidate]

    started = time.perf_counter()
    won, _ = mann_whitney(30, iter(pair, None))
    return won, time.perf_counter() - started


def verdicts(rig):
    baseline, candidate = project(rig, program()), rig.folder()
    referees = {
        "the runner": by_the_runner,
        "30 pairs, Mann-Whitney": by_thirty_pairs,
        "hyperfine's default runs": by_hyperfine,
    }
    heading(
        "Machine",
        "Referee",
        "Mean time to a verdict",
        f"Losers accepted, of {2 * EACH}",
        f"Gains missed, of {2 * EACH}",
    )
    for state in ("idle", "loaded"):
        results = {name: [] for name in referees}
        with machine(state):
            for gain in list(MIX) * EACH:
                write(candidate, program(gain, 1))
                rig.time(rig.python, "-m", "compileall", "-qf", baseline, candidate)
                for name, referee in referees.items():
                    results[name].append((gain, *referee(rig, baseline, candidate, gain)))
        for name, found in results.items():
            wrong = Counter(gain > 0 for gain, won, _ in found if (gain > 0) != won)
            mean = sum(MIX[gain] * seconds for gain, _, seconds in found) / EACH
            row(state, name, duration(mean), wrong[False], wrong[True])


def distortion(rig):
    data = {f"bench/data/{number}": "x" * 2000 for number in range(1000)}
    tiers = {"process": [RUNNER], "namespaces": [RUNNER], "landlock": list(scene("no-namespaces"))}
    heading("Median time", *tiers)
    for name, files in (
        ("CPU-bound", program()),
        ("file-heavy", {"bench/work.py": FILE_HEAVY} | data),
    ):
        baseline, medians = project(rig, files), {tier: [] for tier in tiers}
        for tier in list(tiers) * 15:
            rig.runner = tiers[tier]
            campaign = timed_campaign(rig, baseline, tier != "process", repeats=10, max_repeats=10)
            assert campaign.init.reply["sandbox"] == tier
            os.sync()
            campaign.round({"bench/note": ""}, *ANY_VERDICT)
            medians[tier].append(median(sum(pairs_of(campaign, 1), ())))
        plain = medians.pop("process")
        extra = (median(a / b for a, b in zip(m, plain, strict=True)) - 1 for m in medians.values())
        row(name, duration(median(plain)), *(f"{share:+.1%}" for share in extra))


if __name__ == "__main__":
    run_parts(comments, cores, verdicts, distortion)
