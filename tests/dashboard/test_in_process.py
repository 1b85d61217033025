"""The API in this process, without a controller."""

import asyncio
import threading
import time
from pathlib import Path

import httpx

from trundle.controller.core.orders import Answer
from trundle.tools.dashboard import api
from trundle.tools.dashboard.latest import Latest
from trundle.tools.dashboard.messages import News, Setup


def browser():
    latest = Latest(Setup(Path("robot.toml"), Path("robot.flash"), "sweep", "token", lan=False))
    latest.take(News(time.monotonic() + 60, {}, {}, {"floor": {"png": "map"}}))
    transport, headers = httpx.ASGITransport(api.make_app(latest, None)), {"Authorization": "Bearer token"}
    return httpx.AsyncClient(transport=transport, headers=headers, base_url="http://localhost")


def test_of_orders_from_an_old_view_only_a_stop_is_passed_on(monkeypatch):
    verbs, seen_s = [], time.monotonic() - api.OLDEST_VIEW_S
    monkeypatch.setattr(
        api.LocalLink, "send", lambda _, order, at_s: verbs.append(order.verb()) or Answer(None, {})
    )

    async def visit():
        async with browser() as http:
            return [
                await http.post("/api/orders", json={"verb": it, "seen_s": seen_s})
                for it in ("start", "stop")
            ]

    assert ([it.status_code for it in asyncio.run(visit())], verbs) == ([409, 200], ["stop"])


def test_viewers_share_one_drawing_of_the_map_and_a_stop_does_not_wait_for_it(monkeypatch):
    drawing, stopped, drawn = threading.Event(), threading.Event(), []

    def draw_until_stopped(floor, status):
        drawing.set()
        drawn.append(stopped.wait(10))
        return floor

    monkeypatch.setattr(api, "describe_floor", draw_until_stopped)
    monkeypatch.setattr(api.LocalLink, "send", lambda *given: stopped.set() or Answer(None, {}))
    monkeypatch.setattr("trundle.tools.dashboard.shared.FRESH_S", 60)

    async def visit():
        async with browser() as http:
            viewers = asyncio.gather(*(http.get("/api/floor") for _ in range(60)))
            await asyncio.to_thread(drawing.wait)
            assert (await http.post("/api/orders", json={"verb": "stop"})).status_code == 200
            return [answer.json() for answer in await viewers]

    assert asyncio.run(visit()) == [{"png": "map"}] * 60
    assert drawn == [True]
