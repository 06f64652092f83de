"""Commands' output on its way into a log and back, in memory that does not grow with it."""

import os
from collections.abc import Callable, Iterable, Iterator

from improvement.base import disk
from improvement.model.series import Span
from improvement.state.ledger import Log

# Masking a value as short as "0" would wreck every number, and it is no secret.
SHORTEST_SECRET = 6


def secrets(values: Iterable[str]) -> list[bytes]:
    found = (os.fsencode(value) for value in values if len(value) >= SHORTEST_SECRET)
    return sorted(found, key=len, reverse=True)


def masked(text: str | None, secrets: list[bytes]) -> str | None:
    for secret in secrets:
        text = text and text.replace(os.fsdecode(secret), "***")
    return text


def holds(data: Iterable[bytes], secret: bytes) -> bool:
    before = b""
    for chunk in data:
        if secret in (before := before[-len(secret) :] + chunk):
            return True
    return False


def append(log: Log, title: str, data: Iterable[bytes], secrets: list[bytes]) -> Span:
    """Adds a section to the log, unless there is nothing in it."""
    start, masker = None, Masker(secrets, log.write)
    for chunk in data:
        if start is None:
            log.write(f"\n---- {title}\n".encode())
            start = log.size
        masker.write(chunk)
    masker.close()
    log.flush()
    return (log.size, 0) if start is None else (start, log.size - start)


class Masker:
    """Replaces passed values in a stream, holding back what could be the start of one."""

    def __init__(self, secrets: list[bytes], sink: Callable[[bytes], object]) -> None:
        self.secrets, self.sink = secrets, sink
        self.held = b""

    def write(self, chunk: bytes) -> None:
        data = self.held + chunk
        for secret in self.secrets:
            data = data.replace(secret, b"***")
        cut = max(0, len(data) - len(self.secrets[0]) + 1) if self.secrets else len(data)
        self.sink(data[:cut])
        self.held = data[cut:]

    def close(self) -> None:
        self.sink(self.held)


class Spool:
    """Holds standard error back while standard output goes to the log; on disk once it is large."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.held = bytearray()
        self.spilled = False

    def write(self, chunk: bytes) -> None:
        self.held += chunk
        if len(self.held) > disk.CHUNK:
            with open(self.path, "ab" if self.spilled else "wb") as file:
                file.write(self.held)
            self.held, self.spilled = bytearray(), True

    def drain(self) -> Iterator[bytes]:
        if self.spilled:
            yield from disk.chunks(self.path)
            os.unlink(self.path)
        if self.held:
            yield bytes(self.held)
