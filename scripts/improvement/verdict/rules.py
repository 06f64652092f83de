"""What a series of pairs has to show, as plain values that a round's record can hold."""

import math
from itertools import count

from improvement.model.contract import Benchmark, Comparison, Guard
from improvement.model.series import Rule
from improvement.verdict.bounds import (
    EARLY_SIGNS,
    QUICK_SIGNS,
    SIGN_TESTS,
    SIGNS,
    STUDENT,
    STUDENT_PROOF,
    t_needed,
    t_to_prove,
    wins_needed,
)
from improvement.verdict.evidence import TAIL

_DEFAULT_RELATIVE_STEP = 0.01
_SCREEN_PAIRS, _PAIRS_FOR_AN_INTERVAL = 10, 6
_EARLY = 3  # so many proofs share half of the rate, in a long campaign
_LEAST_RATE = 1e-300  # a rate that underflowed to zero could never be met


def win_rule(benchmark: Benchmark, max_rounds: int, over_incumbent: bool, proofs: int = 0) -> Rule:
    """`proofs` counts the earlier rounds that have had their chance of a false win."""
    rule = _rule("win", benchmark)
    rate = benchmark.false_accept_rate / max_rounds
    if benchmark.noise == "normal":
        # Most costly rounds end at a look, so early proofs get more. All of them add up the same.
        rate *= _EARLY * (_EARLY + max_rounds) / ((_EARLY + proofs) * (_EARLY + proofs + 1))
        rule = rule._replace(method=STUDENT_PROOF)
    elif benchmark.shares_a_core:
        rule = rule._replace(method=QUICK_SIGNS)
    rule = rule._replace(rate=max(rate, _LEAST_RATE))
    if not over_incumbent:
        return rule
    step = benchmark.min_step_gain
    if step is not None:
        return rule._replace(minimum=step, steady_minimum=step)
    step = min(rule.minimum, _DEFAULT_RELATIVE_STEP) if rule.relative else rule.minimum
    return rule._replace(minimum=step, steady_minimum=0.0)


def baseline_rule(benchmark: Benchmark) -> Rule:
    return _rule("baseline", benchmark)


def guard_rule(guard: Guard, benchmark: Benchmark) -> Rule:
    minimum = 0.0 - (guard.max_relative_loss or 0.0)
    rule = _rule("guard", benchmark)._replace(
        direction=guard.direction, relative=True, minimum=minimum, steady_minimum=minimum
    )
    if guard.limit is None:
        return rule
    return rule._replace(purpose="limit", relative=False, limit=guard.limit, repeats=1)


def member_rule(benchmark: Benchmark, of_mean: Rule) -> Rule:
    """Its rate is shared out among the members once their number is known."""
    minimum = 0.0 - benchmark.max_member_loss
    rule = _rule("member", benchmark)._replace(relative=True, minimum=minimum)
    return rule._replace(
        steady_minimum=minimum, repeats=of_mean.repeats, max_repeats=of_mean.max_repeats
    )


def recheck_rule(benchmark: Benchmark) -> Rule:
    return _rule("recheck", benchmark)


def comparison_rule(benchmark: Benchmark, terms: Comparison) -> Rule:
    rule, minimum = _rule("compare", benchmark), 0.0 - terms.max_loss
    if rule.method == SIGNS:  # no member may end it before there is an interval
        rule = rule._replace(method=EARLY_SIGNS, repeats=max(rule.repeats, _PAIRS_FOR_AN_INTERVAL))
    return rule._replace(
        relative=True,
        minimum=minimum,
        steady_minimum=minimum,
        rate=min(rule.rate, TAIL),
        claim=terms.claim,
    )


def screen_rule(benchmark: Benchmark) -> Rule:
    rule = _rule("screen", benchmark)
    return rule._replace(max_repeats=max(rule.repeats, min(rule.max_repeats, _SCREEN_PAIRS)))


def least_pairs(rule: Rule) -> int:
    """The fewest pairs in which the rule can pass; past max_repeats, the value that would do."""
    if rule.purpose not in ("win", "recheck"):
        return rule.repeats
    return next(pairs for pairs in count(rule.repeats) if _can_prove(rule, pairs))


def _can_prove(rule: Rule, pairs: int) -> bool:
    if rule.method in SIGN_TESTS:
        return wins_needed(pairs, rule.rate, rule.repeats, rule.max_repeats) <= pairs
    if rule.method == STUDENT_PROOF:
        return t_to_prove(pairs, rule.rate, rule.repeats) < math.inf
    return t_needed(pairs, rule.rate) < math.inf


def _rule(purpose: str, benchmark: Benchmark) -> Rule:
    relative, minimum = benchmark.relative, benchmark.minimum
    return Rule(
        method=STUDENT if benchmark.noise == "normal" else SIGNS,
        purpose=purpose,
        direction=benchmark.direction,
        relative=relative,
        minimum=minimum,
        steady_minimum=minimum,
        rate=max(benchmark.false_accept_rate, _LEAST_RATE),
        repeats=benchmark.repeats,
        max_repeats=benchmark.max_repeats,
    )
