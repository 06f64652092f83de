"""The contract of a comparison: drafted or given, and then set to its flags."""

from functools import partial
from typing import NamedTuple

from improvement.base import disk
from improvement.base.errors import Json, Stop
from improvement.base.paths import within
from improvement.calibrate.answers import Answers
from improvement.calibrate.attempt import Knowledge, glance, until_sound
from improvement.calibrate.cures import Corrections
from improvement.calibrate.metric import is_timed
from improvement.compare import quotes
from improvement.compare.benchmark import (
    SOURCES,
    changes,
    is_package,
    listed_by,
    may_be_product,
    plan_of,
)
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
from improvement.trees.ignore import Ignore

_NO_TESTS = [{"name": "nothing", "argv": ["{python}", "-S", "-c", "pass"]}]
_SECONDS, _LEAST_PAIRS, _MOST_PAIRS = 60, 12, 200  # of a series that stays in doubt
_DAY = 86_400


class Flags(NamedTuple):
    max_loss: float
    claim: float | None

    @property
    def is_strict(self) -> bool:
        return self.claim is not None


def drafted(
    sides: Sides, flags: Flags, clock: Clock, warnings: list[str], *, watching_tests: bool
) -> Contract:
    project, is_strict = Project(sides.base, sides.benchmark), flags.is_strict
    plan = kinds.choose(project)[1]
    document = draft(project, plan, _product(project, plan, is_strict=is_strict), None)
    _check_inputs(project, document, sides.origin)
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
    warnings[:] = dict.fromkeys(warnings + corrections.warnings)
    for tool in TOOLS if is_timed(contract) else ():
        if tool.is_certain(project.words):  # its time would be that of an empty run
            remedy = "check --benchmark, and that BASE has the benchmark"
            raise Stop("control_failed", f"{tool.name} gave no result on BASE; {remedy}")
    if not is_watched:
        gates = load_contract(encoded(document | {"gates": tests})).gates if tests else []
        contract = contract._replace(gates=gates)
    pairs = int(_SECONDS / 2 / seen.look.ran.finished.wall_seconds)
    benchmark = contract.benchmark._replace(
        max_repeats=min(max(pairs, _LEAST_PAIRS), _MOST_PAIRS),
        soak_seconds=contract.benchmark.soak_seconds if is_strict else 0,
    )
    return contract._replace(benchmark=benchmark)


def _check_inputs(project: Project, document: Json, origin: str) -> None:
    """A missing file stops a benchmark, but a missing folder may only leave it no work to do."""
    scripts = [path for path in benchmark_files(project) if path.endswith(SOURCES)]
    kept = document["protected_paths"] + document.get("shared_paths", [])
    is_output = Ignore(document.get("ignore", []), {}, [], []).covers
    for folder in (f for path in scripts for f in quotes.listed_folders(project, path, origin)):
        is_there = project.has(folder) and within(folder, kept)
        is_there = is_there or any(within(path, [folder]) for path in project.files)
        if not (is_there or is_output(folder, True)) and disk.names_in(f"{origin}/{folder}"):
            reason = f"the benchmark may read {folder}/, which Git ignores or BASE lacks"
            remedy = f"name it in --benchmark, as in 'INPUT={folder} ...', or move it away"
            raise Stop("control_failed", f"{reason}; {remedy}")


def _product(project: Project, plan: Plan, *, is_strict: bool) -> list[str]:
    """What the command names is protected, unless it may well be the product that it runs."""
    named = benchmark_files(project)
    packages = [folder for folder in named if is_package(project, plan, folder)]
    started = [] if is_strict else [path for path in named if may_be_product(project, path)]
    rest = [path for path in plan.code if path not in named]
    return rest + packages + started if packages or not is_strict else []


def applied(contract: Contract, sides: Sides, flags: Flags) -> list[Contract]:
    """Two where a change may be to the benchmark or to the product: each way, HEAD must hold."""
    benchmark, is_strict = contract.benchmark, flags.is_strict
    if flags.claim and flags.claim >= 1 and benchmark.direction == "lower":
        raise Stop("usage", "no cost can fall by all of itself; --claim 0.15 is 15%")
    benchmark = benchmark._replace(max_member_loss=flags.max_loss)
    if benchmark.shares_a_core:  # the warm-up shows whether a side uses a second core
        benchmark = benchmark._replace(warmup=max(benchmark.warmup, 1))
    base, head = (Project(folder, sides.benchmark) for folder in (sides.base, sides.head))
    plan = plan_of(base, contract.allowed_changes)
    own, either, product, unknown = changes(contract.protected_paths, plan, base, head)
    if is_strict:
        either = [path for path in either + product if not contract.may_change(path)]
        built = listed_by(head, [path for path in either if within(path, plan.settings)])
        either += [path for path in built if not (base.has(path) or contract.may_change(path))]
    else:
        benchmark = benchmark._replace(max_ratio=None)
        contract = contract._replace(holdout=None, review=None)
    contract = contract._replace(benchmark=benchmark, limits=contract.limits._replace(max_rounds=1))
    # Where only the program that the command starts has changed, that is what the user compares.
    is_all_started = either and not product and {*either} <= {*benchmark_files(base)}
    either = sorted({*either, *([] if is_strict else unknown)})
    ways = [Comparison(*flags, own, either)]
    if either and (is_strict or not is_all_started):
        ways.insert(0, Comparison(*flags, own + either, []))
    return [contract._replace(comparison=way) for way in ways]
