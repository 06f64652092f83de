"""A home folder for each side, where no sandbox keeps commands from writing to the real one.

Programs keep their state under hidden names, so those start empty. Links lead to the rest.
"""

import os
from collections.abc import Iterable

from improvement.base import disk
from improvement.base.paths import parents

NAME = ".home"
TOOLCHAINS = """
    .cargo .rustup .pyenv .python-version .conda .condarc .pixi .rbenv .gem .nvm .nodenv .volta .bun
    .deno .yarn .npmrc .m2 .gradle .ivy2 .sbt .sdkman .jenv .dotnet .nuget .ghcup .cabal .stack
    .opam .julia .juliaup .conan2 .cmake .asdf .tool-versions .nix-profile .gitconfig .local/bin
    .local/lib .local/share/uv .local/share/pipx .local/share/pypoetry .local/share/virtualenvs
    .local/share/pnpm .local/share/mise .local/state/mise .config/mise .config/go .config/git
    .config/pip .config/uv .config/pypoetry
""".split()
_CACHES = "Library/Caches"  # on macOS, where Apple's Python also keeps its bytecode


def links(real: str, needed: Iterable[str]) -> list[str]:
    """What to link, relative to the `real` home. `needed` are absolute paths, anywhere."""
    paths = [name for name in disk.names_in(real) if name[0] != "." and name != "Library"]
    paths += (f"Library/{name}" for name in disk.names_in(f"{real}/Library"))
    paths = [path for path in paths if path != _CACHES and os.path.isdir(f"{real}/{path}")]
    paths += [*TOOLCHAINS, *filter(None, (disk.relative_to(path, real) for path in needed))]
    found = {path for path in paths if os.path.exists(f"{real}/{path}")}
    return sorted(path for path in found if found.isdisjoint(parents(path)))


def make(tmp: str, real: str, paths: list[str]) -> None:
    """In a side's temporary folder, so that it is marked and reset with it."""
    os.makedirs(home := f"{tmp}/{NAME}", exist_ok=True)
    for path in paths:
        if not os.path.lexists(link := f"{home}/{path}"):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(f"{real}/{path}", link)
