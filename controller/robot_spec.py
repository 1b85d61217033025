"""What a sweeping robot is declared to be and to have."""

import math
from dataclasses import dataclass
from typing import Literal

from trundle.controller.command import Limits
from trundle.controller.reflex.brink import CLIFF_SAFE_M_S

RobotName = Literal["ranger", "roomba"]
OdometryName = Literal["exact", "wheels", "gyro", "lidar", "camera"]

# Work is counted in steps, for every method alike: this far forward, or this much of a turn.
STEP_M = 0.15
STEP_RAD = math.pi / 4
RADIUS_M = 0.17
CRUISE_M_S = CLIFF_SAFE_M_S
PRESETS = {
    "ranger": (False, False, False, 0.3),
    "roomba": (True, True, True, 0.175),
}  # the first fields of a RobotSpec


@dataclass(slots=True)
class RobotSpec:
    light_bumpers: bool  # its range sensors give reflected light, not metres
    cliff_sensors: bool
    caster: bool  # that reports
    width_m: float  # of the strip that it sweeps
    drifts: bool  # its odometry
    has_gyro: bool
    has_lidar: bool
    has_camera: bool
    radius_m: float = RADIUS_M
    blind_m: float = -1.0  # its range sensors read this for anything closer
    has_encoders: bool = True
    cruise_m_s: float = CRUISE_M_S
    turn_rad_s: float = Limits.turn_rad_s


def new_spec(robot: RobotName, odometry: OdometryName) -> RobotSpec:
    return RobotSpec(
        *PRESETS[robot], odometry != "exact", *(odometry == it for it in ("gyro", "lidar", "camera"))
    )


def strays(spec: RobotSpec) -> bool:
    """Its pose errs by enough to leave gaps between lanes."""
    return spec.drifts and not (spec.has_lidar or spec.has_camera)


def steps_in(forward_m: float, turned_rad: float) -> float:
    return abs(forward_m) / STEP_M + abs(turned_rad) / STEP_RAD
