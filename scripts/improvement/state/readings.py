"""From a command's logged output to what it says. `verify` repeats exactly this."""

import re

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.model.contract import Benchmark, Contract, Gate, Guard, Reader, Step
from improvement.model.series import Sample, Span
from improvement.readers.read import read_number, read_text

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


def read_sample(benchmark: Benchmark, guards: list[Guard], sample: Sample, log: str) -> Sample:
    """Gives `sample` its readings, from the runner's measurements and its outputs in `log`."""
    value, output, guarded = _number(benchmark.metric, sample, log), None, {}
    if benchmark.relative and value <= 0:
        problem = f"the metric is {value:g}, and a relative gain needs a positive one"
        raise Stop("bad_metric", f"{problem} (min_absolute_gain allows any)")
    if isinstance(same := benchmark.same_output, Reader):
        text = read_text(same, _output(same, sample, log))
        output = disk.sha256([text.encode("utf-8", "surrogatepass")])
    elif same:
        output = disk.sha256(disk.chunks(log, *sample.outputs[STDOUT]))
    for guard in guards:
        try:
            guarded[guard.name] = _number(guard.metric, sample, log)
        except Stop as stop:
            raise Stop("guard", f"for the guard {guard.name}, {stop.reason}") from None
    return sample._replace(value=value, output=output, guards=guarded)


def _number(reader: Reader, sample: Sample, log: str) -> float:
    if reader.measure:
        if not (measured := float(getattr(sample, reader.measure))):
            problem = f"{reader.measure} reads zero: too little, or not measured here"
            raise Stop("bad_metric", f"{problem}; use wall_seconds, or a longer benchmark")
        return measured
    return read_number(reader, _output(reader, sample, log))


def _output(reader: Reader, sample: Sample, log: str) -> bytes:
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
