"""JSON Schemas for a recording's channels, made from the messages' own types.

Foxglove refuses a whole channel if one of its `properties` has two types, or is a list of lists. So a field
that may be null is described under `patternProperties`, which validators check and Foxglove passes over.
"""

import functools
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from trundle.hal.interfaces import Scan

Schema = dict[str, Any]

_BYTES = {"type": "string", "contentEncoding": "base64"}
_SCALARS: dict[Any, Schema] = {
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: {"type": "string"},
    bytes: _BYTES,
    types.NoneType: {"type": "null"},
    Scan: {"type": "object", "properties": {"at_s": {}, "bearings_rad": _BYTES, "ranges_m": _BYTES}},
}
_ANY_FLOAT = {"anyOf": [{"type": "number"}, {"enum": ["inf", "-inf", "nan"]}]}


@functools.cache
def schema_of(kind: Any, name: str) -> bytes:
    return msgspec.json.encode({"title": name} | _describe(kind, finite=True))


def _describe(kind: Any, *, finite: bool) -> Schema:
    """What every message has is finite: the clock, and commands that have passed the gate."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if kind in _SCALARS:
        return _ANY_FLOAT if kind is float and not finite else _SCALARS[kind]
    if origin in (types.UnionType, typing.Union):
        return {"anyOf": [_describe(it, finite=False) for it in parts]}
    if origin in (tuple, list, Sequence):
        return {"type": "array", "items": _describe(parts[0], finite=finite)}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _describe(parts[1], finite=False)}
    if kind is Any:
        return {}
    if hasattr(kind, "verb"):  # an order, whose other fields depend on that
        return {"type": "object", "properties": {"verb": _SCALARS[str], "source": _SCALARS[str]}}
    fields = {name: _describe(it, finite=finite) for name, it in typing.get_type_hints(kind).items()}
    shown = {name: it for name, it in fields.items() if not finite or _foxglove_takes(it)}
    others = {f"^{name}$": it for name, it in fields.items() if name not in shown}
    return {"type": "object", "properties": shown} | ({"patternProperties": others} if others else {})


def _foxglove_takes(schema: Schema) -> bool:
    match schema.get("type"):
        case "array":
            items = schema["items"]
            return _foxglove_takes(items) and not items.keys() & {"items", "contentEncoding"}
        case "object":
            return "properties" in schema
    return "type" in schema
