"""Which runner this is, and on what."""

import os
import sys

import improvement
from improvement.base import disk
from improvement.base.errors import Json, Stop


def sources() -> dict[str, bytes]:
    """Every source file by its path under `scripts`; the single file brings its own."""
    bundled: dict[str, bytes] | None = getattr(improvement, "BUNDLED_SOURCES", None)
    if bundled:
        return bundled
    root = os.path.dirname(improvement.__path__[0])
    names, pending = ["improvement_runner.py"], ["improvement"]
    for folder in pending:
        for name in os.listdir(f"{root}/{folder}"):
            if name.endswith(".py") and name[:-3].isidentifier():
                names.append(f"{folder}/{name}")
            elif name.isidentifier() and os.path.isfile(f"{root}/{folder}/{name}/__init__.py"):
                pending.append(f"{folder}/{name}")
    return {name: _text(f"{root}/{name}") for name in sorted(names)}


def describe() -> Json:
    files = sorted(sources().items())
    parts = (b"%s %d\n%s" % (name.encode(), len(text), text) for name, text in files)
    if sys.platform == "win32":
        machine = sys.winver.partition("-")[2] or "amd64"
    else:
        machine = os.uname().machine
    return {
        "version": improvement.VERSION,
        "fingerprint": disk.sha256(parts),
        "python": "{}.{}".format(*sys.version_info),
        "system": sys.platform.rstrip("0123456789"),  # FreeBSD's holds the kernel's version
        "architecture": machine,
    }


def check(frozen: Json) -> None:
    for key, found in describe().items():
        if found != frozen[key]:
            raise Stop(
                "runner_drift",
                f"this campaign was frozen with the runner's {key} {frozen[key]:.16}, and this is "
                f"{found:.16}; use that runner, or go on with `init --parent`",
            )


def _text(file: str) -> bytes:
    """A checkout made by Git for Windows has other line ends, and is the same runner."""
    with open(file, "rb", buffering=0) as stream:
        text = stream.read()
    return text.replace(b"\r\n", b"\n") if b"\r" in text else text
