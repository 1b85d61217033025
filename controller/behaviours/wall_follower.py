"""Following an edge. It tracks a wall while a side sensor sees one, and else circles the last point known.

Circling takes it round corners and chair legs, and along cliffs and walls that only the bumper can find.
Everything here is in the frame of raw odometry.
"""

import math
from dataclasses import dataclass

from trundle.controller.behaviours.steer import TURN_GAIN, steer
from trundle.controller.geometry import clip, length, wrap
from trundle.controller.locate.pose import Pose, bearing_to, point_at
from trundle.controller.locate.range_sensors import RangeSensors, range_m, side_sensor
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import RobotSpec

SHYEST_M = 0.04
SHY_M, LIGHT_SHY_M = 0.002, 0.007  # each graze widens the gap by this
BOLD_M_PER_M = 0.012  # and it narrows again with distance
HAZARD_GAP_M = 0.09
LIGHT_GAP_M = 0.026  # any closer, and a light bumper's signal falls again
BERTH_M = 0.004  # more, for a point ahead
LOOK_AHEAD_M = 0.07  # any farther, and it cuts corners and takes a narrow door for a wall
FAR_SIDE_RAD = 0.3  # a sensor that looks this far away from the edge sees the other side of a passage
CLOSING_RAD_M = 5.6
STEEPEST_RAD, OPENING_RAD = 0.4, 0.1  # to a wall's line; away from a point that is too close
PASSED_RAD = 1.4
TURNED_RAD = 0.2  # of a turn on the spot is left for when it drives
STEP_BACK_M = 0.03  # a wall that is this much farther off than the last point is another wall
RANGE_VARIANCE = 0.006**2
BENDING = 0.04  # square radians a metre


@dataclass(slots=True)
class Edge:
    gap_m: float = 0.012  # that it keeps
    side: int = -1  # 1 if the edge is on the left
    shy_m: float = 0.0  # added to the gap
    x_m: float = 0.0  # the last point known of it
    y_m: float = 0.0
    hazard: bool = False
    tracking: bool = False
    turning: bool = False  # on the spot, away from a touch
    direction_rad: float = 0.0
    # The covariance of the tracked wall's offset and direction.
    oo: float = 0.0
    od: float = 0.0
    dd: float = 0.0
    # The point ahead that is most in the way.
    hindered: bool = False
    ahead_x_m: float = 0.0
    ahead_y_m: float = 0.0


def new_edge(spec: RobotSpec) -> Edge:
    return Edge(LIGHT_GAP_M) if spec.light_bumpers else Edge()


def meet(edge: Edge, raw: Pose, bearing_rad: float, distance_m: float, hazard: bool) -> None:
    edge.x_m, edge.y_m = point_at(raw, bearing_rad, distance_m)
    edge.hazard, edge.tracking, edge.turning = hazard, False, True
    edge.hindered, edge.ahead_x_m, edge.ahead_y_m = True, edge.x_m, edge.y_m


def graze(edge: Edge, spec: RobotSpec) -> None:
    edge.shy_m = min(SHYEST_M, edge.shy_m + (LIGHT_SHY_M if spec.light_bumpers else SHY_M))


def follow(
    edge: Edge,
    spec: RobotSpec,
    sensors: RangeSensors,
    raw: Pose,
    gap_m: float,
    forward_m: float,
    motion: Motion,
) -> None:
    """Angles in here count towards the edge."""
    side, speed_m_s, circling_rad_s = edge.side, spec.cruise_m_s, 0.0
    edge.shy_m = max(0.0, edge.shy_m - BOLD_M_PER_M * abs(forward_m))
    wanted_m = spec.radius_m + (HAZARD_GAP_M if edge.hazard else gap_m + edge.shy_m)
    if not edge.turning:
        _look_aside(edge, spec, sensors, raw, wanted_m)
    most_rad = _look_ahead(edge, spec, sensors, raw, wanted_m + BERTH_M)
    if edge.tracking:
        cos, sin = math.cos(edge.direction_rad), math.sin(edge.direction_rad)
        apart_m = side * (cos * (edge.y_m - raw.y_m) - sin * (edge.x_m - raw.x_m))
        closing_rad = clip(CLOSING_RAD_M * (apart_m - wanted_m), -STEEPEST_RAD, STEEPEST_RAD)
        off_rad = side * wrap(edge.direction_rad - raw.heading_rad) + closing_rad
    else:
        off_rad = _passing_rad(side, raw, edge.x_m, edge.y_m, wanted_m)
        off_rad = off_rad if edge.turning else wrap(off_rad)
        speed_m_s = 0.0 if edge.turning else min(speed_m_s, 0.9 * spec.turn_rad_s * wanted_m)
        if side * bearing_to(raw, edge.x_m, edge.y_m) > PASSED_RAD:
            circling_rad_s = speed_m_s / wanted_m
    off_rad = min(most_rad, off_rad + circling_rad_s / TURN_GAIN)
    steer(motion, spec, side * off_rad, speed_m_s)
    edge.turning = edge.turning and off_rad < -TURNED_RAD


