"""Where the robot is, from tick to tick: odometry, and a note of the walls that it passes.

Every half metre or so is a *keyframe*, at which `localiser.py` takes those notes and corrects the pose.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import length
from trundle.controller.locate.pose import Pose, point_at, travel
from trundle.controller.locate.range_sensors import RangeSensors, range_m, side_sensor
from trundle.controller.locate.wall_fit import Piece, Run, watch_side
from trundle.controller.reflex.feel import Feel
from trundle.controller.robot_spec import RobotSpec, steps_in, strays

FIT_M = 0.008  # between two points of a piece of wall
LOOK_STEPS = 0.3  # between two looks at all the sensors
KEYFRAME_M, PARTED_M = 0.5, 0.08  # and sooner, once the robot has left a wall this far behind
SETTLED_M = 1.2  # of straight wall fixes the walls' direction
TRACK_M = 0.05
MOST_NOTES = 128
LIGHT_REACH_M, RANGE_REACH_M = 0.16, 0.4
# Standard deviations.
POINT_M, LIGHT_SHARE, TOUCH_M = 0.02, 0.25, 0.05

X, Y, FACING, DEVIATION, KIND = 0, 1, 2, 3, 4  # a row of `points`
GLIMPSE, WALL, CLIFF, BESIDE = 0, 1, 2, 4  # a glimpse is too rough to be drawn on the map
SPOT = 8  # a lidar's point that lies on no line, such as a chair's leg
EDGE_X, EDGE_Y = 2, 3  # a row of `track` has X, Y, these and KIND
OPEN, EDGE, TOUCH, HAZARD = 0, 1, 2, 3


@dataclass(slots=True)
class Belief:
    pull_rad_m: float = 0.0
    turn_scale: float = 1.0
    spun_scale: float = 0.0  # as a spin has measured it, until the localiser has taken that in
    doubt_m: float = 0.0  # the position's standard deviation
    unsure: bool = False  # it should go to a wall and follow it, for a better pose
    by_wall: bool = False  # the map has more than a chair's leg close by
    axis_rad: float = 0.0  # the walls' direction, and the lanes'
    axis_m: float = 0.0  # the evidence that it rests on
    votes_x: float = 0.0
    votes_y: float = 0.0
    driven_m: float = 0.0
    fitted_m: float = 0.0
    aimed_m: float = 0.0  # the odometer when a wall was last sensed


@dataclass(slots=True)
class Notes:
    """Since the last keyframe, in the frame of raw odometry."""

    kept: bool = False
    due: bool = False
    most_steps: float = 12.0  # between two keyframes
    forward_m: float = 0.0
    turned_rad: float = 0.0
    steps: float = 0.0
    looked_steps: float = 0.0
    sensed_m: float = 0.0  # `forward_m` at the last point
    tracked_m: float = 0.0  # the odometer at the last row of the track
    bumps: int = 0
    points: int = 0
    rows: int = 0
    near_dock: bool = False


class Locator(NamedTuple):
    pose: Pose  # in the home's frame
    raw: Pose  # never corrected, so never jumps: for what is close by
    belief: Belief
    left: Run
    right: Run
    piece: Piece
    notes: Notes
    points: NDArray[np.float64]
    track: NDArray[np.float64]


def new_locator() -> Locator:
    arrays = np.zeros((MOST_NOTES, 5)), np.zeros((MOST_NOTES, 5))
    return Locator(Pose(), Pose(), Belief(), Run(), Run(), Piece(), Notes(), *arrays)


def reckon(locator: Locator, feel: Feel) -> None:
    belief, notes = locator.belief, locator.notes
    turned_rad = feel.turned_rad * belief.turn_scale + belief.pull_rad_m * feel.forward_m
    travel(locator.pose, feel.forward_m, turned_rad)
    travel(locator.raw, feel.forward_m, turned_rad)
    belief.driven_m += abs(feel.forward_m)
    if notes.kept:
        notes.forward_m += feel.forward_m
        notes.turned_rad += feel.turned_rad
        notes.steps += steps_in(feel.forward_m, feel.turned_rad)
        notes.near_dock |= feel.near_dock
        parted = notes.points > 0 and notes.forward_m - notes.sensed_m > PARTED_M
        notes.due |= parted or abs(notes.forward_m) > KEYFRAME_M or notes.steps > notes.most_steps


def watch_walls(locator: Locator, spec: RobotSpec, sensors: RangeSensors, side: int) -> None:
    """`side` is that of the edge that it follows, or 0."""
    belief, raw, piece, notes = locator.belief, locator.raw, locator.piece, locator.notes
    if notes.kept and notes.steps - notes.looked_steps > LOOK_STEPS and not spec.has_lidar:
        notes.looked_steps = notes.steps
        _look(locator, spec, sensors, side)
    if belief.driven_m - belief.fitted_m >= FIT_M and not (strays(spec) and belief.axis_m > 0.0):
        belief.fitted_m = belief.driven_m
        for way in (1, -1):
            run = locator.left if way > 0 else locator.right
            if watch_side(run, spec, sensors, side_sensor(sensors, way), raw, piece):
                _vote(locator, spec)


def note_point(
    locator: Locator, bearing_rad: float, distance_m: float, facing_rad: float, deviation_m: float, kind: int
) -> None:
    """Both angles are from the robot's nose."""
    notes = locator.notes
    if notes.kept and notes.points < MOST_NOTES:
        row = locator.points[notes.points]
        row[X], row[Y] = point_at(locator.raw, bearing_rad, distance_m)
        row[FACING], row[DEVIATION], row[KIND] = locator.raw.heading_rad + facing_rad, deviation_m, kind
        notes.points, notes.sensed_m = notes.points + 1, notes.forward_m
        locator.belief.aimed_m = locator.belief.driven_m


