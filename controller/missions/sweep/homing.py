"""The last stretch, which the robot's own program drives, and the wait on the dock."""

import math

from trundle.controller.geometry import length
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tick import is_fenced
from trundle.hal.interfaces import RobotReading

HAND_OVER_S, STRAYED_M = 75.0, 2.0
MOST_HAND_OVERS = 5
CHARGED, WORTH_GOING = 0.85, 0.4
STALLED_S = 1800.0  # without gaining a hundredth


class HandOver:
    """A robot that does not see its dock wanders off, and knows nothing of no-go zones."""

    def __init__(self, sweeper: Sweeper) -> None:
        raw = sweeper.locator.raw
        self._sweeper, self._x_m, self._y_m, self._for_s = sweeper, raw.x_m, raw.y_m, 0.0

    def has_failed(self, elapsed_s: float) -> bool:
        sweeper, raw, self._for_s = self._sweeper, self._sweeper.locator.raw, self._for_s + elapsed_s
        away_m = length(raw.x_m - self._x_m, raw.y_m - self._y_m)
        fenced = not sweeper.reflex.feel.near_dock and is_fenced(sweeper.spec, sweeper.grid, sweeper.locator)
        return self._for_s > HAND_OVER_S or away_m > STRAYED_M or fenced


class Charge:
    def __init__(self) -> None:
        self._battery, self._rose_s = -math.inf, 0.0

    def has_stalled(self, battery: float, now_s: float) -> bool:
        if battery > self._battery + 0.01:
            self._battery, self._rose_s = battery, now_s
        return now_s - self._rose_s > STALLED_S


def is_below(reading: RobotReading, share: float) -> bool:
    return reading.battery is not None and reading.battery < share
