"""Checking out a Git revision elsewhere, with no write to its repository."""

import os
import shutil
from contextlib import suppress

from improvement.base.errors import Stop
from improvement.process import git


def commit_of(name: str, place: str) -> str | None:
    words = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
    return (git.ask(place, *words) or "").strip() or None


def check_out(commit: str, place: str, target: str) -> str:
    """Makes `target` a checkout of the repository at `place`; returns what `place` is in it."""
    top, prefix = (_line(place, f"--show-{part}") for part in ("toplevel", "prefix"))
    os.makedirs(target, exist_ok=True)
    git.do(target, "init", "--template=", f"--object-format={_line(top, '--show-object-format')}")
    # It borrows the objects. A clone would miss a shallow repository's commits outside branches.
    with open(f"{target}/.git/objects/info/alternates", "wb") as file:
        file.write(os.fsencode(_git_path(top, "objects")))
    with suppress(FileNotFoundError):
        shutil.copyfile(_git_path(top, "shallow"), f"{target}/.git/shallow")
    git.do(target, "checkout", "--detach", commit)
    for entry in git.do(target, "ls-files", "--stage", "-z", "--", prefix or ".").split("\0"):
        if entry.startswith("160000 "):
            about, _, path = entry.partition("\t")
            pinned, source = about.split()[1], f"{top}/{path}"
            if not (os.path.exists(f"{source}/.git") and commit_of(pinned, source)):
                remedy = "run `git submodule update --init`, and `git fetch` in it"
                raise Stop("io", f"the submodule {path} lacks {pinned[:12]}; {remedy}")
            check_out(pinned, source, f"{target}/{path}")
    if not os.path.isdir(folder := os.path.normpath(f"{target}/{prefix}")):
        raise Stop("io", f"{commit[:12]} has no folder {prefix}; run `compare` further up")
    return folder


def _line(place: str, *words: str) -> str:
    return git.do(place, "rev-parse", *words).removesuffix("\n")


def _git_path(top: str, name: str) -> str:
    return os.path.join(top, _line(top, "--git-path", name))
