"""`connect`, and the work that its orders give."""

import contextlib
import math
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

import msgspec

from trundle.controller.core.orders import Answer, Order
from trundle.controller.core.work import DONE, Event
from trundle.hal.addresses import dashboard_url
from trundle.hal.errors import BadInput
from trundle.tools.client.local import LocalLink
from trundle.tools.client.status import Status
from trundle.tools.errors import NoAnswer, Refused, RobotError, StillWorking, WorkFailed
from trundle.tools.orders import order_from_fields
from trundle.tools.running.journal import LONGEST_WAIT_S, AskEvents, Events

BOOT_S = 10.0
Polygon = Sequence[Sequence[float]]


class Link(Protocol):
    def send(self, order: Order) -> Answer:
        """Raises Refused and NoAnswer."""

    def events(self, question: AskEvents) -> Events: ...

    def history(self) -> tuple[str, list[dict[str, Any]]]:
        """The job, and its results."""


def link_to(where: str | os.PathLike[str]) -> Link:
    if isinstance(where, str) and (url := dashboard_url(where)):
        from trundle.tools.client.web import WebLink

        return WebLink(url)
    return LocalLink(Path(where).absolute())  # a script may change its folder


def connect(where: str | os.PathLike[str]) -> "Client":
    """To the controller that runs this config, or that has its dashboard at this address."""
    return Client(link_to(where), "a script").booted()


class Work:
    def __init__(self, link: Link, run: str, id: int) -> None:
        self.id, self._link, self._run = id, link, run
        self._event: Event | None = None

    def __repr__(self) -> str:
        return f"<Work {self.id}: {self._event.outcome if self._event else 'not known to have ended'}>"

    def poll(self, wait_s: float = 0.0) -> Event | None:
        """How it ended, if it has."""
        if self._event is None:
            news = self._link.events(AskEvents(work=self.id, wait_s=wait_s))
            if news.run != self._run:
                raise NoAnswer(
                    f"The controller has restarted, and work {self.id} is no more. Check on the robot."
                )
            if not news.events and self.id not in news.open_work:
                raise NoAnswer(
                    f"The controller knows of no work {self.id}, or has forgotten it. Check the id."
                )
            self._event = next(iter(news.events), None)
        return self._event

    def wait(self, timeout_s: float | None = None) -> Event:
        """Returns when it is done. Raises WorkFailed, StillWorking or NoAnswer."""
        until_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        while not (event := self.poll(_slice_s(until_s))):
            if time.monotonic() >= until_s:
                raise StillWorking(f"Work {self.id} has not ended in {timeout_s:g} s. Wait on, or cancel it.")
        if event.outcome != DONE:
            raise WorkFailed(event)
        return event

    def cancel(self) -> None:
        """Other work goes on. It does nothing to work that has ended."""
        if self.poll() is None:
            try:
                self._link.send(order_from_fields({"verb": "cancel", "work": self.id}, "its sender"))
            except Refused:
                if self.poll() is None:
                    raise


