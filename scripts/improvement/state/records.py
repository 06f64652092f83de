"""The form of every JSON file in a state directory: indented, versioned, self-checksummed.

A file begins with its `format` and ends with `checksum`, the SHA-256 of the bytes before that line.
A record's `previous` is the SHA-256 of the record before it, or of `frozen.json` for round 1.
`model/record.py` and `model/frozen.py` have the fields.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager

from improvement.base.errors import Json, Stop

FORMAT = 2
FROZEN, STATE, LOCK = "frozen.json", "state.json", "lock"
MANIFEST, ARCHIVE = "snapshots/baseline.json", "snapshots/baseline.tar"
OBJECTS, GENERATIONS = "snapshots/objects", "generations"
OPEN, RECORD, PATCH = "open.json", "round.json", "change.patch"
UNFINISHED = ".tmp"


def round_folder(number: int) -> str:
    return f"rounds/{number:03}"


def generation_file(number: int) -> str:
    """The `frozen.json` of an earlier generation with the same baseline."""
    return f"{GENERATIONS}/{number:03}.json"


def seal(value: Json) -> bytes:
    """The last field is the SHA-256 of the bytes before it, so no edit at all goes unseen."""
    text = json.dumps({"format": FORMAT, **value}, indent=1, allow_nan=False)
    body = text.removesuffix("\n}").encode() + b",\n"
    return body + _footer(body)


def unseal(data: bytes, name: str) -> Json:
    body = data[: -len(_footer(b""))]
    if data != body + _footer(body):
        raise corrupt(name, "does not match its checksum")
    with distrusting(name):
        value: Json = json.loads(data, parse_constant=int)  # which refuses NaN and Infinity
        if value["format"] not in range(1, FORMAT + 1):
            raise Stop("runner_drift", f"{name} is in a newer format; upgrade improvement-runner")
        del value["checksum"]
    return value


@contextmanager
def distrusting(name: str) -> Iterator[None]:
    """Anyone can compute a checksum, so a sealed file may still hold anything."""
    try:
        yield
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise corrupt(name, f"is malformed ({error!r:.80})") from None


def record_of(number: int) -> str:
    """The file whose SHA-256 is the head after that round."""
    return f"{round_folder(number)}/{RECORD}" if number else FROZEN


def corrupt(name: str, problem: str, remedy: str = "") -> Stop:
    if name == STATE:
        step = "" if problem == "is missing" else "if nothing else is damaged, delete it: "
        remedy = f"{step}it holds no evidence, and the next `evaluate` derives it again"
        remedy += "; only `verify --head` can tell whether rounds went with it"
    remedy = remedy or "restore it from a copy (`verify` says what is still sound)"
    return Stop("corrupt", f"{name} {problem}; {remedy}", file=name)


def _footer(body: bytes) -> bytes:
    return b' "checksum": "%s"\n}\n' % hashlib.sha256(body).hexdigest().encode()
