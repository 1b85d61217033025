"""A compiled kernel for Python to call at every step.

Numba takes tuples of records and arrays apart on each call, which costs ten times as much as a step of
navigation. Here they are taken apart once.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba import njit, types
from numba.experimental import structref

from trundle.sim.compiler import compiled


class Bound:
    """As `functools.partial(compiled(kernel), *lowered)`."""

    def __init__(self, kernel: Callable[..., Any], *lowered: Any) -> None:
        self._kernel, self._lowered = kernel, lowered  # the parcel points into them, and does not own them
        self._parcel, self._call = _WRAP(lowered), _caller(kernel)

    def __call__(self, *numbers: float) -> Any:
        return self._call(self._parcel, numbers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bound, (self._kernel, *self._lowered)


class _ParcelType(types.StructRef):  # type: ignore[misc]
    pass


class _Parcel(structref.StructRefProxy):  # type: ignore[misc]
    pass


def _wrap(contents: tuple[Any, ...]) -> _Parcel:
    return _Parcel(contents)


_run: Any = None  # each copy of `_call` finds its kernel under this name


def _call(parcel: Any, numbers: tuple[float, ...]) -> Any:
    return _run(*(parcel.contents + numbers))


@functools.cache
def _caller(kernel: Callable[..., Any]) -> Any:
    """Numba cannot cache a closure over a kernel. It can cache a copy that is named after one."""
    run = compiled(kernel)
    call = FunctionType(_call.__code__, globals() | {"_run": run})
    call.__qualname__ = f"call_{run.__qualname__}"
    return njit(cache=True)(call)


structref.define_proxy(_Parcel, structref.register(_ParcelType), ["contents"])
_WRAP = njit(cache=True)(_wrap)
