"""What a checkout's repository says: its commit, and its rules about what to ignore."""

import os
from collections.abc import Iterator
from typing import Protocol

from improvement.base import disk
from improvement.base.paths import parents
from improvement.model.frozen import Excludes


class Ask(Protocol):
    """Runs Git in a folder; see `process.git.ask`."""

    def __call__(self, folder: str, *words: str) -> str | None: ...


def commit(root: str) -> str | None:
    """Read from the files, since running Git would cost every round a process."""
    if not (top := _top(root)):
        return None
    folder, common = _git_folders(top)
    head = _text(folder, "HEAD").strip()
    if head.startswith("ref: "):
        ref = head[5:]
        packed = (line.partition(" ") for line in _text(common, "packed-refs").splitlines())
        loose = _text(common, ref).strip()
        head = loose or next((found for found, _, name in packed if name == ref), "")
    return head if len(head) in (40, 64) and not head.strip("0123456789abcdef") else None


def gitignore(folder: str) -> str:
    """Git does not follow a .gitignore that is a link."""
    return "" if os.path.islink(f"{folder}/.gitignore") else _patterns(folder, ".gitignore")


def excludes(root: str, folder: str, ask: Ask) -> Iterator[Excludes]:
    """For the tree's `folder`: the user's own file, `info/exclude`, and each .gitignore above."""
    place = os.path.normpath(os.path.join(root, folder))
    top = _top(place)
    inside = disk.relative_to(place, top or place) or "."
    lead = "" if inside == "." else inside + "/"
    users = ask(place, "config", "-z", "--path", "--get", "core.excludesFile")
    if users is None:
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        users = os.path.join(settings, "git", "ignore")
    yield Excludes(folder, lead, _patterns(top or place, users.removesuffix("\0")))
    if top:
        yield Excludes(folder, lead, _patterns(_git_folders(top)[1], "info", "exclude"))
    if top and lead:
        yield Excludes(folder, lead, gitignore(top))
        for above in reversed([*parents(inside)]):
            yield Excludes(folder, lead[len(above) + 1 :], gitignore(f"{top}/{above}"))


def tracked(place: str, ask: Ask) -> list[str]:
    return (ask(place, "ls-files", "-z") or "").split("\0")[:-1] if _top(place) else []


def ignores_case(place: str, ask: Ask) -> bool:
    return ask(place, "config", "--bool", "--get", "core.ignoreCase") == "true\n"


def _top(folder: str) -> str | None:
    while not os.path.exists(f"{folder}/.git"):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def _git_folders(top: str) -> tuple[str, str]:
    """The checkout's own, and the one that it shares with the repository's other worktrees."""
    folder = os.path.join(top, _text(top, ".git").strip().removeprefix("gitdir: ") or ".git")
    return folder, os.path.join(folder, _text(folder, "commondir").strip())


def _patterns(*names: str) -> str:
    """Without the comments, which are nobody else's business."""
    lines = _text(*names).removeprefix("\ufeff").split("\n")
    return "".join(f"{line}\n" for line in lines if line.strip(" \r") and line[0] != "#")


def _text(*names: str) -> str:
    try:
        return disk.read(os.path.realpath(os.path.join(*names))).decode("utf-8", "surrogateescape")
    except (OSError, ValueError):
        return ""
