"""The contract of a comparison: drafted or given, and then set to its flags."""

import shlex
from functools import partial

from improvement.base.errors import Stop
from improvement.base.paths import within
from improvement.calibrate.answers import Answers
from improvement.calibrate.attempt import Knowledge, glance, until_sound
from improvement.calibrate.cures import Corrections
from improvement.compare.benchmark import from_base
from improvement.compare.sides import Sides
from improvement.contract.load import load_contract
from improvement.model.contract import Comparison, Contract
from improvement.round.clock import Clock
from improvement.templates import kinds
from improvement.templates.draft import draft, encoded
from improvement.templates.passes import PASSES
from improvement.templates.project import Plan, Project
from improvement.templates.scope import benchmark_files
from improvement.templates.tools import TOOLS

_CODE = ".py .js .mjs .cjs .ts .rb .pl .php .lua .sh .awk .go .c .cc .cpp .rs .java .jl .R".split()
_NO_TESTS = [{"name": "nothing", "argv": ["{python}", "-S", "-c", "pass"]}]
_SECONDS, _LEAST_PAIRS, _MOST_PAIRS = 60, 12, 200  # of a series that stays in doubt
_DAY = 86_400


def drafted(sides: Sides, clock: Clock, *, is_strict: bool, watching_tests: bool) -> Contract:
    project = Project(sides.base, sides.benchmark)
    plan = kinds.choose(project)[1]
    document = draft(project, plan, [] if is_strict else _product(project, plan), None)
    tests = document["gates"] if plan.tests or is_strict else []
    if is_strict and not tests:
        reason = "no tests were found and no output can be compared, so nothing checks a claim"
        raise Stop("bad_contract", f"{reason}; give --contract one that has a gate")
    is_watched = bool(tests) and watching_tests
    document["gates"] = tests if is_watched else _NO_TESTS
    document["limits"]["wall_seconds"] = _DAY
    corrections = Corrections(encoded(document), fix=True)
    answers, known = Answers(TOOLS) if is_strict else None, Knowledge(TOOLS, PASSES)
    seen = until_sound(corrections, sides.base, clock, partial(glance, corrections, answers, known))
    contract = corrections.contract
    if not is_watched:
        gates = load_contract(encoded(document | {"gates": tests})).gates if tests else []
        contract = contract._replace(gates=gates)
    pairs = int(_SECONDS / 2 / seen.look.ran.finished.wall_seconds)
    benchmark = contract.benchmark._replace(
        max_repeats=min(max(pairs, _LEAST_PAIRS), _MOST_PAIRS),
        soak_seconds=contract.benchmark.soak_seconds if is_strict else 0,
    )
    return contract._replace(benchmark=benchmark)


def _product(project: Project, plan: Plan) -> list[str]:
    """A source file that the command starts is HEAD's own, or no change to it would be measured."""
    named, sources = benchmark_files(project), project.sources(*_CODE)
    started = [path for path in named if path in sources and within(path, plan.code)]
    return [path for path in plan.code if path not in named] + started


def applied(contract: Contract, sides: Sides, max_loss: float, claim: float | None) -> Contract:
    benchmark, paths = contract.benchmark, contract.protected_paths
    if claim and claim >= 1 and benchmark.direction == "lower":
        raise Stop("usage", "no cost can fall by all of itself; --claim 0.15 is 15%")
    benchmark = benchmark._replace(max_member_loss=max_loss)
    if benchmark.shares_a_core:  # the warm-up shows whether a side uses a second core
        benchmark = benchmark._replace(warmup=max(benchmark.warmup, 1))
    if claim is None:
        command = shlex.join(benchmark.argv)
        paths = from_base(contract, Project(sides.base, command), Project(sides.head, command))
        benchmark = benchmark._replace(max_ratio=None)
        contract = contract._replace(holdout=None, review=None)
    return contract._replace(
        benchmark=benchmark,
        limits=contract.limits._replace(max_rounds=1),
        comparison=Comparison(max_loss, claim, paths),
    )
