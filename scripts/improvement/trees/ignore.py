"""Which paths are neither fingerprinted nor copied, decided as Git would.

Rules are filed under a literal that a matching name must have, so most paths meet no rule at
all, and a rule is compiled only when a path meets it.
"""

from collections.abc import Iterable, Mapping, Sequence

from improvement.base.paths import parents, within
from improvement.trees.globs import compiled, spellings

# No `!` brings these back: forged bytecode would run in the place of the source.
FIXED = (".git", "__pycache__", "*.pyc", "*.pyo")
# The contract's `!` brings these back, a .gitignore's does not. A `!` here only narrows this list.
DEFAULT = """
    .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .ipynb_checkpoints .eslintcache
    .*.sw? *~ .#* \\#*# *.kate-swp .DS_Store ._* Thumbs.db desktop.ini .idea .vscode
    .env .env.* .envrc !.env*.example !.env*.sample !.env*.template !.env*.dist
    id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk *.key !*.key/ *.p12 *.pfx *.ppk
    key.pem *-key.pem *_key.pem *.key.pem *privkey*.pem *private*.pem
    !*pub.key !*public.key !*pub?key.pem !*public?key.pem
""".split()


# Its place among the rules (the last wins), source, folder, glob, negated, for folders only.
_Rule = tuple[int, str, str, str, bool, bool]


class Ignore:
    def __init__(
        self,
        patterns: Sequence[str],
        gitignores: Mapping[str, str],
        protected: Sequence[str],
        named: Sequence[str],
    ) -> None:
        self._protected = protected
        self._named = {*named, *protected}
        self._leading = {folder for path in self._named for folder in parents(path)} - self._named
        self._indexes = {"": _Index("")}
        self._folders: dict[str, tuple[list[_Index], bool]] = {}
        for source, lines in (("fixed", FIXED), ("default", DEFAULT), ("contract", patterns)):
            self._indexes[""].add(source, map(_bytewise, lines))
        for folder, text in gitignores.items():
            self.add_gitignore(folder, text)

    def add_gitignore(self, folder: str, text: str) -> None:
        lines = _bytewise(text.removeprefix("\ufeff")).split("\n")
        index = self._indexes.setdefault(folder, _Index(folder))
        index.add("gitignore", (line.removesuffix("\r") for line in lines))
        self._folders.clear()

    def skips(self, path: str, is_dir: bool) -> bool:
        """For a walk from the top: no folder above `path` was skipped."""
        return self._excluded(path, is_dir) and not (path in self._named or path in self._leading)

    def covers(self, path: str, is_dir: bool) -> bool:
        return self.skips(path, is_dir) or any(self.skips(above, True) for above in parents(path))

    def _excluded(self, path: str, is_dir: bool) -> bool:
        folder, _, name = path.rpartition("/")
        indexes, excluded = self._folders.get(folder) or self._enter(folder)
        if excluded:
            return True
        raw = path
        if not path.isascii():
            raw, name = _bytewise(path), _bytewise(name)
        says: dict[str, bool] = {}
        for index in indexes:
            if rules := index.candidates(raw, name):
                for _, source, base, glob, negated, folders_only in sorted(rules):
                    if (is_dir or not folders_only) and compiled(glob).match(raw + "/", len(base)):
                        says[source] = not negated
        if not says:
            return False
        if "fixed" in says or "contract" in says:
            return "fixed" in says or says["contract"]
        if says.get("default"):
            return True
        return says.get("gitignore", False) and not within(path, self._protected)

    def _enter(self, folder: str) -> tuple[list["_Index"], bool]:
        """The rules in force there, and whether it is kept only as the way to a named path."""
        chain = ["", *reversed([*parents(folder)]), folder] if folder else [""]
        indexes = [self._indexes[above] for above in chain if above in self._indexes]
        self._folders[folder] = indexes, folder in self._leading and self._excluded(folder, True)
        return self._folders[folder]


class _Index:
    """The rules that start from one folder."""

    def __init__(self, folder: str) -> None:
        self.base = _bytewise(folder + "/") if folder else ""
        self.count = 0
        self.names: dict[str, list[_Rule]] = {}
        self.endings: dict[str, list[tuple[str, _Rule]]] = {}
        self.beginnings: dict[str, list[tuple[str, _Rule]]] = {}
        self.others: list[tuple[str, _Rule]] = []

    def add(self, source: str, lines: Iterable[str]) -> None:
        for line in lines:
            glob = line.rstrip(" ")
            if glob != line and (len(glob) - len(glob.rstrip("\\"))) % 2:
                glob += " "
            negated, folders_only = glob[:1] == "!", glob[-1:] == "/"
            glob = glob[negated : len(glob) - folders_only]
            if glob and line[0] != "#":
                self.count += 1
                rule = self.count, source, self.base, glob, negated, folders_only
                for spelling in spellings(glob):
                    self._file(spelling, rule)

    def _file(self, spelling: str, rule: _Rule) -> None:
        first, *rest = spelling.rpartition("/")[2].split("*")
        if not rest:
            self.names.setdefault(first, []).append(rule)
        elif len(rest[-1]) > len(first):
            self.endings.setdefault(rest[-1][-1], []).append((rest[-1], rule))
        elif first:
            self.beginnings.setdefault(first[0], []).append((first, rule))
        else:
            self.others.append((max(spelling.split("*"), key=len).strip("/"), rule))

    def candidates(self, path: str, name: str) -> list[_Rule]:
        rules = self.names[name][:] if name in self.names else []
        for ending, rule in self.endings.get(name[-1], ()):
            if ending in name:
                rules.append(rule)
        for beginning, rule in self.beginnings.get(name[0], ()):
            if beginning in name:
                rules.append(rule)
        for piece, rule in self.others:
            if piece in path:
                rules.append(rule)
        return rules


def _bytewise(text: str) -> str:
    """One character for each byte, because Git's `?` and brackets match bytes."""
    return text if text.isascii() else text.encode("utf-8", "surrogateescape").decode("latin-1")
