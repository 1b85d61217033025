"""A copy of a whole controller in mid-run, so that a recording can begin there.

It is data only. Restoring it sets fields, and names nothing but the classes and functions of the controller
layer, which has no I/O. So it needs no help from a mission. Only the code that made one can restore it.
"""

import enum
import functools
import importlib
import types
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from trundle.controller.core.controller import Controller
from trundle.controller.core.states import State, StateMachine

MAX_BYTES = 512 * 1024 * 1024
SPARSE_FROM_BYTES, BLOCK_BYTES = 50_000, 256  # of a larger array, blocks of zeros are left out
_HOMES = ("trundle.controller.", "trundle.hal.interfaces", "trundle.hal.odometer", "trundle.hal.wheels")
_SCALARS = {types.NoneType, bool, float, str, bytes}
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, list, set, frozenset)}


def capture(controller: Controller) -> Any:
    """This is the quick part, which must happen between two ticks."""
    return _Writer(hurried=True).node(controller)


def pack(captured: Any, reword: Callable[[str], str] | None = None) -> bytes:
    """Each string in it is put through `reword`, if that is given."""
    plain = msgspec.msgpack.encode(captured, enc_hook=_Later.node)
    if reword:
        plain = msgspec.msgpack.encode(_reworded(msgspec.msgpack.decode(plain), reword))
    return zlib.compress(plain, 1)


def restore(packed: bytes) -> Controller:
    nodes = msgspec.msgpack.decode(zlib.decompressobj().decompress(packed, MAX_BYTES))
    controller = _Reader().value(nodes)
    if not isinstance(controller, Controller):
        raise TypeError("it is no controller")
    return controller


class _Later:
    """A frozen Struct never changes, so it is copied after the tick: a large network has hundreds."""

    def __init__(self, struct: msgspec.Struct) -> None:
        self._struct = struct

    def node(self) -> Any:
        return _Writer(hurried=False).node(self._struct)


class _Writer:
    """A node is a scalar, or [number, kind, *parts]. A thing met again is [number], which keeps it shared."""

    def __init__(self, *, hurried: bool) -> None:
        self._hurried = hurried
        self._met: dict[int, tuple[int, Any]] = {}  # holding each thing keeps its id from being reused

    def node(self, value: Any) -> Any:
        kind = type(value)
        if kind in _SCALARS or (kind is int and abs(value) < 2**63):
            return value
        if met := self._met.get(id(value)):
            return [met[0]]
        number = len(self._met)
        self._met[id(value)] = number, value
        return [number, *self._parts(kind, value)]

    def _nodes(self, values: Any) -> list[Any]:
        return [it if type(it) in _SCALARS else self.node(it) for it in values]

    def _fields(self, value: Any, names: Sequence[str]) -> dict[str, Any]:
        return dict(zip(names, self._nodes([getattr(value, name) for name in names]), strict=True))

    def _parts(self, kind: Any, value: Any) -> list[Any]:
        if kind in _COLLECTIONS.values():
            return [kind.__name__, self._nodes(value)]
        if kind is np.ndarray:
            return self._array(value)
        if kind is dict:
            return ["dict", self._nodes(value), self._nodes(value.values())]
        if kind is deque:
            return ["deque", self._nodes(value), value.maxlen]
        if kind is int:
            return ["int", hex(value)]
        if kind is complex:
            return ["complex", value.real, value.imag]
        if isinstance(value, np.generic):
            return ["number", value.dtype.str, value.tobytes()]
        if kind is np.random.Generator:
            return ["generator", self.node(value.bit_generator.state)]
        if kind is StateMachine:
            return ["machine", value.state.value]
        if isinstance(value, type | types.FunctionType):
            return ["name", _name(value)]
        if isinstance(value, enum.Enum):
            return ["member", _name(kind), value.name]
        if self._hurried and isinstance(value, msgspec.Struct) and kind.__struct_config__.frozen:
            return ["apart", _Later(value)]
        if (names := _record_fields(kind)) is not None:
            return ["struct", _name(kind), self._fields(value, names)]
        names = (*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ()))
        return ["object", _name(kind), self._fields(value, names)]

    def _array(self, array: Any) -> list[Any]:
        base = array.base
        if isinstance(base, np.ndarray) and base.flags.c_contiguous:  # a change to one must show in the other
            offset = array.ctypes.data - base.ctypes.data
            return ["view", array.dtype.str, array.shape, self.node(base), offset, array.strides]
        if array.nbytes < SPARSE_FROM_BYTES:
            return ["array", array.dtype.str, array.shape, array.tobytes()]
        blocks, rest = _in_blocks(np.ascontiguousarray(array))
        used = blocks.max(axis=1) > 0
        return [
            "sparse",
            array.dtype.str,
            array.shape,
            used.tobytes(),
            blocks[used].tobytes(),
            rest.tobytes(),
        ]


