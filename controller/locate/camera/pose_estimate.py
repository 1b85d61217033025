"""Where the robot will come to rest, from late and noisy sightings and the commands sent since.

Steering by that pose takes the camera's delay and the motors' lag out of the problem. Comparing the two
sources also teaches the models: a *stretch* of travel the lens, and a *swing* of half a second the handling.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import length, wrap
from trundle.controller.locate.camera.calibration import (
    MIRROR_BOW,
    Calibration,
    Point,
    heading_on_floor,
    keep_below_horizon,
    refine,
    to_floor,
    to_picture,
)
from trundle.controller.locate.camera.handling import Handling, refine_marker, refine_turning
from trundle.controller.locate.camera.view import View

SHORTEST_GAP_S = 0.15
HISTORY = 64  # ticks: more than the longest latency
TIME, X, Y, HEADING, TOLD_RAD, TOLD_M = range(6)  # its columns
POSITION_GAIN, HEADING_GAIN = 0.5, 0.4  # the share of each sighting's surprise that is believed
STRETCH_UNITS = 10.0  # long enough that pixel noise is a small part of it
SHORTEST_STRETCH_M = 0.01  # with less than this commanded, somebody moved the robot
STRAIGHT_RAD = 0.5
SWING_S, SMOOTH_S = 0.48, 0.2  # long enough that quick left-right corrections cancel
TELLING_RAD_S, TELLING_RAD = 0.7, 0.35  # less turning than this is mostly our answer to noise

Pose = tuple[float, float, float]


@dataclass(slots=True)
class PoseEstimate:
    history: NDArray[np.float64] = field(default_factory=lambda: np.zeros((HISTORY, 6)))  # of commands alone
    entries: int = 0
    locked: bool = False
    gap_s: float = SHORTEST_GAP_S  # the longest that a command outlives its sighting
    # The filtered pose in the newest sighting, and the reckoned pose that goes with it.
    seen_x_m: float = 0.0
    seen_y_m: float = 0.0
    seen_rad: float = 0.0
    then_x_m: float = 0.0
    then_y_m: float = 0.0
    then_rad: float = 0.0
    # The pose at rest, were the robot told to stop now.
    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0
    trust: float = 1.0  # the share of the travel not yet seen that is counted in it
    # Where the current stretch began: in the picture, and as reckoned.
    mark_x_px: float = 0.0
    mark_y_px: float = 0.0
    mark_x_m: float = 0.0
    mark_y_m: float = 0.0
    mark_rad: float = 0.0
    mark_offset_rad: float = 0.0  # the seen heading less the reckoned one
    stretches: int = 0
    stretch_x_px: float = 0.0  # where the last whole one began
    stretch_y_px: float = 0.0
    slowness: float = 1.0  # of that one
    dragging: bool = False  # on slow floor, which says nothing of the handling
    # When the current swing began, the sighting's heading then, and the commands until then.
    swing_s: float = 0.0
    swing_rad: float = 0.0
    swing_rad_s: float = 0.0
    swing_told_rad: float = 0.0
    swing_told_m: float = 0.0
    # Signs that the models are of another set-up.
    length_surprise: float = 0.0  # a running mean, in standard deviations
    wrong_turns: int = 0  # in a row
    wrong_courses: int = 0


class Eye(NamedTuple):
    """All that turns sightings into a pose."""

    fov: View
    lens: Calibration
    handling: Handling
    estimate: PoseEstimate


def new_eye(view: View) -> Eye:
    lens = Calibration(bow=MIRROR_BOW) if view.inner_px else Calibration()  # only a mirror has a blind disc
    return Eye(view, lens, Handling(), PoseEstimate())


def reckon(eye: Eye, now_s: float, speed_m_s: float, turn_rad_s: float) -> None:
    """Account for the command that the motors have had since the last call."""
    estimate, handling = eye.estimate, eye.handling
    last, row = (
        estimate.history[(estimate.entries - 1) % HISTORY],
        estimate.history[estimate.entries % HISTORY],
    )
    elapsed_s = now_s - last[TIME] if estimate.entries > 0 else 0.0
    told_m, told_rad = speed_m_s * elapsed_s, turn_rad_s * elapsed_s
    turned_rad = handling.turn_gain * told_rad + handling.pull_rad_m * told_m
    midway_rad = last[HEADING] + 0.5 * turned_rad
    row[TIME], row[HEADING] = now_s, last[HEADING] + turned_rad
    row[X], row[Y] = last[X] + told_m * math.cos(midway_rad), last[Y] + told_m * math.sin(midway_rad)
    row[TOLD_RAD], row[TOLD_M] = last[TOLD_RAD] + told_rad, last[TOLD_M] + told_m
    estimate.entries += 1


def observe(eye: Eye, x_px: float, y_px: float, heading_rad: float) -> None:
    """Take in a sighting that arrived at the time of the last `reckon`."""
    view, lens, handling, estimate = eye
    newest = estimate.history[(estimate.entries - 1) % HISTORY]
    now_s = float(newest[TIME])
    then = _reckoned(estimate, now_s - handling.latency_s, X, Y, HEADING)
    _measure_stretch(eye, (x_px, y_px), then)
    if keep_below_horizon(view, lens, x_px, y_px):
        estimate.locked = False
    x_m, y_m = to_floor(view, lens, x_px, y_px)
    floor_rad = heading_on_floor(view, lens, x_px, y_px, heading_rad)
    _measure_swing(eye, now_s, floor_rad)
    floor_rad -= handling.marker_rad
    if estimate.locked:
        expected_x, expected_y, expected_rad = _carried_to(estimate, then)
        x_m = expected_x + POSITION_GAIN * (x_m - expected_x)
        y_m = expected_y + POSITION_GAIN * (y_m - expected_y)
        floor_rad = expected_rad + HEADING_GAIN * wrap(floor_rad - expected_rad)
    else:
        estimate.mark_offset_rad = floor_rad - then[2]
    estimate.locked = True
    estimate.seen_x_m, estimate.seen_y_m, estimate.seen_rad = x_m, y_m, floor_rad
    estimate.then_x_m, estimate.then_y_m, estimate.then_rad = then
    rest = float(newest[X]), float(newest[Y]), float(newest[HEADING])
    rest_x, rest_y, estimate.heading_rad = _carried_to(estimate, rest)
    estimate.x_m, estimate.y_m = x_m + estimate.trust * (rest_x - x_m), y_m + estimate.trust * (rest_y - y_m)


def _reckoned(estimate: PoseEstimate, time_s: float, first: int, second: int, third: int) -> Pose:
    """Three columns of the history, at that time."""
    history = estimate.history
    entry, oldest = estimate.entries - 1, max(0, estimate.entries - HISTORY)
    while entry > oldest and history[entry % HISTORY, TIME] > time_s:
        entry -= 1
    a, b = history[entry % HISTORY], history[min(entry + 1, estimate.entries - 1) % HISTORY]
    share = max(0.0, time_s - a[TIME]) / (b[TIME] - a[TIME]) if b[TIME] > a[TIME] else 0.0
    return (
        float(a[first] + share * (b[first] - a[first])),
        float(a[second] + share * (b[second] - a[second])),
        float(a[third] + share * (b[third] - a[third])),
    )


def _carried_to(estimate: PoseEstimate, reckoned: Pose) -> Pose:
    """The last seen pose, moved as the commands since then would move it."""
    turn_rad = estimate.seen_rad - estimate.then_rad
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    dx, dy = reckoned[0] - estimate.then_x_m, reckoned[1] - estimate.then_y_m
    x_m, y_m = estimate.seen_x_m + cos * dx - sin * dy, estimate.seen_y_m + sin * dx + cos * dy
    return x_m, y_m, reckoned[2] + turn_rad


def _measure_swing(eye: Eye, now_s: float, floor_rad: float) -> None:
    estimate, handling = eye.estimate, eye.handling
    if estimate.locked and not estimate.dragging:
        if now_s - estimate.swing_s < SWING_S:
            return
        rate_rad_s, told_rad, told_m = _told(estimate, now_s - handling.latency_s)
        told_rad, told_m = told_rad - estimate.swing_told_rad, told_m - estimate.swing_told_m
        change_rad_s, seen_rad = rate_rad_s - estimate.swing_rad_s, wrap(floor_rad - estimate.swing_rad)
        expected_rad = handling.turn_gain * told_rad + handling.pull_rad_m * told_m
        telling = abs(expected_rad) > TELLING_RAD
        if telling:
            estimate.wrong_turns = estimate.wrong_turns + 1 if seen_rad / expected_rad < -0.3 else 0
        change_rad_s = change_rad_s if abs(change_rad_s) > TELLING_RAD_S else 0.0
        refine_turning(handling, seen_rad - expected_rad, change_rad_s, told_rad if telling else 0.0, told_m)
    estimate.swing_s, estimate.swing_rad = now_s, floor_rad
    estimate.swing_rad_s, estimate.swing_told_rad, estimate.swing_told_m = _told(
        estimate, now_s - handling.latency_s
    )


def _told(estimate: PoseEstimate, time_s: float) -> tuple[float, float, float]:
    """The turn rate about that time, and all the turning and driving that was commanded until then."""
    before = _reckoned(estimate, time_s - SMOOTH_S, HEADING, TOLD_RAD, TOLD_M)
    after = _reckoned(estimate, time_s + SMOOTH_S, HEADING, TOLD_RAD, TOLD_M)
    _, told_rad, told_m = _reckoned(estimate, time_s, HEADING, TOLD_RAD, TOLD_M)
    return (after[0] - before[0]) / (2.0 * SMOOTH_S), told_rad, told_m


def _measure_stretch(eye: Eye, at_px: Point, then: Pose) -> None:
    view, lens, _, estimate = eye
    if estimate.locked:
        from_px = estimate.mark_x_px, estimate.mark_y_px
        if length(at_px[0] - from_px[0], at_px[1] - from_px[1]) < STRETCH_UNITS * view.unit_px:
            return
        dx_m, dy_m = then[0] - estimate.mark_x_m, then[1] - estimate.mark_y_m
        if length(dx_m, dy_m) > SHORTEST_STRETCH_M:
            if abs(then[2] - estimate.mark_rad) < STRAIGHT_RAD:
                _measure_course(eye, from_px, at_px, math.atan2(dy_m, dx_m))
            # The estimate keeps its place in the picture while the floor under it is redrawn.
            x_px, y_px = to_picture(view, lens, estimate.seen_x_m, estimate.seen_y_m)
            surprise, estimate.slowness = refine(view, lens, from_px, at_px, length(dx_m, dy_m))
            estimate.stretches += 1
            estimate.stretch_x_px, estimate.stretch_y_px = from_px
            estimate.length_surprise += 0.15 * (surprise - estimate.length_surprise)
            estimate.seen_x_m, estimate.seen_y_m = to_floor(view, lens, x_px, y_px)
    estimate.mark_x_px, estimate.mark_y_px = at_px
    estimate.mark_x_m, estimate.mark_y_m, estimate.mark_rad = then
    estimate.mark_offset_rad = estimate.seen_rad - estimate.then_rad


def _measure_course(eye: Eye, from_px: Point, to_px: Point, reckoned_rad: float) -> None:
    view, lens, handling, estimate = eye
    from_x, from_y = to_floor(view, lens, from_px[0], from_px[1])
    to_x, to_y = to_floor(view, lens, to_px[0], to_px[1])
    offset_rad = estimate.mark_offset_rad + 0.5 * wrap(
        estimate.seen_rad - estimate.then_rad - estimate.mark_offset_rad
    )
    left_rad = wrap(math.atan2(to_y - from_y, to_x - from_x) - reckoned_rad - offset_rad)
    estimate.wrong_courses = estimate.wrong_courses + 1 if abs(left_rad) > 1.0 else 0
    estimate.seen_rad += refine_marker(handling, left_rad, lens.doubt)
