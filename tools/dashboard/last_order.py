"""The tick of the last order that changed anything, in memory that a controller and its dashboard share.

News takes a moment to come down the pipe. By this the dashboard knows that its status is behind.
"""

import mmap
import os
import struct

_TICK = struct.Struct("q")


def new_descriptor() -> int:
    descriptor = os.memfd_create("last order")
    os.ftruncate(descriptor, _TICK.size)
    return descriptor


class LastOrder:
    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, _TICK.size)

    @property
    def tick(self) -> int:
        return int(_TICK.unpack_from(self._memory)[0])

    @tick.setter
    def tick(self, tick: int) -> None:
        _TICK.pack_into(self._memory, 0, tick)
