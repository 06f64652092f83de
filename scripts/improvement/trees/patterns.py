"""A list of gitignore patterns, and what it says of a path.

Rules are filed under a literal that a matching name must have, so most paths meet no rule at
all, and a rule is compiled only when a path meets it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from improvement.trees.globs import compiled, spellings


class _Rule(NamedTuple):
    place: int  # among the rules; the last one that matches decides
    source: str
    glob: str
    negated: bool
    folders_only: bool


class Patterns:
    """The rules that start from one folder: the tree's `folder`, or `lead` above it."""

    def __init__(self, folder: str = "", lead: str = "", ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        self._start = len(self._bytewise(folder + "/")) if folder else 0
        self._lead = self._bytewise(lead)
        self._count = 0
        self._names: dict[str, list[_Rule]] = {}
        self._endings: dict[str, list[tuple[str, _Rule]]] = {}
        self._beginnings: dict[str, list[tuple[str, _Rule]]] = {}
        self._others: list[tuple[str, _Rule]] = []

    def add(self, source: str, lines: Iterable[str]) -> "Patterns":
        for line in map(self._bytewise, lines):
            glob = line.rstrip(" ")
            if glob != line and (len(glob) - len(glob.rstrip("\\"))) % 2:
                glob += " "
            negated, folders_only = glob[:1] == "!", glob[-1:] == "/"
            glob = glob[negated : len(glob) - folders_only]
            if glob and line[0] != "#":
                self._count += 1
                rule = _Rule(self._count, source, glob, negated, folders_only)
                for spelling in spellings(glob):
                    self._file(spelling, rule)
        return self

    def judge(self, path: str, name: str, is_folder: bool, says: dict[str, bool]) -> None:
        """Notes in `says`, for each source that has a matching rule, whether it ignores `path`."""
        if self._ignore_case or not path.isascii():
            path, name = self._bytewise(path), self._bytewise(name)
        if self._lead or self._start:
            path = self._lead + path[self._start :]
        rules = self._names[name][:] if name in self._names else []
        for ending, rule in self._endings.get(name[-1], ()):
            if ending in name:
                rules.append(rule)
        for beginning, rule in self._beginnings.get(name[0], ()):
            if beginning in name:
                rules.append(rule)
        for piece, rule in self._others:
            if piece in path:
                rules.append(rule)
        for rule in sorted(rules) if rules else ():
            if (is_folder or not rule.folders_only) and compiled(rule.glob).match(path + "/"):
                says[rule.source] = not rule.negated

    def _file(self, spelling: str, rule: _Rule) -> None:
        first, *rest = spelling.rpartition("/")[2].split("*")
        if not rest:
            self._names.setdefault(first, []).append(rule)
        elif len(rest[-1]) > len(first):
            self._endings.setdefault(rest[-1][-1], []).append((rest[-1], rule))
        elif first:
            self._beginnings.setdefault(first[0], []).append((first, rule))
        else:
            self._others.append((max(spelling.split("*"), key=len).strip("/"), rule))

    def _bytewise(self, text: str) -> str:
        """One character for each byte, because Git's `?` and brackets match bytes."""
        data = text.encode("utf-8", "surrogateescape")
        return (data.lower() if self._ignore_case else data).decode("latin-1")
