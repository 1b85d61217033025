"""Poses on the floor, and steering."""

import math
from dataclasses import dataclass

from trundle.controller.geometry import clip, wrap
from trundle.controller.reflex.feel import Motion
from trundle.controller.sweep.build import Build

TURN_GAIN = 4.0  # per second: quick, yet no overshoot with motors that lag by 0.1 s
FULL_SPEED_RAD = 0.15
PIVOT_RAD = 0.8  # further off course than this, it turns on the spot


@dataclass(slots=True)
class Pose:
    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0  # never wrapped, so that whole turns can be counted


def travel(pose: Pose, forward_m: float, turned_rad: float) -> None:
    midway_rad = pose.heading_rad + 0.5 * turned_rad
    pose.x_m += forward_m * math.cos(midway_rad)
    pose.y_m += forward_m * math.sin(midway_rad)
    pose.heading_rad += turned_rad


def point_at(pose: Pose, bearing_rad: float, distance_m: float) -> tuple[float, float]:
    direction_rad = pose.heading_rad + bearing_rad
    return pose.x_m + distance_m * math.cos(direction_rad), pose.y_m + distance_m * math.sin(direction_rad)


def bearing_to(pose: Pose, x_m: float, y_m: float) -> float:
    return wrap(math.atan2(y_m - pose.y_m, x_m - pose.x_m) - pose.heading_rad)


def steer(motion: Motion, build: Build, off_rad: float, speed_m_s: float) -> None:
    """Turn towards a direction that is `off_rad` to the left, and drive as far as it faces that way."""
    motion.turn_rad_s = clip(TURN_GAIN * off_rad, -build.turn_rad_s, build.turn_rad_s)
    motion.speed_m_s = speed_m_s * clip((PIVOT_RAD - abs(off_rad)) / (PIVOT_RAD - FULL_SPEED_RAD), 0.0, 1.0)
