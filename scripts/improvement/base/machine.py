"""The machine that a round runs on, for an auditor to see."""

import os
import platform
import re
from contextlib import suppress


def processor() -> str:
    with suppress(OSError), open("/proc/cpuinfo", errors="replace") as file:
        if found := re.search(r"^model name\s*: (.*)", file.read(4096), re.MULTILINE):
            return found[1]
    return os.environ.get("PROCESSOR_IDENTIFIER") or platform.processor() or platform.machine()


def cores() -> int:
    """Those that this process may use."""
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def load() -> list[float]:
    """The average over the last minute; empty on Windows, which has none."""
    average = getattr(os, "getloadavg", None)
    return [round(average()[0], 2)] if average else []
