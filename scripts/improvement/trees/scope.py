"""Which paths of a checkout belong to a campaign."""

import os
import posixpath
from collections.abc import Iterator

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import parents, within
from improvement.model.contract import Contract
from improvement.trees.ignore import Ignore

MAX_FILES = 500_000


class Scope:
    """`source_paths` and the holdout's, less `shared_paths` and whatever is ignored."""

    def __init__(self, contract: Contract, gitignores: dict[str, str]) -> None:
        self.holdout = contract.holdout_paths
        self.roots = contract.source_paths + self.holdout
        self.shared = contract.shared_paths
        self.gitignores = gitignores
        protected = contract.protected_paths + self.holdout
        named = self.roots + contract.allowed_changes + protected
        self.ignore = Ignore(contract.ignore, gitignores, protected, named)

    def covers(self, path: str, is_folder: bool) -> bool:
        return (
            within(path, self.roots)
            and not within(path, self.shared)
            and not self.ignore.covers(path, is_folder)
        )

    def walk(self, root: str, *, freezing: bool = False) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Everything in scope but the folders. Only when `freezing` are .gitignore files read."""
        leading = {parent for path in self.roots for parent in parents(path)}
        wanted = leading.union(self.roots)
        shared, skips = set(self.shared), self.ignore.skips
        pending, count = [("", "." in self.roots)], 0
        while pending:
            prefix, inside = pending.pop()
            if freezing:
                self._freeze_gitignore(root, prefix)
            # Not kept in a list: an entry caches its stat, and a folder may hold 100,000.
            with os.scandir(f"{root}/{prefix}") as entries:
                for entry in entries:
                    path = prefix + entry.name
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if not (inside or path in wanted) or path in shared or skips(path, is_folder):
                        continue
                    if is_folder and (os.name != "nt" or disk.is_folder(os.lstat(entry.path))):
                        pending.append((path + "/", inside or path in self.roots))
                    elif inside or path in self.roots:
                        count += 1
                        yield path, entry
                    elif entry.is_symlink():
                        raise refusal(path, "is a link on the way to a source path")
            if count > MAX_FILES:
                raise too_large(f"{MAX_FILES:,} files")

    def check_link(self, path: str, target: str) -> None:
        has_drive = os.name == "nt" and ":" in target
        if has_drive or not link_stays_within(path, target, self.roots + self.shared):
            raise refusal(path, f"is a link that leaves source_paths (to {target})")

    def _freeze_gitignore(self, root: str, prefix: str) -> None:
        file = f"{root}/{prefix}.gitignore"
        if os.path.isfile(file) and not os.path.islink(file):
            text = disk.read(file).decode("utf-8", "surrogateescape")
            self.gitignores[prefix[:-1]] = text
            self.ignore.add_gitignore(prefix[:-1], text)


def link_stays_within(path: str, target: str, roots: list[str]) -> bool:
    """Decided from the text alone, which is exact as long as `..` comes only at the start."""
    names = [name for name in target.split("/") if name not in ("", ".")]
    if target.startswith("/") or ".." in names[names.count("..") :]:
        return False
    reached = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    return not within(reached, [".."]) and within(reached, roots)


def refusal(path: str, problem: str) -> Stop:
    remedy = "remove it, or cover it with the contract's `ignore` or `shared_paths`"
    return Stop("out_of_scope", f"{path} {problem}; {remedy}")


def too_large(limit: str) -> Stop:
    remedy = "put large inputs in `shared_paths` and build output in `ignore`"
    return Stop("too_large", f"the tree holds more than {limit}; {remedy}")
