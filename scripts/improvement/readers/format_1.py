"""What a reader meant in records of format 1: one number, with no name and no unit.

Only `verify` reads so, and only samples that were readable then, so it refuses less.
"""

import re

from improvement.readers.documents import canonical
from improvement.readers.items import number
from improvement.readers.members import median
from improvement.readers.numbers import finite
from improvement.readers.path import Reached
from improvement.readers.pattern import matches, no_match
from improvement.readers.refusal import Unreadable, quote


def number_in_lines(pattern: str, text: str) -> float:
    literal = _group(pattern, text)
    try:
        return finite(re.sub("[,_]", "", literal.strip()))
    except ValueError:
        raise Unreadable(f"{quote(literal)} is not a number") from None


def text_in_lines(pattern: str, text: str) -> str:
    return canonical(_group(pattern, text))


def number_in_items(reached: list[Reached]) -> float:
    values = [each.value for each in reached]
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0] or values
    return median([number(value) for value in values])


def _group(pattern: str, text: str) -> str:
    groups = [match[1] for match in matches(pattern, text)]
    if len(groups) != 1 or groups[0] is None:
        raise no_match(text)
    return groups[0]
