"""Where, when and with what a campaign and its rounds were measured."""

from improvement.model.frozen import Frozen
from improvement.model.record import Machine, Record
from improvement.state.records import round_folder
from improvement.verdict import plan
from improvement.verdict.phrases import TIMES
from improvement.views import words
from improvement.views.size import clip
from improvement.views.words import Fact

_COSTS = {"cpu": "CPU time", "memory": "memory"}


def of_round(record: Record) -> list[Fact]:
    machine, tree = record.machine, record.candidate
    return _known(
        {
            "Status": record.status,
            "Author": clip(record.author or "", 200),
            "Started": words.moment(record.started),
            "Took": words.duration(record.seconds),
            "Waited for another runner": words.duration(record.waited) if record.waited else "",
            "Runs of the candidate": f"{runs:,}" if (runs := plan.runs(record)) else "",
            "Costs": _costs(record),
            "Sandbox": record.sandbox,
            "Machine": _hardware(machine) if machine else "",
            "Load": " → ".join(f"{load:.1f}" for load in machine.load) if machine else "",
            "Checkout's HEAD": _commit((tree.git_commit or "")[:12], tree.dirty),
            "Evidence": round_folder(record.round),
        }
    )


def of_campaign(frozen: Frozen, records: list[Record], head: str) -> list[Fact]:
    machines = dict.fromkeys(_hardware(record.machine) for record in records if record.machine)
    facts = {
        "Head": head,
        "Frozen": words.moment(frozen.created),
        "Baseline checkout's HEAD": _commit(frozen.baseline.git_commit, frozen.baseline.dirty),
        "Sandbox": ", ".join(sorted({r.sandbox for r in records})) or frozen.sandbox,
        "Machine": "; ".join(machines),
        "Platform": "Python {python}, {system}, {architecture}".format(**frozen.runner),
        "Runner": "{version}, {fingerprint}".format(**frozen.runner),
    }
    return _known(facts)


def versions(frozen: Frozen, records: list[Record]) -> list[Fact]:
    """The programs, each with every version that a round saw, and each environment's packages."""
    programs: dict[str, dict[str, int]] = {}
    for record in records:
        for name, version in (record.versions or {}).items():
            programs.setdefault(name, {}).setdefault(version, record.round)
    facts = [
        Fact(name, "; ".join(v + f" from round {n}" * (len(seen) > 1) for v, n in seen.items()))
        for name, seen in programs.items()
    ]
    packages = frozen.surroundings.packages if frozen.surroundings else {}
    return facts + [Fact(home, ", ".join(names)) for home, names in packages.items()]


def _costs(record: Record) -> str:
    found = (record.costs or {}).items()
    return ", ".join(f"{_COSTS.get(name, name)} {ratio:.2f}{TIMES}" for name, ratio in found)


def _hardware(machine: Machine) -> str:
    return f"{machine.processor}, {words.count(machine.cores, 'core')}".removeprefix(", ")


def _commit(commit: str | None, dirty: bool | None) -> str:
    state = {True: ", with uncommitted changes", False: ", clean", None: ""}[dirty]
    return commit + state if commit else ""


def _known(facts: dict[str, str]) -> list[Fact]:
    return [Fact(label, value) for label, value in facts.items() if value]