class Client:
    """A `with` block that ends in an exception cancels the work that it gave."""

    def __init__(self, link: Link, source: str, robot: str | None = None) -> None:
        self._link, self._source, self._robot = link, source, robot
        self._given: list[Work] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind and not (kind is SystemExit and getattr(details[0], "code", 1) in (0, None)):
            for work in reversed(self._given):  # so that the robot sets off for none of them
                with contextlib.suppress(RobotError):
                    work.cancel()

    def robot(self, name: str) -> "Client":
        """One of several, with the same methods. Its work counts as given by this client."""
        one = Client(self._link, self._source, name)
        one._given = self._given
        one.status()  # which refuses an unknown name
        return one

    def booted(self) -> Self:
        """Gives the devices a while to be heard."""
        until_s = time.monotonic() + BOOT_S
        while self.status().state == "booting" and time.monotonic() < until_s:
            time.sleep(0.05)
        return self

    def send(self, order: Order) -> tuple[Status, Work | None]:
        answer = self._link.send(order)
        work = Work(self._link, answer.run, answer.work) if answer.work else None
        self._given[:] = [it for it in (*self._given, work) if it and it.id in answer.status["open_work"]]
        return Status.of(answer.status.get("robots", {}).get(self._robot, answer.status)), work

    def order(self, verb: str, **fields: Any) -> Work | None:
        """Any order, with the fields that it has in the HTTP API."""
        return self._order(verb, **fields)[1]

    def goto(
        self,
        x: float | str,
        y: float | None = None,
        heading_deg: float | None = None,
        *,
        metres: bool = False,
        camera: str | None = None,
    ) -> Work:
        """To a point, or to the place that `x` names."""
        where = {"place": x} if isinstance(x, str) and y is None else {"point": (x, y)}
        return self._work("goto", **where, heading_deg=heading_deg, metres=metres, camera=camera)

    def patrol(self, *stops: str | Sequence[float], laps: int | None = None) -> Work:
        return self._work("patrol", stops=stops, laps=laps)

    def start(self, *rooms: str) -> Work:
        return self._work("start", rooms=rooms)

    def dock(self) -> Work:
        return self._work("dock")

    def survey(self) -> Work:
        return self._work("survey")

    def status(self) -> Status:
        return self._order("status")[0]

    def pause(self) -> Status:
        return self._order("pause")[0]

    def stop(self) -> Status:
        return self._order("stop")[0]

    def reset(self) -> Status:
        self._order("reset")
        return self.booted().status()

    def confirm(self, camera: str | None = None) -> None:
        self._order("confirm", camera=camera)

    def commission(self, camera: str | None = None) -> None:
        self._order("commission", camera=camera)

    def set_place(
        self, name: str, x: float | None = None, y: float | None = None, heading_deg: float | None = None
    ) -> None:
        """Without a point, where the robot stands."""
        self._order(
            "place", name=name, point=None if x is None and y is None else (x, y), heading_deg=heading_deg
        )

    def forget_place(self, name: str) -> None:
        self._order("forget", name=name)

    def absent(self, name: str) -> None:
        self._order("absent", name=name)

    def name_room(self, room: str, name: str) -> None:
        self._order("name", room=room, name=name)

    def keep_out(self, polygons_px: Sequence[Polygon], camera: str | None = None) -> None:
        self._order("keep_out", polygons_px=polygons_px, camera=camera)

    def no_go(self, zones_m: Sequence[Polygon]) -> None:
        self._order("no_go", zones_m=zones_m)

    def work(self, id: int) -> Work:
        """Whoever gave it, in this run of the controller."""
        return Work(self._link, self._link.events(AskEvents()).run, id)

    def events(self, timeout_s: float | None = None) -> Iterator[Event]:
        """Each ending of anyone's work, from this call on."""
        until_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        return self._events_after(self._link.events(AskEvents()), until_s)

    def history(self) -> list[dict[str, Any]]:
        return self._link.history()[1]

    def _events_after(self, news: Events, until_s: float) -> Iterator[Event]:
        while True:
            before, news = news, self._link.events(AskEvents(news.count, wait_s=_slice_s(until_s)))
            if news.run != before.run or news.count - before.count > len(news.events):
                raise NoAnswer(
                    "Events were missed: the controller has restarted, or they were read too late."
                )
            yield from news.events
            if time.monotonic() >= until_s:
                return

    def _order(self, verb: str, **fields: Any) -> tuple[Status, Work | None]:
        given = {key: value for key, value in ({"robot": self._robot} | fields).items() if value is not None}
        return self.send(
            order_from_fields(msgspec.to_builtins(given, enc_hook=_plain) | {"verb": verb}, self._source)
        )

    def _work(self, verb: str, **fields: Any) -> Work:
        work = self.order(verb, **fields)
        assert work
        return work


def _slice_s(until_s: float) -> float:
    return min(LONGEST_WAIT_S, max(0.0, until_s - time.monotonic()))


def _plain(value: Any) -> Any:
    """Scripts compute their targets with NumPy."""
    if not hasattr(value, "tolist"):
        raise BadInput(f"An order cannot hold a {type(value).__name__}. Give numbers, text or lists.")
    return value.tolist()
