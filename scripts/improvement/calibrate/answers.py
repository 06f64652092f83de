"""Narrowing `same_output` from all that the benchmark prints to the answers in it."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from improvement.calibrate.cures import Cure, Edit
from improvement.calibrate.look import Look, Looks, text_of
from improvement.calibrate.metric import no_answers
from improvement.calibrate.printed import METRIC_LINE, metric_lines
from improvement.calibrate.steady import steady
from improvement.calibrate.tool import Tool
from improvement.model.contract import Contract
from improvement.readers.tolerance import first_difference
from improvement.round.context import Context
from improvement.state.readings import STDOUT, readers

_QUICK_SECONDS = 1.0


class Answers:
    """Lasts through all tries, since a line may vary only now and then, or between the sides."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._pairs: list[tuple[str, str]] = []
        self._skip, self._seconds = "", 0.0

    def from_looks(self, contract: Contract, looks: Looks, look: Look) -> Cure | None:
        if contract.benchmark.same_output is not True:
            return None
        own = [tool.own_lines for tool in self._tools if tool.results_in(look.stdout)]
        if METRIC_LINE in (contract.benchmark.metric.pattern or ""):
            # A name that tells no direction may be an answer, such as a checksum.
            unread = reading.unread if (reading := metric_lines(look.stdout)) else []
            own.append(METRIC_LINE + "".join(f"(?!{re.escape(name)}=)" for name in unread))
        self._skip, self._seconds = "|".join(filter(None, own)), look.ran.finished.wall_seconds
        for _ in range(3 if self._seconds < _QUICK_SECONDS else 1):
            self._pairs.append((look.stdout, looks.afresh([contract.benchmark.argv])[0].stdout))
        self._pairs.append((look.stdout, _with_other_readings(contract, look.stdout)))
        return self._cure(contract)

    def from_pair(self, contract: Contract, outputs: tuple[str, str]) -> Cure | None:
        """A reader that the user wrote is left alone."""
        if not self._pairs:
            return None
        self._pairs.append(outputs)
        return self._cure(contract)

    def _cure(self, contract: Contract) -> Cure | None:
        pairs = [_evened(*pair, contract.benchmark.tolerance) for pair in self._pairs]
        found = steady(pairs, self._seconds, self._skip)
        if not (found and found.pattern):
            return None
        varies = bool(self._skip) or any(first.split() != second.split() for first, second in pairs)
        if not found.has_answers:
            edits = no_answers(contract, "what it prints")
            return Cure("the benchmark prints only measurements", edits, varies)
        edits = [Edit("benchmark.same_output", {"pattern": found.pattern})]
        # A gate can compare only a whole output. Every sample now does that part of its work.
        for number, gate in enumerate(contract.gates):
            if gate.same_output and gate.argv == contract.benchmark.argv:
                edits += [Edit(f"gates.{number}.{k}", None) for k in ("same_output", "tolerance")]
        return Cure("the benchmark prints measurements beside its answers", edits, varies)


def differing_outputs(context: Context) -> tuple[str, str] | None:
    """Those of the last pair that was taken, if `same_output` tells them apart."""
    series = context.journal.series[-1]
    for pair in (series.pairs or series.warmup)[-1:]:
        log, samples = f"{context.cache.folder}/{series.log}", (pair.control, pair.candidate)
        if pair.control.output != pair.candidate.output:
            first, second = (text_of(log, sample.outputs[STDOUT]) for sample in samples)
            return first, second
    return None


def _evened(first: str, second: str, tolerance: float) -> tuple[str, str]:
    """An answer whose last digits vary is still an answer."""
    lines = zip_longest(first.split("\n"), second.split("\n"), fillvalue="")
    return first, "\n".join(b if first_difference(a, b, tolerance) else a for a, b in lines)


def _with_other_readings(contract: Contract, output: str) -> str:
    """As a better candidate would print it: the metric and the guards are not answers."""

    def lengthened(found: re.Match[str]) -> str:
        start, end = found.span("value" if "value" in found.re.groupindex else 1)
        number = re.sub(r"\d", r"1\g<0>", found.string[start:end], count=1)
        return found.string[found.start() : start] + number + found.string[end : found.end()]

    for reader in readers(contract.benchmark, contract.guards):
        key = re.escape(reader.field or (reader.path or "").rpartition(".")[2])
        pattern = reader.pattern or rf'"{key}":\s*(-?\d)'
        if not (reader.file or reader.measure):
            output = "\n".join(re.sub(pattern, lengthened, line) for line in output.split("\n"))
    return output
