"""What a contract meant in records of format 1, where that differs from today.

A reader gave one number, with no name and no unit. A limit was held, like any other guard, by a
test of the typical sample, in the series against the baseline. That series always
followed a step, every round had the same rate, and there was no soak.
"""

import re

from improvement.base import disk
from improvement.model.contract import Benchmark, Contract, Guard, Reader
from improvement.model.series import Sample, Series
from improvement.readers.documents import canonical
from improvement.readers.items import number
from improvement.readers.members import median
from improvement.readers.pattern import matches
from improvement.readers.read import plain_text, reached_by, read_text
from improvement.state.readings import STDOUT, output_for
from improvement.verdict import plan as today
from improvement.verdict.bounds import STUDENT
from improvement.verdict.rules import win_rule


def plan(contract: Contract, control: int) -> list[Series]:
    planned = []
    for key, benchmark in contract.benchmarks.items():
        rule = win_rule(benchmark._replace(noise="any"), contract.limits.max_rounds, bool(control))
        rule = rule._replace(method=STUDENT if benchmark.noise == "normal" else rule.method)
        if control:
            planned += [
                today.new_series(contract, key, control, rule, []),
                today.against_baseline(contract, key),
            ]
        else:
            planned.append(today.proof(contract, key)._replace(rule=rule))
    return [_with_old_guards(series) for series in planned]


def _with_old_guards(series: Series) -> Series:
    guards, repeats = series.guards if series.benchmark == "benchmark" else {}, series.rule.repeats
    rules = {name: rule._replace(purpose="guard", repeats=repeats) for name, rule in guards.items()}
    return series._replace(guards=rules, member_rule=None)


def read_sample(benchmark: Benchmark, guards: list[Guard], sample: Sample, log: str) -> Sample:
    output = None
    if isinstance(same := benchmark.same_output, Reader):
        data = output_for(same, sample, log)
        text = canonical(_group(same.pattern, data)) if same.pattern else read_text(same, data)
        output = disk.sha256([text.encode()])
    elif same:
        output = disk.sha256(disk.chunks(log, *sample.outputs[STDOUT]))
    guarded = {guard.name: _number(guard.metric, sample, log) for guard in guards}
    value = _number(benchmark.metric, sample, log)
    return sample._replace(value=value, output=output, guards=guarded, members=None)


def _number(reader: Reader, sample: Sample, log: str) -> float:
    if reader.measure:
        return float(getattr(sample, reader.measure))
    data = output_for(reader, sample, log)
    if reader.pattern:
        return float(re.sub("[,_]", "", _group(reader.pattern, data)))
    values = [each.value for each in reached_by(reader, plain_text(data))]
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    return median([number(value) for value in values])


def _group(pattern: str, data: bytes) -> str:
    (match,) = matches(pattern, plain_text(data))
    return match[1]
