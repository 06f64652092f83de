"""Rounds on a made-up suite, decided by the code that decides real ones."""

from improvement.model.series import Pair, Sample, Series
from improvement.readers.units import Amount
from improvement.verdict import suite
from improvement.verdict.rules import member_rule, win_rule
from improvement.verdict.series import decide
from tests.simulated_rounds import BENCHMARK, heavy_tailed, normal

SUITE = BENCHMARK._replace(min_relative_gain=0.01)  # the minimum that `template` writes
MEMBERS = 20


def each_its_own(noise, *terms):
    def samples(rng):
        return zip(*(noise(rng, *terms) for _ in range(MEMBERS)), strict=True)

    return samples


def all_together(rng):
    return ([level] * MEMBERS for level in normal(rng, 0.03))


NOISES = {
    "3%, each member its own": each_its_own(normal, 0.03),
    "3%, all members together": all_together,
    "10%, each member its own": each_its_own(normal, 0.1),
    "heavy-tailed, each its own": each_its_own(heavy_tailed),
}
# Each member's gain.
CHANGES = {
    "all gain 5%": [0.05] * MEMBERS,
    "the same, but one is 20% slower": [-0.2] + [0.05] * (MEMBERS - 1),
    "the same, but one is 10% slower": [-0.1] + [0.05] * (MEMBERS - 1),
    "one is halved, the rest unchanged": [0.5] + [0.0] * (MEMBERS - 1),
    "no change": [0.0] * MEMBERS,
}


def play(rng, noise, gains):
    names = [f"m{number}" for number in range(MEMBERS)]
    units = suite.units([], dict.fromkeys(names, Amount(1.0)), {})

    def sample(values):
        members = dict(zip(names, values, strict=True))
        value = suite.metric(SUITE, members, units)
        return Sample(1.0, 1.0, 1, {}, (0, 0), value, members=members)

    rule = win_rule(SUITE, 10, False)
    series = Series("benchmark", 0, "", rule, {}, None, [], [], None)
    series = series._replace(member_rule=member_rule(SUITE, rule), units=units)
    runs = noise(rng)
    while True:
        first, taken = rng.choice(("control", "candidate")), [next(runs), next(runs)]
        old, new = taken if first == "control" else taken[::-1]
        new = [level * (1 - gain) for level, gain in zip(new, gains, strict=True)]
        series.pairs.append(Pair(0, first, None, sample(old), sample(new)))
        if (verdict := decide(series)).code:
            return verdict
