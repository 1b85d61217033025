"""The HTTP API. Whatever may wait runs on a thread, so that nothing stands in the way of a stop."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from trundle.controller.core.orders import HALTS
from trundle.controller.store.policy import MAX_POLICY_BYTES, encode_policy
from trundle.hal.errors import BadInput
from trundle.tools.dashboard.access import Access
from trundle.tools.dashboard.floor import describe_floor
from trundle.tools.dashboard.last_order import LastOrder
from trundle.tools.dashboard.latest import Latest
from trundle.tools.dashboard.messages import News
from trundle.tools.dashboard.policies import SOURCE, Busy, Policies
from trundle.tools.dashboard.shared import Shared
from trundle.tools.orders import order_from_fields
from trundle.tools.running import channel
from trundle.tools.running.channel import to_json
from trundle.tools.text import printable

PAGE = Path(__file__).with_name("page")
JSON = "application/json"
SILENT_S = 2.0
OLDEST_VIEW_S = 3.0
CATCH_UP_S = 0.002


def make_app(latest: Latest, last_order: LastOrder) -> ASGIApp:
    api = _Api(latest, last_order)
    routes = [
        Route("/api/status", api.status),
        Route("/api/orders", api.order, methods=["POST"]),
        Route("/api/picture", api.picture),
        Route("/api/floor", api.floor),
        Route("/api/learning", api.learning),
        Route("/api/policy", api.download),
        Route("/api/policy", api.upload, methods=["PUT"]),
        Route("/api/rollback", api.roll_back, methods=["POST"]),
        Mount("/", StaticFiles(directory=PAGE, html=True)),
    ]
    codes = {BadInput: 400, ClientDisconnect: 400, Busy: 409, channel.NoAnswer: 504}

    def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return _json({"error": error.detail}, error.status_code)
        code = next(code for kind, code in codes.items() if isinstance(error, kind))
        return _json({"error": printable(str(error))}, code)

    app = Starlette(routes=routes, exception_handlers=dict.fromkeys([*codes, HTTPException], refuse))
    return Access(app, latest.setup.token, latest.setup.lan)


class _Api:
    def __init__(self, latest: Latest, last_order: LastOrder) -> None:
        self._last_order = last_order
        self._latest, self._policies = latest, Policies(latest)
        self._halted_s = -math.inf
        self._floor, self._learning = (
            Shared(self._draw_floor),
            Shared(lambda: to_json(self._policies.describe())),
        )

    async def status(self, request: Request) -> Response:
        latest, since = self._latest, self._last_order.tick
        while (news := self._news()).status["ticks"] < since:
            await asyncio.sleep(CATCH_UP_S)
        floor = news.scene.get("floor")
        return _json(
            {
                "now_s": time.monotonic(),
                "name": printable(latest.setup.config_path.stem),
                "status": news.status,
                "links": news.links,
                "cameras": latest.cameras,
                "has_table": latest.setup.has_table,
                "has_picture": latest.jpeg is not None,
                "floor": floor and {key: floor[key] for key in ("pose", "radius_m")},
            }
        )

    async def order(self, request: Request) -> Response:
        try:
            fields = msgspec.json.decode(await _body(request, channel.MAX_ORDER_BYTES), type=dict[str, Any])
            # The `now_s` of the last answer that its sender had:
            seen_s = msgspec.convert(fields.pop("seen_s", None), float | None)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"That is not an order: {error}.") from error
        order = order_from_fields({key: it for key, it in fields.items() if it not in (None, "")}, SOURCE)
        now_s = time.monotonic()
        if isinstance(order, HALTS):
            self._halted_s = now_s
        elif seen_s is not None and seen_s < max(self._halted_s, now_s - OLDEST_VIEW_S):
            # Held up on bad Wi-Fi, it would start the robot by surprise, or after a stop that overtook it.
            raise Busy("The order arrived too late. Send it again.")
        answer = await run_in_threadpool(channel.send, self._latest.setup.config_path, order)
        if answer.refusal:
            raise Busy(answer.refusal)
        return _json({"now_s": time.monotonic(), "status": answer.status, "work": answer.work})

    async def picture(self, request: Request) -> Response:
        if self._latest.jpeg is None:
            raise HTTPException(404, "The camera has given no picture.")
        return Response(self._latest.jpeg, media_type="image/jpeg")

    async def floor(self, request: Request) -> Response:
        return Response(await self._floor.get(), media_type=JSON)

    async def learning(self, request: Request) -> Response:
        return Response(await self._learning.get(), media_type=JSON)

    def download(self, request: Request) -> Response:
        return Response(encode_policy(self._policies.in_use()), media_type="application/octet-stream")

    async def upload(self, request: Request) -> Response:
        return await self._change(partial(self._policies.install, await _body(request, MAX_POLICY_BYTES)))

    async def roll_back(self, request: Request) -> Response:
        return await self._change(self._policies.roll_back)

    async def _change(self, change: Callable[[], dict[str, Any]]) -> Response:
        report = await run_in_threadpool(change)
        await self._learning.forget()
        return _json(report)

    def _draw_floor(self) -> bytes:
        if not (floor := self._news().scene.get("floor")):
            raise HTTPException(404, "This job makes no map.")
        return to_json(describe_floor(floor))

    def _news(self) -> News:
        news = self._latest.news
        if news is None or time.monotonic() - news.at_s > SILENT_S:
            raise channel.NoAnswer("The controller is not answering. Check on the robot.")
        return news


async def _body(request: Request, most_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise HTTPException(413, f"That is too large: the limit is {most_bytes} bytes.")
    return bytes(body)


def _json(content: Any, code: int = 200) -> Response:
    return Response(to_json(content), code, media_type=JSON)
