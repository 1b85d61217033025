"""What the controller is told about its robot, and what it feels on each tick."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.gate import Limits
from trundle.controller.reflex.brink import CLIFF_SAFE_M_S

RobotName = Literal["ranger", "roomba"]
OdometryName = Literal["exact", "wheels", "gyro"]

# Work is counted in steps, for every method alike: this far forward, or this much of a turn.
STEP_M = 0.15
STEP_RAD = math.pi / 4
RADIUS_M = 0.17
CRUISE_M_S = CLIFF_SAFE_M_S
WIDTHS_M = {"ranger": 0.3, "roomba": 0.175}
BEARINGS_DEG = {"ranger": (90, 0, -90), "roomba": (44, 24, 10, -10, -30, -70)}
FAINTEST_LIGHT = 45.0  # open space reads up to 20
LIGHT_AT_1_M = 2.6  # of a plain wall; it falls with the square of the range


@dataclass(slots=True)
class Build:
    lights: bool  # its feelers give reflected light, not ranges
    width_m: float  # of the strip that it sweeps
    drifts: bool
    has_gyro: bool
    radius_m: float = RADIUS_M
    blind_m: float = -1.0  # its range sensors read this for anything closer
    cruise_m_s: float = CRUISE_M_S
    turn_rad_s: float = Limits.turn_rad_s


class Feelers(NamedTuple):
    """The range sensors or light bumpers, from left to right."""

    bearings_rad: NDArray[np.float64]
    signals: NDArray[np.float64]


def new_build(robot: RobotName, odometry: OdometryName) -> Build:
    return Build(robot == "roomba", WIDTHS_M[robot], odometry != "exact", odometry == "gyro")


def new_feelers(build: Build) -> Feelers:
    bearings = np.radians(BEARINGS_DEG["roomba" if build.lights else "ranger"])
    return Feelers(bearings, np.full(len(bearings), 0.0 if build.lights else math.inf))


def range_m(build: Build, feelers: Feelers, which: int) -> float:
    """From the body's edge. From light it is a guess: a dark wall seems farther off than it is."""
    signal = float(feelers.signals[which])
    if not build.lights:
        return signal if signal > build.blind_m else math.inf
    return math.sqrt(LIGHT_AT_1_M / signal) if signal > FAINTEST_LIGHT else math.inf


def side_feeler(feelers: Feelers, side: int) -> int:
    """The one that looks most to the left (side 1) or to the right (side -1)."""
    return 0 if side > 0 else len(feelers.signals) - 1


def nearest_ahead(build: Build, feelers: Feelers) -> tuple[float, float]:
    """The shortest range among the feelers that look forwards, and that feeler's bearing."""
    least_m, bearing_rad = math.inf, 0.0
    for which in range(1, len(feelers.signals) - 1):
        found_m = range_m(build, feelers, which)
        if found_m < least_m:
            least_m, bearing_rad = found_m, float(feelers.bearings_rad[which])
    return least_m, bearing_rad


def steps_in(forward_m: float, turned_rad: float) -> float:
    return abs(forward_m) / STEP_M + abs(turned_rad) / STEP_RAD
