"""Edges on the map: where the robot has touched one, and which it has followed already."""

import math

from trundle.controller.geometry import length
from trundle.controller.locate.locator import Locator
from trundle.controller.locate.pose import bearing_to, point_at
from trundle.controller.robot_spec import RobotSpec, strays
from trundle.controller.world.floor_grid import NEAR, TRACK, TRAIL, WRAP, FloorGrid, cell_of, mark

TRAIL_M, DRIFTING_TRAIL_M = 0.14, 0.38  # this near to its old trail, it is on the same edge


def trail_m(spec: RobotSpec) -> float:
    return DRIFTING_TRAIL_M if strays(spec) else TRAIL_M


def draw_edge(
    grid: FloorGrid, spec: RobotSpec, locator: Locator, raw_x_m: float, raw_y_m: float, touched: bool
) -> float:
    """Put a point of an edge, as raw odometry has it, on the map. Returns its bearing."""
    raw = locator.raw
    bearing_rad = bearing_to(raw, raw_x_m, raw_y_m)
    x_m, y_m = point_at(locator.pose, bearing_rad, length(raw_x_m - raw.x_m, raw_y_m - raw.y_m))
    mark(grid.ground, x_m, y_m, spec.radius_m + (0.0 if touched else 0.02), NEAR, 0)
    if touched and strays(spec):  # a track that leads through here was drawn in the wrong place
        mark(grid.ground, x_m, y_m, 0.7 * spec.radius_m, 0, TRACK)
    return bearing_rad


def was_followed(grid: FloorGrid, locator: Locator, bearing_rad: float) -> bool:
    pose, bit = locator.pose, _direction_bit(locator, bearing_rad)
    alike = bit | bit << 1 | bit >> 1 | bit << 7 | bit >> 7
    return int(grid.edged[cell_of(pose.x_m) & WRAP, cell_of(pose.y_m) & WRAP]) & alike != 0


def extend_trail(grid: FloorGrid, spec: RobotSpec, locator: Locator, points: int, bearing_rad: float) -> None:
    """A point reaches the map late, or the robot would take the edge beside it for an old one."""
    _mark_trail(grid, spec, points - TRAIL)
    row = grid.trail[points % TRAIL]
    row[0], row[1], row[2] = locator.pose.x_m, locator.pose.y_m, _direction_bit(locator, bearing_rad)


def end_trail(grid: FloorGrid, spec: RobotSpec, points: int) -> None:
    for point in range(points - TRAIL, points):
        _mark_trail(grid, spec, point)


def _mark_trail(grid: FloorGrid, spec: RobotSpec, point: int) -> None:
    if point >= 0:
        row, radius_m = grid.trail[point % TRAIL], trail_m(spec)
        mark(grid.edged, float(row[0]), float(row[1]), radius_m, int(row[2]), 0)


def _direction_bit(locator: Locator, bearing_rad: float) -> int:
    direction_rad = locator.pose.heading_rad + bearing_rad - locator.belief.axis_rad
    return 1 << (math.floor(direction_rad / (math.pi / 4) + 0.5) & 7)
