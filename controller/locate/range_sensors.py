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
DARKEST, DARKER, MOST_REACH, FARTHER_PER_M, PEAK_M = 0.1, 0.8, 2.6, 0.06, 0.03

BRIGHTEST, NEAREST_M, FARTHEST_M = 2.5, 0.02, 0.13


@dataclass(slots=True)
class Shade:
    brightness: float = 1.0  # of the walls lately, against a plain one
    reach: float = 1.0  # some robots' signals fall off more slowly with range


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
    if signal <= FAINTEST_LIGHT:
        return math.inf
    found_m = math.sqrt(sensors.walls.brightness * LIGHT_AT_1_M / signal)
    return found_m + (sensors.walls.reach - 1.0) * max(0.0, found_m - PEAK_M)


def calibrate(sensors: RangeSensors, bumped: bool, along_edge_m: float) -> None:
    """Walls are nearer than they seem after a bump, and farther after a strong signal or a clear edge."""
    walls = sensors.walls
    walls.reach = min(MOST_REACH, walls.reach * (1.0 + FARTHER_PER_M * along_edge_m))
    if bumped or walls.brightness < 1.0:
        strongest, seen = 0.0, 0
        for which in range(len(sensors.signals)):
            signal = float(sensors.signals[which])
            strongest, seen = max(strongest, signal), seen + (signal > FAINTEST_LIGHT)
        if bumped and seen > 1:  # a chair's leg may lie between the sensors, and says nothing
            walls.brightness = max(DARKEST, DARKER * walls.brightness)
            walls.reach = max(1.0, DARKER * walls.reach)
        walls.brightness = max(walls.brightness, min(1.0, strongest / PEAK_LIGHT))


def calibrate_by_range(sensors: RangeSensors, which: int, true_m: float) -> None:
    """A lidar has measured how far off the wall is that this light bumper sees."""
    walls, signal = sensors.walls, float(sensors.signals[which])
    if NEAREST_M < true_m < FARTHEST_M and signal > FAINTEST_LIGHT:
        measured = min(BRIGHTEST, max(DARKEST, signal * true_m**2 / LIGHT_AT_1_M))
        walls.brightness, walls.reach = math.sqrt(walls.brightness * measured), 1.0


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
