"""How often a change to a suite of twenty members is accepted, on made-up noise.

python -m tests.benchmarks.simulate_suites

A cell gives the share of 1,000 seeded rounds that were accepted, in brackets the share refused as
`guard`, and the mean number of pairs. The columns say how far a member's samples deviate.
"""

import random
from statistics import fmean

from tests.benchmarks.simulate_noise import print_head, print_row
from tests.simulated_suites import CHANGES, NOISES, play

ROUNDS = 1000


def cell(noise, gains):
    rng = random.Random(0)
    verdicts = [play(rng, noise, gains) for _ in range(ROUNDS)]
    won, guard = (fmean(v.code == code for v in verdicts) for code in ("pass", "guard"))
    return f"{won:.1%} ({guard:.1%}) in {fmean(v.pairs for v in verdicts):.1f}"


def main():
    print_head("Change", *NOISES)
    for name, gains in CHANGES.items():
        print_row(name, *(cell(noise, gains) for noise in NOISES.values()))


if __name__ == "__main__":
    main()
