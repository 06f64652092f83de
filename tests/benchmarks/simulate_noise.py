"""Error rates, cost and coverage of every rule on made-up noise.

python -m tests.benchmarks.simulate_noise

Each figure is from 2,000 seeded rounds, so a true 0.5% reads within about 0.3 points and a true 5%
within about 1. "In 7.7" is the mean number of pairs. tests/simulated_rounds.py defines the noises.
"""

import random
from functools import partial
from statistics import fmean

from improvement.model.contract import Guard
from improvement.verdict.rules import guard_rule, recheck_rule, win_rule
from tests.simulated_rounds import BENCHMARK, NOISES, covers, lucky, normal, paired, play

ROUNDS = 2000
GUARD = Guard("memory", BENCHMARK.metric, "lower", 0.1, None)
rng = random.Random(0)


def rounds(rule, noise, gain):
    return [play(rule, paired(rng, noise(rng), gain)) for _ in range(ROUNDS)]


def share(verdicts, decision):
    return f"{fmean(verdict.decision == decision for verdict in verdicts):.1%}"


def cost(verdicts, decision):
    return f"{share(verdicts, decision)} in {fmean(verdict.pairs for verdict in verdicts):.1f}"


def print_row(*cells):
    print("|", " | ".join(cells), "|")


def print_head(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def main():
    win = win_rule(BENCHMARK, 10, False)
    print_head("Noise", "No-op accepted", "10% gain found", "Coverage at -10%, 0, 3%, 10%, 20%")
    for name, noise in NOISES.items():
        played = {gain: rounds(win, noise, gain) for gain in (-0.1, 0, 0.03, 0.1, 0.2)}
        coverage = (fmean(covers(v, gain) for v in played[gain]) for gain in played)
        cells = cost(played[0], "pass"), cost(played[0.1], "pass")
        print_row(name, *cells, ", ".join(f"{covered:.0%}" for covered in coverage))

    print_head("Candidate 1% worse, but twice as fast in", "Accepted")
    for often in (0.1, 0.5):
        played = [play(win, lucky(rng, often, 0.01)) for _ in range(ROUNDS)]
        print_row(f"{often:.0%} of pairs", cost(played, "pass"))

    print_head(
        "Noise", "Guard passes 10.1% loss", "passes no loss", "Recheck: 5% gone", "10% holds"
    )
    guard, recheck = guard_rule(GUARD, BENCHMARK), recheck_rule(BENCHMARK)
    for name, noise in NOISES.items():
        print_row(
            name,
            share(rounds(guard, noise, -0.101), "pass"),
            cost(rounds(guard, noise, 0), "pass"),
            share(rounds(recheck, noise, 0.05), "fail"),
            cost(rounds(recheck, noise, 0.1), "pass"),
        )

    print_head("Gain in a sample's deviations", "Accepted", "Coverage")
    student = win_rule(BENCHMARK._replace(noise="normal", min_relative_gain=0.01), 10, False)
    for deviations in (-10, 0, 2, 4, 10):
        gain = deviations * 0.01
        played = rounds(student, partial(normal, deviation=0.01), gain)
        print_row(
            str(deviations), cost(played, "pass"), f"{fmean(covers(v, gain) for v in played):.0%}"
        )

    print_head("True gain", "Mean gain of accepted rounds", "Mean gain of rechecks")
    for gain in (0.04, 0.06, 0.1):
        accepted = [v.gain for v in rounds(win, normal, gain) if v.decision == "pass"]
        rechecked = [v.gain for v in rounds(recheck, normal, gain)]
        print_row(f"{gain:.0%}", f"{fmean(accepted):.1%}", f"{fmean(rechecked):.1%}")


if __name__ == "__main__":
    main()
