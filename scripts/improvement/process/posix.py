"""The runner's side on Linux, macOS and the BSDs: it talks to a supervisor and takes the output."""

import os
import select
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

assert sys.platform != "win32"

from improvement.base.errors import Stop
from improvement.process import messages, supervisor
from improvement.process.command import Command, Finished, Launcher, Sink, View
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
        # The pipes last for the whole round, so nothing waits for a child to let go of them.
        sinks = {self._out: out, self._err: err}
        room = command.output_bytes
        try:
            messages.send(self._requests, "run", *command)
            while True:
                ready = select.select([*sinks, self._replies], [], [], 0.25)[0]
                if ready == [self._replies]:
                    return Finished(*self._answer())
                for fd in sinks.keys() & ready:
                    if not (chunk := os.read(fd, 1 << 16)):
                        raise EOFError
                    sinks[fd](chunk[:room])
                    room -= len(chunk)
                    if room < 0:
                        self._halt()
                        return Finished(None, "output_limit")
                tick()
        except (EOFError, BrokenPipeError):
            self._fallback.clean_up(self._pid)
            raise Stop("interrupted", "the command's supervisor was killed") from None
        except BaseException:
            # A message may be half sent, so hang up, and wait for the supervisor to do the same.
            os.dup2(self._out, self._requests)
            while os.read(self._replies, 1 << 16):
                pass
            raise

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
