"""The time that a command has spent, and what it is doing."""

import time
from collections.abc import Callable

from improvement.base.errors import Json, Stop

Listener = Callable[[Json], None]


class Clock:
    def __init__(self, listeners: list[Listener]) -> None:
        self._allowed = float("inf")
        self.listeners = listeners
        self.waited = 0.0  # for other runners, which is not charged
        self._started = time.monotonic()
        self._progress: Json = {}

    def allow(self, seconds: float) -> None:
        self._allowed = seconds

    def spent(self) -> float:
        return round(time.monotonic() - self._started, 4)

    def left(self) -> float:
        """Raises once nothing is."""
        left = self._allowed - self.spent()
        if left <= 0:
            raise self.out_of_time()
        return left

    def out_of_time(self) -> Stop:
        reason = "limits.wall_seconds ran out before a verdict; go on with `init --parent`"
        return Stop("wall_seconds", reason)

    def announce(self, stage: str, **figures: float) -> None:
        self._progress = {"stage": stage[:80], **figures}
        self.tick()

    def wait(self, seconds: float) -> None:
        self._started += seconds
        self.waited += seconds
        self.announce(
            "waiting for another runner to finish measuring", waited=round(self.waited, 1)
        )

    def tick(self) -> None:
        for listener in self.listeners:
            listener(self._progress | {"seconds": self.spent()})
