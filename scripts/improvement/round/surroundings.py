"""What lies outside the snapshot and could yet decide a gate: hidden, fingerprinted or refused.

The repository above the baseline is hidden. A tool's settings file in a folder above the commands
is fingerprinted. A link or an editable install that leads back into the baseline is refused outside
the `namespaces` tier, where it would give both sides the baseline's code.
"""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from glob import escape, glob

from improvement import process
from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import within
from improvement.changes.stand_ins import MODULE_ENDINGS
from improvement.model.frozen import Frozen, Surroundings
from improvement.process import git
from improvement.round import environment, versions
from improvement.round.visibility import PRIVATE
from improvement.trees import shared
from improvement.trees.git import commit as commit_of
from improvement.workspace.cache_folder import temporary_folders

# Tools look for these in every folder above the one that they run in.
_SETTINGS = """
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml pyproject.toml setup.cfg tox.ini
    uv.toml .python-version Cargo.toml .cargo/config .cargo/config.toml rust-toolchain
    rust-toolchain.toml go.work go.mod package.json pnpm-workspace.yaml tsconfig.json .babelrc
    .mocharc.json .mocharc.js .mocharc.yml jest.config.js vitest.config.js vitest.config.ts
    vite.config.js vite.config.ts .mvn/maven.config settings.gradle Directory.Build.props
""".split()


def observe(frozen: Frozen) -> Surroundings:
    """`frozen` has its programs by now."""
    sites = _site_folders(frozen)
    installed = (_module_name(site, name) for site in sites for name in disk.names_in(site))
    modules = {*sys.stdlib_module_names, *filter(None, installed)}
    folders = [*_above(frozen.baseline.path)]
    folders += [above for temporary in temporary_folders() for above in _above(f"{temporary}/x")]
    leading_back = dict(_links_back(frozen)) | dict(_editable_installs(frozen, sites))
    return Surroundings(sorted(modules), _settings_in(folders), leading_back, _packages(frozen))


def git_state(checkout: str) -> tuple[str | None, bool | None]:
    """The commit that it is on, and whether it is dirty."""
    commit = commit_of(checkout)
    return commit, git.is_dirty(checkout) if commit else None


def enclosing_repository(frozen: Frozen) -> list[str]:
    """The outermost one above the baseline, if any, which a copy's commands do not get to see."""
    needed = [os.path.realpath(os.path.expanduser("~")), *temporary_folders()[-1:]]
    found = [
        folder
        for folder in _above(frozen.baseline.path)
        if os.path.lexists(f"{folder}/.git")
        and not any(disk.relative_to(p, folder) for p in needed)
    ]
    return [] if frozen.contract.in_checkouts else found[-1:]


def check(frozen: Frozen, tier: str, cache_root: str, checkouts: Iterable[str]) -> None:
    """`checkouts` are those in which commands run, or else just the baseline."""
    if not (known := frozen.surroundings):
        return
    baseline = frozen.baseline.path
    if frozen.contract.in_checkouts or tier == "namespaces":
        hidden = [] if frozen.contract.in_checkouts else [*enclosing_repository(frozen), *PRIVATE]
        folders = [folder for folder in _above(baseline) if not within(folder, hidden)]
        were = {
            path: known.settings[path] for path in _candidates(folders) if path in known.settings
        }
        now = _settings_in(folders)
        _refuse_settings([path for path, _ in were.items() ^ now.items()], "is not as at `init`")
        for checkout in {*checkouts} - {baseline}:
            theirs = _settings_in([*_above(checkout)])
            problem = f"applies to only one of the baseline and {checkout}"
            _refuse_settings(_unmatched(now, theirs) + _unmatched(theirs, now), problem)
    else:
        found = _settings_in([*_above(f"{cache_root}/x")])
        _refuse_settings(_unmatched(found, known.settings), "was not there at `init`")
    refuse_ways_back(frozen, tier, checkouts)


