"""Running emulated devices in the controller's own thread."""

from collections.abc import Sequence
from typing import Protocol

from trundle.hal.interfaces import Clock
from trundle.sim.emulators.wire import STEP_S


class Server(Protocol):
    def serve(self, now_s: float) -> None: ...


class ServingClock:
    """The servers run while the controller sleeps. So bytes cross real ports even in virtual time."""

    def __init__(self, clock: Clock, servers: Sequence[Server], step_s: float = STEP_S) -> None:
        self._clock, self._servers, self._step_s = clock, servers, step_s

    def now_s(self) -> float:
        return self._clock.now_s()

    def sleep_until(self, time_s: float) -> None:
        while True:
            now_s = self._clock.now_s()
            for server in self._servers:
                server.serve(now_s)
            if now_s >= time_s:
                return
            self._clock.sleep_until(min(time_s, now_s + self._step_s))