def note_track(locator: Locator, kind: int, edge_x_m: float, edge_y_m: float) -> None:
    notes = locator.notes
    notes.tracked_m = locator.belief.driven_m
    if notes.kept and notes.rows < MOST_NOTES:
        row = locator.track[notes.rows]
        row[X], row[Y], row[EDGE_X], row[EDGE_Y], row[KIND] = (
            locator.raw.x_m,
            locator.raw.y_m,
            edge_x_m,
            edge_y_m,
            kind,
        )
        notes.rows += 1


def wants_wall(belief: Belief) -> bool:
    return belief.unsure and belief.by_wall


def settle_axis(belief: Belief) -> None:
    """Take the walls' direction from the votes, whenever there is twice the evidence that there was."""
    evidence_m = length(belief.votes_x, belief.votes_y)
    if evidence_m > max(SETTLED_M, 2.0 * belief.axis_m):
        belief.axis_rad, belief.axis_m = math.atan2(belief.votes_y, belief.votes_x) / 4.0, evidence_m


def _look(locator: Locator, spec: RobotSpec, sensors: RangeSensors, side: int) -> None:
    reach_m, nearest_m = LIGHT_REACH_M if spec.light_bumpers else RANGE_REACH_M, math.inf
    for which in range(len(sensors.signals)):
        nearest_m = min(nearest_m, range_m(spec, sensors, which))
    for which in range(len(sensors.signals)):
        found_m, bearing_rad = range_m(spec, sensors, which), float(sensors.bearings_rad[which])
        beside = side != 0 and which == side_sensor(sensors, side)
        if found_m < reach_m and (side == 0 or beside or found_m == nearest_m):
            deviation_m = POINT_M + (LIGHT_SHARE * found_m if spec.light_bumpers else 0.0)
            kind = (BESIDE if beside else WALL) if side != 0 and found_m < 0.5 * reach_m else GLIMPSE
            facing_rad = side * math.pi / 2 if beside else bearing_rad
            note_point(locator, bearing_rad, spec.radius_m + found_m, facing_rad, deviation_m, kind)


def _vote(locator: Locator, spec: RobotSpec) -> None:
    """For the walls' direction. A drifting robot needs only its first guess from this."""
    belief, piece = locator.belief, locator.piece
    normal_rad = locator.pose.heading_rad + piece.normal_rad
    weight_m = piece.length_m / (1.0 + piece.doubt_rad * piece.doubt_rad / 0.04)
    belief.votes_x += weight_m * math.cos(4.0 * normal_rad)
    belief.votes_y += weight_m * math.sin(4.0 * normal_rad)
    if strays(spec):
        settle_axis(belief)
