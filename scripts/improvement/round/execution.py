"""Running one of the contract's commands on one side, and logging it."""

import errno
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from improvement import process
from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.masks import Secrets
from improvement.model.frozen import Frozen
from improvement.model.record import Program
from improvement.model.series import Span
from improvement.process.command import Command, Finished, Job, Launcher, Sink, View
from improvement.process.limits import fits
from improvement.round import environment, output
from improvement.round.clock import Clock
from improvement.round.output import Masker, Spool
from improvement.state import readings
from improvement.state.ledger import Log
from improvement.workspace import private_home
from improvement.workspace.cache_folder import CacheFolder
from improvement.workspace.copy import Copy
from improvement.workspace.environments import Environments
from improvement.workspace.workspace import Workspace


class Side(NamedTuple):
    role: str  # candidate, control, baseline or reviewer
    workspace: Workspace
    warm: bool = False  # built on the control's products


class Ran(NamedTuple):
    stage: str
    argv: list[str]
    seed: int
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
        frozen: Frozen,
        programs: dict[str, Program],
        launcher: Launcher,
        cache: CacheFolder,
        clock: Clock,
        open_log: Callable[[str], Log],
    ) -> None:
        self._frozen, self._programs, self._launcher = frozen, programs, launcher
        self._cache, self._clock, self._open_log = cache, clock, open_log
        self._views: dict[str, View] = {}
        self._apart: dict[str, Launcher] = {}  # by workspace, where the sides run at once
        self._logs: dict[str, Log] = {}
        self._starts: list[tuple[int, str]] = []  # each command's, as a file time, with its role
        self.environment = environment.environment(frozen)
        self.secrets = Secrets(environment.passed(frozen.contract).values())
        self.rss_floor_bytes = launcher.rss_floor_bytes
        self.measures_memory = launcher.measures_memory
        contract = frozen.contract
        self._memory_decides = "peak_rss_bytes" in readings.measures(contract)
        is_open = launcher.tier == "process"
        self.environments = Environments(cache, wanted=is_open and not contract.in_checkouts)
        # Windows tells programs where the profile is, whatever the variables say.
        has_home = is_open and os.name != "nt" and "HOME" not in contract.env.set
        self._real_home = self.environment.get("HOME") if has_home else None

    @property
    def tier(self) -> str:
        return self._launcher.tier

    def program_hash(self, name: str) -> str | None:
        return self._programs[name].sha256 if name in self._programs else None

    def prepare(self, name: str, view: View) -> None:
        self._launcher.prepare(name, view)
        self._views[name] = view
        if stale := self._apart.pop(name, None):
            stale.close()
        if self._real_home:
            home = os.path.realpath(self._real_home)
            private_home.make(view.tmp, home, private_home.links(home, view.writable))

    def leave_sandbox(self) -> None:
        """For the reviewer, which also gets the real home folder, with the user's credentials."""
        self._real_home = None
        self._close_launchers()
        self._launcher = process.start(self._frozen.contract.sandbox._replace(enabled=False))

    def role_running_when_changed(self, file: str) -> str | None:
        """Whose command last changed the file or, if it is gone, the nearest folder above it."""
        while not (info := disk.lstat(file)):
            file = os.path.dirname(file)
        changed = getattr(info, disk.CHANGED)
        return next((role for start, role in reversed(self._starts) if start <= changed), None)

    def run(
        self,
        side: Side,
        stage: str,
        argv: list[str],
        log_name: str,
        seed: int,
        core: int | None = None,
        stdin: str | None = None,
        watch_usage: bool = False,
    ) -> Ran:
        if self.tier == "process":
            self._starts.append((self._cache.now(), side.role))
        command = self._command(side.workspace, argv, seed, core)
        command = command._replace(stdin=stdin, watch_usage=watch_usage)
        log = self._log(log_name)

        def launch(out: Sink, err: Sink) -> Finished:
            with self._at_the_common_path(side.workspace):
                return self._launcher.run(command, out, err, self._tick(log))

        return self._logged(side, stage, argv, log, seed, command, launch)

    def run_together(
        self,
        sides: list[Side],
        stage: str,
        argv: list[str],
        log_name: str,
        seed: int,
        core: int | None,
    ) -> list[tuple[Side, Callable[[], Ran]]]:
        """On one core. A run is logged when asked for, so that its result files can follow it."""
        log, jobs, spools = self._log(log_name), [], []
        for side in sides:
            name, command = side.workspace.name, self._command(side.workspace, argv, seed, core)
            out, err = (Spool(f"{self._cache.folder}/{name}-{end}") for end in ("out", "err"))
            command = command._replace(pinned=True, env=_hashing(seed) | command.env)
            jobs.append(Job(self._own_launcher(name), command, out.write, err.write))
            spools.append((out, err))
        results = process.run_together(jobs, self._tick(log))

        def logged(index: int) -> Ran:
            def replay(*sinks: Sink) -> Finished:
                for spool, sink in zip(spools[index], sinks, strict=True):
                    for chunk in spool.drain():
                        sink(chunk)
                return results[index]

            return self._logged(sides[index], stage, argv, log, seed, jobs[index].command, replay)

        return [(side, partial(logged, index)) for index, side in enumerate(sides)]

    def _own_launcher(self, name: str) -> Launcher:
        """It has its own processes and loopback, so sides that run at once cannot meet."""
        if name not in self._apart:
            sandbox = self._frozen.contract.sandbox._replace(require="namespaces")
            self._apart[name] = process.start(sandbox)
            self._apart[name].prepare(name, self._views[name])
        return self._apart[name]

    def _log(self, name: str) -> Log:
        return self._logs.get(name) or self._logs.setdefault(name, self._open_log(name))

    def _command(
        self, workspace: Workspace, argv: list[str], seed: int, core: int | None
    ) -> Command:
        contract, (tree, tmp) = self._frozen.contract, self._common_path(workspace)
        out = f"out-{os.urandom(4).hex()}.json"  # some tools choose the format by the ending
        values = {"python": self._frozen.interpreter.executable, "seed": str(seed)}
        filled = _fill(argv, values | {"out": os.path.join(tmp, out)})
        program = self._programs[argv[0]].path if argv[0] in self._programs else filled[0]
        is_paired = contract.shares_a_core and core is not None
        return Command(
            view=workspace.name,
            program=self.environments.redirect(program),
            argv=[*map(self.environments.redirect, filled)],
            env=(_hashing(seed) if is_paired else {}) | self._variables(tree, tmp),
            cwd=tree,
            stdin=None,
            seconds=min(contract.limits.command_seconds, self._clock.left()),
            output_bytes=contract.limits.output_bytes,
            core=core,
            memory_decides=self._memory_decides,
            result=out,
        )

    def _logged(
        self,
        side: Side,
        stage: str,
        argv: list[str],
        log: Log,
        seed: int,
        command: Command,
        launch: Callable[[Sink, Sink], Finished],
    ) -> Ran:
        limits, workspace = self._frozen.contract.limits, side.workspace
        spool = Spool(f"{self._cache.folder}/stderr")
        stdout = Masker(self.secrets, log.write)
        log.write(f"==== {side.role}, seed {seed}: {json.dumps(argv)}\n".encode())
        start = log.size
        try:
            finished = launch(stdout.write, spool.write)
            if finished.problem in ("resource_limit", "machine_full"):
                workspace.free_space()  # first, since the evidence may be on the same disk
        except OSError as error:
            if error.errno == errno.ENOSPC:
                workspace.free_space()
            raise
        finally:
            stdout.close()
            printed = start, log.size - start
            stderr = output.append(log, "standard error", spool.drain(), self.secrets)
        log.write(f"\n---- {finished.problem or f'exit {finished.exit_code}'}\n".encode())
        log.flush()
        if finished.problem == "timeout" and command.seconds < limits.command_seconds:
            raise self._clock.out_of_time()
        if finished.problem == "machine_full":
            reason = f"{stage} was stopped with {finished.detail} on the machine"
            raise Stop(
                "io", f"{reason}, which other programs may be using; make room, and run again"
            )
        out = f"{workspace.tmp}/{command.result}"
        return Ran(stage, argv, seed, finished, log, printed, stderr, command.cwd, out)

    def close(self) -> None:
        self._close_launchers()
        for log in self._logs.values():
            os.close(log.fd)

    def _close_launchers(self) -> None:
        for launcher in {self._launcher, *self._apart.values()}:
            launcher.close()
        self._apart = {}

    def _variables(self, tree: str, tmp: str) -> dict[str, str]:
        variables = environment.private(tree, tmp)
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._cache.short_path(tmp))
        variables |= {name: self.environments.redirect(v) for name, v in self.environment.items()}
        return variables | ({"HOME": f"{tmp}/{private_home.NAME}"} if self._real_home else {})

    def _tick(self, log: Log) -> Callable[[], None]:
        def tick() -> None:
            if fits(os.path.dirname(log.path), disk.CHUNK):  # not while a runaway holds the disk
                log.flush()  # so that a person can follow a long command
                self._clock.tick()

        return tick

    def _common_path(self, workspace: Workspace) -> tuple[str, str]:
        """The tree and the temporary folder as the command sees them. A path can bias a timing."""
        if self.tier == "namespaces":
            is_copy = isinstance(workspace, Copy)
            return self._frozen.baseline.path if is_copy else workspace.tree, "/tmp"
        common = os.path.join(self._cache.folder, "run")
        return workspace.tree.replace(workspace.home, common), os.path.join(common, "tmp")

    @contextmanager
    def _at_the_common_path(self, workspace: Workspace) -> Iterator[None]:
        if self.tier == "namespaces":
            yield
            return
        common = os.path.join(self._cache.folder, "run")
        disk.remove(common)
        disk.rename(workspace.home, common)
        try:
            yield
        finally:
            disk.rename(common, workspace.home)


def _hashing(seed: int) -> dict[str, str]:
    """The order of hash tables is a large part of the noise that a shared core leaves."""
    return {"PYTHONHASHSEED": str(seed)}


def _fill(argv: list[str], values: dict[str, str]) -> list[str]:
    return [
        re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word)
        if "{" in word
        else word
        for word in argv
    ]
