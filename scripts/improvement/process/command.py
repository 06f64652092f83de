"""What the rest of the runner and the platform files say to each other."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

TIERS = ("namespaces", "landlock", "process")  # strongest first

Sink = Callable[[bytes], None]


class View(NamedTuple):
    """What one side's commands may see and write. Paths are absolute and real."""

    tree: str  # the workspace
    tmp: str  # its private temporary folder
    at: str  # where the tree appears, in a tier that can mount it
    hidden: list[str]
    visible: list[tuple[str, str]]  # read-only inputs, even below a hidden folder: source, place
    writable: list[str]
    files: list[str]  # to make read-only, relative to the tree
    folders: list[str]  # to watch for moves, relative to the tree


class Command(NamedTuple):
    view: str
    program: str
    argv: list[str]
    env: dict[str, str]
    cwd: str
    stdin: str | None  # a file to read from
    seconds: float
    output_bytes: int
    core: int | None  # where to start; the command still sees every core
    watch_usage: bool = False  # slows it and all later ones, so it comes after the measuring
    memory_decides: bool = False  # so its processes are worth counting more often
    result: str = ""  # the name of {out}, in its temporary folder
    pinned: bool = False  # it stays on `core`

    def own_folders(self) -> list[str]:
        """Its tree and its temporary folder, as it sees them."""
        return [self.cwd, *filter(None, [self.env.get("TMPDIR")])]


class Finished(NamedTuple):
    exit_code: int | None  # minus the signal, if one ended it
    # "timeout", "output_limit", "not_started", "moved", "uncounted", "resource_limit", or
    # "machine_full" where the shortage is not known to be the command's doing
    problem: str = ""
    detail: str = ""
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_rss_bytes: int = 0
    queued_seconds: float | None = None  # for its core, if it is pinned and one thread did the work


class Job(NamedTuple):
    launcher: "Launcher"
    command: Command
    out: Sink
    err: Sink


class Launcher(Protocol):
    tier: str
    rss_floor_bytes: int  # peak_rss_bytes reads about this much for the smallest program
    measures_memory: bool  # it reads small programs right, and adds up processes that run together

    def refusal(self) -> str | None:
        """Waits until the tier is set up; says why, if it cannot be."""

    def prepare(self, name: str, view: View) -> None: ...

    def run(self, command: Command, out: Sink, err: Sink, tick: Callable[[], None]) -> Finished:
        """Returns or raises only once the command and all its descendants are dead."""

    def close(self) -> None: ...