def _passing_rad(side: int, raw: Pose, x_m: float, y_m: float, wanted_m: float) -> float:
    """The turn towards the edge that would pass a point at the wanted distance."""
    apart_m = length(x_m - raw.x_m, y_m - raw.y_m)
    if apart_m > wanted_m:
        clear_rad = math.asin(wanted_m / apart_m)  # along the tangent
    else:
        clear_rad = math.pi / 2 + min(OPENING_RAD, CLOSING_RAD_M * (wanted_m - apart_m))
    return side * bearing_to(raw, x_m, y_m) - clear_rad


def _look_ahead(edge: Edge, spec: RobotSpec, sensors: RangeSensors, raw: Pose, wanted_m: float) -> float:
    """The most that it may turn towards the edge. What a sensor has passed over is still in the way."""
    side, most_rad = edge.side, math.pi
    if edge.hindered and abs(bearing_to(raw, edge.ahead_x_m, edge.ahead_y_m)) > math.pi / 2:
        edge.hindered = False
        if not edge.tracking:
            edge.x_m, edge.y_m = edge.ahead_x_m, edge.ahead_y_m
    if edge.hindered:
        most_rad = _passing_rad(side, raw, edge.ahead_x_m, edge.ahead_y_m, wanted_m)
    for which in range(1, len(sensors.signals) - 1):
        found_m, bearing_rad = range_m(spec, sensors, which), float(sensors.bearings_rad[which])
        if found_m < LOOK_AHEAD_M and side * bearing_rad > -FAR_SIDE_RAD:
            x_m, y_m = point_at(raw, bearing_rad, spec.radius_m + found_m)
            passing_rad = _passing_rad(side, raw, x_m, y_m, wanted_m)
            if passing_rad < most_rad:
                most_rad, edge.hindered, edge.ahead_x_m, edge.ahead_y_m = passing_rad, True, x_m, y_m
    return most_rad


def _look_aside(edge: Edge, spec: RobotSpec, sensors: RangeSensors, raw: Pose, wanted_m: float) -> None:
    which = side_sensor(sensors, edge.side)
    bearing_rad = float(sensors.bearings_rad[which])
    distance_m = spec.radius_m + range_m(spec, sensors, which)
    reach_m = wanted_m + STEP_BACK_M
    if edge.tracking:
        reach_m += STEP_BACK_M
    if distance_m * abs(math.sin(bearing_rad)) > reach_m:
        edge.tracking = False
        return
    x_m, y_m = point_at(raw, bearing_rad, distance_m)
    if not edge.tracking:
        edge.tracking, edge.hazard = True, False
        edge.x_m, edge.y_m, edge.direction_rad = x_m, y_m, raw.heading_rad
        edge.oo, edge.od, edge.dd = RANGE_VARIANCE, 0.0, 0.06
        return
    cos, sin = math.cos(edge.direction_rad), math.sin(edge.direction_rad)
    along_m = cos * (x_m - edge.x_m) + sin * (y_m - edge.y_m)
    off_m = cos * (y_m - edge.y_m) - sin * (x_m - edge.x_m)
    if edge.side * off_m > STEP_BACK_M:
        edge.tracking = False
    elif edge.side * off_m < -STEP_BACK_M:
        edge.x_m, edge.y_m = x_m, y_m
    else:
        _filter(edge, along_m, off_m, cos, sin)


def _filter(edge: Edge, along_m: float, off_m: float, cos: float, sin: float) -> None:
    """A Kalman filter on a line, which slides along it to the newest point."""
    edge.oo += along_m * (2.0 * edge.od + along_m * edge.dd)
    edge.od += along_m * edge.dd
    edge.dd += BENDING * abs(along_m)
    variance = edge.oo + RANGE_VARIANCE
    shift_m = off_m * edge.oo / variance
    edge.x_m += cos * along_m - sin * shift_m
    edge.y_m += sin * along_m + cos * shift_m
    edge.direction_rad += off_m * edge.od / variance
    edge.dd -= edge.od * edge.od / variance
    edge.od *= RANGE_VARIANCE / variance
    edge.oo *= RANGE_VARIANCE / variance
