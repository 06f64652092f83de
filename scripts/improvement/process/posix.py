"""The runner's side on Linux, macOS and the BSDs: it talks to a supervisor and takes the output."""

import os
import select
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, cast

assert sys.platform != "win32"

from improvement.base.errors import Stop
from improvement.process import messages, supervisor
from improvement.process.command import Command, Finished, Job, Launcher, Sink, View
from improvement.process.tier import Tier


def launcher(tier: str, network: bool, paths: Sequence[str]) -> Launcher:
    return Supervised(tier, network, paths)


def link(target: str, path: str) -> None:
    os.symlink(target, path)


def find_program(name: str, env: dict[str, str]) -> str | None:
    """Where a bare name or an absolute path leads."""
    folders = [folder for folder in env.get("PATH", os.defpath).split(":") if folder[:1] == "/"]
    paths = [name] if name.startswith("/") else [f"{folder}/{name}" for folder in folders]
    return next((p for p in paths if os.path.isfile(p) and os.access(p, os.X_OK)), None)


def run_together(jobs: list[Job], tick: Callable[[], None]) -> list[Finished]:
    """Each job has a launcher of its own. They start in the order given."""
    launchers = [cast(Supervised, job.launcher) for job in jobs]
    results: dict[Supervised, Finished] = {}
    try:
        for each, job in zip(launchers, jobs, strict=True):
            each.begin(job)
        while running := [each for each in launchers if each not in results]:
            ready = select.select([fd for each in running for fd in each.pipes], [], [], 0.25)[0]
            results |= {each: done for each in running if (done := each.advance(ready))}
            if len(results) < len(launchers):
                tick()
    except BaseException:
        for each in launchers:
            each.hang_up()
        raise
    return [results[each] for each in launchers]


class Supervised:
    """Forks the supervisor at once, while the runner is small.

    The cost of each fork grows with its size, and outside Linux so does a command's peak memory.
    """

    def __init__(self, tier: str, network: bool, paths: Sequence[str]) -> None:
        self.tier = tier
        # Inherits the orphans if a command kills its supervisor, which in namespaces none can.
        self._fallback = Tier() if tier == "namespaces" else supervisor.set_up()
        requests, self._requests = os.pipe()
        self._replies, replies = os.pipe()
        self._out, out = os.pipe()
        self._err, err = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            supervisor.main(tier, network, paths, requests, replies, out, err)
        for fd in (requests, replies, out, err):
            os.close(fd)
        os.set_blocking(self._out, False)
        os.set_blocking(self._err, False)
        self.rss_floor_bytes, self.measures_memory = 0, False

    def refusal(self) -> str | None:
        try:
            self.rss_floor_bytes, self.measures_memory = self._answer()
        except (OSError, EOFError) as error:
            self.close()
            os.waitpid(self._pid, 0)
            return getattr(error, "strerror", None) or "killed"
        return None

    def prepare(self, name: str, view: View) -> None:
        try:
            messages.send(self._requests, "prepare", name, *view)
            self._answer()
        except (OSError, EOFError) as error:
            reason = f"the {self.tier} sandbox could not be set up ({error}); check that path"
            raise Stop("sandbox_unavailable", reason) from None

    def run(self, command: Command, out: Sink, err: Sink, tick: Callable[[], None]) -> Finished:
        return run_together([Job(self, command, out, err)], tick)[0]

    def begin(self, job: Job) -> None:
        # The pipes last for the whole round, so nothing waits for a child to let go of them.
        self._sinks = {self._out: job.out, self._err: job.err}
        self._room = job.command.output_bytes
        self.pipes = [*self._sinks, self._replies]
        with self._watching_for_its_death():
            messages.send(self._requests, "run", *job.command)

    def advance(self, ready: list[int]) -> Finished | None:
        """Passes on the output that is ready, and returns the result once no output is."""
        with self._watching_for_its_death():
            if [fd for fd in ready if fd in self.pipes] == [self._replies]:
                return Finished(*self._answer())
            for fd in self._sinks.keys() & ready:
                if not (chunk := os.read(fd, 1 << 16)):
                    raise EOFError
                self._sinks[fd](chunk[: self._room])
                self._room -= len(chunk)
                if self._room < 0:
                    self._halt()
                    return Finished(None, "output_limit")
        return None

    def hang_up(self) -> None:
        """A message may be half sent, so this also waits for the supervisor to hang up."""
        os.dup2(self._out, self._requests)
        while os.read(self._replies, 1 << 16):
            pass

    @contextmanager
    def _watching_for_its_death(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, BrokenPipeError):
            self._fallback.clean_up(self._pid)
            raise Stop("interrupted", "the command's supervisor was killed") from None

    def close(self) -> None:
        """The supervisor has no children by now; the kernel's teardown is not worth waiting for."""
        for fd in (self._requests, self._replies, self._out, self._err):
            os.close(fd)

    def _halt(self) -> None:
        """Ends the command, if one is running, and drops whatever it left in the pipes."""
        messages.send(self._requests, "halt")
        while messages.receive(self._replies)[0] != "halted":
            pass
        for fd in (self._out, self._err):
            with suppress(BlockingIOError):
                while os.read(fd, 1 << 16):
                    pass

    def _answer(self) -> Any:
        kind, value = messages.receive(self._replies)
        if kind == "error":
            raise OSError(*value)
        return value
