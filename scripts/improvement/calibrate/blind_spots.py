"""Contracts that notice spoiled files, and yet would not notice wrong or faster code."""

import re

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.calibrate.unchanged import Measured
from improvement.round.context import Context
from improvement.round.execution import Side
from improvement.round.gates import given_by

_TIMERS_OUTPUT = (
    r"\bName \(time in \w+\)"  # pytest-benchmark
    r"|\bTime \(mean "  # hyperfine
    r"|\bMean \+- std dev\b"  # pyperf
    r'|\bTime +CPU +Iterations\b|"real_time":'  # Google Benchmark
    r"|\d ns/(op|iter)\b"  # Go and Rust
)
_MOST_READ = 1 << 20


def check_gates(context: Context, control: Side) -> None:
    outputs = given_by(control)
    gates = context.contract.gates
    if all(gate.same_output and not outputs[gate.name].start.strip() for gate in gates):
        raise Stop(
            "unnoticed",
            "every gate has same_output and prints nothing, so code that does nothing could pass; "
            "make one print its results, or add a gate that tests them, without same_output",
            unnoticed_by=["gates"],
        )


def check_metric(context: Context, measured: Measured) -> list[str]:
    """Returns warnings."""
    benchmark = context.contract.benchmark
    if not (benchmark.metric.measure or "").endswith("seconds"):
        return []
    log = f"{context.cache.folder}/{measured.series.log}"
    printed = b"".join(disk.chunks(log, 0, _MOST_READ)).decode("utf-8", "replace")
    if re.search(_TIMERS_OUTPUT, printed):
        return [
            "the benchmark's tool times itself, so faster code may not end it sooner; "
            "set benchmark.metric to read its result (see Recipes in the manual)"
        ]
    return []
