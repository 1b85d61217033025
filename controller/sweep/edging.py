"""Edges on the map: where the robot has touched one, and which it has followed already."""

import math

from trundle.controller.geometry import length
from trundle.controller.sweep.build import range_m, side_feeler
from trundle.controller.sweep.chart import NEAR, TRACK, WRAP, cell_of, mark
from trundle.controller.sweep.edge import graze, meet
from trundle.controller.sweep.parts import ON_EDGE, TRAIL, Sweeper
from trundle.controller.sweep.pose import bearing_to, point_at

GLANCING_M, GLANCING_RAD = 0.1, 1.1  # with a wall this close beside it, a bump came from about there
TRAIL_M, DRIFTING_TRAIL_M = 0.14, 0.38  # this near to its old trail, it is on the same edge


def note_contact(sweeper: Sweeper) -> None:
    """Place what the reflex has just felt, before the robot backs away from it."""
    build, contact, edge = sweeper.build, sweeper.contact, sweeper.edge
    bearing_rad = contact.bearing_rad
    if not contact.hazard and bearing_rad != 0.0:
        side = 1 if bearing_rad > 0.0 else -1
        if range_m(build, sweeper.feelers, side_feeler(sweeper.feelers, side)) < GLANCING_M:
            bearing_rad = side * GLANCING_RAD
        if sweeper.plan.mode == ON_EDGE and side == edge.side:
            graze(edge, build)
    meet(edge, sweeper.locator.raw, bearing_rad, build.radius_m, contact.hazard)


def draw_edge(sweeper: Sweeper, touched: bool) -> float:
    """Put the edge's last known point on the map. Returns its bearing."""
    edge, raw, build = sweeper.edge, sweeper.locator.raw, sweeper.build
    bearing_rad = bearing_to(raw, edge.x_m, edge.y_m)
    x_m, y_m = point_at(sweeper.locator.pose, bearing_rad, length(edge.x_m - raw.x_m, edge.y_m - raw.y_m))
    mark(sweeper.chart.ground, x_m, y_m, build.radius_m + (0.0 if touched else 0.02), NEAR, 0)
    if touched and build.drifts:  # a track that leads through here was drawn in the wrong place
        mark(sweeper.chart.ground, x_m, y_m, 0.7 * build.radius_m, 0, TRACK)
    return bearing_rad


def was_followed(sweeper: Sweeper, bearing_rad: float) -> bool:
    pose, bit = sweeper.locator.pose, _direction_bit(sweeper, bearing_rad)
    alike = bit | bit << 1 | bit >> 1 | bit << 7 | bit >> 7
    return int(sweeper.chart.edged[cell_of(pose.x_m) & WRAP, cell_of(pose.y_m) & WRAP]) & alike != 0


def extend_trail(sweeper: Sweeper, bearing_rad: float) -> None:
    """A point reaches the map late, or the robot would take the edge beside it for an old one."""
    plan, pose, trail = sweeper.plan, sweeper.locator.pose, sweeper.trail
    _mark_trail(sweeper, plan.trail - TRAIL)
    at = plan.trail % TRAIL
    trail[at, 0], trail[at, 1], trail[at, 2] = pose.x_m, pose.y_m, _direction_bit(sweeper, bearing_rad)
    plan.trail += 1


def end_trail(sweeper: Sweeper) -> None:
    for point in range(sweeper.plan.trail - TRAIL, sweeper.plan.trail):
        _mark_trail(sweeper, point)


def _mark_trail(sweeper: Sweeper, point: int) -> None:
    if point >= 0:
        row, radius_m = sweeper.trail[point % TRAIL], DRIFTING_TRAIL_M if sweeper.build.drifts else TRAIL_M
        mark(sweeper.chart.edged, float(row[0]), float(row[1]), radius_m, int(row[2]), 0)


def _direction_bit(sweeper: Sweeper, bearing_rad: float) -> int:
    locator = sweeper.locator
    direction_rad = locator.pose.heading_rad + bearing_rad - locator.belief.axis_rad
    return 1 << (math.floor(direction_rad / (math.pi / 4) + 0.5) & 7)
