"""From a command's logged output to what it says. `verify` repeats exactly this.

A round reads through the masks of `secrets`, so that they alter no reading, and keeps or quotes
only what is masked. `verify` has no secrets, and passes over an output that `is_masked`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.masks import MARK, NO_SECRETS, Secrets
from improvement.model.contract import Benchmark, Contract, Gate, Guard, Reader, Step
from improvement.model.series import Pair, Sample, Span, Units, guard_label
from improvement.readers.members import UNNAMED
from improvement.readers.read import count_passes, read_amounts, read_text
from improvement.readers.tolerance import first_difference, in_words
from improvement.readers.units import Amount
from improvement.verdict import suite

STDOUT = "-"
MAX_READ = 16 << 20
NO_MEMORY = (
    "this platform cannot measure peak_rss_bytes over processes that run at the same time; "
    "have the benchmark print its own memory, and read that"
)
_SOMETHING_ELSE = "something other than the control did"
_SKIPS = (  # as the common test runners count them, and as they list them
    r"\b(\d+) (?:skipped|ignored|pending)\b|\bskipped[= ](\d+)",
    r"^\s*--- SKIP: |\*\*\*Skipped\b|^\s*ok \d+\b.*# *(?i:skip)",
)
_T = TypeVar("_T")


def readers(benchmark: Benchmark, guards: list[Guard]) -> list[Reader]:
    found = [benchmark.metric, benchmark.same_output, *(guard.metric for guard in guards)]
    return [reader for reader in found if isinstance(reader, Reader)]


def result_files(benchmark: Benchmark, guards: list[Guard]) -> list[str]:
    return sorted({reader.file for reader in readers(benchmark, guards) if reader.file})


def measures(contract: Contract) -> set[str | None]:
    benchmarks = contract.benchmarks.values()
    return {reader.measure for each in benchmarks for reader in readers(each, contract.guards)}


def reads_usage(contract: Contract) -> bool:
    return bool(measures(contract) & {"cpu_seconds", "shared_core_seconds", "peak_rss_bytes"})


def tail(log: str, span: Span, size: int, secrets: Secrets = NO_SECRETS) -> str:
    size = min(size, span[1])
    data = b"".join(disk.chunks(log, sum(span) - size, size))
    return secrets.unmask(data).decode("utf-8", "replace")


def is_masked(contract: Contract, log: str, *spans: Span | None) -> bool:
    texts = (tail(log, span, MAX_READ) for span in spans if span and contract.env.pass_)
    return any(MARK.decode() in text for text in texts)


def output_as_expected(
    step: Step | Gate, log: str, stdout: Span, secrets: Secrets = NO_SECRETS
) -> bool:
    if step.expect_stdout is None:
        return True
    text = tail(log, stdout, MAX_READ, secrets).replace("\r\n", "\n")
    return re.search(step.expect_stdout, text, re.MULTILINE) is not None


def skips(gate: Gate, log: str, *streams: Span) -> int:
    """A candidate could make up for a skipped test with a new one."""
    counting = [gate._replace(passes=pattern) for pattern in _SKIPS if gate.passes]
    return sum(passes(each, log, *streams) or 0 for each in counting)


def passes(gate: Gate, log: str, *streams: Span, secrets: Secrets = NO_SECRETS) -> int | None:
    if gate.passes is None:
        return None
    texts = (tail(log, span, MAX_READ, secrets) for span in streams)
    return sum(count_passes(gate.passes, text.encode()) for text in texts)


def difference(
    control: bytes, candidate: bytes, tolerance: float, secrets: Secrets = NO_SECRETS
) -> str | None:
    """Where two outputs differ by more than `tolerance`, in words."""
    if secrets:
        differ = difference(secrets.unmask(control), secrets.unmask(candidate), tolerance)
        return differ and (difference(control, candidate, tolerance) or _SOMETHING_ELSE)
    old, new = (text.decode("utf-8", "surrogateescape") for text in (control, candidate))
    found = first_difference(old, new, tolerance)
    return found and in_words(*found)


def output_difference(
    benchmark: Benchmark, pair: Pair, log: str, secrets: Secrets = NO_SECRETS
) -> str | None:
    if pair.control.output == pair.candidate.output:
        return None
    samples = pair.control, pair.candidate
    if benchmark.same_output is True and max(s.outputs[STDOUT][1] for s in samples) > MAX_READ:
        return _SOMETHING_ELSE
    old, new = (b"".join(_compared(benchmark, sample, log, secrets)) for sample in samples)
    return difference(old, new, benchmark.tolerance, secrets)


def units_of(
    benchmark: Benchmark,
    guards: list[Guard],
    control: Sample,
    log: str,
    secrets: Secrets = NO_SECRETS,
) -> Units:
    """The holdout runs other work, so it takes only the limits that its own control keeps."""
    metric, guarded = _amounts(benchmark.metric, control, log, secrets), {}
    for guard in guards:
        if benchmark.paths is None:
            with _for_guard(guard):
                guarded[guard.name] = _amounts(guard.metric, control, log, secrets)
        else:
            with suppress(Stop):
                amounts = _amounts(guard.metric, control, log, secrets)
                if all(guard.allows(amount.value) for amount in amounts.values()):
                    guarded[guard.name] = amounts
    return suite.units(benchmark.focus, metric, guarded)


def read_sample(
    benchmark: Benchmark,
    guards: list[Guard],
    units: Units,
    sample: Sample,
    log: str,
    secrets: Secrets = NO_SECRETS,
    *,
    is_baseline: bool = False,
) -> Sample:
    """Gives `sample` its readings, from the runner's measurements and its outputs in `log`.

    A bound that is not relative is in the baseline's unit, which must then be one and the same.
    """
    amounts = _amounts(benchmark.metric, sample, log, secrets)
    values = suite.values(amounts, units.metric, scale=benchmark.relative or not is_baseline)
    value = suite.metric(benchmark, values, units)
    guarded: dict[str, float] = {}
    compared = benchmark.same_output and _compared(benchmark, sample, log, secrets)
    output = disk.sha256(compared) if compared else None
    for guard in [guard for guard in guards if guard.name in units.guards]:
        scale = guard.limit is None or not is_baseline
        guarded |= read_guard(guard, units, sample, log, secrets, scale=scale)
    members = None if UNNAMED in values else values
    return sample._replace(value=value, output=output, guards=guarded, members=members)


def read_guard(
    guard: Guard, units: Units, sample: Sample, log: str, secrets: Secrets, *, scale: bool = True
) -> dict[str, float]:
    with _for_guard(guard):
        amounts = _amounts(guard.metric, sample, log, secrets)
        values = suite.values(amounts, units.guards[guard.name], scale=scale)
    return {guard_label(guard.name, name): value for name, value in values.items()}


@contextmanager
def _for_guard(guard: Guard) -> Iterator[None]:
    try:
        yield
    except Stop as stop:
        raise Stop("guard", f"for the guard {guard.name}, {stop.reason}") from None


def _compared(benchmark: Benchmark, sample: Sample, log: str, secrets: Secrets) -> Iterable[bytes]:
    if isinstance(same := benchmark.same_output, Reader):
        text = _unmasked(read_text, same, output_for(same, sample, log), secrets)
        return [secrets.mask(text.encode("utf-8", "surrogateescape"))[0]]
    return disk.chunks(log, *sample.outputs[STDOUT])


def _unmasked(
    read: Callable[[Reader, bytes], _T], reader: Reader, output: bytes, secrets: Secrets
) -> _T:
    if (plain := secrets.unmask(output)) == output:
        return read(reader, output)
    with suppress(Stop):  # its reason may quote a part of a value
        return read(reader, plain)
    read(reader, output)
    raise Stop("bad_metric", "a value of env.pass in the output leaves it unreadable; print none")


def _hidden(amounts: dict[str, Amount], secrets: Secrets) -> dict[str, Amount]:
    """Names that differ only in what is masked stay apart."""
    found: dict[str, Amount] = {}
    for name, amount in amounts.items():
        name = secrets.hide(name)
        while name in found:
            name += "'"
        found[name] = amount._replace(unit=secrets.hide(amount.unit))
    return found


def _amounts(reader: Reader, sample: Sample, log: str, secrets: Secrets) -> dict[str, Amount]:
    if not reader.measure:
        amounts = _unmasked(read_amounts, reader, output_for(reader, sample, log), secrets)
        return _hidden(amounts, secrets)
    is_memory = reader.measure == "peak_rss_bytes"
    if measured := float(getattr(sample, reader.measure.replace("shared_core", "cpu"))):
        return {UNNAMED: Amount(measured, "B" if is_memory else "s")}
    if is_memory:
        raise Stop("bad_metric", NO_MEMORY)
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
