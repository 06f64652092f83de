"""What a candidate may change: the contract's scope and its `change_policy`."""

import json
import re
from collections.abc import Sequence
from itertools import product
from unicodedata import normalize

from improvement.base.amounts import listed
from improvement.base.paths import parents, within
from improvement.changes.change import Change
from improvement.changes.diff import diff_lines, split_lines
from improvement.changes.patch import MAX_TEXT_BYTES, MAX_TEXT_LINES, same_content, texts
from improvement.changes.regions import END, START, first_fixed_change
from improvement.changes.stand_ins import MODULE_ENDINGS, stand_ins
from improvement.model.contract import ChangePolicy, Contract
from improvement.model.frozen import Frozen
from improvement.model.record import Outcome
from improvement.trees.snapshot import Snapshot

# By merely existing, each of these makes an interpreter, a test runner or a build tool run other
# code than the contract's commands ask for. All in lower case. `verify` judges old rounds by these
# lists too, so they are part of the state format.
SELF_LOADING_MODULES = ("conftest", "sitecustomize", "usercustomize")
SELF_LOADING_ENDINGS = (
    *(".pth", "._pth", "/pyvenv.cfg", "-info/entry_points.txt"),
    *("/pytest.ini", "/.pytest.ini", "/pytest.toml", "/.pytest.toml"),
    *("/pyproject.toml", "/tox.ini", "/setup.cfg"),
    *("/.cargo/config", "/.cargo/config.toml", "/go.work", "/.npmrc", "/gnumakefile"),
)
# Python ends a line at a lone CR, and JavaScript at these others too, where a diff sees none.
_HIDDEN_LINE_ENDS = ("\r", "\u2028", "\u2029")
_NOT_AN_EDIT = (
    "change_policy.editable_regions allows no new or deleted file, and no change of mode or link; "
    "restore it as in the baseline"
)
_UNREADABLE = (
    f"it holds a NUL byte or is over {MAX_TEXT_BYTES // 10**6} MB or {MAX_TEXT_LINES:,} lines, "
    "so change_policy cannot check it; restore it as in the baseline"
)


def refusal(frozen: Frozen, tree: Snapshot, changes: Sequence[Change]) -> Outcome | None:
    """Why the tree is turned away before any command runs, if it is."""
    contract = frozen.contract
    if not contract.is_strict:
        return None
    if contract.comparison:  # BASE's files take the place of those that are out of scope
        changes = [c for c in changes if not contract.takes_from_base(c.path)]
        own = [change for change in changes if contract.may_change(change.path)]
        return (
            _check_self_loaders(contract, changes)
            or _check_stand_ins(frozen, tree, own)
            or check_policy(contract.change_policy, own)
        )
    return (
        check_scope(contract, changes)
        or _check_stand_ins(frozen, tree, changes)
        or check_policy(contract.change_policy, changes)
    )


def is_kept(frozen: Frozen, path: str) -> bool:
    """Whether a candidate's content is stored. Format 1 kept even what it refused for its scope."""
    contract = frozen.contract
    in_scope = within(path, contract.allowed_changes) and not _reaches_protected(contract, path)
    return in_scope or frozen.format == 1 or bool(contract.comparison)


def _reaches_protected(contract: Contract, path: str) -> bool:
    """A link in the place of a folder above a protected path would redirect that path."""
    protected = contract.protected_paths
    return within(path, protected) or any(p.startswith(path + "/") for p in protected)


def check_scope(contract: Contract, changes: Sequence[Change]) -> Outcome | None:
    allowed = contract.allowed_changes
    if paths := [c.path for c in changes if _reaches_protected(contract, c.path)]:
        return Outcome(
            "protected_changed",
            f"protected_paths changed: {_listed(paths)}; restore them as in the baseline",
        )
    if paths := [c.path for c in changes if not within(c.path, allowed)]:
        return Outcome(
            "out_of_scope",
            f"changed outside allowed_changes: {_listed(paths)}; "
            f"undo that, and change only {_listed(allowed) or 'what a new contract allows'}",
        )
    return _check_self_loaders(contract, changes)


def _check_self_loaders(contract: Contract, changes: Sequence[Change]) -> Outcome | None:
    allowed = contract.allowed_changes
    if paths := [c.path for c in changes if _new_self_loader(c) and c.path not in allowed]:
        return Outcome(
            "policy",
            f"new files that a tool loads by itself: {_listed(paths)}; "
            "remove them, or name each in allowed_changes of a new contract",
        )
    return None


