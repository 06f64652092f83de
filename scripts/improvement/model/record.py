"""A round as it is recorded, and what the records add up to."""

from typing import NamedTuple

from improvement.base.errors import status_of
from improvement.model.series import Look, Medians, Series, Span, Units


class Failure(NamedTuple):
    stage: str
    exit_code: int | None
    output: str
    log: str


class Outcome(NamedTuple):
    """How a round ends. A stage that lets it go on returns none."""

    code: str
    reason: str
    failure: Failure | None = None

    @property
    def status(self) -> str:
        return status_of(self.code)


class Check(NamedTuple):
    """One run of a build step or a gate."""

    side: str
    kind: str
    name: str
    seed: int
    exit_code: int | None
    seconds: float
    passed: bool
    log: str
    stdout: Span
    control_sha256: str | None = None
    warm: bool = False  # the candidate was built on the control's products
    stderr: Span | None = None
    passes: int | None = None  # the tests that a gate's `passes` counted
    control_passes: int | None = None
    skips: tuple[int, int] | None = None  # the control's and the candidate's, if they have risen
    control_stdout: Span | None = None  # logged where only `tolerance` makes the two equal


class Program(NamedTuple):
    path: str
    sha256: str
    stamp: str  # while this stays, the program need not be hashed again


class Candidate(NamedTuple):
    path: str
    git_commit: str | None
    tree: str
    changes: dict[str, str | None]
    dirty: bool | None = None  # whether Git saw uncommitted changes


class Machine(NamedTuple):
    processor: str
    cores: int
    load: list[float]  # the minute's average as the round began and as it ended


class Changed(NamedTuple):
    files: int
    added: int
    removed: int


class Reviewed(NamedTuple):
    approved: bool
    exit_code: int | None
    reasons: str


class Record(NamedTuple):
    # Known when the round opens.
    note: str | None
    author: str | None
    started: str
    seconds: float
    control: int
    sandbox: str
    rss_floor_bytes: int
    programs: dict[str, Program]  # those first seen in this round
    candidate: Candidate
    machine: Machine | None = None
    # Filled in by the ledger.
    format: int = 0
    previous: str = ""
    round: int = 0
    changed: Changed = Changed(0, 0, 0)
    # Known when it ends.
    status: str = "running"
    code: str = "running"
    reason: str = "this round has no verdict yet"
    failure: Failure | None = None
    checks: list[Check] = []  # noqa: RUF012
    series: list[Series] = []  # noqa: RUF012
    look: Look | None = None
    gain: float | None = None
    interval: tuple[float, float] | None = None
    pairs: int | None = None
    medians: Medians | None = None
    gain_over_baseline: float | None = None
    costs: dict[str, float] | None = None
    cautions: list[str] | None = None
    waited: float | None = None  # seconds, for another runner
    versions: dict[str, str] | None = None  # asked whenever the control goes through the gates
    holdout: str | None = None
    review: Reviewed | None = None
    counted: bool | None = None
    finished: str | None = None
    files: dict[str, str] = {}  # noqa: RUF012

    def ended(self, outcome: Outcome, seconds: float) -> "Record":
        return self._replace(status=outcome.status, seconds=seconds, **outcome._asdict())


class Incumbent(NamedTuple):
    round: int
    gain_over_baseline: float
    tree: str


class Brief(NamedTuple):
    round: int
    code: str
    gain: float | None
    note: str


class Memory(NamedTuple):
    """What rounds with `noise: "normal"` leave to the next. None of it is evidence for a win."""

    spared: int  # charged rounds that took no pairs, and so had no chance of a false win
    units: Units | None
    values: list[float]  # the control's latest
    squares: float  # of earlier controls' values, around their own means
    freedom: int


class Summary(NamedTuple):
    """The records folded into a size that does not grow."""

    head: str
    records: int
    rounds: int  # those that were charged
    no_gain: int
    seconds: float
    incumbent: Incumbent | None
    sandbox: str | None
    programs: dict[str, Program]
    recent: list[Brief]
    memory: Memory | None = None

    @property
    def control(self) -> int:
        """The round that the next candidate is paired with; 0 is the baseline."""
        return self.incumbent.round if self.incumbent else 0
