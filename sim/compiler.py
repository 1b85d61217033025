"""Compiles the controller's own kernels with Numba, so that no logic is written twice.

A kernel is a plain function over numbers, arrays, NamedTuples and flat dataclasses. Compiled code sees
each dataclass as a NumPy record with the same attributes: `lower` converts one, `restore` copies it back.
A kernel allocates no array, calls other kernels by their bare names, and reads no attribute
called `view`, which Numba takes for the array method.
"""

import dataclasses
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from trundle.hal.errors import BadInput

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Value = TypeVar("Value")

_OPTIONS = {
    "_nrt": False,  # without reference counting, arrays are passed for nothing
    "error_model": "numpy",
    "forceinline": True,  # a call would copy every field of its tuples, which is a third of a step or more
    "no_cfunc_wrapper": True,  # nothing calls a kernel from C, and the wrapper takes time to compile
}
_registered: set[FunctionType] = set()


def compiled(kernel: Kernel) -> Kernel:
    """The kernel as machine code, which releases the GIL and is cached on disk."""
    return cast(Kernel, _compile(cast(FunctionType, kernel)))


def lower(value: Value) -> Value:
    """What compiled code takes in place of `value`. Arrays in NamedTuples are shared; the rest is copied."""
    if dataclasses.is_dataclass(value):
        items = [(field, getattr(value, field.name)) for field in dataclasses.fields(value)]
        dtype = np.dtype([_column(field, item) for field, item in items], align=True)
        return cast(Value, np.rec.array([tuple(item for _, item in items)], dtype)[0])
    if isinstance(value, tuple):
        return cast(Value, type(value)(*map(lower, value)))
    return value


def restore(value: Value, lowered: Value) -> None:
    """Copy what compiled code changed in `lowered` back into `value`."""
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            item = getattr(lowered, field.name)
            setattr(value, field.name, item.copy() if item.ndim else item.item())
    elif isinstance(value, tuple):
        for part, lowered_part in zip(value, cast(tuple[Any, ...], lowered), strict=True):
            restore(part, lowered_part)


def _column(field: dataclasses.Field[Any], item: Any) -> tuple[Any, ...]:
    if isinstance(item, np.ndarray):
        return field.name, item.dtype, item.shape
    return field.name, field.type


@functools.cache
def _compile(kernel: FunctionType) -> Any:
    try:
        from numba import njit
        from numba.extending import register_jitable

        from trundle.sim.pipeline import Pipeline
    except ImportError as error:
        raise BadInput(
            f"Compiled simulation needs Numba ({error}). On a 64-bit system, install the `train` extra. "
            "On any other, use eval --runtime."
        ) from error
    kernels = _reachable(kernel, {})
    for callee in kernels.keys() - _registered:
        register_jitable(pipeline_class=Pipeline, **_OPTIONS)(callee)
        _registered.add(callee)
    # Numba's cache watches only the outermost function's file, so the name carries every source's hash.
    entry = FunctionType(kernel.__code__, kernel.__globals__, kernel.__name__)
    entry.__qualname__ = f"{kernel.__name__}_{_source_hash(kernels)}"
    return njit(cache=True, nogil=True, pipeline_class=Pipeline, **_OPTIONS)(entry)


def _reachable(kernel: FunctionType, found: dict[FunctionType, None]) -> dict[FunctionType, None]:
    found[kernel] = None
    for name in kernel.__code__.co_names:
        callee = kernel.__globals__.get(name)
        if inspect.isfunction(callee) and callee.__module__.startswith("trundle.") and callee not in found:
            _reachable(callee, found)
    return found


def _source_hash(kernels: dict[FunctionType, None]) -> str:
    """Of the options, and of every file in the kernels' folders, since constants are compiled in as well."""
    folders = {Path(inspect.getfile(sys.modules[kernel.__module__])).parent for kernel in kernels}
    digest = hashlib.sha256(repr(_OPTIONS).encode())
    for path in sorted(path for folder in folders for path in folder.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
