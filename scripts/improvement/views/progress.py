"""The live line that a person at a terminal sees on standard error."""

import os
import sys
import time
from contextlib import suppress

from improvement.base.errors import Json

_ON_TERMINAL = sys.stderr is not None and sys.stderr.isatty()
_shown: Json = {"at": 0.0, "stage": None, "width": 0}


def show(progress: Json) -> None:
    if not _ON_TERMINAL or "stage" not in progress:
        return
    if progress["stage"] == _shown["stage"] and time.monotonic() < _shown["at"] + 0.1:
        return
    line = f"{progress['seconds']:5.1f} s  {progress['stage']}"
    if "pairs" in progress:
        line += f": {progress['pairs']} pairs"
    if "gain" in progress:
        line += f", gain {progress['gain']:+.3g}"
    _shown.update(at=time.monotonic(), stage=progress["stage"])
    _write("".join(filter(str.isprintable, line)))


def clear() -> None:
    if _shown["width"]:
        _write("")


def _write(line: str) -> None:
    with suppress(OSError):  # a terminal that has gone away must not cost a round
        line = line[: (os.get_terminal_size(2).columns or 80) - 1]
        sys.stderr.write(f"\r{line:{_shown['width'] or 1}}\r")
        sys.stderr.flush()
        _shown["width"] = len(line)
