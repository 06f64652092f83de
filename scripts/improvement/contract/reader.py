"""The shape of a reader: where in a sample a value is found."""

import re
from typing import Any

from improvement.base.errors import Json
from improvement.contract.problems import Problems, Wrong, show
from improvement.contract.shapes import INVALID, Key, Shape, either, exactly_one, record, refined
from improvement.contract.values import REGEX, choice, no_controls, relative, text
from improvement.readers.path import parse_path


def _path(value: str) -> str:
    try:
        parse_path(no_controls(value))
    except ValueError as error:
        raise Wrong(str(error)) from None
    return value


def _value_groups(value: str) -> str:
    pattern = re.compile(value)
    if "value" not in pattern.groupindex and pattern.groups != 1:
        raise Wrong(
            f"has {pattern.groups} groups; put (...) around the value alone and (?:...) elsewhere, "
            "or for a suite use (?P<name>...) and (?P<value>...)"
        )
    if pattern.groups > 1 and (odd := pattern.groupindex.keys() - {"name", "value", "unit"}):
        raise Wrong(f"has a group called {show(min(odd))}; call it name, value or unit")
    return value


def _some_group(value: str) -> str:
    if not re.compile(value).groups:
        raise Wrong("has 0 groups; put (...) around what must be equal")
    return value


def _file(value: str) -> str:
    if value != "{out}" and re.search(r"\{(out|seed|python)\}", value):
        raise Wrong(f'nothing is replaced inside {show(value)}; write "{{out}}" or a fixed path')
    if (path := relative(value)) == ".":
        raise Wrong("names the whole workspace; name a file in it")
    return path


MEASURE = {
    "measure": Key(
        choice("wall_seconds", "cpu_seconds", "shared_core_seconds", "peak_rss_bytes"),
        "The runner's own reading. shared_core_seconds needs the namespaces tier with no "
        "network, and a time that the benchmark prints there counts both sides. "
        "peak_rss_bytes adds up the processes that run together, and is refused where the "
        "platform cannot. On Windows it is committed memory, and cpu_seconds moves in "
        "steps of about 16 ms.",
        None,
    )
}
PATH = Key(
    refined(text("a path like a.b[0]"), _path),
    'A path into JSON, which may stand among log lines. The steps are a.b, ["a.b"], '
    "[0], [-1], [name=value] and [*]. Unnamed numbers give their median, and items "
    "with different names give a suite. Select by name rather than by index, since a "
    "tool may leave a failed benchmark out.",
    None,
)
NUMBER_PATTERN = Key(
    refined(REGEX, _value_groups),
    "The one group of the one matching line; or a suite, from the groups name, value "
    "and perhaps unit in each. With \\n? after the name, that may stand on the line "
    "above. Lines of up to 1,000 characters are tried, and a leading ^ keeps that "
    "quick. 7,845 is 7845; a decimal comma, or part of a number, is refused.",
    None,
)
TEXT_PATTERN = Key(
    refined(REGEX, _some_group),
    "The groups of all matching lines, in order. At least one line must match.",
    None,
)
OPTIONS = {
    "file": Key(
        refined(text('"{out}" or a path'), _file),
        "Read this file instead of standard output: {out}, which must then be in argv, or "
        "a path in the workspace. Either is UTF-8, and at most 16 MiB.",
        None,
    ),
    "pick": Key(choice("last"), "Take the last of several matching lines or JSON objects.", None),
}
NAME = {"name": PATH._replace(meaning="The field that names each item of a path.")}


def _reader(kinds: dict[str, Key], options: dict[str, Key]) -> Shape:
    shape = record(kinds | options, oneOf=exactly_one(*kinds))

    def clean(value: Json, where: str, problems: Problems) -> Any:
        found = shape.clean(value, where, problems)
        if len(found) < len(kinds | options):
            return INVALID
        given = {name: item for name, item in found.items() if item is not None}
        if len(given.keys() & kinds) != 1:
            raise Wrong(f"a reader is of one kind; give exactly one of {', '.join(kinds)}")
        if "measure" in given and (extra := given.keys() & options):
            raise Wrong(f"the runner's measure is not read from a file; remove {min(extra)}")
        if "name" in given and "pattern" in given:
            raise Wrong("name goes with a path; in a pattern, write the group (?P<name>...)")
        return given

    field = refined(text('a field name like "score"'), lambda name: {"field": name})
    return either(
        field, shape._replace(expected=f"an object with {' or '.join(kinds)}", clean=clean)
    )


READER = _reader(MEASURE | {"path": PATH, "pattern": NUMBER_PATTERN}, OPTIONS | NAME)
OUTPUT_READER = _reader({"path": PATH, "pattern": TEXT_PATTERN}, OPTIONS)
