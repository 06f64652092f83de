"""The difference between two trees, cut to what a person will read."""

from typing import NamedTuple

from improvement.changes.change import Change
from improvement.changes.patch import file_patch
from improvement.verdict.plan import control_name
from improvement.views.size import clip
from improvement.views.words import count

_MAX_FILES = 40
_MAX_WIDTH = 400
_REPEATS_THE_PATH = (b"diff --git ", b"--- ", b"+++ ")


class FileDiff(NamedTuple):
    path: str
    added: int
    removed: int
    lines: list[str]


class Diff(NamedTuple):
    files: list[FileDiff]
    cut: bool
    title: str
    pointer: str  # to the whole of it


def read(changes: list[Change], room: int, round: int, control: int) -> Diff:
    """`room` is in lines, and is shared out so that one long file cannot hide the others."""
    shown = changes[:_MAX_FILES]
    files, cut = [], len(shown) < len(changes)
    whole = [_file_diff(change, room + 1) for change in shown]
    for index, file in enumerate(sorted(whole, key=lambda file: len(file.lines))):
        lines = [clip(line, _MAX_WIDTH) for line in file.lines[: room // (len(whole) - index)]]
        room -= len(lines)
        cut = cut or lines != file.lines
        files.append(file._replace(lines=lines))
    return Diff(
        sorted(files),
        cut,
        f"{count(len(changes), 'file')} changed against {control_name(control)}",
        f"This diff is cut short. For the whole of it, run "
        f"`export --round {round}{f' --against {control}' * bool(control)} --patch FILE`.",
    )


def _file_diff(change: Change, most: int) -> FileDiff:
    patch = file_patch(change, complete=False)
    lines, in_hunks = [], False
    for line in patch.text.split(b"\n", most + 8)[:-1]:  # the last is empty, or all the rest
        in_hunks = in_hunks or line.startswith(b"@@")
        if in_hunks or not line.startswith(_REPEATS_THE_PATH):
            lines.append(line[: 4 * _MAX_WIDTH + 4].decode("utf-8", "surrogateescape"))
    return FileDiff(change.path, patch.added, patch.removed, lines)
