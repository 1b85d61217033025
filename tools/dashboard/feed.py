"""The controller's side of the pipe. The tick only takes copies, however many browsers are looking.

A thread sends them, and where the dashboard is slow or frozen, newer ones replace those not yet sent.
"""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.core.orders import AskStatus
from trundle.controller.core.states import State
from trundle.tools.dashboard.last_order import LastOrder
from trundle.tools.dashboard.messages import Learned, Message, News, Picture
from trundle.tools.running.link_health import LinkHealth
from trundle.tools.running.runner import Watched

NEWS_EVERY_S, PICTURE_EVERY_S, POLICY_EVERY_S = 0.09, 0.3, 1.0
MOST_LOAD = 0.01  # of the tick's thread, for each kind of copy: a large map is copied less often
LONGEST_GAP_S = 1.0

log = logging.getLogger(__name__)


class Feed:
    def __init__(self, run: Watched, last_order: LastOrder) -> None:
        self._last_order = last_order
        self._run, self._links = run, LinkHealth(run.config)
        self._every_s: dict[Callable[[float], Message | None], float] = {
            self._learned: POLICY_EVERY_S,
            self._news: NEWS_EVERY_S,
        }
        if hasattr(run.camera, "preview"):
            self._every_s[self._picture] = PICTURE_EVERY_S
        self._due_s = dict.fromkeys(self._every_s, -math.inf)
        self._unsent: dict[type, Message] = {}
        self._wake, self._closing = threading.Event(), False
        self._jpeg: bytes | None = None
        self._now_s = 0.0

    def after_tick(self, inputs: Inputs, outputs: Outputs) -> None:
        self._links.note(inputs)
        self._now_s = inputs.now_s
        if any(not isinstance(order, AskStatus) for order in inputs.orders):
            self._last_order.tick, self._due_s[self._news] = self._run.status()["ticks"], -math.inf
        copy = min(self._due_s, key=self._due_s.__getitem__)  # at most one on any tick
        if time.monotonic() >= self._due_s[copy]:  # the tick's clock may be virtual
            began_s = time.thread_time()
            if message := copy(inputs.now_s):
                self._unsent[type(message)] = message
                self._wake.set()
            rest_s = min((time.thread_time() - began_s) / MOST_LOAD, LONGEST_GAP_S)
            self._due_s[copy] = time.monotonic() + max(self._every_s[copy], rest_s)

    def send_until_closed(self, pipe: Connection) -> None:
        try:
            while self._wake.wait():
                self._wake.clear()
                closing = self._closing
                for kind in list(self._unsent):
                    pipe.send(self._unsent.pop(kind))
                if closing:
                    return pipe.close()
        except OSError:
            if not self._closing:
                log.warning("The dashboard has ended, and the controller goes on. Use trundle send.")

    def close(self) -> None:
        """The last news says that the run has ended, which a robot at rest needed no tick for."""
        with contextlib.suppress(Exception):  # after a crash, the mission may be in no state to tell
            news = self._news(self._now_s)
            self._unsent[News] = news._replace(status=news.status | {"state": State.SHUT_DOWN})
        self._closing = True
        self._wake.set()

    def _news(self, now_s: float) -> News:
        return News(
            time.monotonic(),
            self._run.status(),
            self._links.report(now_s),
            self._run.controller.mission.scene(),
        )

    def _learned(self, now_s: float) -> Learned:
        job = self._run.controller.mission
        return Learned(job.snapshot()[0], job.updates)

    def _picture(self, now_s: float) -> Picture | None:
        before, self._jpeg = self._jpeg, getattr(self._run.camera, "preview")()  # noqa: B009 - few have it
        return Picture(self._jpeg) if self._jpeg and self._jpeg is not before else None
