"""Does a round's verdict follow from its logs, its samples and the frozen contract?"""

import math
import os

from improvement.audit import format_1, logs, samples
from improvement.base import disk
from improvement.base.errors import status_of
from improvement.changes import policy
from improvement.model.contract import ALONE, Gate, Step
from improvement.model.record import Check, Record, Summary
from improvement.model.series import Series
from improvement.state import readings, summary
from improvement.state.records import RECORD, corrupt, round_folder
from improvement.state.store import Store
from improvement.verdict import cautions, comparison, memory, plan

_CLOCK_TICK = 0.02  # the budget's clock is this coarse on Windows


class Replay:
    def __init__(
        self, store: Store, record: Record, before: Summary, withheld: bool = False
    ) -> None:
        """`before` sums up the rounds before. Of a `withheld` tree, only some files are stored."""
        self.withheld = withheld
        self.store, self.record, self.before = store, record, before
        self.frozen, self.contract = store.campaign.frozen, store.campaign.contract
        self.folder = round_folder(record.round)
        self.steps: dict[tuple[str, str], Step | Gate] = {}
        self.steps |= {("build", step.name): step for step in self.contract.build}
        self.steps |= {("gate", gate.name): gate for gate in self.contract.gates}
        self.plan = self._plan()

    def _plan(self) -> list[Series]:
        """What follows a proof depends on it, so the plan goes as far as the round did."""
        contract, record, planned = self.contract, self.record, []
        if record.format == 1:
            return format_1.plan(contract, record.control)
        keys = [*contract.benchmarks]
        if contract.comparison:
            planned, keys = self._plan_comparison(), ["holdout"] if contract.holdout else []
        for key in keys:
            planned.append(plan.proof(contract, key, self.before))
            own = [s for s in record.series if s.benchmark == key and not s.warm]
            won = [s for s in own if s.verdict and s.verdict.code == "pass" and not s.soak]
            if won and plan.needs_baseline(contract, won[0], self.before):
                planned.append(plan.against_baseline(contract, key))
            if won and key == "benchmark" and (soak := plan.soak(contract, won, self._budget())):
                planned.append(soak)
        return planned

    def _plan_comparison(self) -> list[Series]:
        planned: list[Series] = []
        taken = [series for series in comparison.own(self.record.series) if series.verdict]
        while len(planned) <= len(taken):
            series = comparison.following(self.contract, taken[: len(planned)], self._budget())
            if not series:
                break
            planned.append(series)
        return planned

    def _budget(self) -> float:
        """What was left when the soak began, which is at least what the round left."""
        least = self.contract.limits.wall_seconds - self.before.seconds - self.record.seconds
        return max([least - _CLOCK_TICK, *(s.soak.budget for s in self.record.series if s.soak)])

    def check(self) -> None:
        self._check_bookkeeping()
        self._check_series()
        self._check_look()
        self._check_counts()
        self._check_seconds()
        if self.record.code != "interrupted":  # a signal can fall between any two steps
            self._check_figures()
            (self._check_answer if self._is_answered() else self._check_code)()
        if self.record.status == "accepted" or self.record.code in comparison.ANSWERS:
            self._check_acceptance()

    def _is_answered(self) -> bool:
        codes = ("gain_proven", "no_gain", "implausible", *comparison.ANSWERS)
        return bool(self.contract.comparison) and self.record.code in codes

    def _check_answer(self) -> None:
        taken = self.record.series
        own = comparison.own(taken)
        self._require(all(series.verdict for series in taken), "has an answer and no verdict")
        is_over = not comparison.following(self.contract, own, self._budget())
        self._require(is_over, "has an answer that came too early")
        refusal = comparison.refusal(self.contract, own)
        code = refusal.code if refusal else "gain_proven"
        self._require(code == self.record.code, "has an answer that its evidence denies")
        result = plan.holdout_result(self.contract, taken, self.before, code)
        is_due = self.contract.holdout and not refusal
        self._require(
            self.record.holdout == result == ("pass" if is_due else None), "misreports the holdout"
        )

    def _check_bookkeeping(self) -> None:
        record = self.record
        self._require(record.format == self.frozen.format, "is in another format than its campaign")
        self._require(record.status == status_of(record.code), "has the wrong status")
        self._require(record.control == self.before.control, "has the wrong control")
        self._require(record.counted == summary.counts(record), "was not charged as it should be")
        self._require(not summary.spent(self.before, self.contract.limits), "is over the budget")

    def _check_series(self) -> None:
        taken, planned = self.record.series, self.plan
        if taken and taken[0].warm:
            planned = [plan.shortcut(self.contract, self.record.control), *planned]
        proof = next((series for series in taken if not series.warm), None)
        self._require(len(taken) <= len(planned), "has more series than were planned")
        for series, terms in zip(taken, planned, strict=False):
            proof = series if series.benchmark == ALONE and not series.soak else proof
            # With no whole pair, the first command may never have started.
            log = self._log(series.log) if series.warmup or series.pairs else ""
            for problem in samples.problems(self.store.campaign, terms, series, log, proof):
                self._require(False, problem)

    def _check_look(self) -> None:
        if seen := self.record.look:
            terms, known = plan.look(self.contract, self.before), self.before.memory
            self._require(terms, "took a look with nothing to remember")
            assert terms and known
            is_read = samples.is_logged(self.contract, terms, seen, self._log(terms.log))
            is_read = is_read and seen == memory.look(known, terms.rule, seen.seed, seen.sample)
            self._require(is_read, "has a look that its log does not give")

    def _check_counts(self) -> None:
        for check in self.record.checks:
            gate = self.steps[check.kind, check.name]
            if isinstance(gate, Gate) and gate.passes:
                log, streams = self._log(check.log), (check.stdout, check.stderr or (0, 0))
                is_read = check.passes == readings.passes(gate, log, *streams)
                is_read = is_read or readings.is_masked(self.contract, log, *streams)
                self._require(is_read, "counts other tests than its log shows")

    def _check_seconds(self) -> None:
        timed = sum(series.seconds for series in self.record.series)
        timed += self.record.look.sample.wall_seconds if self.record.look else 0
        timed += sum(check.seconds for check in self.record.checks)
        least = max(0.0, 0.99 * timed - _CLOCK_TICK)
        self._require(least <= self.record.seconds < math.inf, "was charged less time than it took")

    def _check_figures(self) -> None:
        figures = plan.figures(self.record.series, self.before)
        if self.record.format == 1 and 0 not in plan.measured(self.record.series):
            figures = figures._replace(gain_over_baseline=None)
        is_same = self.record == self.record._replace(**figures._asdict())
        self._require(is_same, "reports other figures than it measured")

    def _check_code(self) -> None:
        """A timeout, a mutation or a fault was observed, and leaves nothing to recompute."""
        record, code = self.record, self.record.code
        deciding = list(filter(plan.decides, record.series))
        verdicts = [series.verdict and series.verdict.code for series in deciding]
        if self.contract.comparison:  # something other than its series has ended it
            deciding = [series for series in deciding if series.benchmark == "holdout"]
            verdicts = verdicts[len(verdicts) - len(deciding) :]
        self._require(set(verdicts[:-1]) <= {"pass"}, "went on after it had lost")
        terms = record.look and plan.look(self.contract, self.before)
        if terms and record.look and (refusal := plan.refusal_at_look(terms, record.look)):
            follows = not verdicts and (
                code in (refusal.code, "mutated") or record.status == "error"
            )
        elif verdicts and verdicts[-1] not in ("pass", None):
            follows = code == ("holdout" if deciding[-1].benchmark == "holdout" else verdicts[-1])
        elif code in ("build_failed", "gate_failed"):
            last = [check for check in record.checks if check.side == "candidate"][-1]
            follows = not (verdicts or last.warm or self._passed(last))
        elif code in ("unchanged", "out_of_scope", "protected_changed", "policy"):
            # In a checkout, a command can leave something that no snapshot may hold.
            late = code == "out_of_scope" and self.contract.in_checkouts
            follows = late or code == self._refusal()
        elif code in ("holdout", "review"):
            follows = getattr(self.contract, code) and not (
                record.review and record.review.approved
            )
        else:
            follows = code not in ("no_gain", "max_repeats", "implausible", *comparison.ANSWERS)
        self._require(follows, f"has the code {code}, which its evidence denies")
        if code == "gain_proven":
            self._require(verdicts == ["pass"] * len(self.plan), "was accepted without winning")
        result = plan.holdout_result(self.contract, record.series, self.before, code)
        if record.format == 1 and result == "pass" and verdicts != ["pass"] * len(self.plan):
            result = None
        # Format 1 says nothing where an error came between the holdout's end and its result.
        is_unsaid = result == "pass" and not record.holdout
        self._require(record.holdout == result or is_unsaid, "misreports the holdout")

    def _check_acceptance(self) -> None:
        record, refusal = self.record, self._refusal()
        self._require(not refusal, f"was accepted although it is {refusal}")
        ran = {(c.kind, c.name): c for c in record.checks if c.side == "candidate" and not c.warm}
        for kind, name in self.steps:
            passed = (kind, name) in ran and self._passed(ran[kind, name])
            self._require(passed, f"was accepted without passing {kind} {name}")
        due = cautions.of_round(self.contract, record) if record.format > 1 else None
        is_said = cautions.labels(record.cautions) == cautions.labels(due)
        self._require(is_said, "has other cautions than its evidence gives")
        if self.contract.review and record.status == "accepted":
            approved = record.review and record.review.exit_code == 0
            approved = approved and logs.ends_well(self._log("review.log"))
            self._require(approved, "was accepted without the reviewer's approval")

    def _refusal(self) -> str | None:
        """The code with which the round's tree is turned away before any command runs."""
        candidate, incumbent = self.record.candidate, self.before.incumbent
        if not (delta := candidate.changes) or (incumbent and candidate.tree == incumbent.tree):
            return "unchanged"
        if all(map(self.contract.takes_from_base, delta)):
            own = [check for check in self.record.checks if check.side == "candidate"]
            is_tested = len(own) >= len(self.steps) and all(map(self._passed, own))
            return "unchanged" if is_tested else None
        changes = self.store.changes(delta)
        if self.withheld and not policy.check_scope(self.contract, changes):
            return "policy" if self.record.code == "policy" else None  # that would take its content
        refusal = policy.refusal(self.frozen, self.store.snapshot(delta), changes)
        return refusal.code if refusal else None

    def _passed(self, check: Check) -> bool:
        step, log, stdout = self.steps[check.kind, check.name], self._log(check.log), check.stdout
        # Only the round could read through the masks, so there its own finding stands.
        is_masked = readings.is_masked(self.contract, log, stdout, check.control_stdout)
        if is_masked and not check.passed:
            return False
        if isinstance(step, Gate) and self.contract.is_strict:
            if not (_is_same(step, check, log, is_masked) and self._counts_enough(step, check)):
                return False
        # The control's output, where it was logged, follows the command's end.
        ended = check.control_stdout and check.stderr and logs.succeeded(log, sum(check.stderr))
        return (
            check.exit_code == 0
            and logs.heading_start(log, stdout[0], "candidate", check.seed, step.argv) is not None
            and (ended or logs.ends_well(log))
            and (is_masked or readings.output_as_expected(step, log, stdout))
        )

    def _counts_enough(self, gate: Gate, check: Check) -> bool:
        """The control's count has a log only in the round that ran its gates."""
        if gate.passes is None:
            return True
        earlier = self.record.checks[: self.record.checks.index(check)]
        own = [c for c in earlier if c[:3] == ("control", "gate", gate.name)]
        is_due = own[-1].passes == check.control_passes if own else check.control_passes is not None
        self._require(is_due, "misreports the tests that the control passed")
        return (check.passes or 0) >= (check.control_passes or 1) and not check.skips

    def _log(self, name: str) -> str:
        self._require(name in self.record.files, "rests on a log that it does not pin")
        return self.store.campaign.path(f"{self.folder}/{os.path.basename(name)}")

    def _require(self, holds: object, problem: str) -> None:
        if not holds:
            raise corrupt(f"{self.folder}/{RECORD}", problem)


def _is_same(gate: Gate, check: Check, log: str, is_masked: bool) -> bool:
    """Whether the gate printed what the control did, as far as the contract asks."""
    if not gate.same_output:
        return True
    spans = check.control_stdout or check.stdout, check.stdout
    if disk.sha256(disk.chunks(log, *spans[0])) != check.control_sha256:
        return False
    if not check.control_stdout or is_masked:
        return True
    old, new = (b"".join(disk.chunks(log, *span)) for span in spans)
    return not readings.difference(old, new, gate.tolerance)
