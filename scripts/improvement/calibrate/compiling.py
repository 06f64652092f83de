"""Build steps that compile a benchmark without running it."""

import os
from itertools import takewhile

# -exec names a program to run each test binary with, so none of their code runs.
GO_TESTS = ["go", "test", "-exec", "cmd /c rem" if os.name == "nt" else "true", "./..."]
_TAKE_A_VALUE = "--bin --example --features --package --profile --manifest-path -F -p".split()


def cargo_build(argv: list[str]) -> list[str] | None:
    """What compiles all that this cargo command would, if it is one that runs something."""
    words = [*takewhile(lambda word: word != "--", argv)]
    if not words or os.path.basename(words[0]).removesuffix(".exe") != "cargo":
        return None
    start = ["cargo", *takewhile(lambda word: word.startswith("+"), words[1:])]
    match words[len(start) :]:
        case ["bench" | "test" as command, *rest]:
            return [*start, command, *rest, "--no-run"]
        case ["run", *rest]:
            # The first word that belongs to no option starts the program's own arguments.
            pairs = zip(["", *rest], rest, strict=False)
            own = takewhile(lambda p: p[1][:1] == "-" or p[0] in _TAKE_A_VALUE, pairs)
            return [*start, "build", *(word for _, word in own)]
    return None