class _Reader:
    def __init__(self) -> None:
        self._met: dict[int, Any] = {}

    def value(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        if len(node) > 1:
            self._met[node[0]] = self._build(node[0], node[1:])
        return self._met[node[0]]

    def _build(self, number: int, parts: list[Any]) -> Any:
        match parts:
            case ["list", items]:
                self._met[number] = made = list[Any]()  # its items may lead back to it
                made.extend(map(self.value, items))
                return made
            case [kind, items] if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](map(self.value, items))
            case ["dict", keys, values]:
                return dict(zip(list(map(self.value, keys)), map(self.value, values), strict=True))
            case ["deque", items, maxlen]:
                return deque(map(self.value, items), maxlen)
            case ["int", digits]:
                return int(digits, 16)
            case ["complex", real, imaginary]:
                return complex(real, imaginary)
            case ["array", dtype, shape, data]:
                return np.frombuffer(data, _numeric(dtype)).reshape(shape).copy()
            case ["sparse", dtype, shape, used, data, last]:
                blocks, rest = _in_blocks(array := np.zeros(shape, _numeric(dtype)))
                blocks[np.frombuffer(used, bool)] = np.frombuffer(data, np.uint8).reshape(-1, BLOCK_BYTES)
                rest[:] = np.frombuffer(last, np.uint8)
                return array
            case ["view", dtype, shape, base, offset, strides]:
                return np.ndarray(shape, _numeric(dtype), self.value(base), offset, strides)
            case ["number", dtype, data]:
                return np.frombuffer(data, _numeric(dtype))[0]
            case ["generator", state]:
                generator = np.random.default_rng(0)
                generator.bit_generator.state = self.value(state)
                return generator
            case ["machine", state]:
                return StateMachine(State(state))
            case ["name", name]:
                return _find(name)
            case ["member", name, member]:
                return _find(name)[member]
            case ["struct", name, fields] if _record_fields(kind := _find(name)) is not None:
                return kind(**{field: self.value(node) for field, node in fields.items()})
            case ["apart", node]:  # with numbers of its own
                return _Reader().value(node)
            case ["object", name, fields]:
                return self._object(number, _find(name), fields)
        raise ValueError(f"unknown kind {parts[0]!r}")

    def _object(self, number: int, kind: Any, nodes: dict[str, Any]) -> Any:
        self._met[number] = made = object.__new__(kind)  # its fields may lead back to it
        for name, node in nodes.items():
            object.__setattr__(made, name, self.value(node))
        return made


def _reworded(node: Any, reword: Callable[[str], str]) -> Any:
    if isinstance(node, list):
        return [_reworded(it, reword) for it in node]
    if isinstance(node, dict):
        return {name: _reworded(it, reword) for name, it in node.items()}
    return reword(node) if isinstance(node, str) else node


def _in_blocks(array: Any) -> tuple[Any, Any]:
    """Views of its bytes: a row for each whole block, and the rest."""
    whole, rest = np.split(array.reshape(-1).view(np.uint8), [array.nbytes - array.nbytes % BLOCK_BYTES])
    return whole.reshape(-1, BLOCK_BYTES), rest


def _record_fields(kind: Any) -> tuple[str, ...] | None:
    """Of a NamedTuple or a Struct. These are made whole, and cannot be filled in."""
    return getattr(kind, "_fields" if issubclass(kind, tuple) else "__struct_fields__", None)


def _numeric(dtype: str) -> np.dtype[Any]:
    if np.dtype(dtype).kind not in "biufc":
        raise ValueError(f"an array of {dtype!r}")
    return np.dtype(dtype)


@functools.cache
def _name(thing: Any) -> str:
    if not thing.__module__.startswith(_HOMES) or not thing.__qualname__.isidentifier():
        raise TypeError(f"a checkpoint cannot hold {thing!r}")
    return f"{thing.__module__}:{thing.__qualname__}"


def _find(name: str) -> Any:
    module, _, member = name.partition(":")
    if module.startswith(_HOMES):
        found = getattr(importlib.import_module(module), member)
        if _name(found) == name:  # and not something that the module has imported
            return found
    raise ValueError(f"{name} is no part of a controller")
