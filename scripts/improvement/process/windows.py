"""The runner's side on Windows: it runs each command in a job, and takes the output."""

import _winapi
import msvcrt
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.process import windows_job, windows_programs
from improvement.process.command import Command, Finished, Launcher, Sink, View
from improvement.process.limits import LOOK_SECONDS, Limits
from improvement.process.windows_programs import find_program

assert sys.platform == "win32"

__all__ = ["find_program", "launcher", "link"]

PIPE_BYTES = 1 << 16
REJECT_REMOTE_CLIENTS, READ_ATTRIBUTES = 0x8, 0x80


def launcher(tier: str, network: bool, paths: Sequence[str] = ()) -> Launcher:
    return Jobs(tier)


def link(target: str, path: str) -> None:
    """A junction needs no privilege, but leads only to a folder, by its absolute path."""
    try:
        if os.path.isabs(target) and os.path.isdir(target):
            _junction(target.removeprefix("\\\\?\\"), path)  # as `os.readlink` gives it
        else:
            disk.symlink(target, path)
    except OSError as error:
        raise Stop(
            "io",
            f"cannot link to {target} ({error.strerror}); in shared_paths name a folder on a "
            'local NTFS drive, or else use source_paths or run_in "checkout"',
        ) from None


def _junction(target: str, path: str) -> None:
    try:
        _winapi.CreateJunction(target, path)
    except OSError:
        with suppress(OSError):
            os.rmdir(path)  # left empty, it would pass for the link next time
        raise


class Jobs:
    rss_floor_bytes = 0  # a process inherits none of its parent's memory
    measures_memory = True

    def __init__(self, tier: str) -> None:
        self.tier = tier
        self._writable: dict[str, list[str]] = {}

    def refusal(self) -> str | None:
        return None if self.tier == "process" else "Linux only"

    def prepare(self, name: str, view: View) -> None:
        """This tier confines nothing."""
        self._writable[name] = view.writable

    def run(self, command: Command, out: Sink, err: Sink, tick: Callable[[], None]) -> Finished:
        with ExitStack() as stack:
            pipes = [stack.enter_context(closing(Pipe(sink))) for sink in (out, err)]
            job = stack.enter_context(closing(windows_job.Job()))
            try:
                _create(job, command, pipes)
            except (OSError, ValueError) as error:
                return Finished(None, "not_started", getattr(error, "strerror", None) or str(error))
            limits = Limits(job, command.own_folders(), self._writable.get(command.view, []))
            return _watch(job, limits, command, pipes, tick)

    def close(self) -> None:
        """Nothing lasts from one command to the next."""


class Pipe:
    """A named pipe, since an anonymous one cannot be waited on together with a process.

    The runner keeps the writing end open too, so it never waits for a child to let go of it.
    """

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        name = rf"\\.\pipe\improvement-runner-{os.urandom(16).hex()}"
        mode = _winapi.PIPE_ACCESS_INBOUND | _winapi.FILE_FLAG_OVERLAPPED
        mode |= _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE
        self._reader = _winapi.CreateNamedPipe(
            name, mode, REJECT_REMOTE_CLIENTS, 1, 0, PIPE_BYTES, 0, 0
        )
        access = _winapi.GENERIC_WRITE | READ_ATTRIBUTES
        self.writer = _winapi.CreateFile(name, access, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
        self._read()

    def forward(self, room: int) -> int | None:
        """Passes on up to `room` bytes of what has come, and says how many came; None if none."""
        if _winapi.WaitForSingleObject(self.reading.event, 0) == _winapi.WAIT_TIMEOUT:
            return None
        self.reading.GetOverlappedResult(True)
        chunk = self.reading.getbuffer() or b""
        self._read()
        self.sink(chunk[:room])
        return len(chunk)

    def close(self) -> None:
        self.reading.cancel()
        self.reading.GetOverlappedResult(True)
        _winapi.CloseHandle(self.writer)
        _winapi.CloseHandle(self._reader)

    def _read(self) -> None:
        self.reading = _winapi.ReadFile(self._reader, PIPE_BYTES, overlapped=True)[0]


def _create(job: windows_job.Job, command: Command, pipes: list[Pipe]) -> None:
    program, line = windows_programs.command_line(
        windows_programs.resolve(command.program, command.env, command.cwd),
        command.argv[1:],
        os.path.join(windows_job.system_folder(), "cmd.exe"),
    )
    with open(command.stdin or os.devnull, "rb") as stdin:
        handles = [msvcrt.get_osfhandle(stdin.fileno()), *(pipe.writer for pipe in pipes)]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        env = windows_programs.environment_block(command.env)
        job.create(program, line, env, command.cwd, handles)


def _watch(
    job: windows_job.Job,
    limits: Limits,
    command: Command,
    pipes: list[Pipe],
    tick: Callable[[], None],
) -> Finished:
    room, exit_code, shortage = command.output_bytes, None, None
    started = time.perf_counter()  # the process exists by now, so its creation is not measured
    next_look = started + LOOK_SECONDS
    job.resume()
    while True:
        if exit_code is None:
            left = started + command.seconds - time.perf_counter()
            events = [job.process, *(pipe.reading.event for pipe in pipes)]
            if not _winapi.WaitForMultipleObjects(
                events, False, int(max(0, min(left, LOOK_SECONDS)) * 1e3)
            ):
                seconds = round(time.perf_counter() - started, 9)
                exit_code = _winapi.GetExitCodeProcess(job.process)
                shortage = limits.last_look(bool(exit_code), job.memory())
                job.end()
            elif left <= 0:
                return Finished(None, "timeout", wall_seconds=command.seconds)
            elif time.perf_counter() >= next_look:
                shortage, next_look = limits.look(), time.perf_counter() + LOOK_SECONDS
            if shortage:
                return Finished(None, *shortage)
        is_drained = True
        for pipe in pipes:
            if (size := pipe.forward(room)) is not None:
                is_drained, room = False, room - size
                if room < 0:
                    return Finished(None, "output_limit")
        if exit_code is None:
            tick()
        elif is_drained:
            return Finished(exit_code, "", "", seconds, *job.usage())
