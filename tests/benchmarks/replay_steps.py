"""Nights of 100 costly runs, on recorded steps: python -m tests.benchmarks.replay_steps FILE

Each line of the file is what one idea was worth. Positive is better.

The manual's figures use the 124 experiments in `results.tsv` on the branch `exp/H100/mar8` of
Andrej Karpathy's autoresearch. `noise` is "normal", the minimum 0.001 and the deviation 0.0005.
Progress is the sum of the true steps that were accepted.
"""

import random
import sys
from pathlib import Path
from statistics import fmean

from tests.benchmarks.rig import heading, row
from tests.simulated_nights import TRAINING, heavy_tailed, night


def main(file, count="1500"):
    steps = [float(line) for line in Path(file).read_text().split()]
    heading("Ideas", "Tried in a night", "Progress", "Nights with a false win")
    for name, ideas, options in [
        ("as recorded", steps, {}),
        ("no-ops only", [0.0], {}),
        ("as recorded, with heavy tails", steps, {"noise": heavy_tailed}),
        ("no-ops only, with heavy tails", [0.0], {"noise": heavy_tailed}),
        ("as recorded, three times as noisy", steps, {"noisier": 3}),
        ("no-ops only, three times as noisy", [0.0], {"noisier": 3}),
    ]:
        nights = [night(random.Random(seed), ideas, **options) for seed in range(int(count))]
        means = [fmean(n.ideas for n in nights), fmean(n.progress for n in nights)]
        false = fmean(n.false_wins > 0 for n in nights)
        row(name, f"{means[0]:.0f}", f"{means[1]:.4f}", f"{false:.1%}")
    twice = 2 * TRAINING.min_absolute_gain
    nights = (night(random.Random(seed), [*steps, *[twice] * 6]) for seed in range(int(count)))
    passed = fmean(ok for n in nights for step, ok in n.passed_look if step == twice)
    print(f"\nA true gain of twice the minimum got past the first look {passed:.1%} of the time.")


if __name__ == "__main__":
    main(*sys.argv[1:])
