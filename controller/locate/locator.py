"""Where the robot is: odometry, corrected against the walls by an extended Kalman filter.

Most walls of a home meet at right angles. Each such wall gives the heading, and is a landmark with one
number, its offset, which gives half a position when it is met again. Other walls are ignored. The filter
also learns how the wheels err: their mismatch, and how much they misjudge a turn.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import length, wrap
from trundle.controller.locate.pose import Pose, point_at, travel
from trundle.controller.locate.range_sensors import RangeSensors, side_sensor
from trundle.controller.locate.wall_fit import Piece, Run, watch_side, watch_turn
from trundle.controller.reflex.feel import Feel
from trundle.controller.robot_spec import RobotSpec, steps_in

MAX_WALLS = 120
X, Y, HEADING, PULL, TURN_SCALE, FIRST_WALL = 0, 1, 2, 3, 4, 5  # the filter's state
FACING, OFFSET, FROM, TO, SEEN = 0, 1, 2, 3, 4  # a row of `walls`
QUARTER = math.pi / 2
SAMPLE_M = 0.008
PREDICT_STEPS = 1.0
SETTLED_M = 1.2  # of straight wall fixes the walls' direction
GATE, ANGLE_GATE = 3.0, 3.5  # standard deviations
SURPRISE_RATE = 0.015
# Standard deviations. Slip is for one step, and understated: each correction bends a lane.
WHEEL_SLIP_RAD, GYRO_SLIP_RAD, SLIP_M = 0.011, 0.002, 0.003
BUMP_RAD, BUMP_M = 0.035, 0.012
PULL_RAD_M, TURN_SCALE_DOUBT = 0.02, 0.04
WALL_RAD, LIGHT_WALL_RAD, WALL_M = 0.015, 0.07, 0.04


@dataclass(slots=True)
class Belief:
    pull_rad_m: float = 0.0
    turn_scale: float = 1.0
    axis_rad: float = 0.0  # the walls' direction, and the lanes'
    axis_m: float = 0.0  # the evidence that it rests on
    votes_x: float = 0.0
    votes_y: float = 0.0
    walls: int = 0
    driven_m: float = 0.0
    sampled_m: float = 0.0
    aimed_m: float = 0.0  # the odometer when a wall last gave the heading
    surprise: float = 1.0  # how much worse than expected the walls' angles have been lately
    # Since the covariance was last brought up to date:
    east_m: float = 0.0
    north_m: float = 0.0
    forward_m: float = 0.0
    turned_rad: float = 0.0
    steps: float = 0.0


class Locator(NamedTuple):
    pose: Pose  # on the map
    raw: Pose  # never corrected, so never jumps: for what is close by
    belief: Belief
    left: Run
    right: Run
    turn: Run
    piece: Piece
    walls: NDArray[np.float64]
    covariance: NDArray[np.float64]
    scratch: NDArray[np.float64]  # two rows


def new_locator() -> Locator:
    size = FIRST_WALL + MAX_WALLS
    arrays = np.zeros((MAX_WALLS, 5)), np.zeros((size, size)), np.zeros((2, size))
    return Locator(Pose(), Pose(), Belief(), Run(), Run(), Run(), Piece(), *arrays)


def reckon(locator: Locator, spec: RobotSpec, feel: Feel) -> None:
    belief, pose = locator.belief, locator.pose
    turned_rad = feel.turned_rad * belief.turn_scale + belief.pull_rad_m * feel.forward_m
    x_m, y_m = pose.x_m, pose.y_m
    travel(pose, feel.forward_m, turned_rad)
    travel(locator.raw, feel.forward_m, turned_rad)
    belief.driven_m += abs(feel.forward_m)
    if spec.drifts and belief.axis_m > 0.0:
        belief.east_m += pose.x_m - x_m
        belief.north_m += pose.y_m - y_m
        belief.forward_m += feel.forward_m
        belief.turned_rad += feel.turned_rad
        belief.steps += steps_in(feel.forward_m, feel.turned_rad)
        if belief.steps > PREDICT_STEPS:
            _predict(locator, spec)


def jolt(locator: Locator, spec: RobotSpec) -> None:
    """Wheels slip in a bump."""
    covariance = locator.covariance
    covariance[X, X] += BUMP_M * BUMP_M
    covariance[Y, Y] += BUMP_M * BUMP_M
    if not spec.has_gyro:
        covariance[HEADING, HEADING] += BUMP_RAD * BUMP_RAD


def watch_walls(locator: Locator, spec: RobotSpec, sensors: RangeSensors) -> None:
    belief, raw, piece = locator.belief, locator.raw, locator.piece
    correcting = spec.drifts and belief.axis_m > 0.0
    if correcting and watch_turn(locator.turn, spec, sensors, raw, belief.driven_m, piece):
        _use_piece(locator, spec)
    if belief.driven_m - belief.sampled_m >= SAMPLE_M:
        belief.sampled_m = belief.driven_m
        for side in (1, -1):
            run = locator.left if side > 0 else locator.right
            if watch_side(run, spec, sensors, side_sensor(sensors, side), raw, piece):
                _use_piece(locator, spec)


def settle_axis(belief: Belief) -> None:
    """Take the walls' direction from the votes, whenever there is twice the evidence that there was."""
    evidence_m = length(belief.votes_x, belief.votes_y)
    if evidence_m > max(SETTLED_M, 2.0 * belief.axis_m):
        belief.axis_rad, belief.axis_m = math.atan2(belief.votes_y, belief.votes_x) / 4.0, evidence_m


