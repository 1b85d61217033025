"""The default sweeper's macro-actions: lanes, edges, and going to unswept floor.

An edge is followed as soon as it is first touched. That sweeps it, draws it on the map and leads the
robot through doors. Floor that is not yet known counts as open and unswept.
"""

import math

from numpy.random import Generator

from trundle.controller.geometry import length
from trundle.controller.reflex.feel import halt
from trundle.controller.sweep.build import nearest_ahead
from trundle.controller.sweep.chart import CELL_M, DISMISSED, HAZARD, TRACK, ground_at, mark
from trundle.controller.sweep.chooser import choose
from trundle.controller.sweep.edge import follow, meet
from trundle.controller.sweep.edging import draw_edge, end_trail, extend_trail, was_followed
from trundle.controller.sweep.lanes import (
    GO_WIDE,
    LANE_ACTIONS,
    along_lane_m,
    drive_lane,
    gain_m,
    lay_lane,
    wall_within,
)
from trundle.controller.sweep.locator import settle_axis
from trundle.controller.sweep.parts import DECIDING, DODGING, GOING, IN_LANE, ON_EDGE, SEARCHING, Sweeper
from trundle.controller.sweep.passes import end_pass, overdue
from trundle.controller.sweep.pose import bearing_to, point_at, steer
from trundle.controller.sweep.search import FOUND, NOTHING, begin_search, go_on_searching, waypoint

CHECK_M = 0.05
STOP_SHORT_M = 0.015  # beyond the gap that an edge is followed at
LIGHT_STOP_M = 0.045  # closer than this, a light bumper's signal is not to be trusted
HALF_CIRCLE_M = 0.24  # the room that a Roomba needs for a U-turn, before a dark wall that seems far off
SHORTEST_LANE_M = 0.07
LAST_STRETCH_M = 1.0
LOST_M = 4.0
STALE_M = 0.6  # along an edge that has nothing new
DODGE_M = 0.1
MAX_SETBACKS = 4
MAX_ESCAPES = 4
LAP_RAD = 2.5 * math.pi  # round a small thing; half as much again ends any edge
LONG_EDGE = 100  # checks


def plan_tick(sweeper: Sweeper, rng: Generator) -> None:
    plan, motion, build = sweeper.plan, sweeper.motion, sweeper.build
    ahead_m, bearing_rad = nearest_ahead(build, sweeper.feelers)
    stop_m = LIGHT_STOP_M if build.lights else sweeper.manner.gap_m + sweeper.edge.shy_m + STOP_SHORT_M
    if sweeper.contact.touched:
        sweeper.contact.touched = False
        _touch(sweeper)
    elif ahead_m < stop_m and motion.speed_m_s > 0.0:
        meet(sweeper.edge, sweeper.locator.raw, bearing_rad, build.radius_m + ahead_m, False)
        _touch(sweeper)
    if plan.mode == DECIDING:
        _decide(sweeper, rng)
    if plan.mode == IN_LANE:
        _run_lane(sweeper, ahead_m, bearing_rad)
    elif plan.mode == SEARCHING:
        _search(sweeper)
    elif plan.mode == GOING:
        _go(sweeper)
    elif plan.mode in (ON_EDGE, DODGING):
        _run_edge(sweeper)
    motion.speed_m_s = min(motion.speed_m_s, 0.08 + 3.0 * max(0.0, ahead_m - stop_m))


def begin_choice(sweeper: Sweeper) -> None:
    """Set off on `plan.choice`."""
    plan, locator = sweeper.plan, sweeper.locator
    plan.blocked, plan.setbacks = False, 0
    if plan.choice < LANE_ACTIONS:
        lay_lane(sweeper.lane, locator.pose, locator.belief.axis_rad, sweeper.manner.spacing_m, plan.choice)
        _enter(sweeper, IN_LANE)
    else:
        _begin_search(sweeper)


def _enter(sweeper: Sweeper, mode: int) -> None:
    plan = sweeper.plan
    plan.mode, plan.stale_m, plan.trail = mode, 0.0, 0
    plan.began_m = plan.checked_m = sweeper.locator.belief.driven_m
    plan.began_rad, plan.checked_m2 = sweeper.locator.raw.heading_rad, sweeper.tally.swept_m2


def _check_due(sweeper: Sweeper) -> bool:
    plan, driven_m = sweeper.plan, sweeper.locator.belief.driven_m
    if driven_m - plan.checked_m < CHECK_M:
        return False
    plan.checked_m = driven_m
    return True


def _decide(sweeper: Sweeper, rng: Generator) -> None:
    plan, swept_m2 = sweeper.plan, sweeper.tally.swept_m2
    if overdue(sweeper):
        end_pass(sweeper)
        return
    plan.fruitless = plan.fruitless + 1 if swept_m2 - plan.began_m2 < 0.01 else 0
    plan.began_m2 = swept_m2
    plan.choice, plan.asking = choose(sweeper, rng), sweeper.style.asks
    if not plan.asking:
        begin_choice(sweeper)


def _touch(sweeper: Sweeper) -> None:
    """Something is in the way, at the edge's point."""
    plan, edge, bearing_rad = sweeper.plan, sweeper.edge, draw_edge(sweeper, True)
    if plan.mode in (ON_EDGE, DODGING):
        return
    edge.side = 1 if bearing_rad > 0.0 else -1
    if not was_followed(sweeper, bearing_rad):
        if sweeper.build.lights:  # only its right feeler looks far enough round
            edge.side = -1
        _enter(sweeper, ON_EDGE)
    elif plan.mode == GOING:
        _enter(sweeper, DODGING)
    else:
        plan.mode, plan.blocked = DECIDING, True


