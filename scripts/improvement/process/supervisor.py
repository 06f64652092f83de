"""The process that starts, times and ends a round's commands.

It is in a session of its own and watches a pipe from the runner, so it outlives even a SIGKILL
of the runner for long enough to clean up.

One serves a whole round, and sets the sandbox up once. It is forked before the manifest is loaded,
because the cost of each fork grows with the size of the process.
"""

import errno
import gc
import os
import select
import signal
import struct
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

assert sys.platform != "win32"

import resource

from improvement.process import messages
from improvement.process.command import Command, Finished, View
from improvement.process.limits import Limits, Problem
from improvement.process.tier import CLOCKS, Tier, Usage

RSS_UNIT = 1 if sys.platform == "darwin" else 1024
ERROR, QUEUED = struct.Struct("i"), struct.Struct("d")
_ALL = 0.97  # of the CPU time, with room for what an exit takes


class End(NamedTuple):
    status: int | None  # None after a shortage or a timeout, or if the runner spoke or died
    time: float
    usages: list[Usage]
    shortage: Problem | None
    scheduled: tuple[float, float] = (0.0, 0.0)


def set_up(tier: str = "process", network: bool = True) -> Tier:
    if sys.platform == "linux":
        if tier == "namespaces":
            from improvement.process.namespaces import Namespaces

            return Namespaces(network)
        if tier == "landlock":
            from improvement.process.landlock import Landlock

            return Landlock()
        from improvement.process.linux import LinuxTier

        return LinuxTier()
    if tier != "process":
        raise OSError(0, "Linux only")
    return Tier()


def main(
    tier: str, network: bool, paths: Sequence[str], requests: int, replies: int, out: int, err: int
) -> NoReturn:
    try:
        _detach(requests, replies, out, err)
        supervisor = Supervisor(set_up(tier, network), requests)
        # In a user namespace, root loses its way into other users' folders.
        for path in paths if tier == "namespaces" else ():
            with suppress(FileNotFoundError, NotADirectoryError):
                os.stat(path)
        messages.send(replies, "ready", (supervisor.rss_floor(), supervisor.measures_memory))
        while True:
            verb, *arguments = messages.receive(requests)
            try:
                if verb == "run":
                    messages.send(replies, "finished", tuple(supervisor.run(Command(*arguments))))
                elif verb == "prepare":
                    supervisor.prepare(arguments[0], View(*arguments[1:]))
                    messages.send(replies, "prepared", None)
                else:
                    messages.send(replies, "halted", None)
            except OSError as error:
                messages.send(replies, "error", (error.errno, error.strerror, error.filename))
    except OSError as error:
        messages.send(replies, "error", (error.errno, error.strerror))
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
    # Closing every possible number takes minutes, or overflows, under macOS's larger limits.
    listing = "/proc/self/fd" if sys.platform == "linux" else "/dev/fd"
    open_now = set(map(int, os.listdir(listing)))
    if requests not in open_now:  # the BSDs list only the first three
        open_now = set(range(min(os.sysconf("SC_OPEN_MAX"), 1 << 16)))
    for fd in open_now - {0, 1, 2, requests, replies}:
        with suppress(OSError):
            os.close(fd)


