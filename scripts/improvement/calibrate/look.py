"""Running a command on the baseline to see what it prints, starts and writes."""

import os
from statistics import median_low
from typing import NamedTuple

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.calibrate.programs import Started, watching
from improvement.model.contract import Reader
from improvement.model.series import Span
from improvement.readers.read import plain_text, read_amounts
from improvement.readers.units import Amount
from improvement.round import failures
from improvement.round.context import Context
from improvement.round.execution import Ran, Side
from improvement.state.readings import MAX_READ
from improvement.trees import shared
from improvement.verdict.waiting import ONE_CORE

_BUSY = 0.75  # of a sample's time


class Look(NamedTuple):
    ran: Ran
    stdout: str
    stderr: str
    out: bytes  # what it wrote to {out}
    started: Started
    written: list[str]  # files of the tree
    programs: list[str]  # those of them that were compiled
    running: list[int]

    @property
    def worked(self) -> bool:
        return not self.ran.finished.problem and self.ran.finished.exit_code == 0

    @property
    def computes_on_one_core(self) -> bool:
        """On a busy machine, CPU time cannot tell waiting for a core from waiting for data."""
        share = self.ran.finished.cpu_seconds / self.ran.finished.wall_seconds
        busy = [count for count in self.running if count]
        if not 0 < share <= ONE_CORE or (busy and median_low(busy) > 1):
            return False
        return share >= _BUSY or len(busy) > _BUSY * len(self.running)

    def amounts(self, reader: Reader) -> dict[str, Amount]:
        """None if the reader finds nothing here."""
        if reader.measure or reader.file not in (None, "{out}"):
            return {}
        stdout = self.stdout.encode("utf-8", "surrogateescape")
        try:
            return read_amounts(reader, self.out if reader.file else stdout)
        except Stop:
            return {}


class Looks:
    """Each starts from what the build left, and all have one seed."""

    def __init__(self, context: Context, control: Side) -> None:
        self._context, self._control = context, control
        self._taken: dict[tuple[str, ...], Look] = {}
        self.secrets = context.executor.secrets

    def at(self, argv: list[str]) -> Look:
        """A command is run only the first time that it is asked for."""
        if tuple(argv) not in self._taken:
            self._taken[tuple(argv)] = self.afresh([argv])[0]
        return self._taken[tuple(argv)]

    def at_working(self, argv: list[str]) -> Look:
        look, context = self.at(argv), self._context
        if symptom := failures.of_process(look.ran, "benchmark_failed", context.contract.limits):
            failures.of_command(context, self._control, look.ran, symptom)
        return look

    def afresh(self, commands: list[list[str]]) -> list[Look]:
        """One after the other, each with what the last has left."""
        self._context.clock.announce("looking at the benchmark")
        looks = [self.once(argv) for argv in commands]
        if path := self._control.workspace.reset().damaged:
            failures.mutated(self._context, self._control, path)
        return looks

    def once(self, argv: list[str]) -> Look:
        """With no reset after it."""
        context, tree = self._context, self._control.workspace.tree
        since, seed = context.cache.now(), context.journal.seed_of("benchmark")
        with watching() as seen:
            ran = context.executor.run(self._control, "benchmark", argv, "look.log", seed)
        out = b"".join(disk.chunks(ran.out, 0, MAX_READ)) if os.path.isfile(ran.out) else b""
        written = written_since(tree, since)
        programs = [path for path in written if _is_compiled(f"{tree}/{path}")]
        stdout, stderr = (text_of(ran.log.path, span) for span in (ran.stdout, ran.stderr))
        return Look(ran, stdout, stderr, out, seen.started, written, programs, seen.running)


def text_of(log: str, span: Span = (0, MAX_READ)) -> str:
    return plain_text(b"".join(disk.chunks(log, span[0], min(span[1], MAX_READ))))


def written_since(tree: str, since: int) -> list[str]:
    files = (file for file, info in shared.stats(tree) if getattr(info, disk.CHANGED) >= since)
    return sorted(path for file in files if (path := disk.relative_to(file, tree)))


def _is_compiled(file: str) -> bool:
    starts = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\x00")  # Linux, macOS, Windows
    return os.path.isfile(file) and b"".join(disk.chunks(file, 0, 4)) in starts
