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


def _one_group(value: str) -> str:
    if (groups := re.compile(value).groups) != 1:
        raise Wrong(f"has {groups} groups; put (...) around the value alone, and (?:...) elsewhere")
    return value


def _file(value: str) -> str:
    if value != "{out}" and re.search(r"\{(out|seed|python)\}", value):
        raise Wrong(f'nothing is replaced inside {show(value)}; write "{{out}}" or a fixed path')
    if (path := relative(value)) == ".":
        raise Wrong("names the whole workspace; name a file in it")
    return path


MEASURE = {
    "measure": Key(
        choice("wall_seconds", "cpu_seconds", "peak_rss_bytes"), "The runner's own reading.", None
    )
}
IN_OUTPUT = {
    "path": Key(refined(text("a path like a.b[0]"), _path), "A path into JSON output.", None),
    "pattern": Key(refined(REGEX, _one_group), "The group of the one matching line.", None),
}
FILE = Key(refined(text('"{out}" or a path'), _file), "Read this file, not standard output.", None)


def _reader(kinds: dict[str, Key]) -> Shape:
    shape = record(kinds | {"file": FILE}, oneOf=exactly_one(*kinds))

    def clean(value: Json, where: str, problems: Problems) -> Any:
        found = shape.clean(value, where, problems)
        if len(found) <= len(kinds):
            return INVALID
        given = {name: item for name, item in found.items() if item is not None}
        if len(given.keys() & kinds) != 1:
            raise Wrong(f"a reader is of one kind; give exactly one of {', '.join(kinds)}")
        if "measure" in given and "file" in given:
            raise Wrong("the runner's measure is not read from a file; remove file")
        return given

    field = refined(text('a field name like "score"'), lambda name: {"field": name})
    return either(
        field, shape._replace(expected=f"an object with {' or '.join(kinds)}", clean=clean)
    )


READER = _reader(MEASURE | IN_OUTPUT)
OUTPUT_READER = _reader(IN_OUTPUT)
