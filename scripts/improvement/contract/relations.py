"""The rules that tie one key to another.

A key whose value had a problem is missing from the contract here. The rule that needs it ends
with KeyError, and the others still report.
"""

from collections.abc import Callable, Iterator

from improvement.base.errors import Json
from improvement.base.paths import within
from improvement.contract.keys import BOUNDS, MINIMUMS
from improvement.contract.problems import show

Found = Iterator[tuple[str, str]]


def _benchmarks(contract: Json) -> Iterator[tuple[str, Json]]:
    return ((name, contract[name]) for name in ("benchmark", "holdout") if contract.get(name))


def _scoped(contract: Json) -> Iterator[tuple[str, str]]:
    for key in ("allowed_changes", "protected_paths"):
        yield from ((key, path) for path in contract.get(key, ()))


def inside_the_scope(contract: Json) -> Found:
    scope = contract["source_paths"]
    for key, path in _scoped(contract):
        if not within(path, scope) and not any(within(source, [path]) for source in scope):
            yield key, f"{show(path)} lies outside source_paths; add it there, or remove it here"


def shared_paths_stand_apart(contract: Json) -> Found:
    for key, path in _scoped(contract):
        if within(path, contract["shared_paths"]):
            yield (
                key,
                f"{show(path)} lies in shared_paths, which are read-only; list it in one only",
            )


def writable_paths_are_copied(contract: Json) -> Found:
    for path in contract["sandbox"]["writable"]:
        if within(path, contract["shared_paths"]):
            remedy = "move its folder to source_paths, so that it is copied"
            yield "sandbox.writable", f"{show(path)} lies in shared_paths; {remedy}"


def holdout_can_be_hidden(contract: Json) -> Found:
    hidden = contract["holdout"]["paths"] if contract["holdout"] else []
    if hidden and contract["run_in"] == "checkout":
        yield "holdout.paths", 'nothing can be hidden in a checkout; set run_in to "copy"'
    for path in contract["allowed_changes"]:
        if within(path, hidden):
            yield "holdout.paths", f"would hide {show(path)} of allowed_changes; name less"


def one_minimum(contract: Json) -> Found:
    for name, benchmark in _benchmarks(contract):
        relative, absolute = (benchmark[key] for key in MINIMUMS)
        if (relative is None) == (absolute is None):
            yield name, f"needs one minimum gain; give exactly one of {' and '.join(MINIMUMS)}"


def gains_can_be_reached(contract: Json) -> Found:
    for name, benchmark in _benchmarks(contract):
        if benchmark["direction"] == "lower" and benchmark["min_relative_gain"] is not None:
            for key in ("min_relative_gain", "min_step_gain"):
                if (gain := benchmark[key] or 0) >= 1:
                    remedy = f"for {gain:g}% write {gain / 100:g}"
                    yield f"{name}.{key}", f"nothing can get {gain:.0%} lower; {remedy}"


def repeats_fit(contract: Json) -> Found:
    for name, benchmark in _benchmarks(contract):
        if benchmark["max_repeats"] < (least := benchmark["repeats"]):
            yield f"{name}.max_repeats", f"is below repeats; write {least} or more"


def out_is_written(contract: Json) -> Found:
    for name, benchmark in _benchmarks(contract):
        readers = {f"{name}.{key}": benchmark.get(key) for key in ("metric", "same_output")}
        if name == "benchmark":
            for index, guard in enumerate(contract.get("guards", ())):
                readers[f"guards[{index}].metric"] = guard.get("metric")
        if not any("{out}" in token for token in benchmark["argv"]):
            for where, reader in readers.items():
                if isinstance(reader, dict) and reader.get("file") == "{out}":
                    yield f"{where}.file", f"nothing writes this file; put {{out}} in {name}.argv"


def one_bound(contract: Json) -> Found:
    for index, guard in enumerate(contract["guards"]):
        if sum(guard[key] is None for key in BOUNDS) != 1:
            yield f"guards[{index}]", f"needs one bound; give exactly one of {' and '.join(BOUNDS)}"


def losses_can_be_passed(contract: Json) -> Found:
    bounds = [(f"{name}.", each, "max_member_loss") for name, each in _benchmarks(contract)]
    bounds += [(f"guards[{i}].", g, "max_relative_loss") for i, g in enumerate(contract["guards"])]
    for where, holder, key in bounds:
        if holder["direction"] == "higher" and (loss := holder[key] or 0) >= 1:
            remedy = f"for {loss:g}% write {loss / 100:g}"
            yield where + key, f"lets the reading fall to zero, so it checks nothing; {remedy}"


def focus_has_members(contract: Json) -> Found:
    for name, benchmark in _benchmarks(contract):
        reader = benchmark["metric"]
        named = "path" in reader or "(?P<name>" in reader.get("pattern", "")
        if benchmark["focus"] and not named:
            yield f"{name}.focus", "the metric gives no named values; read a suite, or remove this"


def gates_can_pass(contract: Json) -> Found:
    for index, gate in enumerate(contract["gates"]):
        if gate["fails_on_baseline"] and gate["same_output"]:
            cause = "a gate with fails_on_baseline has no passing output to equal"
            yield f"gates[{index}].same_output", f"{cause}; remove one of the two"


def sandbox_can_be_had(contract: Json) -> Found:
    if not contract["sandbox"]["enabled"] and contract["sandbox"]["require"] != "process":
        yield "sandbox.require", "asks for a sandbox that enabled turns off; remove one of the two"


def core_can_be_shared(contract: Json) -> Found:
    shared = {"measure": "shared_core_seconds"}
    users = [name for name, benchmark in _benchmarks(contract) if benchmark["metric"] == shared]
    for index, guard in enumerate(contract["guards"]):
        where = f"guards[{index}].metric"
        if guard["metric"] == shared:
            yield where, "only a benchmark's metric can share a core; measure cpu_seconds"
        if users and guard["metric"] == {"measure": "wall_seconds"}:
            yield where, "on a shared core, wall time counts both sides; measure cpu_seconds"
    if users and (contract["sandbox"]["network"] or not contract["sandbox"]["enabled"]):
        cause = "sides that run at once need a sandbox with no network to keep them apart"
        yield f"{users[0]}.metric", f"{cause}; measure cpu_seconds"


RULES: tuple[Callable[[Json], Found], ...] = (
    inside_the_scope,
    shared_paths_stand_apart,
    writable_paths_are_copied,
    holdout_can_be_hidden,
    one_minimum,
    gains_can_be_reached,
    repeats_fit,
    out_is_written,
    one_bound,
    losses_can_be_passed,
    focus_has_members,
    gates_can_pass,
    sandbox_can_be_had,
    core_can_be_shared,
)
