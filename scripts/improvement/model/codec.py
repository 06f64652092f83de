"""Typed values to JSON and back, by their annotations.

A field with a default may be missing, so a new field with one does not change the format.
"""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

T = TypeVar("T")
_Decoder = Callable[[Any], Any]


def encode(value: Any) -> Any:
    if hasattr(value, "_fields"):
        optional = value._field_defaults
        return {
            name.removesuffix("_"): encode(item)
            for name, item in zip(value._fields, value, strict=True)
            if item is not None or name not in optional
        }
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    return [encode(item) for item in value] if isinstance(value, list | tuple) else value


def decode(kind: type[T], value: Any) -> T:
    """Raises TypeError if `value` is anything else."""
    decoded: T = _decoder(kind)(value)  # type: ignore[arg-type]
    return decoded


@cache
def _decoder(kind: Any) -> _Decoder:
    if kind is Any:
        return lambda value: value
    options = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    by_type = {found: _contents(option) for option in options for found in _json_types(option)}

    def checked(value: Any) -> Any:
        if type(value) not in by_type:
            raise TypeError(f"expected {getattr(kind, '__name__', kind)}, found {value!r:.40}")
        convert = by_type[type(value)]
        return convert(value) if convert else value

    return checked


def _json_types(kind: Any) -> tuple[type, ...]:
    if hasattr(kind, "_fields"):
        return (dict,)
    plain = get_origin(kind) or kind
    return {float: (int, float), tuple: (list,), None: (NoneType,)}.get(plain, (plain,))


def _contents(kind: Any) -> _Decoder | None:
    if hasattr(kind, "_fields"):
        fields = {n.removesuffix("_"): (n, _decoder(k)) for n, k in kind.__annotations__.items()}
        return lambda value: kind(
            **{name: read(value[key]) for key, (name, read) in fields.items() if key in value}
        )
    origin, inner = get_origin(kind), [_decoder(part) for part in get_args(kind)]
    if origin is dict:
        return lambda value: {key: inner[1](item) for key, item in value.items()}
    if origin is list:
        return lambda value: [inner[0](item) for item in value]
    if origin is tuple:
        return lambda value: tuple(read(item) for read, item in zip(inner, value, strict=True))
    return None
