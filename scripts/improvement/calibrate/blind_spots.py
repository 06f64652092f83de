"""Contracts that notice a wreck, and yet would not notice wrong or faster code."""

import re

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.calibrate.unchanged import Measured
from improvement.round.execution import Side
from improvement.round.trial import Trial

_TIMERS_OUTPUT = (
    r"\bName \(time in \w+\)"  # pytest-benchmark
    r"|\bTime \(mean "  # hyperfine
    r"|\bMean \+- std dev\b"  # pyperf
    r'|\bTime +CPU +Iterations\b|"real_time":'  # Google Benchmark
    r"|\d ns/(op|iter)\b"  # Go and Rust
)
_MOST_READ = 1 << 20


def check_gates(trial: Trial, control: Side) -> None:
    outputs = control.space.passed or {}
    gates = trial.contract["gates"]
    if all(gate["same_output"] and not outputs[gate["name"]]["start"].strip() for gate in gates):
        raise Stop(
            "unnoticed",
            "every gate has same_output and prints nothing, so code that does nothing could pass; "
            "make one print its results, or add a gate that tests them, without same_output",
            unnoticed_by=["gates"],
        )


def check_metric(trial: Trial, measured: Measured) -> list[str]:
    """Returns warnings."""
    benchmark = trial.contract["benchmark"]
    if not benchmark["metric"].get("measure", "").endswith("seconds"):
        return []
    log = trial.executor.logs[measured.record["log"]]
    printed = b"".join(disk.chunks(log.path, 0, _MOST_READ)).decode("utf-8", "replace")
    if re.search(_TIMERS_OUTPUT, printed):
        return [
            "the benchmark's tool times itself, so faster code may not end it sooner; "
            "set benchmark.metric to read its result (see Recipes in the manual)"
        ]
    return []
