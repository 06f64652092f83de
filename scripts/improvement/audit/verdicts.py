"""Does a round's verdict follow from its logs, its samples and the frozen contract?"""

import math
import os

from improvement.audit import logs, samples
from improvement.base import disk
from improvement.base.errors import Json, Stop, status_of
from improvement.round import admit as admission
from improvement.round import winning
from improvement.round.gates import output_as_expected
from improvement.state import summary
from improvement.state.records import RECORD, corrupt, round_folder
from improvement.state.store import Store

_FIGURES = ("gain", "interval", "pairs", "medians", "gain_over_baseline")
_CLOCK_TICK = 0.02  # the budget's clock is this coarse on Windows


class Replay:
    def __init__(self, store: Store, record: Json, before: Json) -> None:
        """`before` is the campaign's summary up to this round."""
        self.store, self.record, self.before = store, record, before
        self.contract = store.campaign.contract
        self.folder = round_folder(record["round"])
        self.series: list[Json] = record.get("series", [])
        self.steps = {
            (kind, step["name"]): step
            for kind, key in (("build", "build"), ("gate", "gates"))
            for step in self.contract[key]
        }
        self.plan = [
            (key, *planned)
            for key in ("benchmark", "holdout")
            if self.contract[key]
            for planned in winning.planned_series(self.contract, key, record["control"])
        ]

    def check(self) -> None:
        self._check_bookkeeping()
        self._require(len(self.series) <= len(self.plan), "has more series than were planned")
        for series, planned in zip(self.series, self.plan, strict=False):
            # With no whole pair, the first command may never have started.
            log = self._log(series) if series["warmup"] or series["pairs"] else ""
            for problem in samples.problems(self.contract, planned, series, log):
                self._require(False, problem)
        self._check_seconds()
        if self.record["code"] != "interrupted":  # a signal can fall between any two steps
            self._check_figures()
            self._check_code()
        if self.record["status"] == "accepted":
            self._check_acceptance()

    def _check_bookkeeping(self) -> None:
        record, incumbent = self.record, self.before["incumbent"]
        self._require(record["status"] == status_of(record["code"]), "has the wrong status")
        self._require(
            record["control"] == (incumbent["round"] if incumbent else 0), "has the wrong control"
        )
        self._require(
            record["counted"] == summary.counts(record), "was not charged as it should be"
        )
        self._require(not summary.spent(self.before, self.contract["limits"]), "is over the budget")

    def _check_seconds(self) -> None:
        timed = [check["seconds"] for check in self.record.get("checks", [])] + [
            pair[side]["wall_seconds"]
            for series in self.series
            for pair in series["warmup"] + series["pairs"]
            for side in ("control", "candidate")
        ]
        least = max(0.0, 0.99 * sum(timed) - _CLOCK_TICK)
        self._require(
            least <= self.record["seconds"] < math.inf, "was charged less time than it took"
        )

    def _check_figures(self) -> None:
        expected: Json = {}
        for series in self.series:
            if series["benchmark"] == "benchmark" and series["verdict"]:
                expected |= winning.figures(
                    series["verdict"], series["against"], self.record["control"]
                )
        reported = {key: self.record[key] for key in (*_FIGURES, *expected) if key in self.record}
        self._require(reported == expected, "reports other figures than it measured")

    def _check_code(self) -> None:
        """A timeout, a mutation or a fault was observed, and leaves nothing to recompute."""
        record, code = self.record, self.record["code"]
        verdicts = [series["verdict"] and series["verdict"]["code"] for series in self.series]
        self._require(set(verdicts[:-1]) <= {"pass"}, "went on after it had lost")
        if verdicts and verdicts[-1] not in ("pass", None):
            lost = "holdout" if self.series[-1]["benchmark"] == "holdout" else verdicts[-1]
            follows = code == lost
        elif code in ("build_failed", "gate_failed"):
            last = record["checks"][-1]
            follows = not verdicts and not self._passed(last["kind"], last["name"], last)
        elif code in ("unchanged", "out_of_scope", "protected_changed", "policy"):
            # In a checkout, a command can leave something that no snapshot may hold.
            late = code == "out_of_scope" and self.contract["run_in"] == "checkout"
            follows = late or code == self._refusal()
        elif code in ("holdout", "review"):
            follows = bool(self.contract[code]) and not record.get("review", {}).get("approved")
        else:
            follows = code not in ("no_gain", "max_repeats", "implausible")
        self._require(follows, f"has the code {code}, which its evidence denies")
        if code == "gain_proven":
            self._require(verdicts == ["pass"] * len(self.plan), "was accepted without winning")
        passed = self.contract["holdout"] and verdicts == ["pass"] * len(self.plan)
        said = {"fail"} if code == "holdout" else {"pass", None} if passed else {None}
        self._require(record.get("holdout") in said, "misreports the holdout")

    def _check_acceptance(self) -> None:
        record, contract = self.record, self.contract
        refusal = self._refusal()
        self._require(not refusal, f"was accepted although it is {refusal}")
        ran = {(c["kind"], c["name"]): c for c in record["checks"] if c["side"] == "candidate"}
        for kind, name in self.steps:
            passed = (kind, name) in ran and self._passed(kind, name, ran[kind, name])
            self._require(passed, f"was accepted without passing {kind} {name}")
        approved = not contract["review"] or (
            record["review"]["exit_code"] == 0 and logs.ends_well(self._log({"log": "review.log"}))
        )
        self._require(approved, "was accepted without the reviewer's approval")

    def _refusal(self) -> str | None:
        """The code with which the round's tree is turned away before any command runs."""
        candidate, incumbent = self.record["candidate"], self.before["incumbent"]
        if not candidate["changes"] or (incumbent and candidate["tree"] == incumbent["tree"]):
            return "unchanged"
        try:
            admission.admit(self.contract, self.store.changes(candidate["changes"]))
        except Stop as stop:
            if stop.code == "corrupt":
                raise
            return stop.code
        return None

    def _passed(self, kind: str, name: str, check: Json) -> bool:
        step, log, stdout = self.steps[kind, name], self._log(check), check["stdout"]
        if (
            step.get("same_output")
            and disk.sha256(disk.chunks(log, *stdout)) != check["control_sha256"]
        ):
            return False
        heading = logs.heading_start(log, stdout[0], "candidate", check["seed"], step["argv"])
        return (
            check["exit_code"] == 0
            and heading is not None
            and logs.ends_well(log)
            and output_as_expected(step, log, stdout)
        )

    def _log(self, holder: Json) -> str:
        name = holder["log"]
        self._require(name in self.record["files"], "rests on a log that it does not pin")
        return self.store.campaign.path(f"{self.folder}/{os.path.basename(name)}")

    def _require(self, holds: bool, problem: str) -> None:
        if not holds:
            raise corrupt(f"{self.folder}/{RECORD}", problem)
