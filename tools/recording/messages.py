"""What a recording says: one JSON message for each event, with every field under its name.

A reader gives a missing field its default and skips an unknown one, so readings may gain fields.
"""

import functools
import math
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from trundle.controller.core.controller import Inputs
from trundle.controller.core.orders import Order
from trundle.hal.interfaces import Drive, Scan
from trundle.tools.missions import order_kinds

VERSION = 1


class Start(NamedTuple):
    """All that makes a controller before its first tick."""

    config: dict[str, Any]
    site: dict[str, Any]
    seed: str  # in hex, since JSON readers round large numbers
    policy: bytes


class Checkpoint(NamedTuple):
    """Stands in for Start in a recording that begins in the middle of a run."""

    controller: bytes | None  # None if the job could not be copied


class Tick(NamedTuple):
    number: int
    inputs: Inputs
    state: str = ""
    requested: Drive | None = None  # by the job
    drive: Drive | None = None  # what the gate let through
    updates: int = 0
    fault: str | None = None  # only on the tick that tripped it
    crash: str | None = None  # a traceback, in place of the outputs
    drives: Sequence[Drive] = ()  # of several robots


class Adopted(NamedTuple):
    policy: bytes


class TableHash(NamedTuple):
    sha256: str


class Crash(NamedTuple):
    """An exception between two ticks."""

    traceback: str


class _Moment(msgspec.Struct):
    now_s: float


class _Outline(msgspec.Struct):
    number: int
    inputs: _Moment
    fault: str | None = None
    crash: str | None = None


Message = Start | Checkpoint | Tick | Adopted | TableHash | Crash
TOPICS: dict[Any, str] = {
    Start: "/start",
    Checkpoint: "/checkpoint",
    Tick: "/tick",
    Adopted: "/adopted",
    TableHash: "/table",
    Crash: "/crash",
}
_KINDS = {topic: kind for kind, topic in TOPICS.items()}
_OUTLINE = msgspec.json.Decoder(_Outline)


def encode(message: Message) -> bytes:
    return msgspec.json.encode(_plain(message))


def decode(topic: str, data: bytes) -> Message | None:
    """None for a topic from a later release."""
    return _builder(_KINDS[topic])(msgspec.json.decode(data)) if topic in _KINDS else None


def skim(topic: str, data: bytes) -> Message | None:
    """As `decode`, and far faster, but a tick has only its number, time, fault and crash."""
    if _KINDS.get(topic) is not Tick:
        return decode(topic, data)
    tick = _OUTLINE.decode(data)
    return Tick(tick.number, Inputs(tick.inputs.now_s), fault=tick.fault, crash=tick.crash)


def _plain(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        return float(value) if math.isfinite(value) else str(value)  # JSON has no infinity
    if isinstance(value, Scan):  # as text, its numbers would take four times the room
        return {"at_s": value.at_s} | {
            name: np.asarray(getattr(value, name), "<f4").tobytes() for name in Scan._fields[1:]
        }
    if isinstance(value, tuple | list):
        items = [_plain(item) for item in value]
        return dict(zip(value._fields, items, strict=True)) if hasattr(value, "_fields") else items
    if isinstance(value, Order):
        return _plain({"verb": value.verb()} | msgspec.structs.asdict(value))
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


@functools.cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    """Undoes `_plain`. Unlike msgspec, it reads a NamedTuple by name, and leaves a whole number whole."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        others = [part for part in parts if part is not types.NoneType]
        build = _builder(others[0] if len(others) == 1 else Any)
        return lambda value: None if value is None else build(value)
    if origin is tuple and ... not in parts:
        builders = [_builder(part) for part in parts]
        return lambda value: tuple([build(item) for build, item in zip(builders, value, strict=True)])
    if origin in (tuple, list, Sequence):
        build, container = _builder(parts[0]), list if origin is list else tuple
        return lambda value: container(map(build, value))
    if origin is Mapping:
        build = _builder(parts[1])
        return lambda value: {key: build(item) for key, item in value.items()}
    if kind is Order:
        return _order
    if kind is Scan:
        return _scan
    if hasattr(kind, "_fields"):
        fields = {name: _builder(hint) for name, hint in typing.get_type_hints(kind).items()}
        return lambda value: kind(**{key: fields[key](item) for key, item in value.items() if key in fields})
    if kind is float:
        return lambda value: value if type(value) is int else float(value)
    if kind in (bytes, str):
        return lambda value: msgspec.convert(value, kind)
    return lambda value: value


def _scan(fields: dict[str, Any]) -> Scan:
    arrays = (np.frombuffer(msgspec.convert(fields[name], bytes), "<f4") for name in Scan._fields[1:])
    return Scan(fields["at_s"], *arrays)


def _order(fields: dict[str, Any]) -> Order:
    """Until 0.2.0, an order was written with the fields of every other order too."""
    kind = order_kinds()[fields["verb"]]
    fields = kind.renamed(fields)
    return msgspec.convert(
        {key: fields[key] for key in fields.keys() & kind.__struct_fields__}, kind, strict=False
    )
