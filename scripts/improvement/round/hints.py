"""Guessing from a failed command's output whether the runner's own arrangements caused it."""

import os
import re

from improvement.base import disk
from improvement.base.errors import Json
from improvement.base.paths import within
from improvement.process.command import TIERS
from improvement.round.execution import Side
from improvement.trees.ignore import Ignore
from improvement.trees.scope import holdout_paths
from improvement.workspace.copy import Copy

_NAMESPACES, _LANDLOCK, _CONFINED = TIERS[:1], TIERS[1:2], TIERS[:2]
_MISSING = "no such file|not found|nonexistent"
_NO_NETWORK = (
    "network is unreachable|name resolution|resolve host|name or service not known"
    "|EAI_AGAIN|ENETUNREACH|dial (tcp|udp)|connection refused"
)
# The tiers, the symptom and the advice; the first that fits is given.
_SYMPTOMS = (
    (
        TIERS,
        "not a git repository",
        '.git is never copied; do without it, or use run_in "checkout"',
    ),
    (_NAMESPACES, _NO_NETWORK, "the sandbox has no network unless sandbox.network is true"),
    (
        _LANDLOCK,
        "permission denied.*{baseline}|{baseline}.*permission denied",
        "the sandbox hides the checkout, where an editable install or an absolute path leads; "
        "reach the tree by a relative path, such as PYTHONPATH in env.set",
    ),
    (
        _CONFINED,
        "read-only file system|EROFS|permission denied|EACCES|resource busy",
        "the sandbox may have refused a path: sandbox.writable opens an outside one, "
        "and a generated file in the tree belongs under `ignore`",
    ),
    (
        _NAMESPACES,
        "cross-device link|EXDEV|change ownership|operation not permitted",
        "the sandbox's mounts or its lack of privileges may be the cause; see sandbox.enabled",
    ),
    (
        _NAMESPACES,
        f"({_MISSING}).*/tmp/|/tmp/.*({_MISSING})",
        "the sandbox has its own /tmp; sandbox.writable lets a folder of the real one in",
    ),
    (TIERS[1:], "AF_UNIX path too long", "give the runner a shorter TMPDIR"),
)


def about_the_setting(text: str, tier: str, code: str, frozen: Json) -> str:
    if code == "bad_metric" and "***" in text:
        return "values of env.pass are masked as ***, so give a plain setting in env.set"
    baseline = re.escape(frozen["baseline"]["path"])
    for tiers, symptom, advice in _SYMPTOMS:
        is_open = symptom == _NO_NETWORK and frozen["contract"]["sandbox"]["network"]
        pattern = symptom.replace("{baseline}", baseline)
        if tier in tiers and not is_open and re.search(pattern, text, re.IGNORECASE):
            return advice
    return ""


def about_the_copy(text: str, side: Side, frozen: Json, checkout: str | None) -> str:
    """Names what the side's checkout has and its copy lacks, first whatever the output mentions."""
    baseline, is_candidate = frozen["baseline"]["path"], side.role == "candidate"
    absent = _left_out(frozen["contract"], (is_candidate and checkout) or baseline, side)
    words = set(re.findall(r"[\w-]+", text))
    mentioned = [p for p in absent if os.path.basename(p).lstrip(".").partition(".")[0] in words]
    if is_candidate:
        # The control passed without what the baseline has too, unless the user edits in place.
        new = [p for p in mentioned if checkout == baseline or not disk.lstat(f"{baseline}/{p}")]
        new = [p for p in new if not _is_executable(f"{checkout}/{p}")]  # a build names its output
        doubt = new[0] + ", which is ignored or outside source_paths" if new else ""
        return "its output says what to fix" + (doubt and f"; the copy leaves out {doubt}")
    if not absent:
        return "its output says why"
    doubt = "" if mentioned else "its output says why; if it matters, "
    remedy = "name what is needed in source_paths (a folder needs a file in it) or shared_paths"
    return f"{doubt}the copy leaves out {', '.join((mentioned or absent)[:4])}: {remedy}"


def _is_executable(file: str) -> bool:
    return os.name != "nt" and os.path.isfile(file) and os.access(file, os.X_OK)


def _left_out(contract: Json, root: str, side: Side) -> list[str]:
    if not isinstance(side.space, Copy):
        return []
    expected = contract["shared_paths"] + holdout_paths(contract)
    is_litter = Ignore(["!.env*"], {}, [], []).skips
    return [
        path
        for folder in ["", *sorted(f"{name}/" for name in side.space.source_folders)]
        if os.path.isdir(f"{root}/{folder}")
        for name in sorted(os.listdir(f"{root}/{folder}"))
        if not side.space.snapshot.get(path := folder + name)
        and not (is_litter(path, False) or within(path, expected))
        and not disk.lstat(f"{side.space.tree}/{path}")
    ]
