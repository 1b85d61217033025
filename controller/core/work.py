"""Each piece of work that an order gives has an id, and ends in one event."""

from collections import deque

import msgspec

from trundle.controller.failure import Failure

DONE = "done"
RECENT_EVENTS = 8


class Event(msgspec.Struct, frozen=True):
    work: int
    verb: str
    outcome: str  # DONE, or a failure's code
    why: str | None = None


class Ids:
    """The robots of one run draw on the same ones."""

    def __init__(self) -> None:
        self._last = 0

    def draw(self) -> int:
        self._last += 1
        return self._last


class Ledger:
    def __init__(self, ids: Ids) -> None:
        self.open: dict[int, str] = {}  # the verb of each id, oldest first
        self.recent: deque[Event] = deque(maxlen=RECENT_EVENTS)
        self._fresh: list[Event] = []
        self._ids = ids

    def begin(self, verb: str) -> int:
        work = self._ids.draw()
        self.open[work] = verb
        return work

    def oldest(self, verb: str) -> int | None:
        return next((work for work, it in self.open.items() if it == verb), None)

    def turn_of(self, work: int) -> tuple[str, int]:
        """Its verb, and how many open pieces with that verb are older."""
        verb = self.open[work]
        return verb, sum(it == verb and other < work for other, it in self.open.items())

    def end_oldest(self, verb: str, failure: Failure | None) -> None:
        if work := self.oldest(verb):
            self.end(work, failure)

    def end_all(self, failure: Failure | None) -> None:
        for work in list(self.open):
            self.end(work, failure)

    def take_events(self) -> list[Event]:
        """Those since the last call."""
        fresh, self._fresh = self._fresh, []
        return fresh

    def end(self, work: int, failure: Failure | None) -> None:
        event = Event(work, self.open.pop(work), *(failure or (DONE,)))
        self._fresh.append(event)
        self.recent.append(event)