def _run_lane(sweeper: Sweeper, ahead_m: float, bearing_rad: float) -> None:
    plan, lane, pose, build = sweeper.plan, sweeper.lane, sweeper.locator.pose, sweeper.build
    chart, manner, belief = sweeper.chart, sweeper.manner, sweeper.locator.belief
    drive_lane(lane, build, pose, sweeper.motion)
    at_wall = build.lights and ahead_m < HALF_CIRCLE_M and was_followed(sweeper, bearing_rad)
    if not (_check_due(sweeper) or at_wall) or lane.u_turn != 0:
        return
    along_m = along_lane_m(lane, pose)
    if along_m < SHORTEST_LANE_M:
        return
    x_m, y_m = point_at(pose, 0.0, 0.1)
    # Until it knows how the walls run, a lane goes on to find one.
    too_long = along_m > manner.longest_m and belief.axis_m > 0.0
    too_long = too_long and not wall_within(chart, lane, along_m, LAST_STRETCH_M)
    if at_wall or too_long or ground_at(chart, x_m, y_m) & HAZARD:
        plan.mode, plan.blocked = DECIDING, True
    elif gain_m(chart, lane, build.width_m, along_m + CHECK_M, 4) == 0.0:
        # A wall just beyond is worth reaching, and the more so the longer the robot has gone without one.
        worth_m = manner.detour_m * min(4.0, 1.0 + (belief.driven_m - belief.aimed_m) / LOST_M)
        if not wall_within(chart, lane, along_m, worth_m):
            plan.mode = DECIDING


def _run_edge(sweeper: Sweeper) -> None:
    plan, locator, build, gap_m = sweeper.plan, sweeper.locator, sweeper.build, sweeper.manner.gap_m
    follow(sweeper.edge, build, sweeper.feelers, locator.raw, gap_m, sweeper.feel.forward_m, sweeper.motion)
    lapped = abs(locator.raw.heading_rad - plan.began_rad) > LAP_RAD * (
        1.0 if plan.trail < LONG_EDGE else 1.5
    )
    if not (_check_due(sweeper) or lapped):
        return
    bearing_rad = draw_edge(sweeper, False)
    if plan.mode == DODGING:
        if locator.belief.driven_m - plan.began_m > DODGE_M * (1 + plan.setbacks) or lapped:
            _set_back(sweeper)
        return
    if was_followed(sweeper, bearing_rad):
        plan.stale_m += 4.0 * CHECK_M
    else:
        plan.stale_m = 0.0 if sweeper.tally.swept_m2 > plan.checked_m2 else plan.stale_m + CHECK_M
    plan.checked_m2 = sweeper.tally.swept_m2
    extend_trail(sweeper, bearing_rad)
    if plan.stale_m > STALE_M or lapped or overdue(sweeper):
        end_trail(sweeper)
        if not build.drifts:  # between edges, and not in the middle of a set of lanes
            settle_axis(locator.belief)
        plan.mode = DECIDING


def _begin_search(sweeper: Sweeper) -> None:
    plan, manner = sweeper.plan, sweeper.manner
    if plan.choice == GO_WIDE and plan.wide_left:
        begin_search(sweeper.search, sweeper.locator.pose, 2, 0.85)
    else:
        begin_search(sweeper.search, sweeper.locator.pose, 1, manner.goal_share)
    plan.mode = SEARCHING


def _search(sweeper: Sweeper) -> None:
    plan, quest = sweeper.plan, sweeper.search.quest
    halt(sweeper.motion)
    outcome = go_on_searching(sweeper.search, sweeper.chart)
    if outcome == FOUND:
        _enter(sweeper, GOING)
    elif outcome == NOTHING:
        walled_in = quest.cells * CELL_M * CELL_M < 0.4 * sweeper.tally.swept_m2
        if walled_in and plan.escapes < MAX_ESCAPES:
            plan.escapes += 1
            _escape(sweeper)
        elif plan.choice == GO_WIDE and plan.wide_left:
            plan.wide_left = False
            _begin_search(sweeper)
        else:
            end_pass(sweeper)


def _escape(sweeper: Sweeper) -> None:
    """The map shows no way out, but the robot came in. So the map is wrong here: rub it out."""
    pose, chart = sweeper.locator.pose, sweeper.chart
    mark(chart.ground, pose.x_m, pose.y_m, 0.4 * sweeper.plan.escapes, TRACK, 0)
    _begin_search(sweeper)


def _go(sweeper: Sweeper) -> None:
    plan, pose, quest, build = sweeper.plan, sweeper.locator.pose, sweeper.search.quest, sweeper.build
    x_m, y_m = waypoint(sweeper.search, sweeper.chart, pose)
    steer(sweeper.motion, build, bearing_to(pose, x_m, y_m), build.cruise_m_s)
    if quest.left == quest.last and length(x_m - pose.x_m, y_m - pose.y_m) < 0.1:
        mark(sweeper.chart.ground, x_m, y_m, CELL_M / 2, DISMISSED, 0)
        plan.mode, plan.fruitless = DECIDING, -1


def _set_back(sweeper: Sweeper) -> None:
    plan, quest = sweeper.plan, sweeper.search.quest
    plan.setbacks += 1
    if plan.setbacks < MAX_SETBACKS:
        _begin_search(sweeper)
    else:
        mark(sweeper.chart.ground, quest.goal_x_m, quest.goal_y_m, 0.3, DISMISSED, 0)
        plan.mode = DECIDING
