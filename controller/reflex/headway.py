"""Whether a robot that no camera sees is getting anywhere. Counts alone do not show it: wheels can spin.

Its caster does, if it has one that reports. Otherwise, any change in what its other sensors feel does.
When there has been neither for a while, the robot is given a *probe* to drive, which must bring one.
"""

import math
from typing import NamedTuple

from trundle.controller.geometry import clip
from trundle.controller.reflex.feel import Feel
from trundle.hal.interfaces import Drive, RobotReading, Surroundings

STALLED_S = 5.0
CASTER_DOUBT_M, CASTER_LIMIT_M = 2.0, 4.0  # forwards; it may not report in a curve
DOCKING_LIMIT_S = 45.0
DOUBT_S = 45.0
OPEN_FLOOR_M = 14.0  # or twice the longest stretch of it that has come to an end
STRAIGHT_RAD, LOOK_RAD = 0.5, 2.0
FAR_M, CHANGE_M = 0.5, 0.08
LASTING_S = 0.15  # a stray range or light is gone by then
LIGHT_AT_FAR, LIGHT_CHANGE = 30.0, 2.0
# What is counted is compared with what was commanded, over this much of the latter.
WINDOW_M, WINDOW_RAD = 0.8, 6.0
LEAST_SHARE, MOST_SHARE, STRIKES = 0.2, 2.5, 2
BEACHED = "The wheels turn, but the robot does not move. Lift it off whatever it has ridden up on."


class Probe(NamedTuple):
    forward: bool  # or else turn on the spot


class _Ledger:
    def __init__(self, window: float, complaint: str) -> None:
        self._window, self._complaint = window, complaint
        self._told = self._counted = 0.0
        self._strikes = 0

    def complaint(self, told: float, counted: float) -> str | None:
        self._told += abs(told)
        self._counted += math.copysign(1.0, told) * counted if told else 0.0
        if self._told >= self._window:
            sound = LEAST_SHARE <= self._counted / self._told <= MOST_SHARE
            self._told, self._counted, self._strikes = 0.0, 0.0, 0 if sound else self._strikes + 1
        return self._complaint if self._strikes >= STRIKES else None


class Headway:
    """Made anew whenever the robot sets off."""

    def __init__(self, wheel_base_m: float) -> None:
        self.probe: Probe | None = None
        self._wheel_base_m = wheel_base_m
        remedy = "Free the wheel, or check its encoder."
        self._wheels = [
            _Ledger(WINDOW_M, f"The {side} wheel is not counted as turning as it is told. {remedy}")
            for side in ("left", "right")
        ]
        self._gyro = _Ledger(
            WINDOW_RAD, "The gyro does not show the wheels' turns. Free the robot, or check it."
        )
        self._stalled_s = 0.0
        self._open_floor_m = OPEN_FLOOR_M
        self._around = Surroundings()  # at the last evidence
        self._differed_s = 0.0
        self.unfelt_s = self._forward_m = self._straight_m = self._bent_rad = self._looked_rad = 0.0

    def complaint(
        self, reading: RobotReading, feel: Feel, rolled_m: tuple[float, float], applied: Drive
    ) -> str | None:
        self._stalled_s = self._stalled_s + feel.elapsed_s if feel.stalled else 0.0
        if self._stalled_s > STALLED_S:
            return f"A wheel has been stalled for {STALLED_S:.0f} s. Free the robot, and start again."
        told_m, told_rad = applied.speed_m_s * feel.elapsed_s, applied.turn_rad_s * feel.elapsed_s
        round_m = told_rad * self._wheel_base_m / 2
        return (
            self._wheels[0].complaint(told_m - round_m, rolled_m[0])
            or self._wheels[1].complaint(told_m + round_m, rolled_m[1])
            or (None if reading.gyro_rad is None else self._gyro.complaint(told_rad, feel.turned_rad))
            or self._beached(reading, feel)
        )

    def docking_complaint(self, reading: RobotReading, feel: Feel) -> str | None:
        """The robot drives itself, so it takes no probe. A bumper alone may feel nothing for long."""
        can_tell = reading.advancing is not None or reading.around.light or reading.around.ranges_m
        still = can_tell and not self._shows_movement(reading, feel)
        self.unfelt_s = self.unfelt_s + feel.elapsed_s if still else 0.0
        if self.unfelt_s > DOCKING_LIMIT_S:
            return "The robot is stuck on its way to the dock. Carry it there."
        return None

    def _shows_movement(self, reading: RobotReading, feel: Feel) -> bool:
        if reading.advancing is not None:
            return reading.advancing
        old, new = self._around, reading.around
        self._differed_s = self._differed_s + feel.elapsed_s if _look_different(old, new) else 0.0
        touched = (old.bumps, old.cliffs, old.virtual_wall) != (new.bumps, new.cliffs, new.virtual_wall)
        shown = touched or self._differed_s > LASTING_S
        if shown:
            self._around, self._differed_s = new._replace(ranges_m=new.ranges_m or old.ranges_m), 0.0
        return shown

    def _beached(self, reading: RobotReading, feel: Feel) -> str | None:
        if self._shows_movement(reading, feel):
            self._open_floor_m = max(self._open_floor_m, 2.0 * self._straight_m)
            self.unfelt_s = self._forward_m = self._straight_m = self._bent_rad = self._looked_rad = 0.0
            self.probe = None
            return None
        self.unfelt_s += feel.elapsed_s
        self._forward_m += max(0.0, feel.forward_m)
        if reading.advancing is not None:
            self.probe = Probe(forward=True) if self._forward_m > CASTER_DOUBT_M else None
            return (
                f"{BEACHED} If it is free, clean its front caster."
                if self._forward_m > CASTER_LIMIT_M
                else None
            )
        self._straight_m, self._bent_rad = self._straight_m + feel.forward_m, self._bent_rad + feel.turned_rad
        if abs(self._bent_rad) > STRAIGHT_RAD and not self.probe:  # unequal wheels bend a probe too
            self._straight_m = self._bent_rad = 0.0
        if _senses_something(self._around):  # so a turn must change it, even along a wall of any length
            if self.unfelt_s > DOUBT_S:
                self.probe, self._looked_rad = Probe(forward=False), self._looked_rad + abs(feel.turned_rad)
            return BEACHED if self._looked_rad > LOOK_RAD else None
        if self.unfelt_s > DOUBT_S:
            self.probe = Probe(forward=True)
        if self._straight_m > self._open_floor_m:
            return (
                f"The wheels have counted {self._straight_m:.0f} m, and no sensor has felt anything. "
                "Lift the robot off whatever it has ridden up on, or give it a smaller floor."
            )
        return None


def _senses_something(around: Surroundings) -> bool:
    near = min(around.ranges_m or [math.inf]) < FAR_M - CHANGE_M
    return near or max(around.light or [0]) > 2 * LIGHT_CHANGE * LIGHT_AT_FAR


def _look_different(old: Surroundings, new: Surroundings) -> bool:
    """By more than noise can."""
    if new.ranges_m and any(
        abs(clip(then_m, 0.0, FAR_M) - clip(now_m, 0.0, FAR_M)) > CHANGE_M
        for then_m, now_m in zip(old.ranges_m or [FAR_M] * 3, new.ranges_m, strict=True)
    ):
        return True
    if new.light and old.light is None:
        return True
    return any(
        max(then, now) + LIGHT_AT_FAR > LIGHT_CHANGE * (min(then, now) + LIGHT_AT_FAR)
        for then, now in zip(old.light or (), new.light or (), strict=False)
    )