def _use_piece(locator: Locator, spec: RobotSpec) -> None:
    belief, piece, pose = locator.belief, locator.piece, locator.pose
    normal_rad = pose.heading_rad + piece.normal_rad
    if not spec.drifts or belief.axis_m == 0.0:
        weight_m = piece.length_m / (1.0 + piece.doubt_rad * piece.doubt_rad / 0.04)
        belief.votes_x += weight_m * math.cos(4.0 * normal_rad)
        belief.votes_y += weight_m * math.sin(4.0 * normal_rad)
        if spec.drifts:
            settle_axis(belief)
            _start_filter(locator, spec)
        return
    _predict(locator, spec)
    facing = math.floor((normal_rad - belief.axis_rad) / QUARTER + 0.5)
    off_rad = wrap(belief.axis_rad + facing * QUARTER - normal_rad)
    wall_rad = LIGHT_WALL_RAD if spec.light_bumpers else WALL_RAD
    noise = wall_rad * wall_rad + piece.doubt_rad * piece.doubt_rad
    expected = locator.covariance[HEADING, HEADING] + noise
    belief.surprise += SURPRISE_RATE * (min(off_rad * off_rad / expected, 25.0) - belief.surprise)
    noise *= max(1.0, belief.surprise * belief.surprise)
    if off_rad * off_rad > ANGLE_GATE * ANGLE_GATE * (locator.covariance[HEADING, HEADING] + noise):
        return
    gains = locator.scratch[0]
    for at in range(FIRST_WALL + belief.walls):
        gains[at] = locator.covariance[HEADING, at]
    _correct(locator, off_rad, gains[HEADING] + noise)
    _place_piece(locator, spec, facing % 4)
    belief.aimed_m = belief.driven_m


def _start_filter(locator: Locator, spec: RobotSpec) -> None:
    covariance, trust = locator.covariance, 0.1 if spec.has_gyro else 1.0
    covariance[HEADING, HEADING] = 0.01
    covariance[PULL, PULL] = PULL_RAD_M * PULL_RAD_M * trust * trust
    covariance[TURN_SCALE, TURN_SCALE] = TURN_SCALE_DOUBT * TURN_SCALE_DOUBT * trust * trust


