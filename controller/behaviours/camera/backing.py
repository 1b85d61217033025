"""Backing into view: slowly, briefly, and only along the way that the robot has just come."""

from collections import deque

from trundle.controller.learning.actions import SLOW_M_S
from trundle.hal.interfaces import Drive

LONGEST_M = 0.3  # twice what the robot covers between vanishing and stopping
LONGEST_S = 5.0
TICKS = 150


class Trail:
    def __init__(self) -> None:
        self._steps: deque[tuple[float, float, float]] = deque(maxlen=TICKS)  # speed, turn rate, seconds
        self._backed_m = self._backed_s = 0.0

    def lay(self, applied: Drive, elapsed_s: float) -> None:
        if applied.speed_m_s >= 0.0 and (applied.speed_m_s or applied.turn_rad_s):
            self._steps.append((applied.speed_m_s, applied.turn_rad_s, elapsed_s))

    def clear(self) -> None:
        self._steps.clear()
        self._backed_m = self._backed_s = 0.0

    def back(self, elapsed_s: float) -> tuple[float, float] | None:
        """The speed and turn rate that undo the next piece of the trail; None once the limits are reached."""
        if not self._steps or self._backed_m >= LONGEST_M or self._backed_s >= LONGEST_S:
            return None
        speed_m_s, turn_rad_s, left_s = self._steps.pop()
        pace = SLOW_M_S / max(SLOW_M_S, speed_m_s)
        if (left_s := left_s - pace * elapsed_s) > 0.5 * pace * elapsed_s:
            self._steps.append((speed_m_s, turn_rad_s, left_s))
        self._backed_m += pace * speed_m_s * elapsed_s
        self._backed_s += elapsed_s
        return -pace * speed_m_s, -pace * turn_rad_s
