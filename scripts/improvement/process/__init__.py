"""Starting, confining, timing and cleaning up processes: one file a platform or tier."""

import sys
from collections.abc import Callable, Sequence

from improvement.base.errors import Stop
from improvement.model.contract import Sandbox
from improvement.process.command import TIERS, Finished, Job, Launcher

if sys.platform == "win32":
    from improvement.process.windows import find_program, launcher, link
else:
    from improvement.process.posix import find_program, launcher, link

__all__ = ["find_program", "free_core", "launcher", "link", "run_together", "start"]


def start(sandbox: Sandbox, paths: Sequence[str] = ()) -> Launcher:
    """The strongest tier that works here and reaches `paths`. Call it while the runner is small."""
    refusals = []
    for tier in TIERS[: TIERS.index(sandbox.require) + 1] if sandbox.enabled else TIERS[2:]:
        started = launcher(tier, sandbox.network, paths)
        if not (refusal := started.refusal()):
            return started
        refusals.append(f"{tier}: {refusal}")
    raise Stop(
        "sandbox_unavailable",
        f"sandbox.require is {sandbox.require}, which this machine denies "
        f"({'; '.join(refusals)}); use a machine that allows it, or a contract that asks for less",
    )


def run_together(jobs: list[Job], tick: Callable[[], None]) -> list[Finished]:
    """For the tier `namespaces`."""
    if sys.platform == "win32":
        raise OSError(0, "Linux only")
    else:
        from improvement.process import posix

        return posix.run_together(jobs, tick)


def free_core() -> int | None:
    """The core that this process is on, and is about to leave idle; None outside Linux.

    The scheduler has kept it clear of busy neighbours, as a core picked at random is not.
    """
    if sys.platform != "linux":
        return None
    with open("/proc/self/stat", "rb", buffering=0) as file:
        return int(file.read(4096).rpartition(b")")[2].split()[36])
