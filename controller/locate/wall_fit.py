"""Straight pieces of wall, fitted to what the sensors see as the robot drives past."""

import math
from dataclasses import dataclass

from trundle.controller.geometry import length, wrap
from trundle.controller.locate.pose import Pose, point_at
from trundle.controller.locate.range_sensors import RangeSensors, range_m
from trundle.controller.robot_spec import RobotSpec

SHORTEST_M = 0.09
LONGEST_M = 0.22
JUMP_M = 0.07  # between two points of one wall
BEND_RAD = 0.45
SIDE_NOISE_M = 0.006


@dataclass(slots=True)
class Run:
    """Sums over the points so far, which are measured from the first."""

    points: int = 0
    first_x_m: float = 0.0
    first_y_m: float = 0.0
    first_heading_rad: float = 0.0
    last_x_m: float = 0.0
    last_y_m: float = 0.0
    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    yy: float = 0.0


@dataclass(slots=True)
class Piece:
    """A piece of wall, as seen from where the robot is now."""

    normal_rad: float = 0.0  # the bearing that leads squarely into it
    length_m: float = 0.0
    rough_m: float = 0.0  # how far it is from straight, beyond the sensor's noise
    doubt_rad: float = 0.0


def watch_side(
    run: Run, spec: RobotSpec, sensors: RangeSensors, which: int, pose: Pose, piece: Piece
) -> bool:
    """Take a point from one sensor. True if that ended a piece."""
    found_m = range_m(spec, sensors, which)
    if found_m == math.inf:
        return _close(run, pose, piece, SIDE_NOISE_M)
    x_m, y_m = point_at(pose, sensors.bearings_rad[which], spec.radius_m + found_m)
    made = not _continues(run, pose, x_m, y_m) and _close(run, pose, piece, SIDE_NOISE_M)
    _extend(run, pose, x_m, y_m)
    return made


def _continues(run: Run, pose: Pose, x_m: float, y_m: float) -> bool:
    x, y = x_m - run.first_x_m, y_m - run.first_y_m
    return (
        length(x - run.last_x_m, y - run.last_y_m) < JUMP_M
        and length(x, y) < LONGEST_M
        and abs(pose.heading_rad - run.first_heading_rad) < BEND_RAD
    )


def _extend(run: Run, pose: Pose, x_m: float, y_m: float) -> None:
    if run.points == 0:
        run.first_x_m, run.first_y_m, run.first_heading_rad = x_m, y_m, pose.heading_rad
        run.x = run.y = run.xx = run.xy = run.yy = 0.0
    x, y = x_m - run.first_x_m, y_m - run.first_y_m
    run.points += 1
    run.last_x_m, run.last_y_m = x, y
    run.x += x
    run.y += y
    run.xx += x * x
    run.xy += x * y
    run.yy += y * y


def _close(run: Run, pose: Pose, piece: Piece, noise_m: float) -> bool:
    """End the run. True if it made a piece."""
    count, run.points = run.points, 0
    if count < 6:
        return False
    x, y = run.x / count, run.y / count
    xx, xy, yy = run.xx / count - x * x, run.xy / count - x * y, run.yy / count - y * y
    gap = length(0.5 * (xx - yy), xy)
    along, across = 0.5 * (xx + yy) + gap, max(0.0, 0.5 * (xx + yy) - gap)
    piece.length_m = math.sqrt(12.0 * along)
    if piece.length_m < SHORTEST_M:
        return False
    x, y = x + run.first_x_m - pose.x_m, y + run.first_y_m - pose.y_m
    normal_rad = 0.5 * math.atan2(2.0 * xy, xx - yy) + math.pi / 2
    if x * math.cos(normal_rad) + y * math.sin(normal_rad) < 0.0:
        normal_rad += math.pi
    piece.normal_rad = wrap(normal_rad - pose.heading_rad)
    piece.rough_m = math.sqrt(max(0.0, across - noise_m * noise_m))
    # Noise averages out over the points. Roughness does not.
    piece.doubt_rad = math.sqrt((across / count + piece.rough_m * piece.rough_m) / along)
    return True
