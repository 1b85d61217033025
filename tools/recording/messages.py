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
from trundle.hal.interfaces import STOP, Drive, RobotReading, Scan
from trundle.tools.missions import order_kinds


class Start(NamedTuple):
    """All that makes a controller before its first tick."""

    config: dict[str, Any]
    site: dict[str, Any]
    seed: str  # in hex, since JSON readers round large numbers
    policy: bytes


class Checkpoint(NamedTuple):
    """The controller after the tick before it. A recording that begins in mid-run has one for a Start."""

    controller: bytes | None  # None if the job could not be copied


class Tick(NamedTuple):
    number: int
    inputs: Inputs
    state: str = ""
    requested: Drive | None = None  # by the job
    drive: Drive = STOP  # what the gate let through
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


class Poses(NamedTuple):
    """After a tick. It is written in Foxglove's form, and never read back."""

    by_name: dict[str, tuple[float, float, float] | None]  # a lone robot's name is empty


class _Moment(msgspec.Struct):
    now_s: float


class _Outline(msgspec.Struct):
    number: int
    inputs: _Moment
    fault: str | None = None
    crash: str | None = None


class _PackedScan(msgspec.Struct):
    at_s: float
    bearings_rad: bytes
    ranges_m: bytes

    def unpack(self) -> Scan:
        return Scan(self.at_s, np.frombuffer(self.bearings_rad, "<f4"), np.frombuffer(self.ranges_m, "<f4"))


Build = Callable[[Any], Any]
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
_AS_THEY_ARE = frozenset((types.NoneType, bool, int, str))
_OUTLINE = msgspec.json.Decoder(_Outline)


def encode(message: Message) -> bytes:
    return msgspec.json.encode(_plain(message))


def decode(topic: str, data: bytes) -> Message | None:
    """None for a topic that is Foxglove's, or from a later release."""
    if topic not in _KINDS:
        return None
    decoder, build = _decoding(_KINDS[topic])
    message: Message = build(decoder.decode(data))
    return message


def skim(topic: str, data: bytes) -> Message | None:
    """As `decode`, and far faster, but a tick has only its number, time, fault and crash."""
    if _KINDS.get(topic) is not Tick:
        return decode(topic, data)
    tick = _OUTLINE.decode(data)
    return Tick(tick.number, Inputs(tick.inputs.now_s), fault=tick.fault, crash=tick.crash)


def readings_of(inputs: Inputs) -> list[RobotReading | None]:
    """One for each robot, in the config's order."""
    return [it.reading for it in inputs.robots] or [inputs.robot]


def _plain(value: Any) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, float | np.floating):
        return float(value) if math.isfinite(value) else str(value)  # JSON has no infinity
    if isinstance(value, Scan):  # as text, its numbers would take four times the room
        return {"at_s": _plain(value.at_s)} | {
            name: np.asarray(getattr(value, name), "<f4").tobytes() for name in Scan._fields[1:]
        }
    if isinstance(value, tuple | list):
        items = [it if type(it) in _AS_THEY_ARE else _plain(it) for it in value]
        return dict(zip(value._fields, items, strict=True)) if hasattr(value, "_fields") else items
    if isinstance(value, Order):
        return _plain({"verb": value.verb()} | msgspec.structs.asdict(value))
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


@functools.cache
def _decoding(kind: Any) -> tuple[msgspec.json.Decoder[Any], Any]:
    stand_in, build = _reading(kind)
    return msgspec.json.Decoder(stand_in, strict=False), build  # not strict, so that "inf" is a float


@functools.cache
def _reading(kind: Any) -> tuple[Any, Build | None]:
    """Undoes `_plain`: a type for msgspec to read, and what then makes the true one of it, if need be."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):  # with None, which is never built
        stand_in, build = _reading(parts[0])
        return stand_in | None, build
    if origin in (tuple, Sequence):
        stand_in, each = _reading(parts[0])
        return types.GenericAlias(tuple, (stand_in, ...)), each and functools.partial(_items, each)
    if origin is Mapping:
        stand_in, each = _reading(parts[1])
        return types.GenericAlias(dict, (str, stand_in)), each and functools.partial(_values, each)
    if kind is Order:
        return dict[str, Any], _order
    if kind is Scan:
        return _PackedScan, _PackedScan.unpack
    if hasattr(kind, "_fields"):
        return _reading_by_name(kind)
    if kind is float:
        return int | float, None  # a whole number stays whole
    return kind if kind in (bytes, str) else Any, None


def _reading_by_name(kind: Any) -> tuple[Any, Build]:
    """msgspec would read a NamedTuple as a list, so it is given a Struct with the same fields."""
    fields: list[Any] = []
    nested, defaults = [], kind._field_defaults
    for at, (name, hint) in enumerate(typing.get_type_hints(kind).items()):
        stand_in, inner = _reading(hint)
        if inner:
            nested.append((at, inner, defaults.get(name)))
        if name not in defaults:
            fields.append((name, stand_in))
        else:
            fields.append((name, stand_in | None, None) if inner else (name, stand_in, defaults[name]))
    as_tuple, new = msgspec.structs.astuple, tuple.__new__

    def build(struct: Any) -> Any:
        values = [*as_tuple(struct)]
        for at, inner, default in nested:
            values[at] = inner(value) if (value := values[at]) else default
        return new(kind, values)

    struct = msgspec.defstruct(kind.__name__, fields, gc=False)
    return struct, build if nested else lambda struct: new(kind, as_tuple(struct))


def _items(build: Build, items: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(build, items))


def _values(build: Build, items: dict[str, Any]) -> dict[str, Any]:
    return {key: build(item) for key, item in items.items()}


def _order(fields: dict[str, Any]) -> Order:
    """Until 0.2.0, an order was written with the fields of every other order too."""
    kind = order_kinds()[fields["verb"]]
    fields = kind.renamed(fields)
    return msgspec.convert(
        {key: fields[key] for key in fields.keys() & kind.__struct_fields__}, kind, strict=False
    )
