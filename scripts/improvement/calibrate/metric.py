"""Reading the result that the benchmark reports, where the contract would time it instead."""

import math
import re
from collections.abc import Sequence

from improvement.base.amounts import listed
from improvement.base.errors import Json, Stop
from improvement.calibrate import printed
from improvement.calibrate.cures import Cure, Edit
from improvement.calibrate.drivers import mentioning
from improvement.calibrate.look import Look, Looks
from improvement.calibrate.tool import MAX_RATIO, OBJECTIVE, Recipe, Tool
from improvement.model.contract import Contract, Reader
from improvement.round.context import Context
from improvement.trees.snapshot import is_file

_SMALL = 100  # below this, a step of one is more than a relative minimum of 1%


def is_timed(contract: Contract) -> bool:
    return (contract.benchmark.metric.measure or "").endswith("seconds")


def of_likely_tool(context: Context, looks: Looks, tools: Sequence[Tool]) -> Cure | None:
    """Asks for a short sample at once, which spares a run of the suite at its full length."""
    contract, base = context.contract, context.store.base
    checks = [p for p in base if re.search("bench|perf|_test", p) and "node_modules/" not in p]
    checks = [path for path in checks if is_file(base[path])]
    named = [word for word in contract.benchmark.argv if is_file(base.get(word, ""))]
    for tool in tools if is_timed(contract) else ():
        recipes = [recipe for recipe in tool.recipes if recipe.variable]
        is_driven = tool.source and mentioning(context, named, tool.source)
        if is_driven or tool.is_likely(contract.benchmark.argv):
            recipes = [*tool.recipes]
        elif not (recipes and tool.source and mentioning(context, checks, tool.source)):
            continue
        if cure := _by_recipe(contract, looks, tool, recipes):
            return cure
    return None


def of_output(
    contract: Contract, looks: Looks, look: Look, tools: Sequence[Tool], warnings: list[str]
) -> Cure | None:
    if not is_timed(contract):
        return None
    if reading := printed.metric_lines(look.stdout):
        if reading.unread:
            warnings.append(
                f"METRIC {listed(reading.unread)} tells no direction, so it counts as an answer if "
                "it is steady; if it may change, add it to guards"
            )
        return _of_metric_lines(contract, reading)
    seen = [tool for tool in tools if tool.results_in(f"{look.stdout}\n{look.stderr}")]
    if len(seen) == 1 and (cure := _by_recipe(contract, looks, seen[0], seen[0].recipes)):
        return cure
    if seen:
        raise Stop(
            "cannot_accept",
            f"the benchmark runs {listed([tool.name for tool in seen])}, so faster code may not "
            "end it sooner, and no recipe reads its whole result; set benchmark.metric",
        )
    # Whoever wrote an objective may well mean the time that training takes.
    if contract.objective.startswith(OBJECTIVE) and (loss := printed.training_loss(look.stdout)):
        edits = [Edit("benchmark.metric", loss.metric), *no_answers(contract, "a training log")]
        return Cure("the benchmark logs a loss, whose last value is the result", edits, False)
    return None


def of_count(contract: Contract, look: Look) -> Cure | None:
    """A relative gain is not defined at zero, so the best candidate of all would be refused."""
    benchmark = contract.benchmark
    amounts = [*look.amounts(benchmark.metric).values()]
    if len(amounts) != 1 or benchmark.direction != "lower" or not benchmark.relative:
        return None
    (value, unit), reader = amounts[0], benchmark.metric
    is_named = printed.is_a_count(reader.field or reader.path or reader.pattern or "")
    if value % 1 or not (is_named or (value < _SMALL and not unit)):
        return None
    edits = [
        Edit("benchmark.min_absolute_gain", max(1, math.ceil(round(value * benchmark.minimum, 9)))),
        Edit("benchmark.min_relative_gain", None),
        Edit("benchmark.max_ratio", None),
    ]
    if step := benchmark.min_step_gain:
        edits.append(Edit("benchmark.min_step_gain", math.ceil(round(value * step, 9))))
    return Cure(f"the metric is a count, {value:g}, and can reach 0", edits, is_named or not value)


def _by_recipe(
    contract: Contract, looks: Looks, tool: Tool, recipes: Sequence[Recipe]
) -> Cure | None:
    for recipe in (recipe for recipe in recipes if recipe.fits(contract.benchmark.argv)):
        argv = tool.argv(recipe, contract.benchmark.argv, contract.env.set)
        look = looks.at(argv)
        if not (look.worked and (members := look.amounts(Reader(**recipe.metric)))):
            continue
        edits = _read_as(recipe.metric, recipe.direction)
        edits.append(Edit("benchmark.argv", argv))
        if not tool.own_lines:
            edits += [*no_answers(contract, tool.name), Edit("benchmark.warmup", None)]
        holdout = contract.holdout
        if holdout and holdout.metric == contract.benchmark.metric and recipe.fits(holdout.argv):
            edits.append(Edit("holdout.argv", tool.argv(recipe, holdout.argv, contract.env.set)))
        results = f"{len(members)} results" if len(members) > 1 else "its own result"
        return Cure(f"{tool.name} reports {results}, which its running time does not tell", edits)
    return None


def _of_metric_lines(contract: Contract, reading: printed.Reading) -> Cure:
    if not reading.direction:
        raise Stop(
            "cannot_accept",
            f"the benchmark prints METRIC {reading.name}, whose name does not say which way is "
            "better; set benchmark.direction and benchmark.metric",
            problems=[str(Edit("benchmark.metric", reading.metric))],
        )
    taken = {guard.name for guard in contract.guards}
    guards = [guard for guard in reading.guards if guard["name"] not in taken]
    edits = _read_as(reading.metric, reading.direction)
    edits += [Edit("guards", guards, adds=True)] * bool(guards)
    return Cure(f"the benchmark prints METRIC lines, and {reading.direction} is better", edits)


def _read_as(metric: Json, direction: str) -> list[Edit]:
    return [Edit("benchmark.metric", metric), Edit("benchmark.direction", direction)]


def no_answers(contract: Contract, what: str) -> list[Edit]:
    """For an output that holds only results, which a better candidate changes."""
    if all(gate.same_output and gate.argv == contract.benchmark.argv for gate in contract.gates):
        raise Stop(
            "cannot_accept",
            f"the only gate compares the benchmark's output, but {what} shows no answers; "
            "put in `gates` a command that fails on a wrong one",
        )
    if not contract.benchmark.same_output:
        return []
    ratio = Edit("benchmark.max_ratio", contract.benchmark.max_ratio or MAX_RATIO)
    return [Edit("benchmark.same_output", None), Edit("benchmark.tolerance", None), ratio]
