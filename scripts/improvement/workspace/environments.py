"""Copies of the checkout's virtual environments, where no sandbox can make those read-only.

A command that spells out the real path can still write there.
"""

import os
import shutil
import sys
import time
from contextlib import suppress

from improvement.base import disk
from improvement.trees import scan, shared
from improvement.workspace import macos
from improvement.workspace.cache_folder import CacheFolder


class Environments:
    """Both sides use one copy, which lasts for as long as it and its original stay unchanged."""

    def __init__(self, cache: CacheFolder, *, wanted: bool) -> None:
        self._cache, self._wanted = cache, wanted
        self._copies: dict[str, str] = {}  # by the original's path
        # By the path in the tree: the original, the copy and the copy's signature.
        self._made: dict[str, tuple[str, str, str]] = {}

    def in_place_of(self, baseline: str, attached: dict[str, str]) -> dict[str, str]:
        """`attached`, with each virtual environment's copy for its real path."""
        found = {}
        for path, source in attached.items() if self._wanted else ():
            if os.path.isfile(f"{source}/pyvenv.cfg"):
                name = "env-" + disk.sha256([os.fsencode(source)])[:8]
                found[path] = copy = os.path.join(self._cache.folder, name)
                self._copies |= {source: copy, os.path.normpath(f"{baseline}/{path}"): copy}
                self._made[path] = source, copy, self._refresh(name, source, copy)
        return attached | found

    def redirect(self, text: str) -> str:
        """A path, or a list of paths, that leads to the copies instead."""
        parts = text.split(os.pathsep)
        for source, copy in self._copies.items():
            parts = [copy + p[len(source) :] if disk.relative_to(p, source) else p for p in parts]
        return os.pathsep.join(parts)

    def touched(self) -> str | None:
        """A file that a command has changed in one, as a path in the tree."""
        for path, (source, copy, signature) in self._made.items():
            if not os.path.isdir(copy):
                return path
            if _signature(copy) != signature:
                places = (copy + file[len(source) :] for file, _ in shared.stats(source))
                gone = next((place for place in places if not os.path.lexists(place)), None)
                return f"{path}/{disk.relative_to(gone or shared.newest(copy), copy)}"
        return None

    def _refresh(self, name: str, source: str, copy: str) -> str:
        age = time.time_ns() // macos.SAFE_AGE if sys.platform == "darwin" else 0
        key = f"{_signature(source)} {age}"
        signature = self._cache.take(name, key)
        if not (signature and os.path.isdir(copy) and _signature(copy) == signature):
            disk.remove(copy)
            # Bytecode holds only with its source's time, but macOS would delete old files.
            copy_file = shutil.copy if sys.platform == "darwin" else shutil.copy2
            shutil.copytree(source, copy, symlinks=True, copy_function=copy_file)
            self._redirect_scripts(copy)
            signature = _signature(copy)
            self._cache.now()  # so that the next write has a later time
        self._cache.save(name, key, signature)
        return str(signature)

    def _redirect_scripts(self, copy: str) -> None:
        """Such as pip and activate, which name their environment by its absolute path."""
        for name in disk.names_in(f"{copy}/bin"):
            with suppress(OSError):
                old = new = disk.read(script := f"{copy}/bin/{name}")
                for source, place in self._copies.items():
                    new = new.replace(os.fsencode(source), os.fsencode(place))
                if new != old and b"\0" not in old:
                    mode = os.stat(script).st_mode
                    os.unlink(script)
                    disk.create(script, [new], mode & 0o777)


def _signature(folder: str) -> str:
    return scan.signature(shared.stats(folder))[0]
