"""Freezing a contract, a baseline, the runner and the environment as a new campaign."""

import os
from collections.abc import Iterable

from improvement.base import disk, identity
from improvement.base.errors import Stop
from improvement.base.paths import parents, within
from improvement.contract.load import MAX_BYTES, load_contract
from improvement.contract.typos import mistyped_paths
from improvement.model.contract import Contract
from improvement.model.frozen import Baseline, Frozen, GitRules
from improvement.process.git import ask
from improvement.round import environment, surroundings, visibility
from improvement.state import ledger, lineage, readings, records
from improvement.state.campaign import Campaign
from improvement.trees import git, scan, shared
from improvement.trees.scope import Scope
from improvement.trees.snapshot import Manifest
from improvement.verdict import plan
from improvement.verdict.rules import least_pairs


def read_contract(file: str) -> Contract:
    try:
        with open(file, "rb") as stream:
            return load_contract(stream.read(MAX_BYTES + 1))
    except OSError as error:
        raise Stop("bad_contract", f"{file}: {error.strerror}; check --contract") from None
    except Stop as stop:
        raise Stop(stop.code, f"{os.path.basename(file)}: {stop.reason}", **stop.details) from None


def freeze(contract: Contract, baseline: str, state: str, parent: Campaign | None = None) -> int:
    """Returns the number of files in the baseline."""
    baseline, state = os.path.realpath(baseline), os.path.realpath(state)
    frozen, scope, files = survey(contract, baseline, state)
    new = ledger.NewCampaign(state, set(scope.unstored))
    try:
        manifest = dict(scan.entries(baseline, files, scope, new.store))
        check_manifest(contract, manifest)
        if parent:
            generation = lineage.rebased(parent, frozen.contract, manifest, scope)
            frozen = frozen._replace(lineage=[*parent.frozen.lineage, generation])
        new.finish(manifest, frozen)
        new.publish()
    except BaseException as error:
        new.abandon()
        if isinstance(error, Stop) and error.code == "out_of_scope":
            raise Stop("bad_baseline", error.reason) from None
        raise
    return len(manifest)


def survey(
    contract: Contract, baseline: str, state: str
) -> tuple[Frozen, Scope, list[tuple[str, str]]]:
    """Checks the contract against the checkout, and lists the files with their kinds."""
    if not os.path.isdir(baseline):
        raise Stop("io", f"{baseline} is not a directory; give --baseline the root of a checkout")
    _check_pairs(contract)
    _check_paths_exist(contract, baseline)
    scope = Scope(contract, {}, GitRules([], [], git.ignores_case(baseline, ask)))
    files = _list_files(scope, baseline, state)
    _refuse(
        f"allowed_changes: {path} is named like a credential file, so no change to it could be "
        "stored; rename it, or move the settings out of it"
        for path in contract.allowed_changes
        if path != "." and scope.fate(path, os.path.isdir(f"{baseline}/{path}")) == "unstored"
    )
    for path in contract.sandbox.writable_outside:
        visibility.check_writable(path, [baseline, state])
    return _describe(contract, baseline, scope), scope, files


def pairs_to_win(contract: Contract, key: str) -> int:
    return least_pairs(plan.proof(contract, key).rule)


def _describe(contract: Contract, baseline: str, scope: Scope) -> Frozen:
    frozen = Frozen(
        format=records.FORMAT,
        created=ledger.now(),
        contract=environment.with_first_launch_left_out(contract),
        baseline=Baseline(baseline, *surroundings.git_state(baseline)),
        runner=identity.describe(),
        interpreter=environment.freeze_interpreter(),
        environment=environment.freeze_environment(contract, baseline),
        shared={path: shared.fingerprint(f"{baseline}/{path}") for path in contract.shared_paths},
        gitignores=scope.gitignores,
        git_rules=scope.rules,
    )
    launcher = environment.start_launcher(frozen)
    launcher.close()
    if "peak_rss_bytes" in readings.measures(contract) and not launcher.measures_memory:
        _refuse([f"measure: {readings.NO_MEMORY}"])
    frozen = frozen._replace(sandbox=launcher.tier, programs=environment.programs(frozen, {}))
    frozen = frozen._replace(surroundings=surroundings.observe(frozen))
    surroundings.refuse_ways_back(frozen, launcher.tier, [])
    return frozen


def _check_pairs(contract: Contract) -> None:
    _refuse(
        f"{key}.max_repeats: {benchmark.max_repeats} pairs can never prove a gain at this "
        f"false_accept_rate and max_rounds; raise it to {pairs} at the very least"
        for key, benchmark in contract.benchmarks.items()
        if benchmark.max_repeats < (pairs := pairs_to_win(contract, key))
    )


def _check_paths_exist(contract: Contract, baseline: str) -> None:
    """A misspelt path would protect nothing. Only what may be added can be absent."""
    named = {
        "source_paths": [p for p in contract.source_paths if p not in contract.allowed_changes],
        "protected_paths": contract.protected_paths,
        "shared_paths": contract.shared_paths,
        "holdout.paths": contract.holdout_paths,
    }
    _refuse(
        f"{key}: {path} does not exist in {baseline}; correct it (case counts), or check --baseline"
        for key, paths in named.items()
        for path in paths
        if not _exists_as_spelt(baseline, path)
    )
    _refuse(
        f"holdout.paths: {path} lies in shared_paths, which every stage sees; move it out"
        for path in contract.holdout_paths
        if within(path, contract.shared_paths)
    )


def _exists_as_spelt(root: str, path: str) -> bool:
    """Windows and macOS find `Tests` for `tests`, but the scope's rules would match nothing."""
    steps = [] if path == "." else [step.rpartition("/") for step in (path, *parents(path))]
    return os.path.exists(f"{root}/{path}") and all(
        name in os.listdir(f"{root}/{folder}") for folder, _, name in steps
    )


def _list_files(scope: Scope, baseline: str, state: str) -> list[tuple[str, str]]:
    try:
        files = sorted(scan.kinds(scope.walk(baseline, freezing=True, ask=ask)))
    except Stop as stop:
        raise Stop("bad_baseline", stop.reason) from None
    inside = disk.relative_to(state, baseline)
    if inside and (
        inside == "." or scope.fate(inside, True) != "ignored" or within(inside, scope.shared)
    ):
        reason = f"{state} lies in the contract's paths; choose a place outside, or `ignore` it"
        raise Stop("bad_state", reason)
    return files


def check_manifest(contract: Contract, manifest: Manifest) -> None:
    if not manifest:
        _refuse(["source_paths: they hold no file that is not ignored; check them, and `ignore`"])
    _refuse(mistyped_paths(contract.allowed_changes, manifest))
    _refuse(
        f"{key}: the result file {name} is fingerprinted; delete it, or `ignore` it"
        for key, benchmark in contract.benchmarks.items()
        for name in readings.result_files(benchmark, contract.guards)
        if name in manifest
    )


def _refuse(found: Iterable[str]) -> None:
    if problems := list(found):
        raise Stop("bad_contract", problems[0], problems=problems)
