"""Taking pairs of samples until their verdict is clear."""

import os
import stat
from itertools import count

from improvement import process
from improvement.base import disk
from improvement.base.errors import Json, Stop
from improvement.round import failures, output
from improvement.round.execution import Ran, Side, fresh_seed
from improvement.round.trial import Trial
from improvement.state import readings
from improvement.verdict import series as contest
from improvement.verdict.rules import Rule, guard_rule
from improvement.workspace.measuring_lock import turn


class Series:
    """`key` is the contract's "benchmark" or "holdout"; `against` is the control's round."""

    def __init__(
        self, trial: Trial, key: str, rule: Rule, against: int, guards: list[Json] | None = None
    ) -> None:
        self.trial, self.key, self.guards = trial, key, guards or []
        self.benchmark: Json = trial.contract[key]
        self.files = readings.result_files(self.benchmark, self.guards)
        self.all_files = readings.result_files(self.benchmark, trial.contract["guards"])
        self.record: Json = {
            "benchmark": key,
            "against": against,
            "log": f"{key}-against-{against}.log",
            "rule": rule._asdict(),
            "guards": {g["name"]: guard_rule(g, self.benchmark)._asdict() for g in self.guards},
            "max_ratio": self.benchmark["max_ratio"],
            "warmup": [],
            "pairs": [],
            "verdict": None,
        }

    def measure(self, control: Side, candidate: Side) -> Json:
        trial, record = self.trial, self.record
        trial.findings["series"].append(record)
        sides = {"control": control, "candidate": candidate}
        figures: Json = {}
        with turn(self.benchmark["exclusive"], trial.clock.waited):
            for number in count(1 - self.benchmark["warmup"]):
                if self.key == "holdout":
                    trial.clock.announce("holdout")
                else:
                    trial.clock.announce("measuring" if number > 0 else "warming up", **figures)
                self._take_pair(sides, record["pairs" if number > 0 else "warmup"])
                if number > 0:
                    verdict = contest.decide(record)
                    figures = {"pairs": number, "gain": verdict["gain"]}
                    if verdict["code"]:
                        break
        for side in sides.values():
            self._reset(side)
        trial.check_untouched(control, candidate)
        record["verdict"] = verdict
        return verdict

    def _take_pair(self, sides: dict[str, Side], into: list[Json]) -> None:
        # The bound on false accepts rests on this coin being fair and fresh.
        order = ["control", "candidate"][:: 1 if os.urandom(1)[0] & 1 else -1]
        pair: Json = {"seed": fresh_seed(), "first": order[0], "core": process.free_core()}
        runs = {}
        for name in order:
            try:
                pair[name], runs[name] = self._take_sample(sides[name], pair)
            except Stop as stop:
                # If the control fails too, the fault is the contract's, whoever went first.
                if "failure" in stop.details and not into and name == order[0] == "candidate":
                    self._take_sample(sides["control"], pair)
                raise
        into.append(pair)
        if contest.outputs_differ(pair):
            reason = f"{contest.DIFFERS} with seed {pair['seed']}; both are in the log"
            failure = failures.describe(runs["candidate"], self.key)
            raise Stop("output_differs", reason, failure=failure)

    def _take_sample(self, side: Side, pair: Json) -> tuple[Json, Ran]:
        trial = self.trial
        self._reset(side)
        for name in self.files:
            if name != "{out}" and _is_file_in(side.space.tree, f"{side.space.tree}/{name}"):
                os.unlink(f"{side.space.tree}/{name}")  # a gate's result is not this sample's
        argv, log = self.benchmark["argv"], self.record["log"]
        ran = trial.executor.run(side, argv, log, pair["seed"], pair["core"])
        if problem := failures.of_process(ran, "benchmark_failed", trial.contract["limits"]):
            raise trial.blame(side, ran, self.key, *problem)
        sample = {
            "wall_seconds": ran.finished.wall_seconds,
            "cpu_seconds": ran.finished.cpu_seconds,
            "peak_rss_bytes": ran.finished.peak_rss_bytes,
            "outputs": {readings.STDOUT: ran.stdout} | self._collect(side, ran),
            "stderr": ran.stderr,
        }
        try:
            return readings.read_sample(
                self.benchmark, self.guards, sample, ran.log.path
            ) | sample, ran
        except Stop as stop:
            raise trial.blame(
                side, ran, self.key, stop.code, f"gave no result ({stop.reason})"
            ) from None

    def _collect(self, side: Side, ran: Ran) -> dict[str, output.Span]:
        spans = {}
        for name in self.files:
            root = side.space.tmp if name == "{out}" else side.space.tree
            file = ran.out if name == "{out}" else f"{root}/{name}"
            if _is_file_in(root, file) and os.path.getsize(file) <= readings.MAX_READ:
                secrets = self.trial.executor.secrets
                spans[name] = output.append(ran.log, name, disk.chunks(file), secrets)
        return spans

    def _reset(self, side: Side) -> None:
        """Just before a side's sample, which also undoes whatever the other side did to it."""
        for path in side.space.reset(self.trial.executor.stirs):
            if path not in self.all_files and self.trial.scope.covers(path, False):
                raise failures.mutated(side, path, "added")


def _is_file_in(root: str, file: str) -> bool:
    """A link could make the runner, which is not confined, read what the sample may not."""
    info = disk.lstat(file)
    inside = disk.relative_to(os.path.realpath(file), root)
    return bool(info and stat.S_ISREG(info.st_mode) and inside)