def _unmatched(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    known = {(os.path.basename(path), digest) for path, digest in theirs.items()}
    return [path for path, digest in ours.items() if (os.path.basename(path), digest) not in known]


def _refuse_settings(paths: list[str], problem: str) -> None:
    for path in sorted(paths):
        reason = f"{path} lies above a tree, where tools would read it, and {problem}"
        raise Stop("baseline_drift", f"{reason}; give every side the settings that `init` saw")


def refuse_ways_back(frozen: Frozen, tier: str, checkouts: Iterable[str]) -> None:
    """Only where a copy is mounted at the baseline's path do they lead to the side being tested."""
    contract, baseline = frozen.contract, frozen.baseline.path
    if not frozen.surroundings or (tier == "namespaces" and not contract.in_checkouts):
        return
    for path, target in frozen.surroundings.leading_back.items():
        if os.path.isabs(path):
            applies = target not in contract.python_path
            remedy = f"put {target} in the PYTHONPATH of env.set, or uninstall it"
        else:
            ends = (os.path.realpath(f"{other}/{path}") for other in {*checkouts} - {baseline})
            applies = not contract.in_checkouts or f"{baseline}/{target}" in ends
            remedy = (
                "move its folder from shared_paths to source_paths, so that each side has its own"
            )
        if applies:
            problem = (
                f"{path} leads to the baseline's {target}, which a candidate would be tested on"
            )
            raise Stop("bad_contract", f"{problem}; {remedy}")


def _above(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield path


def _candidates(folders: list[str]) -> list[str]:
    return [os.path.join(folder, name) for folder in dict.fromkeys(folders) for name in _SETTINGS]


def _settings_in(folders: list[str]) -> dict[str, str]:
    files = (
        path for path in _candidates(folders) if os.path.isfile(path) and os.access(path, os.R_OK)
    )
    return {path: disk.sha256(disk.chunks(os.path.realpath(path))) for path in files}


def _site_folders(frozen: Frozen) -> list[str]:
    """Of each Python that a command may start. They are looked for, since `init` runs nothing."""
    variables, baseline = environment.environment(frozen), frozen.baseline.path
    programs = [program.path for program in frozen.programs.values()]
    programs += filter(None, (process.find_program(n, variables) for n in ("python3", "python")))
    programs += [os.path.realpath(program) for program in programs]
    prefixes = [os.path.dirname(os.path.dirname(program)) for program in programs]
    prefixes += [*frozen.interpreter.prefixes, os.path.expanduser("~/.local"), "/usr/local"]
    prefixes += [f"{baseline}/{path}" for path in frozen.contract.shared_paths]
    prefixes += [variables[name] for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if name in variables]
    patterns = ("lib/python*/*-packages", "Lib/site-packages")
    found = [site for p in set(prefixes) for end in patterns for site in glob(f"{escape(p)}/{end}")]
    return [*found, *filter(os.path.isabs, variables.get("PYTHONPATH", "").split(os.pathsep))]


def _packages(frozen: Frozen) -> dict[str, list[str]]:
    baseline, contract = frozen.baseline.path, frozen.contract
    homes = [*contract.shared_paths, "node_modules"]
    homes += filter(
        None, (environment.virtual_environment(p.path) for p in frozen.programs.values())
    )
    folders = (os.path.normpath(os.path.join(baseline, home)) for home in homes)
    found = {
        disk.relative_to(f, baseline) or f: versions.packages(f) for f in dict.fromkeys(folders)
    }
    return {home: names for home, names in found.items() if names}


def _module_name(site: str, name: str) -> str | None:
    if name.endswith(MODULE_ENDINGS):
        return name.partition(".")[0]
    return name if name.isidentifier() and os.path.isdir(f"{site}/{name}") else None


def _links_back(frozen: Frozen) -> Iterator[tuple[str, str]]:
    contract, baseline = frozen.contract, frozen.baseline.path
    for folder in contract.shared_paths:
        root = os.path.realpath(f"{baseline}/{folder}")
        for file, info in shared.stats(root):
            is_link = not stat.S_ISREG(info.st_mode)
            target = is_link and disk.relative_to(os.path.realpath(file), baseline)
            if target and not within(target, contract.shared_paths):
                yield f"{folder}/{disk.relative_to(file, root)}", target


def _editable_installs(frozen: Frozen, sites: list[str]) -> Iterator[tuple[str, str]]:
    baseline = frozen.baseline.path
    for site in sites:
        for name in disk.names_in(site):
            file = os.path.join(site, name)
            if (name.endswith(".pth") or name.startswith("__editable__")) and os.path.isfile(file):
                text = os.fsdecode(disk.read(os.path.realpath(file)))
                for rest in re.findall(
                    re.escape(baseline) + r"""([/\\][^'"\r\n]*|$)""", text, re.M
                ):
                    # A .pth file names the folder that is searched, and a finder names a package.
                    folder = (
                        baseline + rest
                        if name.endswith(".pth")
                        else os.path.dirname(baseline + rest)
                    )
                    target = disk.relative_to(os.path.normpath(folder), baseline)
                    if target and not within(target, frozen.contract.shared_paths):
                        yield file, target
