"""`init`: freezes a contract, a baseline, the runner and the environment."""

import os
from collections.abc import Iterable

from improvement import process
from improvement.base import disk, identity
from improvement.base.errors import Json, Stop
from improvement.base.paths import parents, within
from improvement.contract.load import MAX_BYTES, load_contract
from improvement.round import environment as toolchain
from improvement.round import visibility, winning
from improvement.state import ledger, lineage, readings
from improvement.state.campaign import Campaign
from improvement.trees import scan, shared
from improvement.trees.scope import Scope, holdout_paths
from improvement.trees.snapshot import Manifest
from improvement.verdict.rules import least_pairs
from improvement.views import replies


def run(contract: str, baseline: str, state: str, parent: str | None = None) -> Json:
    terms = read_contract(contract)
    baseline, state = os.path.realpath(baseline), os.path.realpath(state)
    if not os.path.isdir(baseline):
        raise Stop("io", f"{baseline} is not a directory; give --baseline the root of a checkout")
    pairs = _least_pairs(terms)
    _check_paths_exist(terms, baseline)
    scope = Scope(terms, {})
    files = _list_files(scope, baseline, state)
    earlier = Campaign(parent) if parent else None
    for path in terms["sandbox"]["writable"]:
        visibility.check_writable(path, [baseline, state])
    frozen: Json = {
        "created": ledger.now(),
        "contract": terms,
        "baseline": {"path": baseline, "git_commit": scan.git_commit(baseline)},
        "runner": identity.describe(),
        "interpreter": toolchain.freeze_interpreter(),
        "environment": toolchain.freeze_environment(terms),
        "shared": {
            path: shared.fingerprint(f"{baseline}/{path}") for path in terms["shared_paths"]
        },
        "gitignores": scope.gitignores,
    }
    launcher = process.start(terms["sandbox"], toolchain.roots(frozen))
    launcher.close()
    frozen["sandbox"] = launcher.tier
    frozen["programs"] = toolchain.programs(frozen, {})
    new = ledger.NewCampaign(state)
    try:
        manifest = dict(scan.entries(baseline, files, scope, new.store))
        _check_manifest(terms, manifest)
        frozen["lineage"] = lineage.descend(earlier, terms, manifest) if earlier else []
        new.finish(manifest, frozen)
    except BaseException as error:
        new.abandon()
        if isinstance(error, Stop) and error.code == "out_of_scope":
            raise Stop("bad_baseline", error.reason) from None
        raise
    return {
        "status": "ready",
        "reason": f"{len(manifest)} files frozen; a win will take at least {pairs} pairs",
        "files": len(manifest),
        "least_pairs": pairs,
        "sandbox": launcher.tier,
    } | replies.standing(Campaign(state).summary(), terms["limits"])


def read_contract(file: str) -> Json:
    try:
        with open(file, "rb") as stream:
            return load_contract(stream.read(MAX_BYTES + 1))
    except OSError as error:
        raise Stop("bad_contract", f"{file}: {error.strerror}; check --contract") from None
    except Stop as stop:
        raise Stop(stop.code, f"{os.path.basename(file)}: {stop.reason}", **stop.details) from None


def _least_pairs(terms: Json) -> int:
    needed = {
        key: least_pairs(winning.planned_series(terms, key, 0)[0][1])
        for key in ("benchmark", "holdout")
        if terms[key]
    }
    _refuse(
        f"{key}.max_repeats: {terms[key]['max_repeats']} pairs can never prove a gain at this "
        f"false_accept_rate and max_rounds; raise it to {pairs} at the very least"
        for key, pairs in needed.items()
        if terms[key]["max_repeats"] < pairs
    )
    return needed["benchmark"]


def _check_paths_exist(terms: Json, baseline: str) -> None:
    """A misspelt path would protect nothing. Only what may be added can be absent."""
    named = {key: terms[key] for key in ("source_paths", "protected_paths", "shared_paths")}
    named["holdout.paths"] = holdout_paths(terms)
    _refuse(
        f"{key}: {path} does not exist in {baseline}; correct it (case counts), or check --baseline"
        for key, paths in named.items()
        for path in paths
        if not _exists_as_spelt(baseline, path)
        and not (key == "source_paths" and path in terms["allowed_changes"])
    )
    _refuse(
        f"holdout.paths: {path} lies in shared_paths, which every stage sees; move it out"
        for path in named["holdout.paths"]
        if within(path, terms["shared_paths"])
    )


def _exists_as_spelt(root: str, path: str) -> bool:
    """Windows and macOS find `Tests` for `tests`, but the scope's rules would match nothing."""
    steps = [] if path == "." else [step.rpartition("/") for step in (path, *parents(path))]
    return os.path.exists(f"{root}/{path}") and all(
        name in os.listdir(f"{root}/{folder}") for folder, _, name in steps
    )


def _list_files(scope: Scope, baseline: str, state: str) -> list[tuple[str, str]]:
    try:
        files = sorted(scan.kinds(scope.walk(baseline, freezing=True)))
    except Stop as stop:
        raise Stop("bad_baseline", stop.reason) from None
    inside = disk.relative_to(state, baseline)
    if inside and (inside == "." or scope.covers(inside, True) or within(inside, scope.shared)):
        reason = f"{state} lies in the contract's paths; choose a place outside, or `ignore` it"
        raise Stop("bad_state", reason)
    return files


def _check_manifest(terms: Json, manifest: Manifest) -> None:
    if not manifest:
        _refuse(["source_paths: they hold no file that is not ignored; check them, and `ignore`"])
    _refuse(
        f"{key}: the result file {name} is fingerprinted; delete it, or `ignore` it"
        for key in ("benchmark", "holdout")
        if terms[key]
        for name in readings.result_files(terms[key], terms["guards"])
        if name in manifest
    )


def _refuse(found: Iterable[str]) -> None:
    if problems := list(found):
        raise Stop("bad_contract", problems[0], problems=problems)
