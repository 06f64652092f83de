"""Times each command as a whole process, beside its floor. Linux; it downloads one package.

python -m tests.benchmarks.overhead [PART...]

It uses a bare virtual environment with bytecode caching, the `namespaces` tier, `true` as the gate,
`cat` as the benchmark, and no soak. A rejected round takes three pairs. Times are medians, but on
100,000 files `init` and the first round are single runs. A tree's floor is one Python process that
walks and hashes it. Peak memory is that of the runner's largest process.
"""

import os
import random
import shutil
import subprocess
import sys
import tarfile
import time
from statistics import median

from tests.benchmarks import scaling
from tests.benchmarks.rig import (
    Campaign,
    copy,
    costing,
    duration,
    heading,
    project,
    row,
    run_parts,
    typical,
)
from tests.support import write

REAL_TREE = "django==5.1.4"
READING = ["cat", "bench/cost.json"]
WRITING = ["sh", "-c", ": > left; exec cat bench/cost.json"]
WALK_AND_HASH = """
import hashlib, os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        with open(os.path.join(folder, name), "rb", buffering=0) as file:
            digest = hashlib.sha256()
            while chunk := file.read(1 << 18):
                digest.update(chunk)
            digest.hexdigest()
"""


def against(name, seconds, floor, target):
    row(name, duration(seconds), duration(floor), f"{seconds / floor:.3g}x", target)


def floor_of(rig, folder):
    os.sync()
    return typical(rig.time(rig.python, "-c", WALK_AND_HASH, folder) for _ in range(3))


def few_files(cost):
    return costing(cost) | {f"bench/{name}.txt": f"{name} {cost}\n" for name in "ab"}


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def on_tree(rig, name, baseline, repeats):
    write(baseline, few_files(1000))
    candidate, floors = copy(rig, baseline), []
    campaigns, first = [], []
    for _ in range(repeats):
        floors.append(floor_of(rig, baseline))
        campaigns.append(Campaign(rig, baseline, candidate))
        first.append(campaigns[-1].round(few_files(2000), "no_gain"))
    campaign = campaigns[-1]
    os.sync()
    before = size(campaign.state)
    rejected = [campaign.round(few_files(2001 + n), "no_gain") for n in range(5)]
    added = (size(campaign.state) - before) / 5
    floors.append(floor_of(rig, baseline))
    accepted = [
        campaign.round(few_files(cost), "gain_proven") for cost in (800, 600, 400, 200, 100)
    ]
    floor = median(floors)
    heading(
        f"{name}: {campaign.init.reply['files']:,} files, {size(baseline) / 1e6:.0f} MB",
        "Time",
        "Floor",
        "Ratio",
        "Target",
    )
    against("`init`", typical(c.init for c in campaigns), floor, "3x")
    against("first round", typical(first), floor, "12x")
    against("later round, rejected", typical(rejected), floor, "3x")
    against("later round, accepted", typical(accepted), floor, "6x")
    against("the accepted round that makes a third workspace", accepted[1].seconds, floor, "")
    row("`status`", duration(typical(campaign.ask("status") for _ in range(9))), "", "", "")
    for name, argv in (("nothing", READING), ("a file in the tree, so it is reset", WRITING)):
        seconds = one_more_sample(rig, baseline, 30, candidate, argv, ignore=["/left"])
        against(f"one more sample that writes {name}", seconds, floor, "")
    peak = max(timed.peak_mib for timed in (campaign.init, *first, *rejected, *accepted))
    row("peak memory", f"{peak:.0f} MiB", "", "", "70 MiB")
    row("largest reply", f"{max(len(t.output) for t in rejected + accepted)} bytes", "", "", "1 kB")
    row("evidence added by a rejected round", f"{added / 1000:.1f} kB", "", "", "flat")


def real(rig):
    download = rig.folder()
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", "django"]
    subprocess.run([*pip, "-d", download, REAL_TREE], check=True)
    with tarfile.open(next(download.iterdir())) as archive:
        archive.extractall(download / "tree", filter="data")
    on_tree(rig, REAL_TREE, next((download / "tree").iterdir()), 3)


