"""Moving compiling out of the sample, into build steps that never run the benchmark.

A candidate could fill a cache in a step that did run it. If compiling is what should improve, the
contract's `objective` must say so.
"""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from improvement.base.amounts import listed
from improvement.base.errors import Stop
from improvement.calibrate import programs
from improvement.calibrate.cures import Cure, Edit
from improvement.calibrate.look import Look, Looks
from improvement.calibrate.steady import outline
from improvement.calibrate.tool import OBJECTIVE
from improvement.model.contract import Contract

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


class Move(NamedTuple):
    """New build steps, and the sample that is then left."""

    steps: list[list[str]]
    argv: list[str]


def move_to_build(contract: Contract, looks: Looks, look: Look, warnings: list[str]) -> Cure | None:
    """Each move is tried first: it must leave the sample its output, and nothing to compile."""
    if not (compiled := _compiled(look)) or _is_the_aim(contract):
        return None
    cause = f"each sample compiles ({listed(compiled)})"
    is_measured = bool(contract.benchmark.metric.measure)
    for steps, argv in _moves(contract, look):
        if looks.secrets.held_by(os.fsencode(word + "\0") for c in [*steps, argv] for word in c):
            continue  # a script gave it a value of env.pass, which no contract may hold
        *built, sample = looks.afresh([*steps, argv])
        if any(not step.worked or runs_the_benchmark(step.stdout, look) for step in built):
            continue
        if any(_ran_own_program(step) for step in built) or not sample.worked or _compiled(sample):
            continue
        if argv == contract.benchmark.argv or _results(sample) == _results(look) != []:
            first = len(contract.build) + 1
            named = [{"name": f"benchmark {n}", "argv": s} for n, s in enumerate(steps, first)]
            edits = [Edit("build", named, adds=True), Edit("benchmark.argv", argv)]
            return Cure(cause, edits, is_measured)
    remedy = "compile in a `build` step, and let benchmark.argv only run the program"
    if is_measured:
        aim = "if compiling is what should improve, say so in `objective`"
        raise Stop("cannot_accept", f"{cause}, which would be measured; {remedy}; {aim}")
    warnings.append(f"{cause}, which costs time; {remedy}")
    return None


def runs_the_benchmark(output: str, look: Look) -> bool:
    """Whether a build step's `output` has the benchmark's in it. It could fill a cache."""
    results = {*_results(look)}
    return bool(results) and results <= {*map(outline, output.split("\n"))}


def _is_the_aim(contract: Contract) -> bool:
    says = re.search(r"(?i)\b(compil|build)", contract.objective)
    return bool(says) and not contract.objective.startswith(OBJECTIVE)


def _compiled(look: Look) -> list[str]:
    """`go test` always links, but it times itself."""
    compilers = programs.compilers(look.started)
    is_go_test = any(_words(argv)[:2] == ["go", "test"] for argv in look.started)
    compilers = [name for name in compilers if not (is_go_test and name == "link")]
    # Where processes can be watched, a program that was merely copied does not count.
    return (look.programs or compilers) if compilers or not look.started else []


def _moves(contract: Contract, look: Look) -> Iterator[Move]:
    argv, known = contract.benchmark.argv, [step.argv for step in contract.build]
    commands = [argv, *map(_words, look.started)]
    steps = [cargo_build(command) for command in commands]
    steps += [GO_TESTS for command in commands if command[:2] == ["go", "test"]]
    steps += [c for c in commands[1:] if c[:2] in (["cargo", "build"], ["cmake", "--build"])]
    linked = [path for path in look.programs if not path.endswith((".o", ".obj"))]
    if linked and any(command[0] == "make" for command in commands):
        steps.append(["make", *linked])
    for step in dict.fromkeys(tuple(step) for step in steps if step and step not in known):
        yield Move([[*step]], argv)
    # A script that always compiles is replaced by the commands that it was seen to run.
    compiles = [_words(command) for command in look.started if programs.is_compile_step(command)]
    runs = [[*c] for c in look.started if os.path.normpath(c[0]) in linked]
    runs = runs or [[f"./{path}"] for path in linked]  # too short to have been seen
    if compiles and len(runs) == 1 and "{seed}" not in " ".join(argv):
        yield Move(compiles, runs[0])


def _words(argv: tuple[str, ...]) -> list[str]:
    return [os.path.basename(argv[0]), *argv[1:]]


def _ran_own_program(look: Look) -> bool:
    return any(os.path.normpath(argv[0]) in look.programs for argv in look.started)


def _results(look: Look) -> list[str]:
    """The outline of what it printed, less make's messages and its echo of the commands."""
    echo = r"\s*$|make(\[\d+\])?: |> |\./|(rm|mkdir|\S*(cc|\+\+|clang)) |\[ *\d+%\] "
    lines = (line for line in look.stdout.split("\n") if not re.match(echo, line))
    return [outline(line) for line in lines if line.partition(" ")[0] not in look.programs]
