"""Changes in Git's patch format.

`verify` holds old evidence to `sections`, `header`, `file_names`, `summary` and `texts`, so what
they give is part of the state directory's format. The choice of hunks counts only for
`change_policy`.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from improvement.changes.binary import binary_body
from improvement.changes.change import Change, File
from improvement.changes.diff import Edit, diff_lines, split_lines
from improvement.model.record import Changed

MAX_TEXT_BYTES = 8_000_000
MAX_TEXT_LINES = 500_000
NO_NEWLINE = b"\\ No newline at end of file\n"

_MAX_EXPORTED_LINES = 2_000_000  # past this, lines are so short that the binary form is far cheaper
_CONTEXT = 3
_MODES = {"file": b"100644", "exec": b"100755", "link": b"120000"}


class FilePatch(NamedTuple):
    text: bytes
    added: int
    removed: int


def file_patch(change: Change, *, complete: bool) -> FilePatch:
    """Unless `complete`, binary and oversized files are only summarised."""
    parts = [_section_patch(section, complete) for section in sections(change)]
    return FilePatch(
        b"".join(part.text for part in parts),
        sum(part.added for part in parts),
        sum(part.removed for part in parts),
    )


def write_patch(changes: Sequence[Change], write: Callable[[bytes], object]) -> Changed:
    """The patch for reading, a file at a time."""
    added = removed = 0
    for change in changes:
        patch = file_patch(change, complete=False)
        write(patch.text)
        added, removed = added + patch.added, removed + patch.removed
    return Changed(len(changes), added, removed)


def sections(change: Change) -> list[Change]:
    """Git writes a swap of file and link as a deletion and an addition."""
    path, old, new = change
    if old and new and (old.kind == "link") != (new.kind == "link"):
        return [Change(path, old, None), Change(path, None, new)]
    return [change]


def header(change: Change) -> bytes:
    path, old, new = change
    text = b"diff --git %b %b\n" % (_quoted("a/" + path), _quoted("b/" + path))
    if new and not old:
        text += b"new file mode %b\n" % _MODES[new.kind]
    elif old and not new:
        text += b"deleted file mode %b\n" % _MODES[old.kind]
    elif old and new and old.kind != new.kind:
        text += b"old mode %b\nnew mode %b\n" % (_MODES[old.kind], _MODES[new.kind])
    return text


def file_names(change: Change) -> bytes:
    return b"--- %b\n+++ %b\n" % _labels(change)


def summary(change: Change) -> bytes:
    """Stands in for content that is not shown. Its first line makes `git apply` refuse it."""
    text = b"Binary files %b and %b differ\n" % _labels(change)
    if change.new and not change.new.kept:
        text = b"Files %b and %b differ\n" % _labels(change)
        text += b"refused for its scope, so its content was not kept\n"
    for side, file in (("old", change.old), ("new", change.new)):
        if file:
            text += f"{side} sha256 {file.sha256}, {file.size} bytes\n".encode()
    return text


def same_content(change: Change) -> bool:
    return bool(change.old and change.new and change.old.sha256 == change.new.sha256)


def texts(change: Change) -> tuple[bytes, bytes] | None:
    """The old and new content, or None if either is binary, oversized or not kept."""
    if any(f and (f.size > MAX_TEXT_BYTES or not f.kept) for f in (change.old, change.new)):
        return None
    old, new = _content(change.old), _content(change.new)
    return (old, new) if _are_text(old, new, MAX_TEXT_LINES) else None


def _are_text(old: bytes, new: bytes, max_lines: int) -> bool:
    return all(b"\0" not in data and data.count(b"\n") <= max_lines for data in (old, new))


def _section_patch(change: Change, complete: bool) -> FilePatch:
    start = header(change)
    if same_content(change):
        return FilePatch(start, 0, 0)
    if complete:
        old, new = _content(change.old), _content(change.new)
        start += _index_line(change, old, new)
        if not _are_text(old, new, _MAX_EXPORTED_LINES):
            return FilePatch(start + binary_body(old, new), 0, 0)
    elif both := texts(change):
        old, new = both
    else:
        return FilePatch(start + summary(change), 0, 0)
    old_lines, new_lines = split_lines(old), split_lines(new)
    edits = diff_lines(old_lines, new_lines)
    hunks = b"".join(_hunk(group, old_lines, new_lines) for group in _nearby(edits))
    return FilePatch(
        start + file_names(change) + hunks if hunks else start,
        sum(edit.new_end - edit.new_start for edit in edits),
        sum(edit.old_end - edit.old_start for edit in edits),
    )


def _content(file: File | None) -> bytes:
    return file.read() if file else b""


def _labels(change: Change) -> tuple[bytes, bytes]:
    return (
        _quoted("a/" + change.path) if change.old else b"/dev/null",
        _quoted("b/" + change.path) if change.new else b"/dev/null",
    )


def _quoted(name: str) -> bytes:
    raw = name.encode("utf-8", "surrogateescape")
    escaped = b"".join(
        b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte
        for byte in raw
    )
    return raw if escaped == raw and b" " not in raw else b'"%b"' % escaped


def _index_line(change: Change, old: bytes, new: bytes) -> bytes:
    """Git needs the names of both blobs for a binary patch, and for `apply --3way`."""
    names = []
    for file, data in ((change.old, old), (change.new, new)):
        blob = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
        blob.update(data)
        names.append(blob.hexdigest().encode() if file else b"0" * 40)
    line = b"index " + b"..".join(names)
    if change.old and change.new and change.old.kind == change.new.kind:
        line += b" " + _MODES[change.old.kind]
    return line + b"\n"


def _nearby(edits: list[Edit]) -> Iterator[list[Edit]]:
    """Groups of edits whose context touches."""
    start = 0
    for end in range(1, len(edits) + 1):
        if end == len(edits) or edits[end].old_start - edits[end - 1].old_end > 2 * _CONTEXT:
            yield edits[start:end]
            start = end


def _hunk(edits: list[Edit], old: list[bytes], new: list[bytes]) -> bytes:
    first, last = edits[0], edits[-1]
    before, after = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
    old_range = _range(first.old_start - before, last.old_end + after)
    new_range = _range(first.new_start - before, last.new_end + after)
    parts = [b"@@ -%b +%b @@\n" % (old_range, new_range)]
    at = first.old_start - before
    for edit in edits:
        parts.append(_marked(b" ", old[at : edit.old_start]))
        parts.append(_marked(b"-", old[edit.old_start : edit.old_end]))
        parts.append(_marked(b"+", new[edit.new_start : edit.new_end]))
        at = edit.old_end
    parts.append(_marked(b" ", old[at : at + after]))
    return b"".join(parts)


def _range(start: int, end: int) -> bytes:
    count = end - start
    return b"%d" % end if count == 1 else b"%d,%d" % (start + bool(count), count)


def _marked(mark: bytes, lines: list[bytes]) -> bytes:
    if not lines:
        return b""
    text = mark + mark.join(lines)
    return text if text.endswith(b"\n") else text + b"\n" + NO_NEWLINE
