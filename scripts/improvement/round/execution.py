"""Running one of the contract's commands on one side, and logging it."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from improvement.base import disk
from improvement.base.errors import Json
from improvement.process.command import Command, Finished, Launcher
from improvement.round import environment as toolchain
from improvement.round import output
from improvement.round.clock import Clock
from improvement.round.output import Masker, Span, Spool
from improvement.state.ledger import Log
from improvement.workspace.copy import Copy
from improvement.workspace.space import Space


class Side(NamedTuple):
    role: str  # candidate, control, baseline or reviewer
    space: Space


class Ran(NamedTuple):
    argv: list[str]
    finished: Finished
    log: Log
    stdout: Span
    stderr: Span
    cwd: str  # as the command saw it
    out: str  # where the runner finds {out}


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(4)) >> 1


class Executor:
    def __init__(
        self,
        frozen: Json,
        programs: Json,
        launcher: Launcher,
        clock: Clock,
        open_log: Callable[[str], Log],
    ) -> None:
        self.frozen, self.programs, self.launcher, self.clock = frozen, programs, launcher, clock
        self.limits: Json = frozen["contract"]["limits"]
        self.open_log = open_log
        self.stirs = 0  # commands after which some source folder may have other entries
        self.logs: dict[str, Log] = {}
        self.environment = toolchain.environment(frozen)
        self.secrets = output.secrets(toolchain.passed(frozen["contract"]).values())

    def run(
        self,
        side: Side,
        argv: list[str],
        log_name: str,
        seed: int,
        core: int | None = None,
        stdin: str | None = None,
        watch_usage: bool = False,
    ) -> Ran:
        seconds = min(self.limits["command_seconds"], self.clock.left())
        log = self.logs.get(log_name) or self.logs.setdefault(log_name, self.open_log(log_name))
        out = f"out-{os.urandom(4).hex()}.json"  # some tools choose the format by the ending
        spool = Spool(f"{side.space.slot.folder}/stderr")
        stdout = Masker(self.secrets, log.write)
        with self._at_the_common_path(side.space) as (tree, tmp):
            values = {"python": self.frozen["interpreter"]["executable"], "seed": str(seed)}
            filled = _fill(argv, values | {"out": os.path.join(tmp, out)})
            command = Command(
                view=side.space.name,
                program=self.programs[argv[0]]["path"] if argv[0] in self.programs else filled[0],
                argv=filled,
                env=_private(tree, tmp) | self.environment,
                cwd=tree,
                stdin=stdin,
                seconds=seconds,
                output_bytes=self.limits["output_bytes"],
                core=core,
                watch_usage=watch_usage,
            )
            log.write(f"==== {side.role}, seed {seed}: {json.dumps(argv)}\n".encode())
            start = log.size
            try:
                finished = self.launcher.run(command, stdout.write, spool.write, self._tick(log))
            finally:
                stdout.close()
                stdout_span = [start, log.size - start]
                stderr_span = output.append(log, "standard error", spool.drain(), self.secrets)
        log.write(f"\n---- {finished.problem or f'exit {finished.exit_code}'}\n".encode())
        log.flush()
        self.stirs += not finished.quiet
        if finished.problem == "timeout" and seconds < self.limits["command_seconds"]:
            raise self.clock.out_of_time()
        return Ran(argv, finished, log, stdout_span, stderr_span, tree, f"{side.space.tmp}/{out}")

    def close(self) -> None:
        self.launcher.close()
        for log in self.logs.values():
            os.close(log.fd)

    def _tick(self, log: Log) -> Callable[[], None]:
        def tick() -> None:
            log.flush()  # so that a person can follow a long command
            self.clock.tick()

        return tick

    @contextmanager
    def _at_the_common_path(self, space: Space) -> Iterator[tuple[str, str]]:
        """The tree and the temporary folder as the command sees them. A path can bias a timing."""
        if self.launcher.tier == "namespaces":
            yield self.frozen["baseline"]["path"] if isinstance(space, Copy) else space.tree, "/tmp"
            return
        common = os.path.join(space.slot.folder, "run")
        disk.remove(common)
        disk.rename(space.home, common)
        try:
            yield space.tree.replace(space.home, common), os.path.join(common, "tmp")
        finally:
            disk.rename(common, space.home)


def _fill(argv: list[str], values: dict[str, str]) -> list[str]:
    return [
        re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word)
        if "{" in word
        else word
        for word in argv
    ]


def _private(tree: str, tmp: str) -> dict[str, str]:
    cache = os.path.join(tmp, ".cache")
    return {
        "PWD": tree,
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), tmp),
        "XDG_CACHE_HOME": cache,
        "GOCACHE": os.path.join(cache, "go-build"),
        "npm_config_cache": os.path.join(cache, "npm"),
    }
