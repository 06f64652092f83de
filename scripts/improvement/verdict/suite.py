"""Makes samples comparable: the same names, the same units, and one number for a suite."""

import math
import re
from collections.abc import Iterable

from improvement.base.errors import Stop
from improvement.model.contract import Benchmark
from improvement.model.series import Units
from improvement.readers.members import UNNAMED
from improvement.readers.refusal import quote, some
from improvement.readers.units import Amount, convert

Amounts = dict[str, Amount]


def units(focus: list[str], metric: Amounts, guards: dict[str, Amounts]) -> Units:
    """Those of a control's first sample."""
    for glob in focus:
        if UNNAMED in metric or not in_focus([glob], metric):
            problem = f"{quote(glob)} in focus matches none of the members"
            raise Stop("bad_metric", f"{problem}, which are {some(filter(None, metric))}")
    first, *rest = (metric[name] for name in in_focus(focus, metric))
    is_common = all(convert(amount, first.unit) is not None for amount in rest)
    of_guards = {name: _units(amounts) for name, amounts in guards.items()}
    return Units(_units(metric), of_guards, first.unit if is_common else "")


def values(amounts: Amounts, wanted: dict[str, str], *, scale: bool) -> dict[str, float]:
    """Each amount in the unit that `wanted` gives for its name."""
    if amounts.keys() != wanted.keys():
        problem = _other_names([*amounts], [*wanted])
        raise Stop("bad_metric", f"{problem}; every sample must give the same members")
    found = {}
    for name, unit in wanted.items():
        amount = amounts[name]
        value = convert(amount, unit)
        if value is None or not (scale or value == amount.value):
            what = quote(name, 40) if name else "the number"
            problem = f"{what} is followed by {quote(amount.unit, 40)}"
            problem += f", and was by {quote(unit, 40)} in the control's first sample"
            raise Stop("bad_metric", f"{problem}; print it in one unit")
        found[name] = value
    return found


def metric(benchmark: Benchmark, members: dict[str, float], given: Units) -> float:
    """The geometric mean of the members in focus. A lone value stands for itself."""
    names = in_focus(benchmark.focus, members)
    lowest = min(names, key=members.__getitem__)
    if members[lowest] <= 0 and names[1:]:
        problem = f"{quote(lowest, 40)} is {members[lowest]:g}, which has no geometric mean"
        raise Stop("bad_metric", f"{problem}; leave it out of benchmark.focus")
    if members[lowest] <= 0 and benchmark.relative:
        problem = f"the metric is {members[lowest]:g}, and a relative gain needs a positive one"
        raise Stop("bad_metric", f"{problem} (min_absolute_gain allows any)")
    scaled = [convert(Amount(members[n], given.metric[n]), given.mean) or members[n] for n in names]
    if len(set(scaled)) == 1:
        return scaled[0]
    return math.exp(math.fsum(map(math.log, scaled)) / len(scaled))


def in_focus(focus: list[str], names: Iterable[str]) -> list[str]:
    """Only * and ? are special, since names such as test_parse[big] hold brackets."""
    globs = "|".join(map(re.escape, focus or ["*"]))
    pattern = re.compile(globs.replace(r"\?", ".").replace(r"\*", ".*"), re.DOTALL)
    return [name for name in names if pattern.fullmatch(name)]


def _units(amounts: Amounts) -> dict[str, str]:
    return {name: amount.unit for name, amount in amounts.items()}


def _other_names(found: list[str], wanted: list[str]) -> str:
    if UNNAMED in found + wanted:
        return f"the number of its values is {len(found)}, and that of the control's {len(wanted)}"
    if lacking := sorted({*wanted} - {*found}):
        return f"it lacks {some(lacking)}"
    return f"it adds {some(sorted({*found} - {*wanted}))}"
