"""How each piece of work of this run ended, for whoever waits. A status holds only the last few."""

import math
import secrets
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta

from trundle.controller.core.orders import HALTS
from trundle.controller.core.work import Event

if TYPE_CHECKING:  # a sender imports this module, and a stop must be quick
    from trundle.controller.core.controller import Inputs, Outputs

MOST_EVENTS = 4096
LONGEST_WAIT_S = 1.0


class AskEvents(msgspec.Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    after: Annotated[int, Meta(ge=0)] | None = None  # an earlier `count`; None: from now on
    work: int | None = None  # or else that of this work, however long ago it ended
    wait_s: Annotated[float, Meta(ge=0.0, le=LONGEST_WAIT_S)] = 0.0  # for there to be one


class Events(msgspec.Struct, frozen=True):
    run: str
    count: int  # of this run's events so far
    events: list[Event]
    open_work: list[int]


class Journal:
    def __init__(self) -> None:
        self.run = secrets.token_hex(8)
        self.halted_s = -math.inf  # the last stop or pause from anyone, on the real clock
        self._events: deque[Event] = deque(maxlen=MOST_EVENTS)
        self._open: set[int] = set()
        self._count, self._changed = 0, threading.Condition()

    def after_tick(self, inputs: "Inputs", outputs: "Outputs") -> None:
        for order in (*inputs.orders, *outputs.heard):
            if isinstance(order, HALTS):
                self.halted_s = time.monotonic()
        if outputs.events or any(outputs.work):
            with self._changed:
                self._open = {*self._open, *filter(None, outputs.work)} - {it.work for it in outputs.events}
                self._events += outputs.events
                self._count += len(outputs.events)
                self._changed.notify_all()

    def answer(self, question: AskEvents) -> Events:
        work = question.work
        with self._changed:
            after = self._count if question.after is None else question.after
            self._changed.wait_for(
                lambda: self._count > after if work is None else work not in self._open, question.wait_s
            )
            count, events, open_work = self._count, list(self._events), sorted(self._open)
        if work is None:
            return Events(self.run, count, events[max(0, len(events) - count + after) :], open_work)
        return Events(self.run, count, [it for it in events if it.work == work], open_work)
