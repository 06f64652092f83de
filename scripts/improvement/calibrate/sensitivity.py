"""The sensitivity check: a command that does not notice spoiled files is using other code.

Every changeable text file becomes a line of garbage, and nothing built earlier is kept. If that
copy does not even build, the check goes on to the gates. Some gate must fail, and each benchmark
must fail, print something else or move well beyond its noise. This shows that they depend on some
changeable file, not on each one.
"""

import os
import re
from contextlib import nullcontext

from improvement.base import disk
from improvement.base.amounts import listed
from improvement.base.errors import Stop
from improvement.calibrate import noise, unchanged
from improvement.calibrate.look import Look, Looks
from improvement.calibrate.steady import outline
from improvement.changes.regions import START
from improvement.model.record import Outcome
from improvement.round import gates, steps
from improvement.round.context import Context
from improvement.round.execution import Side, fresh_seed
from improvement.round.holdout import holdout_present
from improvement.trees import scan, shared
from improvement.trees.snapshot import is_file
from improvement.verdict.rules import screen_rule

SPOILED = b")]} spoiled by calibrate {[(\n"  # a syntax error in any language
PAIRS = 5


def changeable(context: Context) -> list[str]:
    """Without compiled files: a stale program must stay whole, to be caught being measured."""
    contract, store = context.contract, context.store
    if all(map(contract.protects, contract.allowed_changes)):
        raise Stop("cannot_accept", "protected_paths cover all of allowed_changes; protect less")
    files = {
        p: entry for p, entry in store.archived.items() if contract.may_change(p) and is_file(entry)
    }
    if contract.change_policy.editable_regions:
        files = {p: e for p, e in files.items() if START.encode() in b"".join(store.content(p, e))}
        if not files:
            reason = f"change_policy.editable_regions is set, but no changeable file has {START}"
            raise Stop("cannot_accept", f"{reason}; mark a region")
    texts = [p for p, entry in files.items() if b"\0" not in next(store.content(p, entry), b"")]
    return texts or list(files)


def check_gates_print(context: Context, control: Side) -> None:
    outputs = gates.given_by(control)
    if all(
        gate.same_output and not outputs[gate.name].start.strip() for gate in context.contract.gates
    ):
        raise Stop(
            "unnoticed",
            "every gate has same_output and prints nothing, so code that does nothing could pass; "
            "make one print its results, or add a gate that tests them, without same_output",
            unnoticed_by=["gates"],
        )


