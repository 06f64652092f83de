"""What is known of a benchmark tool. The table itself is in templates/."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from improvement.base.errors import Json

OBJECTIVE = "Improve what this measures: "  # how a starter contract's begins
MAX_RATIO = 100  # where no output is compared, a larger gain is more likely a skipped computation


class Recipe(NamedTuple):
    """One way to ask a tool for a short sample, and to read its whole suite."""

    metric: Json
    direction: str = "lower"
    command: str = ""  # the commands that take the flags; those go where this pattern ends
    flags: tuple[str, ...] = ()
    short: tuple[str, ...] = ()  # more flags, unless the command sets the sample's length itself
    variable: tuple[str, str] | None = None  # reaches the tool behind any script

    def fits(self, argv: list[str]) -> bool:
        return bool(re.search(self.command, _line(argv)))


class Tool(NamedTuple):
    name: str
    result: str  # the line of output by which it is recognised
    recipes: tuple[Recipe, ...]  # the best first
    certain: str = ""  # a command that cannot be anything else
    likely: str = ""  # a command that is worth trying as this tool's before it has been seen to run
    length: str = ""  # the flags by which a command sets the length of a sample
    source: str = ""  # marks a file that drives it
    own_lines: str = ""  # if the program's answers stand beside the tool's output: the tool's part

    def results_in(self, output: str) -> int:
        return len(re.findall(self.result, output, re.MULTILINE))

    def is_certain(self, argv: list[str]) -> bool:
        return bool(self.certain and re.search(self.certain, _line(argv)))

    def is_likely(self, argv: list[str]) -> bool:
        return bool(self.likely and re.search(self.likely, _line(argv)))

    def argv(self, recipe: Recipe, argv: list[str], variables: Mapping[str, str]) -> list[str]:
        """`argv` as the recipe needs it. `variables` are those that the contract sets."""
        line = _line(argv)
        is_set = self.length and re.search(self.length, line)
        flags = [*recipe.flags, *(() if is_set else recipe.short)]
        flags = [flag for flag in flags if not (flag.startswith("--benchmark-") and flag in argv)]
        found = re.search(recipe.command, line)
        at = line.count("\0", 0, found.end()) + 1 if found else len(argv)
        argv = [*argv[:at], *flags, *argv[at:]]
        if not recipe.variable:
            return argv
        # By way of `env`, so that it reaches no build step or gate, and can hold {out}.
        name, value = recipe.variable
        return ["env", f"{name}={variables.get(name, '')} {value}".replace("= ", "=", 1), *argv]


def _line(argv: list[str]) -> str:
    """Patterns see NUL between tokens, so that the text of `sh -c` is never taken for a command."""
    return "\0".join(argv)
