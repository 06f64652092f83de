"""Which paths of a checkout belong to a campaign."""

import os
import posixpath
from collections.abc import Iterator

from improvement.base import disk
from improvement.base.errors import Stop
from improvement.base.paths import parents, within
from improvement.model.contract import Contract
from improvement.model.frozen import GitRules
from improvement.trees import git
from improvement.trees.ignore import Fate, Ignore, sparing_the_tree

MAX_FILES = 500_000


class Scope:
    """`source_paths` and the holdout's, less `shared_paths` and whatever is ignored.

    Copies get their unstored files from the baseline, so once those are frozen a walk passes
    over them. Not so where commands run in the checkout, and see them.
    """

    def __init__(
        self, contract: Contract, gitignores: dict[str, str], rules: GitRules | None = None
    ) -> None:
        self.holdout = contract.holdout_paths
        self.roots = contract.source_paths + self.holdout
        self.shared = contract.shared_paths
        self.gitignores = gitignores
        self._rules = rules = rules or GitRules([], [], False)
        protected = contract.protected_paths + self.holdout
        allowed = contract.allowed_changes
        self.ignore = Ignore(contract.ignore, {}, protected, self.roots, allowed, rules.ignore_case)
        for excludes in rules.excludes:
            self.ignore.add_excludes(excludes)
        for folder, text in gitignores.items():
            self.ignore.add_gitignore(folder, text)
        self.ignore.add_tracked(rules.tracked)
        self._watched = ("stored", "unstored") if contract.in_checkouts else ("stored",)
        self.unstored: list[str] = []  # the files of that kind that freezing met

    @property
    def rules(self) -> GitRules:
        """Whole, once a freezing walk has ended."""
        return self._rules._replace(tracked=sorted(self.ignore.kept_as_tracked))

    def fate(self, path: str, is_folder: bool) -> Fate:
        if not within(path, self.roots) or within(path, self.shared):
            return "ignored"
        ignore = self.ignore
        return "ignored" if ignore.covers(path, is_folder) else ignore.fate(path, is_folder)

    def covers(self, path: str, is_folder: bool) -> bool:
        return self.fate(path, is_folder) in self._watched

    def walk(
        self, root: str, *, freezing: bool = False, ask: git.Ask | None = None
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Everything in scope but the folders.

        Only when `freezing` are .gitignore files read; and Git's other rules if there is `ask`.
        """
        leading = {parent for path in self.roots for parent in parents(path)}
        wanted = leading.union(self.roots)
        shared, fate_of = set(self.shared), self.ignore.fate
        taken = ("stored", "unstored") if freezing else self._watched
        pending, count = [("", "." in self.roots, "stored")], 0
        while pending:
            prefix, inside, fate = pending.pop()
            if freezing and fate == "stored":  # Git reads nothing in a folder that it ignores
                self._freeze(root, prefix, ask)
            # Not kept in a list: an entry caches its stat, and a folder may hold 100,000.
            with os.scandir(f"{root}/{prefix}") as entries:
                for entry in entries:
                    path = prefix + entry.name
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if not (inside or path in wanted) or path in shared:
                        continue
                    fate = fate_of(path, is_folder)
                    if entry.is_symlink() and (fate, fate_of(path, True)) == ("stored", "unstored"):
                        fate = "unstored"  # a worktree's link to another's node_modules
                    if fate not in taken:
                        continue
                    if is_folder and (os.name != "nt" or disk.is_folder(os.lstat(entry.path))):
                        pending.append((path + "/", inside or path in self.roots, fate))
                    elif inside or path in self.roots:
                        count += 1
                        if freezing and fate == "unstored":
                            self.unstored.append(path)
                        yield path, entry
                    elif entry.is_symlink():
                        raise refusal(path, "is a link on the way to a source path")
            if count > MAX_FILES:
                raise too_large(f"{MAX_FILES:,} files")

    def check_link(self, path: str, target: str) -> None:
        has_drive = os.name == "nt" and ":" in target
        if has_drive or not link_stays_within(path, target, self.roots + self.shared):
            raise refusal(path, f"is a link that leaves source_paths (to {target})")

    def _freeze(self, root: str, prefix: str, ask: git.Ask | None) -> None:
        folder, place = prefix[:-1], f"{root}/{prefix}"
        if ask and (not folder or os.path.exists(place + ".git")):  # or a submodule
            found = (excludes for excludes in git.excludes(root, folder, ask) if excludes.text)
            for excludes in sparing_the_tree(list(found), self._rules.ignore_case):
                self._rules.excludes.append(excludes)
                self.ignore.add_excludes(excludes)
            self.ignore.add_tracked(prefix + path for path in git.tracked(place, ask))
        if text := git.gitignore(place):
            self.gitignores[folder] = text
            self.ignore.add_gitignore(folder, text)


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
