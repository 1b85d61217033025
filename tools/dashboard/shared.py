"""An answer that is slow to make, and that every browser can share."""

import asyncio
import math
import time
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool

FRESH_S = 0.5


class Shared:
    """It takes one thread however many ask, so that a stop always finds another."""

    def __init__(self, make: Callable[[], bytes]) -> None:
        self._make, self._lock = make, asyncio.Lock()
        self._answer, self._made_s = b"", -math.inf

    async def get(self) -> bytes:
        async with self._lock:
            if time.monotonic() - self._made_s > FRESH_S:
                self._answer = await run_in_threadpool(self._make)
                self._made_s = time.monotonic()
            return self._answer

    async def forget(self) -> None:
        async with self._lock:
            self._made_s = -math.inf
