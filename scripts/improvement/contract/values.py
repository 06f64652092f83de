"""The shapes of single values: numbers, text, paths and patterns."""

import re
import warnings
from typing import Any

from improvement.base.paths import is_outside
from improvement.contract.problems import Problems, Wrong, show
from improvement.contract.shapes import Shape, array, closest, mismatch, refined
from improvement.contract.syntax import BACKSLASH

MAX_TEXT = 4096

BOOLEAN = Shape("true or false", (bool,), {"type": "boolean"}, lambda value, *_: value)


def number(least: float, most: float, *, whole: bool = False, above: bool = False) -> Shape:
    """`above` leaves out `least` itself."""
    expected = f"a {'whole ' * whole}number {'above' if above else 'of at least'} {least:g}"

    def clean(value: float, where: str, problems: Problems) -> float:
        if value > most:
            raise Wrong(f"is too large or too long; write {most:g} at most")
        if not least <= value or (above and value == least) or (whole and value % 1):
            raise mismatch(expected, value)
        return int(value) if whole else value

    schema = {
        "type": "integer" if whole else "number",
        "exclusiveMinimum" if above else "minimum": least,
        "maximum": most,
    }
    return Shape(expected, (int, float), schema, clean)


def choice(*options: Any) -> Shape:
    expected = " or ".join(map(show, options))

    def clean(value: Any, where: str, problems: Problems) -> Any:
        if value in options:
            return options[options.index(value)]
        guess = isinstance(value, str) and closest(value, list(map(str, options)))
        raise mismatch(show(guess) if guess in options else expected, value)

    return Shape(expected, (str, int, float), {"enum": list(options)}, clean)


def text(expected: str, least: int = 1, most: int = MAX_TEXT) -> Shape:
    def clean(value: str, where: str, problems: Problems) -> str:
        if least and not value.strip():
            raise mismatch(expected, value)
        if len(value) > most:
            raise Wrong(f"is {len(value)} characters long; keep to {most}")
        if "\0" in value:
            raise Wrong(f"{show(value)} holds a NUL character; remove it")
        if re.search(r"[\ud800-\udfff]", value):
            raise Wrong(f"{show(value)} holds a lone surrogate, half of a character; remove it")
        return value

    return Shape(expected, (str,), {"type": "string", "minLength": least, "maxLength": most}, clean)


def no_controls(value: str, controls: str = r"[\x00-\x1f]") -> str:
    r"""Catches "src\tests", which is valid JSON for a name with a tab in it."""
    if found := re.search(controls, value):
        raise Wrong(f"{show(value)} holds the control character {show(found[0])}: {BACKSLASH}")
    return value


def relative(value: str) -> str:
    parts = [part for part in re.split(r"[/\\]", no_controls(value)) if part not in ("", ".")]
    if is_outside(value) or (parts and re.match("[A-Za-z]:", parts[0])):
        raise Wrong(f"{show(value)} is absolute; write it relative to the project's root")
    if ".." in parts:
        raise Wrong(f'{show(value)} uses ".."; write a path from the project\'s root down')
    if "*" in value:
        raise Wrong(f"{show(value)} is a pattern; name a file, or a folder for all that is in it")
    return "/".join(parts) or "."


def _anywhere(value: str) -> str:
    if is_outside(no_controls(value)):
        return value
    if (path := relative(value)) == ".":
        raise Wrong("names the whole tree; name the files or folders that commands rewrite")
    return path


def _compiles(value: str) -> str:
    no_controls(value, r"[\x08]")
    try:
        with warnings.catch_warnings(action="error"):  # As for [[:digit:]], which Python misreads.
            re.compile(value)
    except (re.error, Warning, OverflowError, RecursionError, ValueError) as error:
        raise Wrong(
            f"{show(value)} is not a Python regular expression ({str(error)[:80]}); "
            "correct it, or put \\\\ before a literal symbol"
        ) from None
    return value


def paths(least: int = 0) -> Shape:
    path = refined(text("a relative path"), relative)
    listed = array(path, 'a list of paths, like ["src"]', least)
    return refined(listed, lambda found: list(dict.fromkeys(found)))


ANY_PATH = refined(text("a path in the tree, or an absolute one"), _anywhere)
REGEX = refined(text("a regular expression"), _compiles)
IGNORE_PATTERN = refined(text("a gitignore pattern"), no_controls)