def _place_piece(locator: Locator, spec: RobotSpec, facing: int) -> None:
    """Match the piece to a known wall and correct by it, or make it a new wall."""
    belief, piece, pose = locator.belief, locator.piece, locator.pose
    walls, covariance, gains = locator.walls, locator.covariance, locator.scratch[0]
    nx, ny = math.cos(belief.axis_rad + facing * QUARTER), math.sin(belief.axis_rad + facing * QUARTER)
    x_m, y_m = point_at(pose, piece.bearing_rad, piece.distance_m)
    offset_m, along_m = nx * x_m + ny * y_m, nx * y_m - ny * x_m
    lever_m = ny * (x_m - pose.x_m) - nx * (y_m - pose.y_m)
    size = FIRST_WALL + belief.walls
    for at in range(size):  # the measured offset's covariance with each part of the state
        gains[at] = nx * covariance[X, at] + ny * covariance[Y, at] + lever_m * covariance[HEADING, at]
    noise_m = WALL_M + piece.rough_m
    own = nx * gains[X] + ny * gains[Y] + lever_m * gains[HEADING] + noise_m * noise_m
    best, best_cost, best_variance = -1, math.inf, 0.0
    for wall in range(belief.walls):
        if walls[wall, FACING] == facing:
            beyond_m = max(0.0, walls[wall, FROM] - along_m, along_m - walls[wall, TO])
            at, off_m = FIRST_WALL + wall, walls[wall, OFFSET] - offset_m
            variance = own - 2.0 * gains[at] + covariance[at, at]
            cost = off_m * off_m / variance + beyond_m * beyond_m / 0.04
            if cost < best_cost:
                best, best_cost, best_variance = wall, cost, variance
    if best_cost < GATE * GATE:
        for at in range(size):
            gains[at] -= covariance[FIRST_WALL + best, at]
        _correct(locator, walls[best, OFFSET] - offset_m, best_variance)
    else:
        best = _free_wall(locator)
        for at in range(size):
            covariance[FIRST_WALL + best, at] = covariance[at, FIRST_WALL + best] = gains[at]
        covariance[FIRST_WALL + best, FIRST_WALL + best] = own
        walls[best, FACING], walls[best, OFFSET] = facing, offset_m
        walls[best, FROM] = walls[best, TO] = along_m
    walls[best, FROM] = min(walls[best, FROM], along_m - 0.5 * piece.length_m)
    walls[best, TO] = max(walls[best, TO], along_m + 0.5 * piece.length_m)
    walls[best, SEEN] = belief.driven_m


def _free_wall(locator: Locator) -> int:
    """An unused row, or that of a short wall which has not been seen for long."""
    belief, walls = locator.belief, locator.walls
    if belief.walls < MAX_WALLS:
        belief.walls += 1
        return belief.walls - 1
    worst, least = 0, math.inf
    for wall in range(MAX_WALLS):
        worth = walls[wall, SEEN] + 300.0 * min(3.0, walls[wall, TO] - walls[wall, FROM])
        if worth < least:
            worst, least = wall, worth
    return worst


def _predict(locator: Locator, spec: RobotSpec) -> None:
    belief, covariance = locator.belief, locator.covariance
    _shear(locator, X, HEADING, -belief.north_m)
    _shear(locator, Y, HEADING, belief.east_m)
    _shear(locator, HEADING, PULL, belief.forward_m)
    _shear(locator, HEADING, TURN_SCALE, belief.turned_rad)
    slip_rad = GYRO_SLIP_RAD if spec.has_gyro else WHEEL_SLIP_RAD
    covariance[HEADING, HEADING] += slip_rad * slip_rad * belief.steps
    covariance[X, X] += SLIP_M * SLIP_M * belief.steps
    covariance[Y, Y] += SLIP_M * SLIP_M * belief.steps
    belief.east_m = belief.north_m = belief.forward_m = belief.turned_rad = belief.steps = 0.0


def _shear(locator: Locator, target: int, source: int, factor: float) -> None:
    """The covariance after `state[target] += factor * state[source]`."""
    covariance = locator.covariance
    _add_scaled(covariance[target], covariance[source], factor, locator.scratch[1])
    covariance[target, target] += factor * covariance[target, source]
    for at in range(FIRST_WALL + locator.belief.walls):
        covariance[at, target] = covariance[target, at]


def _correct(locator: Locator, off: float, variance: float) -> None:
    """The Kalman update. The first row of `scratch` holds the measurement's covariance with the state."""
    belief, pose, gains = locator.belief, locator.pose, locator.scratch[0]
    weight = float(off / variance)
    pose.x_m += weight * float(gains[X])
    pose.y_m += weight * float(gains[Y])
    pose.heading_rad += weight * float(gains[HEADING])
    belief.pull_rad_m += weight * float(gains[PULL])
    belief.turn_scale += weight * float(gains[TURN_SCALE])
    for wall in range(belief.walls):
        locator.walls[wall, OFFSET] += weight * gains[FIRST_WALL + wall]
    for at in range(FIRST_WALL + belief.walls):
        _add_scaled(locator.covariance[at], gains, -gains[at] / variance, locator.scratch[1])


def _add_scaled(
    target: NDArray[np.float64], source: NDArray[np.float64], factor: float, spare: NDArray[np.float64]
) -> None:
    """Whole rows at a time, which is quick when interpreted too, and allocates nothing."""
    np.multiply(source, factor, spare)
    np.add(target, spare, target)