class Supervisor:
    def __init__(self, tier: Tier, requests: int) -> None:
        self.tier = tier
        self.requests = requests
        self.writable: dict[str, list[str]] = {}
        self.wakeups, wake = os.pipe()
        self.reports, self.report = os.pipe()  # QUEUED if pinned, CLOCKS, ERROR if exec fails
        for fd in (wake, self.reports):
            os.set_blocking(fd, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        self.measures_memory = tier.open(self.report)

    def rss_floor(self) -> int:
        if self.measures_memory:
            return 0
        if not (pid := os.fork()):
            os._exit(0)
        return os.wait4(pid, 0)[2].ru_maxrss * RSS_UNIT

    def prepare(self, name: str, view: View) -> None:
        self.tier.prepare(name, view)
        self.writable[name] = view.writable

    def run(self, command: Command) -> Finished:
        if command.watch_usage:
            self.tier.watch_usage()
        self.tier.before(command.view)
        os.set_blocking(1, True)  # the last command may have changed the shared pipes
        os.set_blocking(2, True)
        meter = self.tier.meter(command.memory_decides)
        private = [*command.own_folders(), *self.tier.private_folders]
        shared = [*self.writable.get(command.view, ()), *self.tier.shared_folders]
        limits = Limits(meter, private, shared)
        if not (pid := os.fork()):
            self._execute(command)
        meter.command = pid
        try:
            end = self._wait(pid, time.monotonic() + command.seconds, limits, command.pinned)
        finally:
            meter.close()
            leftovers = self.tier.clean_up(pid)
        problem, detail = self.tier.after()
        report = b""
        with suppress(BlockingIOError):
            report = os.read(self.reports, 1 << 16)
        if end.shortage:
            return Finished(None, *end.shortage)
        if end.status is None:
            return Finished(None, "timeout", wall_seconds=command.seconds)
        ran, queued = end.scheduled
        if command.pinned and len(report) == QUEUED.size + CLOCKS.size:
            queued -= QUEUED.unpack_from(report)[0]
            report = report[QUEUED.size :]
        if len(report) != CLOCKS.size:
            why = os.strerror(*ERROR.unpack(report[-ERROR.size :])) if report else "killed"
            return Finished(None, "not_started", why)
        seconds, nanoseconds, cpu_seconds, cpu_nanoseconds = CLOCKS.unpack(report)
        started, own_cpu = seconds + nanoseconds / 1e9, cpu_seconds + cpu_nanoseconds / 1e9
        usages = end.usages + leftovers
        used = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        return Finished(
            os.waitstatus_to_exitcode(end.status),
            problem,
            detail,
            round(end.time - started, 9),
            round(max(used - own_cpu, 1e-6), 6),
            max(meter.peak, _largest(usages)),
            round(queued, 6) if queued > 0 and ran > _ALL * used else None,
        )

    def _execute(self, command: Command) -> NoReturn:
        try:
            os.setsid()
            if command.stdin:
                os.dup2(os.open(command.stdin, os.O_RDONLY), 0)
            os.chdir(command.cwd)
            _leave_some_processes()
            self.tier.enter(command.view, command.core)
            if sys.platform == "linux" and command.pinned and command.core is not None:
                os.sched_setaffinity(0, (command.core,))
                os.write(self.report, QUEUED.pack(_scheduled("self")[1]))
            self.tier.execute(_located(command), command.argv, command.env)
        except (OSError, ValueError) as error:
            os.write(self.report, ERROR.pack(getattr(error, "errno", None) or errno.EINVAL))
        finally:
            os._exit(127)

    def _wait(self, pid: int, deadline: float, limits: Limits, is_pinned: bool) -> End:
        usages = []
        sources = [self.wakeups, self.requests, *self.tier.listeners]
        next_look = time.monotonic() + limits.meter.pause
        while (now := time.monotonic()) < deadline:
            ready = select.select(sources, [], [], max(min(deadline, next_look) - now, 0))[0]
            if self.requests in ready:
                break
            if self.wakeups in ready:
                os.read(self.wakeups, 4096)
            elif ready:
                self.tier.answer_call()
            scheduled = _scheduled(pid) if is_pinned else (0.0, 0.0)  # gone once it is reaped
            while (reaped := os.wait4(-1, os.WNOHANG))[0]:
                if reaped[0] == limits.meter.helper:
                    limits.meter.helper = 0
                    continue
                usages.append(reaped[2])
                if reaped[0] == pid:
                    ended, status = _now(), reaped[1]
                    shortage = limits.last_look(bool(status), _largest(usages))
                    return End(status, ended, usages, shortage, scheduled)
            if time.monotonic() >= next_look:
                if shortage := limits.look():
                    return End(None, 0.0, usages, shortage)
                next_look = time.monotonic() + limits.meter.pause
        return End(None, 0.0, usages, None)


def _leave_some_processes() -> None:
    """So that forking without end never takes the last that this user is allowed."""
    most, ceiling = resource.getrlimit(resource.RLIMIT_NPROC)
    if 0 < most < resource.RLIM_INFINITY % (1 << 64):
        resource.setrlimit(resource.RLIMIT_NPROC, (most - most // 10, ceiling))


def _located(command: Command) -> str:
    if "/" in command.program:
        return command.program
    for folder in command.env.get("PATH", os.defpath).split(":"):
        path = os.path.join(folder or ".", command.program)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise OSError(errno.ENOENT, command.program)


def _scheduled(pid: int | str) -> tuple[float, float]:
    """The seconds that its first thread has run, and queued for a core; 0 if Linux does not say."""
    with suppress(OSError), open(f"/proc/{pid}/schedstat", "rb") as file:
        ran, queued, _ = file.read().split()
        return int(ran) / 1e9, int(queued) / 1e9
    return 0.0, 0.0


def _largest(usages: list[Usage]) -> int:
    return max(used.ru_maxrss for used in usages) * RSS_UNIT


def _now() -> float:
    return time.clock_gettime(time.CLOCK_MONOTONIC)  # the same clock in parent and child
