"""Going along an edge until it has nothing new, or for a short way, to dodge something."""

import math

from trundle.controller.behaviours.leg import CHECK_M, Leg, check_due
from trundle.controller.behaviours.wall_follower import Edge, graze, meet
from trundle.controller.locate.locator import Locator, wants_wall
from trundle.controller.locate.pose import Pose
from trundle.controller.locate.range_sensors import RangeSensors, range_m, side_sensor
from trundle.controller.reflex.contact import Contact
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.world.edges import draw_edge, end_trail, extend_trail, was_followed
from trundle.controller.world.floor_grid import FloorGrid

STOP_SHORT_M = 0.015  # beyond the gap that an edge is followed at
LIGHT_STOP_M = 0.045  # closer than this, a light bumper's signal is not to be trusted
GLANCING_M, GLANCING_RAD = 0.1, 1.1  # with a wall this close beside it, a bump came from about there
STALE_M = 0.6  # along an edge that has nothing new
DODGE_M = 0.1
LAP_RAD = 2.5 * math.pi  # round a small thing; half as much again ends any edge
LONG_EDGE = 100  # checks


def stopping_range_m(edge: Edge, spec: RobotSpec) -> float:
    return LIGHT_STOP_M if spec.light_bumpers else edge.gap_m + edge.shy_m + STOP_SHORT_M


def note_contact(
    edge: Edge, spec: RobotSpec, sensors: RangeSensors, raw: Pose, contact: Contact, following: bool
) -> None:
    """Place what the reflex has just felt, before the robot backs away from it."""
    bearing_rad = contact.bearing_rad
    if not contact.hazard and bearing_rad != 0.0:
        side = 1 if bearing_rad > 0.0 else -1
        if range_m(spec, sensors, side_sensor(sensors, side)) < GLANCING_M:
            bearing_rad = side * GLANCING_RAD
        if following and side == edge.side:
            graze(edge, spec)
    meet(edge, raw, bearing_rad, spec.radius_m, contact.hazard)


def pick_side(edge: Edge, spec: RobotSpec, bearing_rad: float, for_long: bool) -> None:
    """Of the light bumpers, only the right one looks far enough round to follow a wall for long."""
    edge.side = 1 if bearing_rad > 0.0 and not (for_long and spec.light_bumpers) else -1


def edge_is_over(
    edge: Edge, leg: Leg, spec: RobotSpec, locator: Locator, grid: FloorGrid, swept_m2: float, overdue: bool
) -> bool:
    """It also draws the edge on the map."""
    lapped = _has_lapped(leg, locator.raw)
    if not (check_due(leg, locator.belief.driven_m) or lapped):
        return False
    bearing_rad = draw_edge(grid, spec, locator, edge.x_m, edge.y_m, False)
    if was_followed(grid, locator, bearing_rad):
        leg.stale_m += 4.0 * CHECK_M
    else:
        leg.stale_m = 0.0 if swept_m2 > leg.checked_m2 else leg.stale_m + CHECK_M
    extend_trail(grid, spec, locator, leg.edge_points, bearing_rad)
    leg.checked_m2, leg.edge_points = swept_m2, leg.edge_points + 1
    if (leg.stale_m > STALE_M and not wants_wall(locator.belief)) or lapped or overdue:
        end_trail(grid, spec, leg.edge_points)
        return True
    return False


def dodge_is_over(
    edge: Edge, leg: Leg, spec: RobotSpec, locator: Locator, grid: FloorGrid, earlier: int
) -> bool:
    """Each dodge is longer than the `earlier` ones."""
    lapped, driven_m = _has_lapped(leg, locator.raw), locator.belief.driven_m
    if not (check_due(leg, driven_m) or lapped):
        return False
    draw_edge(grid, spec, locator, edge.x_m, edge.y_m, False)
    return driven_m - leg.began_m > DODGE_M * (1 + earlier) or lapped


def _has_lapped(leg: Leg, raw: Pose) -> bool:
    return abs(raw.heading_rad - leg.began_rad) > LAP_RAD * (1.0 if leg.edge_points < LONG_EDGE else 1.5)
