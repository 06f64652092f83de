"""From a sample's logged output to its numbers. `verify` repeats exactly this."""

from improvement.base import disk
from improvement.base.amounts import is_relative
from improvement.base.errors import Json, Stop
from improvement.readers.read import read_number, read_text

STDOUT = "-"
MAX_READ = 16 << 20


def readers(benchmark: Json, guards: list[Json]) -> list[Json]:
    found = [benchmark["metric"], benchmark["same_output"], *(guard["metric"] for guard in guards)]
    return [reader for reader in found if isinstance(reader, dict)]


def result_files(benchmark: Json, guards: list[Json]) -> list[str]:
    return sorted({reader["file"] for reader in readers(benchmark, guards) if reader.get("file")})


def reads_usage(contract: Json) -> bool:
    benchmarks = filter(None, (contract["benchmark"], contract["holdout"]))
    measures = {r.get("measure") for b in benchmarks for r in readers(b, contract["guards"])}
    return bool(measures & {"cpu_seconds", "peak_rss_bytes"})


def read_sample(benchmark: Json, guards: list[Json], sample: Json, log: str) -> Json:
    """`sample` has the runner's measurements, and `outputs`: where in `log` each output lies."""
    readings: Json = {"value": _number(benchmark["metric"], sample, log)}
    if is_relative(benchmark) and readings["value"] <= 0:
        problem = f"the metric is {readings['value']:g}, and a relative gain needs a positive one"
        raise Stop("bad_metric", f"{problem} (min_absolute_gain allows any)")
    if (same := benchmark["same_output"]) is True:
        readings["output"] = disk.sha256(disk.chunks(log, *sample["outputs"][STDOUT]))
    elif same:
        text = read_text(same, _output(same, sample, log))
        readings["output"] = disk.sha256([text.encode("utf-8", "surrogatepass")])
    for guard in guards:
        try:
            value = _number(guard["metric"], sample, log)
        except Stop as stop:
            raise Stop("guard", f"for the guard {guard['name']}, {stop.reason}") from None
        readings.setdefault("guards", {})[guard["name"]] = value
    return readings


def _number(reader: Json, sample: Json, log: str) -> float:
    if "measure" in reader:
        if not (measured := float(sample[reader["measure"]])):
            problem = f"{reader['measure']} reads zero: too little, or not measured here"
            raise Stop("bad_metric", f"{problem}; use wall_seconds, or a longer benchmark")
        return measured
    return read_number(reader, _output(reader, sample, log))


def _output(reader: Json, sample: Json, log: str) -> bytes:
    source = reader.get("file") or STDOUT
    if source not in sample["outputs"]:
        raise Stop("bad_metric", f"the sample wrote no regular file {source} within the limits")
    start, size = sample["outputs"][source]
    if size > MAX_READ:
        limit = f"a reader takes {MAX_READ >> 20} MiB at most"
        raise Stop(
            "bad_metric", f"{limit}; write the result to a small file, and name it in `file`"
        )
    return b"".join(disk.chunks(log, start, size))
