"""Messages between the runner and its supervisor, which is the same Python."""

import marshal
import os
from typing import Any

from improvement.base import disk


def send(fd: int, *message: Any) -> None:
    data = marshal.dumps(message)
    disk.write_all(fd, len(data).to_bytes(4, "little") + data)


def receive(fd: int) -> Any:
    """Raises EOFError once the other side is gone."""
    return marshal.loads(_read(fd, int.from_bytes(_read(fd, 4), "little")))


def _read(fd: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (chunk := os.read(fd, size - len(data))):
            raise EOFError
        data += chunk
    return data