def _check_stand_ins(frozen: Frozen, tree: Snapshot, changes: Sequence[Change]) -> Outcome | None:
    if not frozen.surroundings:
        return None
    new = {c.path: c.new.kind == "link" for c in changes if c.new and not c.old}
    for path, other in stand_ins(frozen.contract, frozen.surroundings.modules, tree, new):
        remedy = "give it another name, or name it in allowed_changes of a new contract"
        return Outcome(
            "policy", f"the new file {_short(path)} could stand in for {other}; {remedy}"
        )
    contract = frozen.contract
    fixed = (*contract.protected_paths, *contract.shared_paths, *contract.holdout_paths)
    for other, path in product(fixed, new):
        if within(_folded(path), [_folded(other)]) or _folded(path) in parents(_folded(other)):
            problem = f"would stand in for {other} on a disk that ignores case"
            return Outcome("policy", f"the new file {_short(path)} {problem}; give it another name")
    return None


def _folded(path: str) -> str:
    return normalize("NFD", path).casefold()


def _new_self_loader(change: Change) -> bool:
    return bool(change.new and not change.old and loads_itself(change.path, change.new.kind))


def loads_itself(path: str, kind: str = "file") -> bool:
    if path.rpartition("/")[2] == "makefile":  # make prefers it to a Makefile
        return True
    path = "/" + path.casefold()
    *_, folder, name = path.split("/")
    if name.endswith(MODULE_ENDINGS):
        stem = name.partition(".")[0]
        return (folder if stem == "__init__" else stem) in SELF_LOADING_MODULES
    if kind == "link":  # it can stand in for a whole folder
        if name in (*SELF_LOADING_MODULES, ".cargo") or name.endswith((".dist-info", ".egg-info")):
            return True
    return path.endswith(SELF_LOADING_ENDINGS)


def check_policy(policy: ChangePolicy, changes: Sequence[Change]) -> Outcome | None:
    max_files, max_lines = policy.max_files, policy.max_lines
    denied, regions = policy.denied_patterns, policy.editable_regions
    if max_files is not None and len(changes) > max_files:
        return Outcome(
            "policy",
            f"{len(changes)} files differ from the baseline, over change_policy.max_files "
            f"({max_files}): {_listed([c.path for c in changes])}; change fewer",
        )
    if max_lines is None and not denied and not regions:
        return None
    patterns = [re.compile(pattern) for pattern in denied]
    total = 0
    for change in changes:
        if regions and not _is_edit(change):
            return _refusal(change, None, _NOT_AN_EDIT)
        if same_content(change) or (change.new is None and max_lines is None):
            continue
        if (both := texts(change)) is None:
            return _refusal(change, None, _UNREADABLE)
        old, new = map(split_lines, both)
        if regions and (number := first_fixed_change(old, new)):
            return _refusal(
                change,
                number,
                f"change_policy.editable_regions allows changes only between {START} and {END}; "
                "restore the markers and everything outside them",
            )
        for edit in diff_lines(old, new):
            total += edit.old_end - edit.old_start + edit.new_end - edit.new_start
            if max_lines is not None and total > max_lines:
                return _refusal(
                    change,
                    edit.new_start + 1,
                    f"added and removed lines pass change_policy.max_lines ({max_lines}) here; "
                    "make a smaller change",
                )
            for index in range(edit.new_start, edit.new_end):
                if problem := _line_problem(new[index], patterns):
                    return _refusal(change, index + 1, problem)
    return None


def _is_edit(change: Change) -> bool:
    old, new = change.old, change.new
    return bool(old and new and old.kind == new.kind != "link")


def _line_problem(line: bytes, patterns: list[re.Pattern[str]]) -> str | None:
    text = line.decode("utf-8", "surrogateescape").removesuffix("\n").removesuffix("\r")
    if any(map(text.__contains__, _HIDDEN_LINE_ENDS)):
        return "a lone CR or Unicode line separator hides lines from change_policy; use LF or CRLF"
    plain = text
    if patterns and not text.isascii():
        # Python skips a BOM, and reads a name in full-width letters as the plain one.
        plain = normalize("NFKC", text.removeprefix("\ufeff"))
    for pattern in patterns:
        if pattern.search(text) or (plain != text and pattern.search(plain)):
            return (
                f"this added line matches {_short(pattern.pattern)} of "
                "change_policy.denied_patterns; do without it"
            )
    return None


def _refusal(change: Change, line: int | None, problem: str) -> Outcome:
    return Outcome("policy", f"{_short(change.path)}{f':{line}' if line else ''}: {problem}")


def _listed(paths: Sequence[str]) -> str:
    short, most = [*map(_short, paths[:3]), *paths[3:]], 3
    while len(json.dumps(short[:most])) > 160:
        most -= 1
    return listed(short, most)


def _short(text: str) -> str:
    """Its end, measured as JSON writes it, because a reply has 1 kB."""
    end = text[-120:]
    while len(json.dumps(end)) > 120:
        end = end[1:]
    return end if end == text else "..." + end
