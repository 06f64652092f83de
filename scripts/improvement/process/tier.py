"""Tier `process`, with what plain POSIX offers. The Linux tiers build on this."""

import os
import signal
import struct
import sys
import time
from contextlib import suppress

assert sys.platform != "win32"

from resource import struct_rusage as Usage

from improvement.process.command import View
from improvement.process.limits import Meter

__all__ = ["CLOCKS", "Tier", "Usage"]

CLOCKS = struct.Struct("4q")  # seconds and nanoseconds: the monotonic clock, then the CPU time


class Tier:
    listeners: tuple[int, ...] = ()  # when one is readable, a command is waiting for `answer_call`
    # Beside its tree and its temporary folder, the usual places where a command can write.
    private_folders: tuple[str, ...] = ()
    shared_folders: tuple[str, ...] = ("/dev/shm", "/tmp", "/var/tmp")

    def open(self, report: int) -> bool:
        """Once, in the supervisor. Says whether memory can be measured in full."""
        self.report = report
        return False

    def meter(self, memory_decides: bool) -> Meter:
        from improvement.process.posix_meter import PosixMeter

        return PosixMeter()

    def prepare(self, name: str, view: View) -> None:
        """Once a round for each side."""

    def watch_usage(self) -> None:
        """From now on, notices a command that keeps its children's usage from being counted."""

    def answer_call(self) -> None:
        """Lets the waiting command go on."""

    def before(self, view: str) -> None:
        """In the supervisor, before it forks."""

    def enter(self, view: str, core: int | None) -> None:
        """In the child, just before exec."""

    def execute(self, program: str, argv: list[str], env: dict[str, str]) -> None:
        """Reports the clocks first, so that the fork and the confinement are not measured."""
        now, used = time.clock_gettime_ns(time.CLOCK_MONOTONIC), time.process_time_ns()
        os.write(self.report, CLOCKS.pack(*divmod(now, 10**9), *divmod(used, 10**9)))
        os.execve(program, argv, env)

    def after(self) -> tuple[str, str]:
        """The `problem` and `detail` of the command that has just ended."""
        return "", ""

    def clean_up(self, pid: int) -> list[Usage]:
        """Kills and reaps whatever is left of the command `pid`; returns what that had used."""
        self.kill(pid)
        usages = []
        with suppress(ChildProcessError):
            while True:
                usages.append(os.wait4(-1, 0)[2])
                self.kill(pid)
        return usages

    def kill(self, pid: int) -> None:
        # Until the child has called setsid, it has no group.
        with suppress(ChildProcessError):
            if not os.waitpid(pid, os.WNOHANG)[0]:
                os.kill(pid, signal.SIGKILL)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
