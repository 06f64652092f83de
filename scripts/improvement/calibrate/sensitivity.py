"""Wrecking the changeable files in a copy. A command that does not notice uses something else."""

import os
import re
from contextlib import nullcontext

from improvement.base import disk
from improvement.base.errors import Stop, status_of
from improvement.base.paths import within
from improvement.calibrate import noise
from improvement.calibrate import unchanged as twin
from improvement.changes.regions import START
from improvement.round import environment as toolchain
from improvement.round import gates as checks
from improvement.round import sides
from improvement.round.execution import Side
from improvement.round.trial import Trial
from improvement.round.winning import holdout_present
from improvement.trees import scan, shared
from improvement.trees.snapshot import is_file
from improvement.verdict import series as contest
from improvement.verdict.rules import screen_rule
from improvement.workspace.reuse import LINKED, OBJECTS

WRECK = b")]} wrecked by calibrate {[(\n"  # a syntax error in any language
PAIRS = 5


def changeable(trial: Trial) -> list[str]:
    """Without compiled programs: a stale one must stay whole, to be caught being measured."""
    contract, store = trial.contract, trial.store
    fixed = contract["protected_paths"] + trial.scope.holdout
    if all(within(path, fixed) for path in contract["allowed_changes"]):
        raise Stop("cannot_accept", "protected_paths cover all of allowed_changes; protect less")
    files = {
        path: entry
        for path, entry in store.base.items()
        if within(path, contract["allowed_changes"]) and not within(path, fixed) and is_file(entry)
    }
    if contract["change_policy"]["editable_regions"]:
        files = {p: e for p, e in files.items() if START.encode() in b"".join(store.content(p, e))}
        if not files:
            reason = f"change_policy.editable_regions is set, but no changeable file has {START}"
            raise Stop("cannot_accept", f"{reason}; mark a region")
    sources = [
        path
        for path, entry in files.items()
        if not path.endswith(OBJECTS + LINKED)
        and not (entry.startswith("exec:") and b"\0" in next(store.content(path, entry), b""))
    ]
    return sources or list(files)


class Wreck:
    def __init__(self, trial: Trial, control: Side, series: dict[str, twin.Measured]) -> None:
        """`series` has the baseline against itself, for the benchmark and any holdout."""
        self.trial, self.control, self.series = trial, control, series
        self.warnings: list[str] = []

    def check(self, files: list[str], built_since: int) -> list[str]:
        """Returns warnings."""
        # A script that a command names is spared at first: its failure would hide the rest.
        lines = toolchain.command_lines(self.trial.contract | {"build": [], "review": None})
        words = {w.removeprefix("./") for a in lines for w in re.split(r"[\s=;<'\"]", " ".join(a))}
        named = [path for path in files if path in words]
        judged = ["gates"] * bool(self.trial.contract["gates"]) + list(self.series)
        blind = self._unnoticed_by(judged, sorted({*files} - words) or files, built_since)
        if blind and 0 < len(named) < len(files):
            still = self._unnoticed_by(blind, files, built_since)
            if partly := [stage for stage in blind if stage not in still]:
                alone = f"of the changeable files, {_stages(partly)} noticed only {named[0]}"
                self.warnings.append(f"{alone}; if it is a wrapper, protect it and try again")
            blind = still
        if blind:
            raise Stop("unnoticed", self._explain(blind, files), unnoticed_by=blind)
        return self.warnings

    def _unnoticed_by(self, stages: list[str], files: list[str], built_since: int) -> list[str]:
        trial = self.trial
        side = self._stand_up(files, built_since)
        # A failed build excuses nothing: what still works then cannot be using its output.
        for index in range(len(trial.contract["build"])):
            self._fails(side, "build", index)
        gates = [gate["name"] for gate in trial.contract["gates"]]
        passed = [name for at, name in enumerate(gates) if not self._fails(side, "gate", at)]
        if passed and passed != gates:
            self.warnings.append(f"the gate {passed[0]} passes on wrecked files")
        side.space.mark()
        return [s for s in stages if (passed == gates if s == "gates" else self._same(side, s))]

    def _stand_up(self, files: list[str], built_since: int) -> Side:
        """With no product of an earlier build, which would go on working."""
        trial, root = self.trial, self.trial.checkout
        assert root
        if trial.in_checkouts:
            for file, info in list(shared.stats(root)):
                path = disk.relative_to(file, root)
                if info.st_mtime_ns >= built_since and path not in trial.store.base:
                    os.unlink(file)
        for path in files:
            os.makedirs(os.path.dirname(f"{root}/{path}"), exist_ok=True)
            disk.remove(f"{root}/{path}")
            mode = 0o777 if trial.store.base[path].startswith("exec:") else 0o666
            disk.create(f"{root}/{path}", [WRECK], mode)
        delta = {path: scan.file_entry(f"{root}/{path}") for path in files}
        return sides.stand_up_candidate(trial, {**delta}, None)[0]

    def _fails(self, side: Side, kind: str, index: int) -> bool:
        like = None
        if kind == "gate":
            like = (self.control.space.passed or {})[self.trial.contract["gates"][index]["name"]]
        try:
            checks.run_step(self.trial, side, kind, index, like=like)
        except Stop as stop:
            _raise_unless_rejection(stop)
            return True
        return False

    def _same(self, side: Side, key: str) -> bool:
        trial, usual = self.trial, self.series[key]
        hidden = holdout_present(trial, self.control, side)
        with hidden if key == "holdout" else nullcontext():
            try:
                pairs = min(PAIRS, len(usual.values))
                wrecked = twin.take_pairs(trial, key, pairs, self.control, side)
            except Stop as stop:
                _raise_unless_rejection(stop)
                return False
        rule = screen_rule(trial.contract[key])
        gain = noise.shift(rule, noise.estimate(rule, usual.values), wrecked.values)
        if gain > 0 and contest.decide(wrecked.record)["code"] not in ("implausible", "guard"):
            self.warnings.append(
                f"the {key} exits with 0 on wrecked files and scores better; "
                "make it pass failures on (a pipe hides them), or set same_output"
            )
        return not gain

    def _explain(self, blind: list[str], files: list[str]) -> str:
        more = f" and {len(files) - 1} more" if len(files) > 1 else ""
        causes = ["an installed copy", "a missing `build` step", "a failure that ends in exit 0"]
        if self.trial.tier != "namespaces" or self.trial.in_checkouts:
            causes.insert(0, "an editable install or absolute path that leads to the baseline")
        return (
            f"{_stages(blind)} did not notice that {files[0]}{more} had been wrecked; look for "
            f"{', '.join(causes)}, or allowed_changes that names code which is never run"
        )


def _raise_unless_rejection(stop: Stop) -> None:
    if status_of(stop.code) != "rejected":
        raise stop


def _stages(names: list[str]) -> str:
    return " and ".join(f"the {name}" for name in names)