def many(rig):
    on_tree(rig, "small files", scaling.small_files(rig, 100_000), 1)


def one_more_sample(rig, baseline, pairs, candidate=None, argv=READING, **terms):
    def round_of(repeats):
        campaign = Campaign(
            rig, baseline, candidate, benchmark={"repeats": repeats, "argv": argv}, **terms
        )
        rounds = [campaign.round(costing(2000 + n), "no_gain") for n in range(6)]
        return typical(rounds[1:])

    return (round_of(3 + pairs) - round_of(3)) / (2 * pairs)


def tiny(rig):
    baseline = project(rig, costing(1000) | {"main.py": "print('hello')\n"})
    campaign = Campaign(rig, baseline)
    os.sync()
    runs = [
        (rig.time(rig.python, "-c", "pass"), campaign.round(costing(2000 + n), "no_gain"))
        for n in range(21)
    ]
    floor, whole = map(typical, zip(*runs, strict=True))
    heading("Two files", "Time", "Floor", "Ratio", "Target")
    against("a whole round, against `python -c pass`", whole, floor, "10x")
    for enabled, target in ((False, "3x"), (True, "6x")):
        seconds = one_more_sample(rig, baseline, 100, sandbox={"enabled": enabled})
        name = f"one more sample, sandbox {'on' if enabled else 'off'}, against a bare spawn"
        against(name, seconds, bare_spawn(rig, baseline), target)


def bare_spawn(rig, folder):
    command, started = [shutil.which("cat"), "bench/cost.json"], time.perf_counter()
    for _ in range(1000):
        subprocess.run(command, cwd=folder, env=rig.env, stdout=subprocess.PIPE)
    return (time.perf_counter() - started) / 1000


def shared(rig):
    baseline = project(rig, costing(1000))
    candidate, block = copy(rig, baseline), random.Random(0).randbytes(1 << 20)
    write(baseline, {f"data/{n}": block for n in range(2048)})
    floor = floor_of(rig, baseline)
    campaign = Campaign(rig, baseline, candidate, shared_paths=["data"])
    rounds = [campaign.round(costing(2000 + n), "no_gain") for n in range(6)]
    heading("2 GiB in `shared_paths`", "Time", "Floor", "Ratio", "Target")
    against("later round, rejected", typical(rounds[1:]), floor, "0.3x")


def builds(rig):
    def unit(number, value):
        loops = "".join(f"for (int i = 0; i < n; i++) s = s * {k} + i % 7;" for k in range(2, 30))
        return {
            f"bench/u{number}.c": f"int f{number}(int n) {{ int s = {value}; {loops} return s; }}\n"
        }

    files = costing(1000) | {"bench/main.c": "int main(void) { return 0; }\n"}
    files["Makefile"] = (
        "CFLAGS = -O2\napp: $(patsubst %.c,%.o,$(wildcard bench/*.c))\n\tcc -o $@ $^\n"
    )
    for number in range(300):
        files |= unit(number, 0)
    plain = project(rig, files)
    build = [{"name": "make", "argv": ["make", "-s"]}]
    campaign = Campaign(rig, project(rig, files), build=build, ignore=["*.o", "/app"])
    cold = rig.time("make", "-s", cwd=plain).seconds
    campaign.round(unit(0, 1), "no_gain")
    rounds, incremental = [], []
    for number in range(1, 8):
        change = unit(number - 1, 0) | unit(number, 1)
        rounds.append(campaign.round(change, "no_gain"))
        write(plain, unit(number, 1))
        incremental.append(rig.time("make", "-s", cwd=plain))
    heading("300 C files, one changed", "Time", "Floor", "Ratio", "Target")
    against("whole round, against an incremental `make`", typical(rounds), typical(incremental), "")
    against("the same, against a cold `make`", typical(rounds), cold, "")


if __name__ == "__main__":
    run_parts(tiny, real, many, shared, builds, scaling.growth)
