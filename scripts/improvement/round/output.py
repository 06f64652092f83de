"""Commands' output on its way into a log and back, in memory that does not grow with it.

Samples are read back from the log, so `verify` sees exactly the bytes that the verdict did.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from improvement.base import disk
from improvement.base.errors import Stop, as_stop
from improvement.base.masks import Secrets
from improvement.model.record import Outcome
from improvement.model.series import Span
from improvement.state.ledger import Log


def masked(text: str | None, secrets: Secrets) -> str | None:
    return text and secrets.hide(text)


def masked_outcome(outcome: Outcome, secrets: Secrets) -> Outcome:
    """A command can put a value into the name of a file, which a reason then gives."""
    failure = outcome.failure
    return outcome._replace(
        reason=secrets.hide(outcome.reason),
        failure=failure and failure._replace(output=secrets.hide(failure.output)),
    )


@contextmanager
def masking_errors(secrets: Secrets) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        stop = as_stop(error)
        if (reason := secrets.hide(stop.reason)) == stop.reason:
            raise
        raise Stop(stop.code, reason, **stop.details) from None


def append(log: Log, title: str, data: Iterable[bytes], secrets: Secrets) -> Span:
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

    def __init__(self, secrets: Secrets, sink: Callable[[bytes], object]) -> None:
        self.secrets, self.sink = secrets, sink
        self.held = b""

    def write(self, chunk: bytes) -> None:
        done, self.held = self.secrets.mask(self.held + chunk, self.secrets.reach)
        self.sink(done)

    def close(self) -> None:
        self.sink(self.secrets.mask(self.held)[0])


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
