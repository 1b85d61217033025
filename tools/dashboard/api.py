"""The HTTP API. Whatever may wait runs on a thread, so that nothing stands in the way of a stop."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from trundle.controller.core.orders import HALTS, Answer
from trundle.controller.store.policy import MAX_POLICY_BYTES, encode_policy
from trundle.hal.errors import BadInput
from trundle.tools.client.history import read_results
from trundle.tools.client.local import LocalLink
from trundle.tools.dashboard.access import Access
from trundle.tools.dashboard.floor import describe_floor, describe_marks
from trundle.tools.dashboard.last_order import LastOrder
from trundle.tools.dashboard.latest import Latest
from trundle.tools.dashboard.learning import learned, record
from trundle.tools.dashboard.messages import News
from trundle.tools.dashboard.once import Once
from trundle.tools.dashboard.policies import SOURCE, Policies
from trundle.tools.dashboard.shared import Shared
from trundle.tools.errors import NoAnswer, Refused
from trundle.tools.orders import order_from_fields
from trundle.tools.running import wording
from trundle.tools.running.channel import LATE, MAX_ORDER_BYTES, to_json
from trundle.tools.running.journal import AskEvents
from trundle.tools.strict import convert
from trundle.tools.sweep.camera_picture import swept_in_picture
from trundle.tools.text import printable

PAGE = Path(__file__).with_name("page")
JSON = "application/json"
SILENT_S = 2.0
OLDEST_VIEW_S = 3.0
CATCH_UP_S = 0.002
MOST_WAITERS, MOST_RESULTS = 32, 100


def make_app(latest: Latest, last_order: LastOrder) -> ASGIApp:
    api = _Api(latest, last_order)
    routes = [
        Route("/api/status", api.status),
        Route("/api/orders", api.order, methods=["POST"]),
        Route("/api/clock", api.clock),
        Route("/api/events", api.events),
        Route("/api/history", api.history),
        Route("/api/history/{name}", api.result_picture),
        Route("/api/picture", api.picture),
        Route("/api/swept", api.swept),
        Route("/api/floor", api.floor),
        Route("/api/learning", api.learning),
        Route("/api/policy", api.download),
        Route("/api/policy", api.upload, methods=["PUT"]),
        Route("/api/rollback", api.roll_back, methods=["POST"]),
        Mount("/", StaticFiles(directory=PAGE, html=True)),
    ]
    codes = {BadInput: 400, ClientDisconnect: 400, Refused: 409, NoAnswer: 504}

    def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return _json({"error": error.detail}, error.status_code)
        code, line = (
            next(code for kind, code in codes.items() if isinstance(error, kind)),
            printable(str(error)),
        )
        return _json(
            {"error": line, "says": wording.for_buttons(line), "state": getattr(error, "state", None)}, code
        )

    app = Starlette(routes=routes, exception_handlers=dict.fromkeys([*codes, HTTPException], refuse))
    return Access(app, latest.setup.token, latest.setup.lan)


class _Api:
    def __init__(self, latest: Latest, last_order: LastOrder) -> None:
        self._last_order = last_order
        self._latest, self._policies = latest, Policies(latest)
        self._link, self._once = LocalLink(latest.setup.config_path), Once()
        self._waiters = ThreadPoolExecutor(MOST_WAITERS)  # of their own, so that a stop finds a free thread
        self._floor, self._history, self._learning = map(
            Shared, (self._draw_floor, self._list_results, self._describe_learning)
        )

    async def status(self, request: Request) -> Response:
        latest, since = self._latest, self._last_order.tick
        while (news := self._news()).status["ticks"] < since:
            await asyncio.sleep(CATCH_UP_S)
        if "page" in request.query_params:
            latest.looked_s, latest.gave_last_status = time.monotonic(), latest.has_ended
        floor, status = news.scene.get("floor"), news.status
        waiting = status["waiting"] and wording.for_buttons(status["waiting"])
        return _json(
            {
                "now_s": time.monotonic(),
                "name": printable(latest.setup.config_path.stem),
                "status": status,
                "says": {
                    "doing": wording.doing(status),
                    "trouble": wording.trouble(status),
                    "waiting": waiting,
                },
                "verbs": latest.setup.verbs,
                "links": news.links,
                "cameras": latest.cameras,
                "has_table": latest.setup.has_table,
                "has_picture": latest.jpeg is not None,
                "floor": floor and describe_marks(floor, status),
            }
        )

    async def clock(self, request: Request) -> Response:
        return _json({"now_s": time.monotonic()})

    async def order(self, request: Request) -> Response:
        try:
            fields = msgspec.json.decode(await _body(request, MAX_ORDER_BYTES), type=dict[str, Any])
            # The `now_s` of the last answer that its sender had:
            seen_s = msgspec.convert(fields.pop("seen_s", None), float | None)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"That is not an order: {error}.") from error
        order = order_from_fields({key: it for key, it in fields.items() if it not in (None, "")}, SOURCE)

        async def give() -> Answer:
            if (
                seen_s is not None
                and seen_s < time.monotonic() - OLDEST_VIEW_S
                and not isinstance(order, HALTS)
            ):
                raise Refused(LATE)  # held up on bad Wi-Fi, it would start the robot by surprise
            return await run_in_threadpool(self._link.send, order, seen_s)

        answer = await (give() if isinstance(order, HALTS) else self._once.answer(request, give))
        return _json(
            {"now_s": time.monotonic(), "status": answer.status, "work": answer.work, "run": answer.run}
        )

    async def events(self, request: Request) -> Response:
        question = convert(dict(request.query_params), AskEvents, "events", from_text=True)
        return _json(await asyncio.wrap_future(self._waiters.submit(self._link.events, question)))

    async def history(self, request: Request) -> Response:
        if not self._latest.gave_last_status:
            return Response(await self._history.get(), media_type=JSON)
        await self._history.forget()
        afterwards = BackgroundTask(self._latest.gave_last_result.set)
        return Response(await self._history.get(), media_type=JSON, background=afterwards)

    def result_picture(self, request: Request) -> Response:
        """Only a name that the history itself holds leads to a file."""
        pictures = (Path(it["picture"]) for it in self._results() if "picture" in it)
        path = next((it for it in pictures if it.name == request.path_params["name"] and it.is_file()), None)
        if path is None:
            raise HTTPException(404, "The history has no such picture.")
        return FileResponse(path, media_type="image/png")

    async def picture(self, request: Request) -> Response:
        if self._latest.jpeg is None:
            raise HTTPException(404, "The camera has given no picture.")
        return Response(self._latest.jpeg, media_type="image/jpeg")

    def swept(self, request: Request) -> Response:
        floor = self._news().scene.get("floor")
        if not (floor and floor["camera"]):
            raise HTTPException(404, "No camera has placed a sweeper yet.")
        return Response(swept_in_picture(floor, self._latest.jpeg), media_type="image/jpeg")

    async def floor(self, request: Request) -> Response:
        return Response(await self._floor.get(), media_type=JSON)

    async def learning(self, request: Request) -> Response:
        return Response(await self._learning.get(), media_type=JSON)

    def download(self, request: Request) -> Response:
        return Response(encode_policy(self._policies.in_use()), media_type="application/octet-stream")

    async def upload(self, request: Request) -> Response:
        sealed, name = await _body(request, MAX_POLICY_BYTES), request.query_params.get("name", "")
        return await self._change(request, partial(self._policies.install, sealed, name))

    async def roll_back(self, request: Request) -> Response:
        return await self._change(request, partial(self._policies.roll_back, request.query_params.get("to")))

    async def _change(self, request: Request, change: Callable[[], dict[str, Any]]) -> Response:
        report = await self._once.answer(request, partial(run_in_threadpool, change))
        await self._learning.forget()
        return _json(report)

    def _draw_floor(self) -> bytes:
        news = self._news()
        if not (floor := news.scene.get("floor")):
            raise HTTPException(404, "This job makes no map.")
        return to_json(describe_floor(floor, news.status))

    def _results(self) -> list[dict[str, Any]]:
        return read_results(self._latest.setup.flash, self._latest.setup.job)

    def _list_results(self) -> bytes:
        results = [*map(wording.result_in_words, self._results()[:MOST_RESULTS])]
        return to_json({"job": self._latest.setup.job, "results": results})

    def _describe_learning(self) -> bytes:
        news, job = self._news(), self._latest.setup.job
        gains = {"learned": learned(news.status, news.scene), "record": record(job, self._results())}
        return to_json(self._policies.describe() | gains)

    def _news(self) -> News:
        news = self._latest.news
        if news is None or (time.monotonic() - news.at_s > SILENT_S and not self._latest.has_ended):
            raise NoAnswer("The controller is not answering. Check on the robot.")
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
