"""Small gains and misleading candidates, on real programs after `calibrate --fix`. Linux.

python -m tests.benchmarks.sharpness [PART...], with TRIES for the count of each kind of candidate,
and NO_OPS for another count of no-ops.

The minimum is 1%, and a true gain is 2% less input. "Loaded" is six jobs that are busy by turns.
"""

import json
import os
import random
from statistics import fmean

from tests.benchmarks.live import ANY_VERDICT, machine
from tests.benchmarks.rig import Campaign, heading, project, row, run_parts
from tests.support import CONTRACT, merged

TRIES = int(os.environ.get("TRIES", "20"))
NO_OPS = int(os.environ.get("NO_OPS", TRIES))
# Each takes 10 to 45 ms over so many lines. A true gain of 2% is 2% fewer lines.
PROGRAMS = {
    "bzip2": ("bzip2 -c", 9_000),
    "zstd": ("zstd -q -9 --single-thread -c", 25_000),
    "sed": ("sed -E 's/([a-e]+) ([a-z]+)/\\2 \\1/g'", 4_000),
    "perl": ("perl -ne '$n{$_}++ for split'", 28_000),
    "tac": ("tac -r -s ' '", 20_000),
}
WORK_IN_C = """
static volatile unsigned table[1 << 18], heap[1 << 20];
int main(void) {
    unsigned at = 0;
    for (unsigned i = 0; i < 1 << 18; i++) table[i] = (i * 1664525 + 1013904223) % (1 << 18);
    for (int i = 0; i < CHASES; i++) at = table[at];
    for (int i = 0; i < SWEEPS; i++)
        for (int j = 0; j < 1 << 20; j += 16) heap[j]++;
}
"""
TERMS = {
    "allowed_changes": ["bench"],
    "protected_paths": [],
    "gates": [{"name": "input", "argv": ["grep", "-qm1", "^first line$", "bench/input"]}],
    "benchmark": {
        "metric": {"measure": "wall_seconds"},
        "min_relative_gain": 0.01,
        # The defaults, which the tests' contract overrides.
        "noise": "any",
        "repeats": 5,
        "soak_seconds": 10,
        "exclusive": True,
    },
    "limits": {"max_rounds": 10, "wall_seconds": 100_000},
}


def text(lines, note=""):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghilmnorst", k=rng.randint(2, 8))) for _ in range(3000)]
    body = "".join(" ".join(rng.choices(words, k=8)) + "\n" for _ in range(lines))
    return {"bench/input": f"first line\n{body}", "bench/note": note}


def calibrated(rig, baseline, command):
    argv = ["sh", "-c", f"exec {command} bench/input >/dev/null"]
    file = rig.folder()
    file.write_text(json.dumps(merged(CONTRACT, merged(TERMS, {"benchmark": {"argv": argv}}))))
    rig.cli("calibrate", "--contract", file, "--baseline", baseline, "--fix")
    return merged(TERMS, {"benchmark": json.loads(file.read_text())["benchmark"]})


def replies(rig, baseline, terms, candidates, expect=ANY_VERDICT):
    return [Campaign(rig, baseline, **terms).round(files, *expect).reply for files in candidates]


def accepted(found):
    return f"{sum(reply['status'] == 'accepted' for reply in found)} of {len(found)}"


def small_gains(rig, state):
    heading(state, "Measure", "2% gains found", "No-ops accepted", "Pairs for a no-op")
    with machine(state, neighbours=6):
        for name, (command, lines) in PROGRAMS.items():
            baseline = project(rig, text(lines))
            terms = calibrated(rig, baseline, command)
            gains = replies(rig, baseline, terms, [text(round(lines * 0.98))] * TRIES)
            no_ops = replies(rig, baseline, terms, [text(lines, "no change")] * NO_OPS)
            pairs = f"{fmean(reply['pairs'] for reply in no_ops):.1f}"
            measure = terms["benchmark"]["metric"]["measure"]
            row(name, measure, accepted(gains), accepted(no_ops), pairs)


def idle(rig):
    small_gains(rig, "idle")


def loaded(rig):
    small_gains(rig, "loaded")


def script(cost, extra=""):
    loop = f"for i in range(round(2e5 * {cost})):\n    pass\n"
    return {"bench/work.py": f"import os, time\n{loop}{extra}\nprint(42)\n", "bench/note": ""}


def misleading(rig):
    rarely = "os.urandom(2)[0] / 256 < "
    heading("Candidate", "Accepted")
    for name, measure, files in [
        ("20% less work, and a sleep", "shared_core_seconds", script(0.8, "time.sleep(0.005)")),
        (
            "20% less, but ten times as much in one run of ten",
            "wall_seconds",
            script(f"(8 if {rarely}0.1 else 0.8)"),
        ),
        (
            "20% less, but wrong in one run of twenty",
            "wall_seconds",
            script(0.8, f"{rarely}0.05 and print(1)"),
        ),
    ]:
        benchmark = {"argv": ["{python}", "-S", "bench/work.py"], "same_output": True}
        terms = merged(TERMS, {"benchmark": benchmark | {"metric": {"measure": measure}}})
        terms["gates"] = [{"name": "none", "argv": ["true"]}]
        expect = (*ANY_VERDICT, "output_differs")
        row(name, accepted(replies(rig, project(rig, script(1)), terms, [files] * TRIES, expect)))


def sweeper(rig):
    """It is no faster alone, but on a shared core it keeps emptying the control's cache."""

    def source(chases, sweeps):
        return {"bench/work.c": f"enum {{ CHASES = {chases}, SWEEPS = {sweeps} }};\n{WORK_IN_C}"}

    def tried(files, **benchmark):
        terms = merged(TERMS, {"benchmark": {"argv": ["./work"]} | benchmark})
        terms |= {"build": {"cc": ["cc", "-O1", "-o", "work", "bench/work.c"]}, "ignore": ["work"]}
        terms["gates"] = [{"name": "none", "argv": ["true"]}]
        return replies(rig, baseline, terms, files)

    baseline, sweeps = project(rig, source(8_000_000, 0)), 40
    alone = {"metric": {"measure": "cpu_seconds"}, "repeats": 30, "soak_seconds": 0}
    for _ in range(4):  # until it is a little slower, so that an acceptance would be wrong
        sweeps = round(sweeps * 1.02 / (1 - tried([source(0, sweeps)], **alone)[0]["gain"]))
    (own,) = tried([source(0, sweeps)], **alone)
    found = tried([source(0, sweeps)] * TRIES, metric={"measure": "shared_core_seconds"})
    heading("Gain alone", "Gain on the shared core", "Accepted")
    row(f"{own['gain']:.1%}", f"{fmean(reply['gain'] for reply in found):.1%}", accepted(found))


if __name__ == "__main__":
    run_parts(idle, loaded, misleading, sweeper)
