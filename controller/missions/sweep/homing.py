"""The way to the dock, whose last stretch the robot's own program drives, and the wait on it."""

import math

from trundle.controller.behaviours.dock import Docking
from trundle.controller.core.mission import Progress
from trundle.controller.failure import Code, Failure, GaveUp
from trundle.controller.geometry import length
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tick import is_fenced
from trundle.hal.interfaces import RobotReading

HOMING_LIMIT_S, LAST_BATTERY = 1500.0, 0.03
HAND_OVER_S, STRAYED_M = 75.0, 2.0
MOST_HAND_OVERS = 5
CHARGED, WORTH_GOING = 0.85, 0.4
STALLED_S = 1800.0  # without gaining a hundredth
NO_DOCK = Failure(Code.DOCK, "The dock was not found. Carry the robot to it.")
NO_CHARGE = Failure(
    Code.BATTERY, "The battery does not charge. Check the dock's power and contacts, and start again."
)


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


class Homing:
    """By the map and by the robot's own program in turn, until it docks. Each method may raise GaveUp."""

    def __init__(self) -> None:
        self.docking, self.hand_overs = Docking(), 0
        self._hand_over: HandOver | None = None
        self._driven_s = 0.0

    def drive_on(self, reading: RobotReading, elapsed_s: float) -> None:
        self._driven_s += elapsed_s
        if self._driven_s > HOMING_LIMIT_S or is_below(reading, LAST_BATTERY):
            raise GaveUp(*NO_DOCK)

    def hand_over(self, sweeper: Sweeper) -> None:
        self.docking, self.hand_overs, self._hand_over = Docking(), self.hand_overs + 1, HandOver(sweeper)

    def must_take_back(self, progress: Progress, elapsed_s: float) -> bool:
        failed = bool(progress.failure or (self._hand_over and self._hand_over.has_failed(elapsed_s)))
        if failed and self.hand_overs >= MOST_HAND_OVERS:
            raise GaveUp(*(progress.failure or NO_DOCK))
        return failed


class Charge:
    def __init__(self) -> None:
        self._battery, self._rose_s = -math.inf, 0.0

    def is_over(self, reading: RobotReading, now_s: float) -> bool:
        """Raises GaveUp."""
        if (battery := reading.battery or 0.0) > self._battery + 0.01:
            self._battery, self._rose_s = battery, now_s
        stalled = now_s - self._rose_s > STALLED_S
        if stalled and is_below(reading, WORTH_GOING):
            raise GaveUp(*NO_CHARGE)
        return stalled or not is_below(reading, CHARGED)


def is_below(reading: RobotReading, share: float) -> bool:
    return reading.battery is not None and reading.battery < share
