"""What every tier gets on Linux: no orphan escapes, a chosen first core, and watched folders."""

import os
import signal
import sys
from contextlib import suppress
from functools import cached_property

assert sys.platform == "linux"

from improvement.process.bare_exec import BareExec
from improvement.process.command import View
from improvement.process.libc import (
    PR_GET_DUMPABLE,
    PR_SET_CHILD_SUBREAPER,
    PR_SET_DUMPABLE,
    PR_SET_NO_NEW_PRIVS,
    checked,
    prctl,
)
from improvement.process.limits import Meter
from improvement.process.linux_machine import Machine
from improvement.process.linux_meter import LinuxMeter, lists_children
from improvement.process.tier import Tier
from improvement.process.usage import discards_usage, listen
from improvement.process.watches import Watches


class LinuxTier(Tier):
    def __init__(self) -> None:
        checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl")
        self.cores = os.sched_getaffinity(0)
        self.uncounted = False
        self.bare: BareExec | None = None

    @cached_property
    def machine(self) -> Machine:
        return Machine()

    @cached_property
    def watches(self) -> Watches:
        return Watches()

    def open(self, report: int) -> bool:
        super().open(report)
        self.lists_children = lists_children()
        dumpable = prctl(PR_GET_DUMPABLE, 0)
        prctl(PR_SET_DUMPABLE, 1)  # or its own files in /proc are root's; no command runs yet
        with suppress(OSError, ValueError):
            self.bare = BareExec(report)
        prctl(PR_SET_DUMPABLE, dumpable)
        return self.lists_children and self.bare is not None

    def meter(self, memory_decides: bool) -> Meter:
        if not self.lists_children:
            return super().meter(memory_decides)
        return LinuxMeter(self.machine, memory_decides)

    def prepare(self, name: str, view: View) -> None:
        self.watches.add(view.tree, view.folders)

    def confine(self) -> None:
        """Landlock and seccomp both ask for this. It stops sudo, so `process` goes without."""
        checked(prctl(PR_SET_NO_NEW_PRIVS, 1), "prctl")

    def watch_usage(self) -> None:
        if not self.listeners:
            self.listeners = () if (listener := listen()) is None else (listener,)

    def answer_call(self) -> None:
        self.uncounted |= discards_usage(*self.listeners)

    def enter(self, view: str, core: int | None) -> None:
        if core is not None:
            os.sched_setaffinity(0, (core,))  # moves this process there
            os.sched_setaffinity(0, self.cores)
        prctl(PR_SET_DUMPABLE, 1)  # as exec is about to make it
        with suppress(OSError):  # should memory run out between two looks, the runner is spared
            os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), self.machine.oom_score)

    def execute(self, program: str, argv: list[str], env: dict[str, str]) -> None:
        (self.bare.execute if self.bare else super().execute)(program, argv, env)

    def after(self) -> tuple[str, str]:
        moved, uncounted, self.uncounted = self.watches.moved(), self.uncounted, False
        return "moved" if moved else "uncounted" if uncounted else "", moved

    def kill(self, pid: int) -> None:
        """Orphans become this process's children, so killing children until none is left is all."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        for child in _children():
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)


def _children() -> list[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return []  # nearly always, and reading all of /proc is slow
    found, own = [], b"%d" % os.getpid()
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if file.read().rpartition(b")")[2].split()[1] == own:
                found.append(int(name))
    return found
