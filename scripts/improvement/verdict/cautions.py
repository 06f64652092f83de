"""What a win does not cover. `verify` holds a record to the labels, and not to the wording."""

from statistics import median

from improvement.model.contract import Contract, is_seeded
from improvement.model.record import Record
from improvement.model.series import Series

# Beyond both of these, a longer sample is not put down to noise.
_SLOWER, _SECONDS = 1.5, 0.1


def of_round(contract: Contract, record: Record) -> list[str] | None:
    if record.status != "accepted":
        return None
    return of_series(contract, record.sandbox, next(s for s in record.series if not s.warm))


def of_series(contract: Contract, tier: str, series: Series) -> list[str]:
    """For a series of the benchmark that the candidate has won."""
    benchmark, gates = contract.benchmark, contract.gates
    old = median(pair.control.wall_seconds for pair in series.pairs)
    new = median(pair.candidate.wall_seconds for pair in series.pairs)
    found = []
    if tier != "namespaces":
        found.append(f"sandbox: the {tier} tier confines commands only in part")
    if contract.in_checkouts:
        found.append("build: not cold, with run_in checkout")
    if not (contract.holdout or is_seeded([benchmark])):
        found.append("inputs: fixed, with no {seed} or holdout")
    compared = [each.same_output for each in contract.benchmarks.values()]
    if not any(compared + [gate.same_output for gate in gates]):
        found.append("output: not compared, with no same_output")
    if not any(gate.passes for gate in gates):
        found.append("tests: not counted, as no gate sets passes")
    if not series.pairs[0].control.peak_rss_bytes:
        found.append("memory: not measured on this platform")
    if old and new > max(old * _SLOWER, old + _SECONDS):
        found.append(f"time: a sample takes {new / old:.1f} times as long")
    return found


def labels(found: list[str] | None) -> list[str]:
    return [caution.partition(":")[0] for caution in found or []]
