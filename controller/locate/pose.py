"""Poses on the floor."""

import math
from dataclasses import dataclass

from trundle.controller.geometry import wrap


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
