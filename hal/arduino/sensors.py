"""Bump switches and range sensors on the motor board's pins."""

import itertools
import math
from typing import NamedTuple

from trundle.hal.arduino import codec
from trundle.hal.interfaces import Surroundings

NEAREST_M, FARTHEST_M = 0.10, 0.80  # of a Sharp GP2D12
SONAR_FARTHEST_M = 3.0
LOOK_EVERY_M, LOOK_EVERY_S = 0.3, 1.0  # of a wheel's travel, and at rest
MOVED_M = 0.01  # after which pinged ranges are no longer true
MUTE_S = 10.0  # a sonar that gave no echo cost a second, and is not asked again for this long


class Wiring(NamedTuple):
    """Pins run from left to right. One bump pin stands for both sides."""

    bump_pins: tuple[int, ...] = ()
    pressed_level: int = 0
    range_pins: tuple[int, ...] = ()  # none, or three
    sonar: bool = False
    inset_m: float = 0.0  # from the body's edge in to the range sensors


NO_SENSORS = Wiring()


def infrared_m(level: int) -> float:
    range_m = 67.87 / (level - 3) - 0.04 if level > 3 else math.inf
    return max(NEAREST_M, range_m) if range_m <= FARTHEST_M else math.inf


def sonar_m(centimetres: int) -> float:
    return centimetres / 100 if 0 < centimetres <= 100 * SONAR_FARTHEST_M else math.inf


class Sensors:
    """Says what to ask in each batch of requests, and keeps the answers.

    A ping with no echo freezes the board for a second, deaf to any stop. So sonars are pinged only in a
    look, for which the driver cuts the motors.
    """

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._unready = [request for pin in wiring.bump_pins for request in codec.pull_up(pin)]
        # A board that restarts forgets its pull-ups. Making a pin an input again would clear one.
        self._chores = itertools.cycle(self._unready[1::2])
        self._values: dict[bytes, int] = {}
        self._switches = [codec.ask_pin(b"d", pin) for pin in wiring.bump_pins]
        self._rangers = [codec.ask_pin(b"p" if wiring.sonar else b"a", pin) for pin in wiring.range_pins]
        self._polled = self._switches + ([] if wiring.sonar else self._rangers)
        self.pings: list[bytes] = []  # still to be answered in this look
        self._muted_until_s = dict.fromkeys(self._rangers, -math.inf)
        self._looked_s = -math.inf
        self._rolled_m = math.inf  # since the last look

    def rolled(self, metres: float) -> None:
        self._rolled_m += metres

    def plan_look(self, at_rest: bool, now_s: float) -> None:
        due = self._rolled_m >= LOOK_EVERY_M or (at_rest and now_s - self._looked_s >= LOOK_EVERY_S)
        if self._wiring.sonar and due and not self.pings:
            self.pings = [ping for ping in self._rangers if now_s >= self._muted_until_s[ping]]
            self._looked_s, self._rolled_m = now_s, 0.0

    def requests(self) -> list[bytes]:
        """For a new batch."""
        for request in self._polled:
            self._values.pop(request, None)
        return [*(self._unready[:1] or itertools.islice(self._chores, 1)), *self._polled]

    def take(self, request: bytes, line: bytes, now_s: float) -> None:
        if request in self.pings:
            self.pings.remove(request)
            self._values[request], self._rolled_m = int(line) if line.isdigit() else 0, 0.0
            if self._values[request] == 0:
                self._muted_until_s[request] = now_s + MUTE_S
        elif request in self._polled:
            if line in (b"0", b"1") or (line.isdigit() and request not in self._switches):
                self._values[request] = int(line)
        elif self._unready[:1] == [request] and line == codec.OK:
            del self._unready[0]

    def around(self) -> Surroundings | None:
        """None if an answer of this batch is missing or damaged."""
        if self._unready or any(request not in self._values for request in self._polled):
            return None
        pressed = [self._values[it] == self._wiring.pressed_level for it in self._switches] or [False]
        return Surroundings((pressed[0], pressed[-1]), self._ranges_m())

    def _ranges_m(self) -> tuple[float, float, float] | None:
        wiring = self._wiring
        if not self._rangers or (wiring.sonar and (self.pings or self._rolled_m > MOVED_M)):
            return None
        convert = sonar_m if wiring.sonar else infrared_m
        left, front, right = (max(0.0, convert(self._values[it]) - wiring.inset_m) for it in self._rangers)
        return left, front, right
