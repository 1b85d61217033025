"""Lanes: two sets of evenly spaced lines, along the walls and across them. They are the table's view."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import classify, clip, wrap
from trundle.controller.reflex.feel import Motion
from trundle.controller.sweep.build import Build
from trundle.controller.sweep.chart import NEAR, Chart, ground_at, is_unswept
from trundle.controller.sweep.pose import Pose, steer

AHEAD, LEFT, RIGHT, BACK, U_LEFT, U_RIGHT, GO_NEAR, GO_WIDE = 0, 1, 2, 3, 4, 5, 6, 7
ACTIONS = ("ahead", "left", "right", "back", "u-turn left", "u-turn right", "go to any", "go to a wide patch")
LANE_ACTIONS = 6
QUARTERS = (0, 1, -1, 2, 2, 2)  # each lane action's turn
SHIFTS = (0, 0, 0, 0, 1, -1)  # and how many lanes to the left it moves first
CLOSING_RAD_M = 4.0
PROBE_M = 0.1
PROBES = 16
BLANK_PROBES = 3  # swept floor that ends a lane
ACROSS = (-0.35, -0.12, 0.12, 0.35)  # of the width
GAINS_M = (0.09, 0.4, 1.1)  # the classes of a lane's unswept length
LEVELS = len(GAINS_M) + 1
STATES = LEVELS**LANE_ACTIONS
LAYOUT = (ACTIONS, GAINS_M, PROBE_M, PROBES)
MIRROR_ACTIONS = np.array([AHEAD, RIGHT, LEFT, BACK, U_RIGHT, U_LEFT, GO_NEAR, GO_WIDE], np.int64)
MIRROR_STATES: NDArray[np.int64] = (
    np.arange(STATES).reshape((LEVELS,) * LANE_ACTIONS).transpose(MIRROR_ACTIONS[:LANE_ACTIONS]).flatten()
)


@dataclass(slots=True)
class Lane:
    x_m: float = 0.0  # where it is joined
    y_m: float = 0.0
    direction_rad: float = 0.0
    u_turn: int = 0  # still to make: 1 to the left, -1 to the right


def lay_lane(lane: Lane, pose: Pose, axis_rad: float, spacing_m: float, action: int) -> None:
    quarter = math.floor((pose.heading_rad - axis_rad) / (math.pi / 2) + 0.5)
    lane.direction_rad = axis_rad + (quarter + QUARTERS[action]) * math.pi / 2
    cos, sin = math.cos(lane.direction_rad), math.sin(lane.direction_rad)
    left_m = cos * pose.y_m - sin * pose.x_m
    shift_m = (math.floor(left_m / spacing_m + 0.5) - SHIFTS[action]) * spacing_m - left_m
    lane.x_m, lane.y_m = pose.x_m - sin * shift_m, pose.y_m + cos * shift_m
    lane.u_turn = SHIFTS[action]


def along_lane_m(lane: Lane, pose: Pose) -> float:
    cos, sin = math.cos(lane.direction_rad), math.sin(lane.direction_rad)
    return cos * (pose.x_m - lane.x_m) + sin * (pose.y_m - lane.y_m)


def gain_m(chart: Chart, lane: Lane, width_m: float, from_m: float, probes: int) -> float:
    """How much of the lane is unswept, up to an obstacle or a stretch of swept floor."""
    cos, sin = math.cos(lane.direction_rad), math.sin(lane.direction_rad)
    found, blank = 0, 0
    for probe in range(1, probes + 1):
        ahead_m = from_m + probe * PROBE_M
        x_m, y_m = lane.x_m + cos * ahead_m, lane.y_m + sin * ahead_m
        if ahead_m > 1.5 * PROBE_M and ground_at(chart, x_m, y_m) & NEAR:
            break
        before = found
        for share in ACROSS:
            found += is_unswept(chart, x_m - sin * share * width_m, y_m + cos * share * width_m)
        blank = blank + 1 if found == before else 0
        if blank > BLANK_PROBES:
            break
    return found * PROBE_M / len(ACROSS)


def wall_within(chart: Chart, lane: Lane, from_m: float, most_m: float) -> bool:
    cos, sin = math.cos(lane.direction_rad), math.sin(lane.direction_rad)
    for probe in range(1, int(most_m / PROBE_M) + 1):
        ahead_m = from_m + probe * PROBE_M
        if ground_at(chart, lane.x_m + cos * ahead_m, lane.y_m + sin * ahead_m) & NEAR:
            return True
    return False


def gain_class(chart: Chart, lane: Lane, width_m: float) -> int:
    return classify(gain_m(chart, lane, width_m, 0.0, PROBES), GAINS_M)


def drive_lane(lane: Lane, build: Build, pose: Pose, motion: Motion) -> None:
    cos, sin = math.cos(lane.direction_rad), math.sin(lane.direction_rad)
    left_m = cos * (lane.y_m - pose.y_m) - sin * (lane.x_m - pose.x_m)
    off_rad = wrap(lane.direction_rad - pose.heading_rad)
    to_turn_rad = (lane.u_turn * off_rad + math.pi / 2) % math.tau - math.pi / 2
    if (to_turn_rad < 0.35) if build.lights else (abs(left_m) < 0.045):
        lane.u_turn = 0
    if lane.u_turn == 0:
        steer(motion, build, wrap(off_rad + clip(CLOSING_RAD_M * left_m, -0.5, 0.5)), build.cruise_m_s)
    elif build.lights:  # its lanes are close enough for one half circle
        radius_m = max(0.0, -lane.u_turn * left_m) / (1.0 - math.cos(to_turn_rad))
        motion.speed_m_s = min(build.cruise_m_s, build.turn_rad_s * radius_m)
        motion.turn_rad_s = lane.u_turn * build.turn_rad_s
    else:  # square across, which also shows a side feeler the wall at the lane's end
        across_rad = wrap(off_rad + math.copysign(math.pi / 2, left_m))
        steer(motion, build, across_rad, min(build.cruise_m_s, 0.1 + 2.0 * abs(left_m)))
