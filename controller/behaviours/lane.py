"""Lanes: two sets of evenly spaced lines, along the walls and across them."""

import math
from dataclasses import dataclass

from trundle.controller.behaviours.leg import CHECK_M, Leg, Outcome, check_due
from trundle.controller.behaviours.steer import steer
from trundle.controller.geometry import clip, wrap
from trundle.controller.learning.lane_table import PROBE_M
from trundle.controller.locate.locator import Locator
from trundle.controller.locate.pose import Pose, point_at
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import RobotSpec, strays
from trundle.controller.world.edges import was_followed
from trundle.controller.world.floor_grid import HAZARD, NEAR, OCCUPIED, FloorGrid, ground_at, is_unswept

QUARTERS = (0, 1, -1, 2, 2, 2)  # each lane action's turn
SHIFTS = (0, 0, 0, 0, 1, -1)  # and how many lanes to the left it moves first
CLOSING_RAD_M = 4.0
BLANK_PROBES = 3  # swept floor that ends a lane
ACROSS = (-0.35, -0.12, 0.12, 0.35)  # of the width
HALF_CIRCLE_M = 0.24  # the room that a round U-turn needs, before a dark wall that seems far off
SHORTEST_LANE_M = 0.07
LAST_STRETCH_M = 1.0
LOST_M = 4.0


@dataclass(slots=True)
class Lane:
    width_m: float
    spacing_m: float
    half_circles: bool = False  # the lanes are close enough to turn from one into the next in one
    longest_m: float = math.inf
    detour_m: float = 0.0  # over swept floor, to meet a wall
    x_m: float = 0.0  # where it is joined
    y_m: float = 0.0
    direction_rad: float = 0.0
    u_turn: int = 0  # still to make: 1 to the left, -1 to the right


def new_lane(spec: RobotSpec, width_m: float) -> Lane:
    lane = Lane(width_m, 0.95 * width_m, spec.light_bumpers)
    if strays(spec) and not spec.has_gyro and spec.light_bumpers:
        # Two lanes stray apart with their length to the power 1.5, so short ones leave fewer gaps.
        lane.longest_m, lane.detour_m = 6.5 * spec.width_m, 0.5
    return lane


def lay_lane(lane: Lane, locator: Locator, action: int) -> None:
    pose, axis_rad, spacing_m = locator.pose, locator.belief.axis_rad, lane.spacing_m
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


def gain_m(grid: FloorGrid, lane: Lane, from_m: float, probes: int) -> float:
    """How much of the lane is unswept, up to an obstacle or a stretch of swept floor."""
    cos, sin = math.cos(lane.direction_rad), math.sin(lane.direction_rad)
    found, blank = 0, 0
    for probe in range(1, probes + 1):
        ahead_m = from_m + probe * PROBE_M
        x_m, y_m = lane.x_m + cos * ahead_m, lane.y_m + sin * ahead_m
        if ahead_m > 1.5 * PROBE_M and ground_at(grid, x_m, y_m) & (NEAR | OCCUPIED):
            break
        before = found
        for share in ACROSS:
            found += is_unswept(grid, x_m - sin * share * lane.width_m, y_m + cos * share * lane.width_m)
        blank = blank + 1 if found == before else 0
        if blank > BLANK_PROBES:
            break
    return found * PROBE_M / len(ACROSS)


def wall_within(grid: FloorGrid, lane: Lane, from_m: float, most_m: float) -> bool:
    cos, sin = math.cos(lane.direction_rad), math.sin(lane.direction_rad)
    for probe in range(1, int(most_m / PROBE_M) + 1):
        ahead_m = from_m + probe * PROBE_M
        if ground_at(grid, lane.x_m + cos * ahead_m, lane.y_m + sin * ahead_m) & NEAR:
            return True
    return False


def drive_lane(lane: Lane, spec: RobotSpec, pose: Pose, motion: Motion) -> None:
    cos, sin = math.cos(lane.direction_rad), math.sin(lane.direction_rad)
    left_m = cos * (lane.y_m - pose.y_m) - sin * (lane.x_m - pose.x_m)
    off_rad = wrap(lane.direction_rad - pose.heading_rad)
    to_turn_rad = (lane.u_turn * off_rad + math.pi / 2) % math.tau - math.pi / 2
    if (to_turn_rad < 0.35) if lane.half_circles else (abs(left_m) < 0.045):
        lane.u_turn = 0
    if lane.u_turn == 0:
        steer(motion, spec, wrap(off_rad + clip(CLOSING_RAD_M * left_m, -0.5, 0.5)), spec.cruise_m_s)
    elif lane.half_circles:
        radius_m = max(0.0, -lane.u_turn * left_m) / (1.0 - math.cos(to_turn_rad))
        motion.speed_m_s = min(spec.cruise_m_s, spec.turn_rad_s * radius_m)
        motion.turn_rad_s = lane.u_turn * spec.turn_rad_s
    else:  # square across, which also shows a side sensor the wall at the lane's end
        across_rad = wrap(off_rad + math.copysign(math.pi / 2, left_m))
        steer(motion, spec, across_rad, min(spec.cruise_m_s, 0.1 + 2.0 * abs(left_m)))


def lane_outcome(
    lane: Lane,
    leg: Leg,
    locator: Locator,
    grid: FloorGrid,
    ahead_m: float,
    bearing_rad: float,
) -> Outcome:
    """The last two are of the nearest thing ahead."""
    pose, belief = locator.pose, locator.belief
    at_wall = (
        lane.half_circles
        and not belief.unsure
        and ahead_m < HALF_CIRCLE_M
        and was_followed(grid, locator, bearing_rad)
    )
    if not (check_due(leg, belief.driven_m) or at_wall) or lane.u_turn != 0:
        return Outcome.RUNNING
    along_m = along_lane_m(lane, pose)
    if along_m < SHORTEST_LANE_M:
        return Outcome.RUNNING
    x_m, y_m = point_at(pose, 0.0, 0.1)
    # Until it knows how the walls run, a lane goes on to find one.
    too_long = along_m > lane.longest_m and belief.axis_m > 0.0 and not belief.unsure
    too_long = too_long and not wall_within(grid, lane, along_m, LAST_STRETCH_M)
    if at_wall or too_long or ground_at(grid, x_m, y_m) & HAZARD:
        return Outcome.BLOCKED
    if belief.unsure or gain_m(grid, lane, along_m + CHECK_M, 4) > 0.0:
        return Outcome.RUNNING
    # A wall just beyond is worth reaching, and the more so the longer the robot has gone without one.
    worth_m = lane.detour_m * min(4.0, 1.0 + (belief.driven_m - belief.aimed_m) / LOST_M)
    return Outcome.RUNNING if wall_within(grid, lane, along_m, worth_m) else Outcome.ENDED


def aim_lane(lane: Lane, pose: Pose, direction_rad: float) -> None:
    """From here, off the grid of lanes."""
    lane.x_m, lane.y_m, lane.direction_rad, lane.u_turn = pose.x_m, pose.y_m, direction_rad, 0
