"""The versions of the contract's programs and of the packages that they find, for an auditor."""

import json
import os
import re
from contextlib import suppress
from glob import escape, glob

from improvement.base import disk
from improvement.model.contract import Contract

# Only programs that are known to answer are asked. Each brings along those that it starts.
_KNOWN = {
    r"(python|pypy)[\d.]*|pytest|uv|poetry|hyperfine|valgrind|node|bun|deno|ruby|perl": (),
    r"(gcc|g\+\+|clang(\+\+)?)(-\d+)?|cc|c\+\+|nvcc|rustc|go|javac?|dotnet|bash|ctest": (),
    r"make|cmake|ninja|meson": ("cc",),
    r"cargo": ("rustc",),
    r"np[mx]|pnpm|yarn": ("node",),
    r"mvn|gradle": ("java",),
}


def questions(contract: Contract) -> dict[str, list[str]]:
    """The command that asks each program. The reviewer's is left alone, as it may cost money."""
    names = []
    for name in (argv[0] for argv in contract._replace(review=None).command_lines):
        plain = os.path.basename(name).strip("{}").removesuffix(".exe")
        for pattern, companions in _KNOWN.items():
            if re.fullmatch(pattern, plain):
                names += [name, *companions]
    return {
        name: [name, "version" if os.path.basename(name) == "go" else "--version"] for name in names
    }


def in_answer(text: str) -> str | None:
    return next(
        (line.strip()[:200] for line in text.splitlines() if re.search(r"\d\.\d", line)), None
    )


def packages(folder: str) -> list[str]:
    """Those of a virtual or conda environment or a node_modules folder, as "name version"."""
    root = escape(folder)
    found: list[str] = []
    for pattern in ("lib/python*/*-packages/*.dist-info", "Lib/site-packages/*.dist-info"):
        found += (os.path.basename(p)[:-10].replace("-", " ") for p in glob(f"{root}/{pattern}"))
    for path in glob(f"{root}/conda-meta/*.json"):
        found.append(" ".join(os.path.basename(path).rsplit("-", 2)[:2]))
    if os.path.basename(folder) == "node_modules":
        for path in glob(f"{root}/*/package.json") + glob(f"{root}/@*/*/package.json"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                found.append("{name} {version}".format(**json.loads(disk.read(path))))
    return sorted(set(found))
