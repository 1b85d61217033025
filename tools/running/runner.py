"""Turns a controller's loop: feeds it orders, and shows each tick to whoever watches."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import Loop
from trundle.controller.core.orders import HALTS, Order, Refused, ShutDown
from trundle.controller.core.states import BUSY, State
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Camera
from trundle.tools.config import Config
from trundle.tools.missions import Watcher
from trundle.tools.running.answers import Answers
from trundle.tools.running.channel import EVIDENCE_S, OrderQueue
from trundle.tools.store.flash_sync import FlashSync

TIME_LIMIT = "--for"


class Watched(NamedTuple):
    """A run that is about to tick."""

    config_path: Path
    config: Config
    controller: Controller
    camera: Camera | None
    status: Callable[[], dict[str, Any]]


Onlooker = Callable[[Watched], AbstractContextManager[Watcher]]


class Runner:
    def __init__(
        self,
        loop: Loop,
        queue: OrderQueue,
        for_s: float,
        watchers: Sequence[Watcher],
        flash: FlashSync,
    ) -> None:
        self._loop, self._flash, controller = loop, flash, loop.controller
        self._answers = Answers(
            controller, self.status, lambda now_s: flash.save_site(controller.mission, now_s)
        )
        self._watchers = watchers
        self._controller, self._queue = controller, queue
        self._end_s = self._loop.clock.now_s() + for_s
        self._last_state = self._controller.state  # before shutting down
        self._stopped_by: str | None = None
        self._undone: str | None = None

    def serve(self) -> None:
        """Obey orders until one of them, or the time limit, ends the run."""
        self._flash.create().result()
        while self._controller.state is not State.SHUT_DOWN:
            self._tick()

    def do(self, work: Sequence[Order]) -> None:
        """Check the work against the booted devices, and only then make the image and do it."""
        controller = self._controller
        if not self._wait_for(lambda: True):
            return
        try:
            for order in work:
                controller.check(order)
        except Refused as error:
            raise BadInput(str(error)) from error
        prepared = self._flash.create()
        while self._wait_for(prepared.done):
            prepared.result()
            refusal = self._tick(work)
            if refusal is None:
                self._finish()
                return
            if controller.state is not State.BOOTING:  # a device that went quiet for a moment is waited for
                self._undone = refusal
                return

    def come_to_rest(self) -> None:
        """Tick on until the robot is seen to stand, and every order is answered."""
        controller = self._controller
        self._queue.append((ShutDown("the end of the run"), None))
        state, stopped_by, until_s = self._last_state, self._stopped_by, self._loop.clock.now_s() + EVIDENCE_S
        while self._answers.pending or (
            controller.standstill.in_doubt and self._loop.clock.now_s() < until_s
        ):
            self._tick()
        self._last_state, self._stopped_by = state, stopped_by

    @property
    def undone(self) -> str | None:
        """Why the work was not done. The time limit is no failure."""
        return None if self._stopped_by == TIME_LIMIT else self._undone

    def status(self) -> dict[str, Any]:
        own = {
            "flash_error": self._flash.trouble,
            "ticks": self._loop.ticks,
            "overruns": self._loop.overruns,
        }
        return self._controller.status().flat() | own

    def report(self) -> dict[str, Any]:
        return self.status() | {"state": State.FAULT if self._controller.fault else self._last_state}

    def _wait_for(self, ready: Callable[[], bool]) -> bool:
        """Tick until that holds and the devices are heard. False if the work must not begin after all."""
        while self._stopped_by is None and self._controller.state is not State.FAULT:
            if self._controller.state is not State.BOOTING and ready():
                return True
            self._tick()
        self._undone = self._stopped_by and f"Stopped by {self._stopped_by}."
        return False

    def _finish(self) -> None:
        controller = self._controller
        while controller.state in BUSY:
            self._tick()
        cut_short = None if controller.state is State.IDLE else "The work was cut short."
        self._undone = controller.failure or cut_short

    def _on_own_clock(self, order: Order) -> Order:
        """A sender's deadline is in real time, and the loop's clock may be virtual."""
        left_s = order.expires_s - time.monotonic()
        return msgspec.structs.replace(order, expires_s=self._loop.clock.now_s() + left_s)

    def _tick(self, own_orders: Sequence[Order] = ()) -> str | None:
        """Returns the first refusal of its own orders. They go first, so that a stop among the rest wins."""
        self._loop.wait()
        if self._loop.clock.now_s() >= self._end_s:
            self._queue.append((ShutDown(TIME_LIMIT), None))
        waiting, orders = [], [*own_orders]
        for _ in range(len(self._queue)):
            waiting.append(self._queue.popleft())
            orders.append(self._on_own_clock(waiting[-1][0]))
        inputs, outputs = self._loop.tick(orders)
        refusals = outputs.refusals[len(inputs.orders) - len(own_orders) - len(waiting) :]
        # At rest the controller has nothing to stop, but work that has yet to begin must heed these too.
        for order in (*inputs.orders, *outputs.heard):
            if isinstance(order, (*HALTS, ShutDown)):
                self._stopped_by = order.source
        if self._controller.state is not State.SHUT_DOWN:
            self._last_state = self._controller.state
        for watcher in self._watchers:
            watcher(inputs, outputs)
        # After the watchers, so that whoever is answered finds none of them behind.
        for at, (order, answer) in enumerate(waiting, len(inputs.orders) - len(waiting)):
            if answer:
                self._answers.owe(order, outputs.refusals[at], outputs.work[at], answer, inputs.now_s)
        if self._answers.pending:
            self._answers.give(inputs.now_s)
        return next(filter(None, refusals[: len(own_orders)]), None) if own_orders else None
