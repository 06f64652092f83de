"""The shapes that keys are declared with. Each one checks a value and gives its JSON Schema."""

from collections.abc import Callable
from typing import Any, NamedTuple

from improvement.base.errors import Json
from improvement.contract.problems import Problems, Wrong, below, show

REQUIRED: Any = object()
INVALID: Any = object()  # The result for a value whose problem has been reported.
COMMENT_KEYS = {r"^(_|\$schema$)": True}


class Shape(NamedTuple):
    expected: str  # Completes "expected ...".
    types: tuple[type, ...]
    schema: Json
    clean: Callable[[Any, str, Problems], Any]  # Normalises a value of `types`, or raises Wrong.


class Key(NamedTuple):
    shape: Shape
    meaning: str
    default: Any = REQUIRED  # As a contract would spell it; None stands for "absent".


def check(shape: Shape, value: Any, where: str, problems: Problems) -> Any:
    try:
        if not _has_type(shape, value):
            raise mismatch(shape.expected, value)
        return shape.clean(value, where, problems)
    except Wrong as wrong:
        problems.add(where, str(wrong))
        return INVALID


def _has_type(shape: Shape, value: Any) -> bool:
    return bool in shape.types if isinstance(value, bool) else isinstance(value, shape.types)


def mismatch(expected: str, value: Any) -> Wrong:
    found = f"the text {show(value)}" if isinstance(value, str) else show(value)
    return Wrong(f"found {found}; write {expected}")


def is_comment(key: str) -> bool:
    return key == "$schema" or key.startswith("_")


def closest(word: str, known: list[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:60].lower(), known, 1, 0.7)), None)


def refined(shape: Shape, then: Callable[[Any], Any], **schema: Any) -> Shape:
    """`shape`, with one more step that may raise Wrong."""

    def clean(value: Any, where: str, problems: Problems) -> Any:
        result = shape.clean(value, where, problems)
        return result if result is INVALID else then(result)

    return shape._replace(schema=shape.schema | schema, clean=clean)


def either(*shapes: Shape) -> Shape:
    """One of several shapes, told apart by JSON type."""

    def clean(value: Any, where: str, problems: Problems) -> Any:
        return next(s for s in shapes if _has_type(s, value)).clean(value, where, problems)

    return Shape(
        ", or ".join(shape.expected for shape in shapes),
        tuple(kind for shape in shapes for kind in shape.types),
        {"anyOf": [shape.schema for shape in shapes]},
        clean,
    )


def array(item: Shape, expected: str, least: int = 0, most: int = 1000) -> Shape:
    def clean(value: list[Any], where: str, problems: Problems) -> Any:
        if len(value) < least:
            raise mismatch(f"{expected}, with at least one entry", value)
        if len(value) > most:
            raise Wrong(f"has {len(value)} entries; keep to {most}")
        items = [check(item, each, f"{where}[{i}]", problems) for i, each in enumerate(value)]
        return INVALID if INVALID in items else items

    schema = {"type": "array", "items": item.schema, "minItems": least, "maxItems": most}
    return Shape(expected, (list,), schema, clean)


def record(keys: dict[str, Key], **schema: Any) -> Shape:
    """An object with fixed keys. Its result has each of them, except those with a problem."""
    required = [name for name, key in keys.items() if key.default is REQUIRED]

    def clean(value: Json, where: str, problems: Problems) -> Json:
        misspelt = _report_unknown(value, keys, where, problems)
        result = {}
        for name, key in keys.items():
            if name in value:
                result[name] = check(key.shape, value[name], below(where, name), problems)
            elif name in misspelt:
                continue
            elif key.default is REQUIRED:
                problems.add(below(where, name), f"missing; add {key.shape.expected}")
            elif key.default is None:
                result[name] = None
            else:
                result[name] = key.shape.clean(key.default, below(where, name), problems)
        return {name: item for name, item in result.items() if item is not INVALID}

    properties = {
        name: {"description": key.meaning, **key.shape.schema}
        | ({} if key.default in (None, REQUIRED) else {"default": key.default})
        for name, key in keys.items()
    }
    schema = {
        "type": "object",
        "properties": properties,
        "required": required,
        "patternProperties": COMMENT_KEYS,
        "additionalProperties": False,
        **schema,
    }
    return Shape(f"an object with {', '.join(required or list(keys)[:4])}", (dict,), schema, clean)


def exactly_one(*names: str) -> list[Json]:
    return [{"required": [name]} for name in names]


def _report_unknown(value: Json, keys: dict[str, Key], where: str, problems: Problems) -> set[str]:
    """Returns the keys that were probably meant, so that one slip makes one problem."""
    meant = set()
    for name in value:
        if name in keys or is_comment(name):
            continue
        homes = [home for home, key in keys.items() if name in key.shape.schema.get("required", ())]
        if guess := closest(name, list(keys)):
            meant.add(guess)
            remedy = f'did you mean "{guess}"?'
        elif homes:
            remedy = f'move it into "{homes[0]}"'
        else:
            remedy = f"start a comment's key with _, or use one of: {', '.join(keys)}"
        problems.add(below(where, name), f"unknown key; {remedy}")
    return meant
