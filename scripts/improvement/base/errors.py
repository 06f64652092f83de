"""The vocabulary of replies, and the one exception that ends a command with one."""

from typing import Any

Json = dict[str, Any]

CODES = {
    "accepted": ("gain_proven",),
    "rejected": (
        "no_gain",
        "unchanged",
        "out_of_scope",
        "protected_changed",
        "policy",
        "build_failed",
        "gate_failed",
        "benchmark_failed",
        "bad_metric",
        "timeout",
        "output_limit",
        "resource_limit",
        "mutated",
        "output_differs",
        "guard",
        "holdout",
        "implausible",
        "review",
        "duplicate",
        "same",
        "worse",
    ),
    "inconclusive": ("max_repeats", "interrupted", "unsure"),
    "stopped": ("max_rounds", "max_no_gain", "wall_seconds"),
}


def status_of(code: str) -> str:
    return next((status for status, codes in CODES.items() if code in codes), "error")


class Stop(Exception):
    """Ends a command or a round. `reason` names the cause and the next step.

    `details` become further fields of the reply.
    """

    def __init__(self, code: str, reason: str, **details: Any) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason
        self.details = details


def as_stop(error: BaseException) -> Stop:
    """Whatever went wrong, in the form of a reply."""
    if isinstance(error, Stop):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Stop("interrupted", "interrupted by a signal; run the command again")
    if isinstance(error, OSError):
        subject = f"{error.filename}: " if error.filename else ""
        return Stop("io", f"{subject}{error.strerror or error}; cure that, then run again")
    where = error.__traceback__
    while where and where.tb_next:
        where = where.tb_next
    place = f" in {where.tb_frame.f_code.co_qualname}, line {where.tb_lineno}" if where else ""
    return Stop("internal", f"{error!r}{place}; this is a fault in the runner, please report it")
