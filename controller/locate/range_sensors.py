"""Ranges, from range sensors or from light bumpers."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.robot_spec import RobotSpec

RANGE_BEARINGS_DEG, LIGHT_BEARINGS_DEG = (90, 0, -90), (44, 24, 10, -10, -30, -70)
FAINTEST_LIGHT = 45.0  # open space reads up to 20
LIGHT_AT_1_M = 2.6  # of a plain wall; it falls with the square of the range


PEAK_LIGHT = 2900.0  # the most that a plain wall gives
DARKEST, DARKER = 0.1, 0.8


@dataclass(slots=True)
class Shade:
    brightness: float = 1.0  # of the walls lately, against a plain one


class RangeSensors(NamedTuple):
    """The range sensors or light bumpers, from left to right."""

    bearings_rad: NDArray[np.float64]
    signals: NDArray[np.float64]
    walls: Shade


def new_sensors(spec: RobotSpec) -> RangeSensors:
    bearings = np.radians(LIGHT_BEARINGS_DEG if spec.light_bumpers else RANGE_BEARINGS_DEG)
    return RangeSensors(bearings, np.full(len(bearings), 0.0 if spec.light_bumpers else math.inf), Shade())


def range_m(spec: RobotSpec, sensors: RangeSensors, which: int) -> float:
    """From the body's edge. From light it is a guess: a dark wall seems farther off than it is."""
    signal = float(sensors.signals[which])
    if not spec.light_bumpers:
        return signal if signal > spec.blind_m else math.inf
    return (
        math.sqrt(sensors.walls.brightness * LIGHT_AT_1_M / signal) if signal > FAINTEST_LIGHT else math.inf
    )


def calibrate(sensors: RangeSensors, bumped: bool) -> None:
    """A bump shows that things are darker than they were taken for, and a strong signal that they are brighter."""
    walls = sensors.walls
    if bumped:
        walls.brightness = max(DARKEST, DARKER * walls.brightness)
    if walls.brightness < 1.0:
        for which in range(len(sensors.signals)):
            walls.brightness = max(walls.brightness, min(1.0, float(sensors.signals[which]) / PEAK_LIGHT))


def side_sensor(sensors: RangeSensors, side: int) -> int:
    """The one that looks most to the left (side 1) or to the right (side -1)."""
    return 0 if side > 0 else len(sensors.signals) - 1


def nearest_ahead(spec: RobotSpec, sensors: RangeSensors) -> tuple[float, float]:
    """The shortest range among the sensors that look forwards, and that sensor's bearing."""
    least_m, bearing_rad = math.inf, 0.0
    for which in range(1, len(sensors.signals) - 1):
        found_m = range_m(spec, sensors, which)
        if found_m < least_m:
            least_m, bearing_rad = found_m, float(sensors.bearings_rad[which])
    return least_m, bearing_rad