class Check:
    def __init__(
        self,
        context: Context,
        control: Side,
        series: dict[str, unchanged.Measured],
        look: Look | None = None,
    ) -> None:
        """`series` has the baseline against itself, for the benchmark and any holdout.

        With a `look` at the benchmark in its place, only that is checked, and briefly.
        """
        self.context, self.control, self.series, self.look = context, control, series, look
        self.warnings: list[str] = []

    def run(self, files: list[str], built_since: int) -> list[str]:
        """Returns warnings."""
        contract = self.context.contract
        # A script that a command names is spared at first: its failure would hide the rest.
        lines = contract._replace(build=[], review=None).command_lines
        words = {w.removeprefix("./") for a in lines for w in re.split(r"[\s=;<'\"]", " ".join(a))}
        named = [path for path in files if path in words]
        judged = ["benchmark"] if self.look else ["gates"] * bool(contract.gates) + [*self.series]
        blind = self._unnoticed_by(judged, sorted({*files} - words) or files, built_since)
        if blind and 0 < len(named) < len(files):
            still = self._unnoticed_by(blind, files, built_since)
            if partly := [stage for stage in blind if stage not in still]:
                alone = f"of the changeable files, {_stages(partly)} noticed only {named[0]}"
                self.warnings.append(f"{alone}; if it is a wrapper, put it in protected_paths")
            blind = still
        if blind:
            raise Stop("unnoticed", self._explain(blind, files), unnoticed_by=blind)
        return self.warnings

    def _is_unnoticed_at_once(self, side: Side, usual: Look) -> bool:
        """One run, unbuilt, which should fail, end early or print otherwise."""
        self.context.sides.show(side.workspace)
        spoiled = Looks(self.context, side).once(usual.ran.argv)
        old, new = (outline(look.stdout + look.stderr) for look in (usual, spoiled))
        has_worked = spoiled.ran.finished.cpu_seconds >= usual.ran.finished.cpu_seconds / 2
        return spoiled.worked and has_worked and old == new

    def _unnoticed_by(self, stages: list[str], files: list[str], built_since: int) -> list[str]:
        context, side = self.context, self._spoiled_side(files, built_since)
        if self.look:
            return stages * self._is_unnoticed_at_once(side, self.look)
        # If the spoiled copy does not even build, the check goes on to the gates.
        context.sides.show(side.workspace, building=True)
        for number, step in enumerate(context.contract.build, 1):
            steps.run_step(context, side, "build", number, step)
        if side.workspace.finish_build(0.0):
            return []
        like, names = gates.given_by(self.control), [gate.name for gate in context.contract.gates]
        results = [
            gates.run_gate(context, side, number, gate, like[gate.name], must_fail=False)
            for number, gate in enumerate(context.contract.gates, 1)
        ]
        passed = [n for n, r in zip(names, results, strict=True) if not isinstance(r, Outcome)]
        if passed and passed != names:
            self.warnings.append(f"the gate {passed[0]} passes on spoiled files")
        if side.workspace.finish_gates({}, self.control.workspace):
            return []
        return [s for s in stages if (passed == names if s == "gates" else self._same(side, s))]

    def _spoiled_side(self, files: list[str], built_since: int) -> Side:
        """With no product of an earlier build, which would go on working."""
        context, root = self.context, self.context.checkout
        assert root
        if context.contract.in_checkouts:
            for file, info in list(shared.stats(root)):
                path = disk.relative_to(file, root)
                if info.st_mtime_ns >= built_since and path not in context.store.base:
                    os.unlink(file)
        for path in files:
            os.makedirs(os.path.dirname(f"{root}/{path}"), exist_ok=True)
            disk.remove(f"{root}/{path}")
            mode = 0o777 if context.store.base[path].startswith("exec:") else 0o666
            disk.create(f"{root}/{path}", [SPOILED], mode)
        delta = {path: scan.file_entry(f"{root}/{path}") for path in files}
        return context.sides.candidate({**delta}, self.control)

    def _same(self, side: Side, key: str) -> bool:
        context, usual = self.context, self.series[key].series.values
        with holdout_present(context, [self.control, side]) if key == "holdout" else nullcontext():
            # Alone at first: it usually fails at once, which spares the control a sample.
            argv = context.contract.benchmarks[key].argv
            alone = context.executor.run(side, key, argv, "spoiled.log", fresh_seed()).finished
            if side.workspace.reset().damaged or alone.exit_code != 0:
                return False
            spoiled = unchanged.take_pairs(context, key, min(PAIRS, len(usual)), self.control, side)
        if isinstance(spoiled, Outcome):
            side.workspace.reset()
            return False
        rule, verdict = screen_rule(context.contract.benchmarks[key]), spoiled.series.verdict
        gain = noise.shift(rule, noise.estimate(rule, usual), spoiled.series.values)
        if gain > 0 and verdict and verdict.code not in ("implausible", "guard"):
            self.warnings.append(
                f"the {key} exits with 0 on spoiled files and scores better; "
                "make it pass failures on (a pipe hides them), or set same_output"
            )
        # A busy machine's wall time can hide even that the work is gone.
        is_timed = context.contract.benchmarks[key].metric.measure == "wall_seconds"
        pairs = spoiled.series.pairs
        is_idle = all(0 < p.candidate.cpu_seconds < p.control.cpu_seconds / 4 for p in pairs)
        return not (gain or (is_timed and is_idle))

    def _explain(self, blind: list[str], files: list[str]) -> str:
        causes = ["an installed copy", "a missing `build` step", "a failure that ends in exit 0"]
        if self.context.tier != "namespaces" or self.context.contract.in_checkouts:
            causes.insert(0, "an editable install or absolute path that leads to the baseline")
        return (
            f"{_stages(blind)} did not notice that {listed(files, 1)} had been spoiled; look for "
            f"{', '.join(causes)}, or allowed_changes that names code which is never run"
        )


def _stages(names: list[str]) -> str:
    return " and ".join(f"the {name}" for name in names)
