"""From the bytes of a contract file to the frozen contract, in which every key is present."""

from improvement.base.errors import Json
from improvement.contract.keys import BENCHMARK, CONTRACT, MINIMUMS
from improvement.contract.problems import Problems, Wrong
from improvement.contract.relations import RULES
from improvement.contract.shapes import INVALID, check
from improvement.contract.syntax import MAX_BYTES, parse
from improvement.model.codec import decode
from improvement.model.contract import Contract

__all__ = ["MAX_BYTES", "load_contract"]

DEFAULT_MAX_REPEATS = 40


def load_contract(data: bytes) -> Contract:
    """Raises Stop("bad_contract") with `problems`, each a line "key.path: cause; remedy"."""
    problems = Problems()
    try:
        contract: Json = check(CONTRACT, parse(data, problems), "", problems)
    except Wrong as wrong:
        problems.add("", str(wrong))
        raise problems.stop() from None
    if contract is not INVALID:
        _complete(contract)
        _relate(contract, problems)
    if problems.found:
        raise problems.stop()
    return decode(Contract, contract)


def _complete(contract: Json) -> None:
    benchmark, holdout = contract.get("benchmark", {}), contract.get("holdout") or {}
    own_minimum = any(holdout.get(key) is not None for key in MINIMUMS)
    if holdout.get("metric") and holdout.get("focus", INVALID) is None:
        holdout["focus"] = []  # another reader gives other names
    for key in BENCHMARK:
        inherits = not (own_minimum and key in (*MINIMUMS, "min_step_gain"))
        if inherits and holdout.get(key, INVALID) is None:
            if key in benchmark:
                holdout[key] = benchmark[key]
            else:
                del holdout[key]
    for each in (benchmark, holdout):
        if each.get("max_repeats", INVALID) is None:
            each["max_repeats"] = max(DEFAULT_MAX_REPEATS, each.get("repeats", 0))


def _relate(contract: Json, problems: Problems) -> None:
    has_gaps = bool(problems.found)
    for rule in RULES:
        said = set()
        try:
            for where, text in rule(contract):
                # What the holdout inherited is not a second problem.
                if not (where.startswith("holdout") and text in said):
                    problems.add(where, text)
                said.add(text)
        except KeyError:
            if not has_gaps:
                raise
