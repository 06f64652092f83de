"""The runner's own work on a large tree, on two cores. Threads gain nothing on small files."""

import marshal
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from improvement.base import disk
from improvement.base.errors import Stop, as_stop

First = TypeVar("First")
Second = TypeVar("Second")
WORTH_A_FORK = 2000  # files


def together(
    files: int, first: Callable[[], First], second: Callable[[], Second]
) -> tuple[First, Second]:
    """`first` may run in a fork, so it returns plain data. Its errors come back as a `Stop`."""
    if sys.platform == "linux" and files >= WORTH_A_FORK:
        reader, writer = os.pipe()
        if not (pid := os.fork()):
            _serve(first, writer)
        os.close(writer)
        try:
            with open(reader, "rb") as answer:
                own = second()
                data = answer.read()
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        if not data:
            raise Stop(
                "io", "a fork of the runner was killed; check the free memory, and run again"
            )
        value, stop = marshal.loads(data)
        if stop:
            raise Stop(stop[0], stop[1], **stop[2])
        return value, own
    return first(), second()


def _serve(work: Callable[[], object], writer: int) -> None:
    try:
        if sys.platform == "linux":
            from improvement.process.libc import PR_SET_PDEATHSIG, prctl

            prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # it holds the runner's locks
        try:
            answer: Any = work(), None
        except BaseException as error:
            stop = as_stop(error)
            answer = None, (stop.code, stop.reason, stop.details)
        disk.write_all(writer, marshal.dumps(answer))
    finally:
        os._exit(0)
