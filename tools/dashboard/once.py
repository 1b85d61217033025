"""A request that is sent again, because its answer was lost, acts once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request

MOST_KEYS = 256


class Once:
    def __init__(self) -> None:
        self._answers: dict[tuple[str, str], asyncio.Future[Any]] = {}

    async def answer(self, request: Request, act: Callable[[], Awaitable[Any]]) -> Any:
        """What the first request with this Idempotency-Key got, or is still waiting for."""
        key = request.url.path, request.headers.get("idempotency-key", "")[:128]
        if not key[1]:
            return await act()
        if key not in self._answers:
            if len(self._answers) >= MOST_KEYS:
                del self._answers[next(iter(self._answers))]
            self._answers[key] = asyncio.ensure_future(act())
        return await asyncio.shield(self._answers[key])
