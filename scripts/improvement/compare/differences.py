"""What a comparison saw differ besides the figures. None of it refuses HEAD."""

from collections import defaultdict
from collections.abc import Iterator

from improvement.base.amounts import listed
from improvement.calibrate.look import text_of
from improvement.calibrate.steady import steady
from improvement.model.contract import Reader, is_seeded
from improvement.model.record import Record
from improvement.model.series import Series
from improvement.state import readings
from improvement.state.campaign import Campaign
from improvement.state.records import round_folder
from improvement.templates.project import check_root
from improvement.verdict.comparison import deciding


def of(campaign: Campaign, record: Record) -> list[str]:
    series, result = deciding(record.series), None
    if series and series.pairs and not campaign.contract.is_strict:
        result = _result(campaign, series)
    return [*filter(None, [result]), *_tests(campaign, record), *_files(campaign, record)]


def _result(campaign: Campaign, series: Series) -> str | None:
    benchmark, pairs = campaign.contract.benchmark, series.pairs
    log = campaign.path(f"{round_folder(1)}/{series.log}")
    if benchmark.same_output is True:
        # Timings are no result, and BASE's own runs show which those are.
        alike = pairs[: 1 if is_seeded([benchmark]) else 6]
        own = [text_of(log, pair.control.outputs[readings.STDOUT]) for pair in alike]
        seconds = max(sample.wall_seconds for pair in pairs for _, sample in pair.in_order)
        if not (found := steady([(own[0], other) for other in own], seconds)):
            return "result: not compared, since BASE's own varies"
        if found.pattern:
            benchmark = benchmark._replace(same_output=Reader(pattern=found.pattern))
    differences = (readings.output_difference(benchmark, pair, log) for pair in pairs)
    return next((f"result: HEAD printed {each}" for each in differences if each), None)


def _tests(campaign: Campaign, record: Record) -> Iterator[str]:
    gates = {c.name: c for c in record.checks if c.side == "candidate" and c.kind == "gate"}
    if not campaign.contract.gates:
        yield "tests: none were found"
    for name, check in gates.items():
        if check.passed and check.passes != check.control_passes:
            yield f"{name}: {check.passes} passed, and {check.control_passes} on BASE"
        if check.passed and check.control_stdout and not campaign.contract.is_strict:
            yield f"result: the gate {name} printed something else"


def _files(campaign: Campaign, record: Record) -> Iterator[str]:
    contract = campaign.contract
    assert contract.comparison
    kinds: dict[str, list[str]] = defaultdict(list)
    for path in record.candidate.changes:
        if contract.takes_from_base(path):
            kinds["measured as in BASE"].append(path)
        elif path in contract.comparison.from_head:
            kinds["measured as in HEAD, though it may steer the benchmark"].append(path)
        elif check_root(path):
            kinds["tests changed"].append(path)
        elif not contract.may_change(path):
            kinds["also changed"].append(path)
    yield from (f"{kind}: {listed(paths)}" for kind, paths in sorted(kinds.items(), reverse=True))
