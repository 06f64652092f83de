"""What `init` freezes."""

from typing import Any, NamedTuple

from improvement.model.contract import Contract
from improvement.model.record import Brief, Incumbent, Program, Summary


class Baseline(NamedTuple):
    path: str
    git_commit: str | None
    dirty: bool | None = None  # whether Git saw uncommitted changes


class Interpreter(NamedTuple):
    executable: str
    prefixes: list[str]


class Surroundings(NamedTuple):
    """What lies outside the snapshot, and could yet decide a gate."""

    modules: list[str]  # standard and installed
    settings: dict[str, str]  # tools' settings files above the tree, with their hashes
    leading_back: dict[str, str]  # links and editable installs, with the sources that they lead to
    packages: dict[str, list[str]]  # "name version", for each environment that commands use


class Excludes(NamedTuple):
    """The patterns of a file that Git reads besides the tree's own .gitignore files."""

    folder: str  # the part of the tree that they apply to; "" is all of it
    lead: str  # the way from where they start down to `folder`, with a final slash; or ""
    text: str


class GitRules(NamedTuple):
    excludes: list[Excludes]  # the weakest first
    tracked: list[str]  # files that Git tracks although a pattern matches them
    ignore_case: bool


class ContractChange(NamedTuple):
    key: str
    was: Any
    now: Any


class Generation(NamedTuple):
    """An earlier campaign, and how the next one departed from it."""

    state: str
    objective: str
    head: str
    rounds: int  # the number of its last
    incumbent: Incumbent | None
    baseline_is_its_best: bool
    contract_changes: list[ContractChange]
    continued: bool = False  # the next kept its baseline, and holds its rounds
    notes: list[Brief] = []  # noqa: RUF012 - of its own rounds; format 1 has none
    protected_changes: list[str] = []  # noqa: RUF012 - the first few, in the next baseline
    lacking: list[str] | None = None  # the first of the winner's files that differ there
    rejected: Brief | None = None  # the round whose tree is the next baseline
    runner: dict[str, str] | None = None  # format 1 has none
    spent: str | None = None  # the limit that ended it
    compounded: bool = False  # its incumbent's gain was, from steps


class Frozen(NamedTuple):
    format: int
    created: str
    contract: Contract
    baseline: Baseline
    runner: dict[str, str]
    interpreter: Interpreter
    environment: dict[str, str]
    shared: dict[str, str]
    gitignores: dict[str, str]
    # The rest follows from the above, or from the baseline's files.
    sandbox: str = ""
    programs: dict[str, Program] = {}  # noqa: RUF012
    surroundings: Surroundings | None = None  # format 1 has none
    lineage: list[Generation] = []  # noqa: RUF012
    inherited: Summary | None = None  # where a parent with the same baseline left off
    withheld: list[int] = []  # noqa: RUF012 - inherited rounds whose patch must not be stored
    git_rules: GitRules | None = None  # format 1 has none
    unstored: list[str] = []  # noqa: RUF012 - files and folders that only the manifest has
    archive_bytes: int = 0
    files: dict[str, str] = {}  # noqa: RUF012

    @property
    def generation(self) -> int:
        return len(self.lineage) + 1

    @property
    def before_rebase(self) -> list[Generation]:
        """Those on earlier baselines, whose rounds this campaign does not hold."""
        rebased = (n for n, earlier in enumerate(self.lineage, 1) if not earlier.continued)
        return self.lineage[: max(rebased, default=0)]
