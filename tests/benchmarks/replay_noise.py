"""Replays recorded wall times through the verdict and through rules of a fixed size.

python -m tests.benchmarks.replay_noise DIR, where each DIR/*.txt holds one time a line.

"Pairs" is the mean over a mix of candidates: 30% that are 10% worse, 50% no-ops, 10% that are 10%
better and 10% that are 20% better. Every rule but the single run also asks for the minimum gain.
The constants for giving up were set on made-up noise. The even spending of the rate was picked
from four boundaries, compared on both made-up noise and the recordings that the manual quotes.
"""

import argparse
import random
from functools import cache, partial
from itertools import accumulate, count, islice, tee
from math import comb, inf
from pathlib import Path
from statistics import fmean, median

from improvement.model.series import Pair, Sample, Series, Soak
from improvement.verdict.rules import win_rule
from improvement.verdict.soak import RUNS, judge_soak
from tests.simulated_rounds import BENCHMARK, MIX, paired, play

RULE = win_rule(BENCHMARK, max_rounds=10, over_incumbent=False)


def one_run(source):
    control, candidate = next(source)
    return candidate < control, 1


def medians(size, source):
    controls, candidates = zip(*islice(source, size), strict=True)
    return 1 - median(candidates) / median(controls) >= RULE.minimum, size


def mann_whitney(size, source):
    pairs = list(islice(source, size))
    if not medians(size, iter(pairs))[0]:
        return False, size
    losses = sum((new > old) + (new == old) / 2 for old, _ in pairs for _, new in pairs)
    return losses <= most_losses(size), size


@cache
def most_losses(size):
    """The exact two-sided critical value of U, from the Gaussian binomial coefficient."""
    ways = [1] + [0] * size**2
    for step in range(1, size + 1):
        for u in reversed(range(size + step, len(ways))):
            ways[u] -= ways[u - size - step]
        for u in range(step, len(ways)):
            ways[u] += ways[u - step]
    return sum(tail <= comb(2 * size, size) * RULE.rate / 2 for tail in accumulate(ways)) - 1


def sequential(source):
    verdict = play(RULE, source)
    return verdict.decision == "pass", verdict.pairs


def soaked(source):
    """The pairs are the proof's. Samples count as 50 ms, so that the soak runs in full."""
    proof_source, source = tee(source)
    verdict = play(RULE, proof_source)
    if verdict.decision != "pass":
        return False, verdict.pairs

    def pair():
        return Pair(0, "", None, *(Sample(0.05, 0, 0, {}, (0, 0), value) for value in next(source)))

    proof = Series("", 0, "", RULE, {}, None, [], [pair() for _ in range(verdict.pairs)], None)
    soak = proof._replace(pairs=[], soak=Soak(verdict.pairs, 10 - proof.seconds, inf, None))
    while not (code := judge_soak(proof, soak)[0]):
        soak.pairs.extend(pair() for _ in range(max(1, RUNS - verdict.pairs - len(soak.pairs))))
    return code == "pass", verdict.pairs


RULES = {
    "one run, keep if better": one_run,
    "medians of 3": partial(medians, 3),
    "Mann-Whitney, two-sided 0.005, 10 pairs": partial(mann_whitney, 10),
    "the same, 30 pairs": partial(mann_whitney, 30),
    "the runner's proof": sequential,
    "the runner's verdict, with the soak": soaked,
}


def replay(decide, times, rounds, rng):
    """Shares of no-ops, 10% gains and 20% gains accepted, and the mean pairs over the mix."""
    accepted, pairs = {}, 0.0
    for gain, weight in MIX.items():
        outcomes = []
        for _ in range(rounds):
            runs = (times[i % len(times)] for i in count(rng.randrange(len(times))))
            outcomes.append(decide(paired(rng, runs, gain)))
        accepted[gain] = fmean(won for won, _ in outcomes)
        pairs += weight * fmean(taken for _, taken in outcomes)
    return accepted[0.0], accepted[0.1], accepted[0.2], pairs


def print_row(name, no_op, ten, twenty, pairs):
    print(f"| {name} | {no_op:.2%} | {ten:.1%} | {twenty:.1%} | {pairs:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--rounds", type=int, default=15000, help="for each file and gain")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    recordings = {
        path.stem: [float(line) for line in path.read_text().split()]
        for path in sorted(args.directory.glob("*.txt"))
    }
    if not recordings:
        parser.error(f"no .txt file of times in {args.directory}")
    rng = random.Random(args.seed)
    print("| Rule | No-op accepted | 10% gain found | 20% gain found | Pairs |")
    print("|---|---|---|---|---|")
    for name, decide in RULES.items():
        rows = {file: replay(decide, times, args.rounds, rng) for file, times in recordings.items()}
        print_row(name, *map(fmean, zip(*rows.values(), strict=True)))
        if decide is soaked:
            for file, row in rows.items():
                print_row(f"- on {file}", *row)


if __name__ == "__main__":
    main()
