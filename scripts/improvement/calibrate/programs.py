"""Which programs a command starts, behind whatever script. Only Linux shows that."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from glob import glob
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

Started = dict[tuple[str, ...], None]  # command lines, in the order of their start

_INTERVAL = 0.002  # no interpreter or compiler starts and ends sooner
_COMPILER = (
    r"cc1(plus)?|f951|clang(\+\+)?(-\d+)?|collect2|rustc|javac|.*/pkg/tool/.*/(compile|link)"
)
_COMPILE_STEP = r"(g?cc|[cg]\+\+|clang(\+\+)?|gfortran|rustc)(-\d+)?"
_INTERPRETER = r"(python|pypy|ruby|perl|php|lua)[\d.]*|node|deno|bun|tsx|ts-node|(ba|da|z)?sh|go"
_CODE_FOLLOWS = ("-c", "-e", "-ec", "--eval")


class Seen(NamedTuple):
    started: Started
    running: list[int]  # the threads that had a core or were waiting for one, at each glance


@contextmanager
def watching() -> Iterator[Seen]:
    """Watches every descendant of this process."""
    seen, done = Seen(Started(), []), threading.Event()

    def watch() -> None:
        while not done.wait(_INTERVAL):
            seen.running.append(_glance("self", seen.started))

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def _glance(pid: str, started: Started) -> int:
    """Notes the command lines below `pid`, and counts the running threads from it down."""
    running = 0
    for thread in glob(f"/proc/{pid}/task/*"):
        with suppress(OSError):  # it has ended meanwhile
            state = Path(thread, "stat").read_bytes().rpartition(b") ")[2][:1]
            running += pid != "self" and state == b"R"
            for child in Path(thread, "children").read_text().split():
                if line := Path(f"/proc/{child}/cmdline").read_bytes():
                    started[tuple(os.fsdecode(line).removesuffix("\0").split("\0"))] = None
                running += _glance(child, started)
    return running


def compilers(started: Started) -> list[str]:
    """Without the calls that only ask for a compiler's version or targets."""
    working = (
        argv for argv in started if not any(re.match("-vV|-V=|--print", word) for word in argv)
    )
    return sorted({os.path.basename(argv[0]) for argv in working if _is(argv[0], _COMPILER)})


def is_compile_step(argv: tuple[str, ...]) -> bool:
    """A compiler as a person calls it, not one of its passes."""
    is_go = _is(argv[0], "go") and argv[1:2] == ("build",)
    return is_go or (_is(argv[0], _COMPILE_STEP) and "-cc1" not in argv)


def compiled(started: Started, files: Iterable[str]) -> list[str]:
    words = {os.path.normpath(word) for argv in filter(is_compile_step, started) for word in argv}
    return [path for path in files if path in words]


def scripts(started: Started, files: Iterable[str]) -> list[str]:
    """Those of `files` that were run as a program, and not merely named to one."""
    names = {f"/{os.path.normpath(name)}" for argv in started for name in _run_by(argv)}
    return [path for path in files if any(name.endswith(f"/{path}") for name in names)]


def _run_by(argv: tuple[str, ...]) -> list[str]:
    if not _is(argv[0], _INTERPRETER) or (_is(argv[0], "go") and argv[1:2] != ("run",)):
        return []
    for before, word in pairwise(argv):
        if before in _CODE_FOLLOWS and not word.endswith(".sh"):
            break
        if before == "-m":
            return [word.replace(".", "/") + ending for ending in (".py", "/__main__.py")]
        if not word.startswith("-") and word != "run" and before not in ("-X", "-W", "--import"):
            return [word + ending for ending in ("", ".js", "/index.js", "/main.go")]
    return []


def _is(program: str, names: str) -> bool:
    return bool(re.fullmatch(rf"(.*/)?({names})", program))
