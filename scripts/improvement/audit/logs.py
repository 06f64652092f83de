"""The lines that the runner puts around each command's output.

They are read at recorded offsets and never searched for, because a command can print them too.
"""

import json
import os

from improvement.base import disk
from improvement.model.series import Pair
from improvement.state.readings import STDOUT

_SUCCESS = b"\n---- exit 0\n"
_CONTROLS = ("control", "baseline")


def heading_start(log: str, output: int, role: str, seed: int, argv: list[str]) -> int | None:
    """Where the heading of the output at that offset starts, if it is that very command's."""
    heading = f"==== {role}, seed {seed}: {json.dumps(argv)}\n".encode()
    start = output - len(heading)
    return start if _holds(log, start, heading) else None


def ends_well(log: str) -> bool:
    return succeeded(log, os.path.getsize(log) - len(_SUCCESS))


def succeeded(log: str, end: int) -> bool:
    """Whether the command whose output ends at that offset exited with 0."""
    return _holds(log, end, _SUCCESS)


def holds_pairs(log: str, pairs: list[Pair], argv: list[str], *, complete: bool) -> bool:
    """Whether each sample has its side, seed and turn in the log, and none was left out."""
    end = 0
    for pair in pairs:
        for side, sample in pair.in_order:
            outputs, stop = sample.outputs, sum(sample.stderr)
            roles = _CONTROLS if side == "control" else (side,)
            found = (heading_start(log, outputs[STDOUT][0], r, pair.seed, argv) for r in roles)
            if end not in found or not succeeded(log, stop):
                return False
            end = max(stop + len(_SUCCESS), *map(sum, outputs.values()))
    return not complete or end == os.path.getsize(log)


def _holds(log: str, start: int, text: bytes) -> bool:
    return start >= 0 and b"".join(disk.chunks(log, start, len(text))) == text
