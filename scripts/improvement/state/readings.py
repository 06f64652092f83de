"""From a command's logged output to what it says. `verify` repeats exactly this."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.model.contract import Benchmark, Contract, Gate, Guard, Reader, Step
from improvement.model.series import Pair, Sample, Span, Units, guard_label
from improvement.readers.members import UNNAMED
from improvement.readers.read import count_passes, read_amounts, read_text
from improvement.readers.tolerance import first_difference, in_words
from improvement.readers.units import Amount
from improvement.verdict import suite

STDOUT = "-"
MAX_READ = 16 << 20


def readers(benchmark: Benchmark, guards: list[Guard]) -> list[Reader]:
    found = [benchmark.metric, benchmark.same_output, *(guard.metric for guard in guards)]
    return [reader for reader in found if isinstance(reader, Reader)]


def result_files(benchmark: Benchmark, guards: list[Guard]) -> list[str]:
    return sorted({reader.file for reader in readers(benchmark, guards) if reader.file})


def reads_usage(contract: Contract) -> bool:
    benchmarks = contract.benchmarks.values()
    measures = {reader.measure for each in benchmarks for reader in readers(each, contract.guards)}
    return bool(measures & {"cpu_seconds", "peak_rss_bytes"})


def tail(log: str, span: Span, size: int) -> str:
    size = min(size, span[1])
    return b"".join(disk.chunks(log, sum(span) - size, size)).decode("utf-8", "replace")


def output_as_expected(step: Step | Gate, log: str, stdout: Span) -> bool:
    if step.expect_stdout is None:
        return True
    text = tail(log, stdout, MAX_READ).replace("\r\n", "\n")
    return re.search(step.expect_stdout, text, re.MULTILINE) is not None


def passes(gate: Gate, log: str, *streams: Span) -> int | None:
    if gate.passes is None:
        return None
    return sum(count_passes(gate.passes, tail(log, span, MAX_READ).encode()) for span in streams)


def difference(control: bytes, candidate: bytes, tolerance: float) -> str | None:
    """Where two outputs differ by more than `tolerance`, in words."""
    old, new = (text.decode("utf-8", "surrogateescape") for text in (control, candidate))
    found = first_difference(old, new, tolerance)
    return found and in_words(*found)


def output_difference(benchmark: Benchmark, pair: Pair, log: str) -> str | None:
    if pair.control.output == pair.candidate.output:
        return None
    samples = pair.control, pair.candidate
    if benchmark.same_output is True and max(s.outputs[STDOUT][1] for s in samples) > MAX_READ:
        return "something other than the control did"
    old, new = (b"".join(_compared(benchmark, sample, log)) for sample in samples)
    return difference(old, new, benchmark.tolerance)


def units_of(benchmark: Benchmark, guards: list[Guard], control: Sample, log: str) -> Units:
    """The holdout runs other work, so it takes only the limits that its own control keeps."""
    metric, guarded = _amounts(benchmark.metric, control, log), {}
    for guard in guards:
        if benchmark.paths is None:
            with _for_guard(guard):
                guarded[guard.name] = _amounts(guard.metric, control, log)
        else:
            with suppress(Stop):
                amounts = _amounts(guard.metric, control, log)
                if all(guard.allows(amount.value) for amount in amounts.values()):
                    guarded[guard.name] = amounts
    return suite.units(benchmark.focus, metric, guarded)


def read_sample(
    benchmark: Benchmark,
    guards: list[Guard],
    units: Units,
    sample: Sample,
    log: str,
    *,
    is_baseline: bool = False,
) -> Sample:
    """Gives `sample` its readings, from the runner's measurements and its outputs in `log`.

    A bound that is not relative is in the baseline's unit, which must then be one and the same.
    """
    amounts = _amounts(benchmark.metric, sample, log)
    values = suite.values(amounts, units.metric, scale=benchmark.relative or not is_baseline)
    value = suite.metric(benchmark, values, units)
    guarded: dict[str, float] = {}
    output = disk.sha256(_compared(benchmark, sample, log)) if benchmark.same_output else None
    for guard in [guard for guard in guards if guard.name in units.guards]:
        with _for_guard(guard):
            amounts, scale = _amounts(guard.metric, sample, log), guard.limit is None
            own = suite.values(amounts, units.guards[guard.name], scale=scale or not is_baseline)
        guarded |= {guard_label(guard.name, name): each for name, each in own.items()}
    members = None if UNNAMED in values else values
    return sample._replace(value=value, output=output, guards=guarded, members=members)


@contextmanager
def _for_guard(guard: Guard) -> Iterator[None]:
    try:
        yield
    except Stop as stop:
        raise Stop("guard", f"for the guard {guard.name}, {stop.reason}") from None


def _compared(benchmark: Benchmark, sample: Sample, log: str) -> Iterable[bytes]:
    if isinstance(same := benchmark.same_output, Reader):
        return [read_text(same, output_for(same, sample, log)).encode("utf-8", "surrogateescape")]
    return disk.chunks(log, *sample.outputs[STDOUT])


def _amounts(reader: Reader, sample: Sample, log: str) -> dict[str, Amount]:
    if not reader.measure:
        return read_amounts(reader, output_for(reader, sample, log))
    is_memory = reader.measure == "peak_rss_bytes"
    if measured := float(getattr(sample, reader.measure)):
        return {UNNAMED: Amount(measured, "B" if is_memory else "s")}
    if is_memory:
        problem = "this platform cannot measure peak_rss_bytes over processes that run together"
        raise Stop("bad_metric", f"{problem}; have the benchmark print its memory, or use Linux")
    problem = f"{reader.measure} reads zero: too little, or not measured here"
    raise Stop("bad_metric", f"{problem}; use wall_seconds, or a longer benchmark")


def output_for(reader: Reader, sample: Sample, log: str) -> bytes:
    source = reader.file or STDOUT
    if source not in sample.outputs:
        raise Stop("bad_metric", f"the sample wrote no regular file {source} within the limits")
    start, size = sample.outputs[source]
    if size > MAX_READ:
        limit = f"a reader takes {MAX_READ >> 20} MiB at most"
        raise Stop(
            "bad_metric", f"{limit}; write the result to a small file, and name it in `file`"
        )
    return b"".join(disk.chunks(log, start, size))
