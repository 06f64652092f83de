"""The process that starts, times and ends a round's commands.

It is in a session of its own and watches a pipe from the runner, so it outlives even a SIGKILL
of the runner for long enough to clean up.
"""

import gc
import marshal
import os
import select
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

assert sys.platform != "win32"

from improvement.process import wire
from improvement.process.command import Command, Finished, View
from improvement.process.family import Family, Usage

RSS_UNIT = 1 if sys.platform == "darwin" else 1024
NOTE_SIZE = len(marshal.dumps((0.5, 1.5), 2))


def family(tier: str = "process", network: bool = True) -> Family:
    if sys.platform == "linux":
        if tier == "namespaces":
            from improvement.process.namespaces import Namespaces

            return Namespaces(network)
        if tier == "landlock":
            from improvement.process.landlock import Landlock

            return Landlock()
        from improvement.process.linux import LinuxFamily

        return LinuxFamily()
    if tier != "process":
        raise OSError(0, "Linux only")
    return Family()


def main(
    tier: str, network: bool, paths: Sequence[str], requests: int, replies: int, out: int, err: int
) -> NoReturn:
    try:
        _detach(requests, replies, out, err)
        supervisor = Supervisor(family(tier, network), requests)
        # In a user namespace, root loses its way into other users' folders.
        for path in paths if tier == "namespaces" else ():
            with suppress(FileNotFoundError, NotADirectoryError):
                os.stat(path)
        wire.send(replies, "ready", supervisor.rss_floor())
        while True:
            verb, *arguments = wire.receive(requests)
            try:
                if verb == "run":
                    wire.send(replies, "finished", tuple(supervisor.run(Command(*arguments))))
                elif verb == "prepare":
                    supervisor.family.prepare(arguments[0], View(*arguments[1:]))
                    wire.send(replies, "prepared", None)
                else:
                    wire.send(replies, "halted", None)
            except OSError as error:
                wire.send(replies, "error", (error.errno, error.strerror, error.filename))
    except OSError as error:
        wire.send(replies, "error", (error.errno, error.strerror))
    finally:
        os._exit(0)


def _detach(requests: int, replies: int, out: int, err: int) -> None:
    """Sets up, once, everything that the commands can simply inherit."""
    os.setsid()
    gc.disable()  # a collection in a forked child would copy every page
    # Handlers, unlike SIG_IGN, do not survive exec.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGPIPE", "SIGXFSZ", "SIGCHLD"):
        signal.signal(getattr(signal, name), lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for fd, standard in ((os.open(os.devnull, os.O_RDONLY), 0), (out, 1), (err, 2)):
        os.dup2(fd, standard)
    low, high = sorted((requests, replies))
    for start, end in ((3, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX"))):
        os.closerange(start, end)


class Supervisor:
    def __init__(self, family: Family, requests: int) -> None:
        self.family = family
        self.requests = requests
        self.wakeups, wake = os.pipe()
        self.notes, self.note = os.pipe()  # from the child, before exec or when that fails
        for fd in (wake, self.notes):
            os.set_blocking(fd, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)

    def rss_floor(self) -> int:
        if not (pid := os.fork()):
            os._exit(0)
        return os.wait4(pid, 0)[2].ru_maxrss * RSS_UNIT

    def run(self, command: Command) -> Finished:
        if command.watch_usage:
            self.family.watch_usage()
        self.family.before(command.view)
        os.set_blocking(1, True)  # the last command may have changed the shared pipes
        os.set_blocking(2, True)
        if not (pid := os.fork()):
            self._become(command)
        try:
            status, ended, usages = self._wait(pid, time.monotonic() + command.seconds)
        finally:
            leftovers = self.family.sweep(pid)
        problem, detail = self.family.after()
        notes = b""
        with suppress(BlockingIOError):
            notes = os.read(self.notes, 1 << 16)
        if status is None:
            return Finished(None, "timeout", wall_seconds=command.seconds)
        if len(notes) != NOTE_SIZE:
            return Finished(None, "not_started", os.fsdecode(notes[NOTE_SIZE:]) or "killed")
        started, own_cpu = marshal.loads(notes)
        usages += leftovers
        return Finished(
            os.waitstatus_to_exitcode(status),
            problem,
            detail,
            round(ended - started, 9),
            round(max(sum(used.ru_utime + used.ru_stime for used in usages) - own_cpu, 1e-6), 6),
            max(used.ru_maxrss for used in usages) * RSS_UNIT,
        )

    def _become(self, command: Command) -> NoReturn:
        notes = bytes(NOTE_SIZE)
        try:
            os.setsid()
            if command.stdin:
                os.dup2(os.open(command.stdin, os.O_RDONLY), 0)
            os.chdir(command.cwd)
            self.family.enter(command.view, command.core)
            # The clock starts here, so that the fork and the confinement are not measured.
            os.write(self.note, marshal.dumps((_now(), time.process_time()), 2))
            notes = b""
            if "/" in command.program:
                os.execve(command.program, command.argv, command.env)
            os.execvpe(command.program, command.argv, command.env)
        except (OSError, ValueError) as error:
            os.write(self.note, notes + os.fsencode(getattr(error, "strerror", None) or str(error)))
        finally:
            os._exit(127)

    def _wait(self, pid: int, deadline: float) -> tuple[int | None, float, list[Usage]]:
        """No status means that time ran out, or that the runner spoke or died."""
        usages = []
        sources = [self.wakeups, self.requests, *self.family.listeners]
        while (left := deadline - time.monotonic()) > 0:
            ready = select.select(sources, [], [], min(left, 3600))[0]
            if self.requests in ready:
                break
            if self.wakeups in ready:
                os.read(self.wakeups, 4096)
            elif ready:
                self.family.hear()
            while (reaped := os.wait4(-1, os.WNOHANG))[0]:
                usages.append(reaped[2])
                if reaped[0] == pid:
                    return reaped[1], _now(), usages
        return None, 0.0, usages


def _now() -> float:
    return time.clock_gettime(time.CLOCK_MONOTONIC)  # the same clock in parent and child
