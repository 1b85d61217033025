"""The default sweeper's sequence: lanes, edges, and going to unswept floor.

An edge is followed as soon as it is first touched. That sweeps it, draws it on the map and leads the
robot through doors. Floor that is not yet known counts as open and unswept.
"""

from numpy.random import Generator

from trundle.controller.behaviours.dock_search import begin_dock_search, search_for_dock
from trundle.controller.behaviours.edge import dodge_is_over, edge_is_over, pick_side, stopping_range_m
from trundle.controller.behaviours.go_to import drive_to_goal, gives_up_goal, may_seek_again, seek_goal
from trundle.controller.behaviours.lane import drive_lane, lane_outcome, lay_lane
from trundle.controller.behaviours.leg import Outcome, begin_leg
from trundle.controller.behaviours.search import FOUND, NOTHING, go_on_searching
from trundle.controller.behaviours.spin import begin_spin, spin_is_over
from trundle.controller.behaviours.steer import slow_down
from trundle.controller.behaviours.wall_follower import follow, meet
from trundle.controller.learning.lane_table import GO_WIDE, LANE_ACTIONS
from trundle.controller.learning.sarsa import forget
from trundle.controller.locate.locator import Locator, settle_axis, wants_wall
from trundle.controller.locate.range_sensors import nearest_ahead
from trundle.controller.missions.sweep.choice import choose, observe_lanes
from trundle.controller.missions.sweep.modes import Cue, Mode, Plan, fire, is_following
from trundle.controller.missions.sweep.passes import is_overdue
from trundle.controller.missions.sweep.sweeper import Behaviours, Sweeper
from trundle.controller.reflex.feel import halt
from trundle.controller.robot_spec import RobotSpec, strays
from trundle.controller.world.edges import draw_edge, was_followed
from trundle.controller.world.floor_grid import FloorGrid, near_hazard


def plan_tick(sweeper: Sweeper, rng: Generator) -> None:
    spec, (feel, motion, contact, _), sensors, locator, grid, coverage, behaviours, _, plan, this_pass = (
        sweeper
    )
    ahead_m, bearing_rad = nearest_ahead(spec, sensors)
    room_m = ahead_m - stopping_range_m(behaviours.edge, spec)
    met = contact.touched or (room_m < 0.0 and motion.speed_m_s > 0.0)
    if met:
        if not contact.touched:
            meet(behaviours.edge, locator.raw, bearing_rad, spec.radius_m + ahead_m, False)
        contact.touched = False
        _meet_edge(plan, behaviours, spec, locator, grid, coverage.swept_m2)
    overdue = is_overdue(this_pass, coverage, locator.belief.driven_m) and not plan.homing
    pass_is_over = plan.mode == Mode.DECIDING and overdue
    if plan.homing and feel.near_dock and not plan.sent:
        fire(plan, Cue.GOAL_REACHED)
    elif plan.homing and plan.mode == Mode.DECIDING:
        seek_goal(behaviours.go_to, behaviours.search, locator.pose)
        fire(plan, Cue.GOAL_WANTED)
    elif plan.mode == Mode.DECIDING and not overdue:
        _decide(sweeper, rng)
    if plan.mode == Mode.SEARCHING:
        halt(motion)
        pass_is_over = _nothing_is_left(plan, behaviours, locator, grid, coverage.swept_m2)
    elif plan.mode == Mode.FEELING_HOME:
        search_for_dock(
            behaviours.dock_search, behaviours.edge, spec, sensors, locator.raw, met, feel.forward_m, motion
        )
    else:
        _run_behaviour(sweeper, ahead_m, bearing_rad, overdue)
    if pass_is_over and plan.homing:
        begin_dock_search(behaviours.dock_search, locator.raw)
        fire(plan, Cue.NO_WAY_HOME)
    elif pass_is_over:
        halt(motion)
        forget(sweeper.tables.learner)
        fire(plan, Cue.PASS_ENDED)
    slow_down(motion, room_m)


def begin_choice(plan: Plan, behaviours: Behaviours, locator: Locator, swept_m2: float) -> None:
    go_to = behaviours.go_to
    plan.blocked, go_to.setbacks, go_to.wide = False, 0, plan.choice == GO_WIDE
    if plan.choice < LANE_ACTIONS:
        lay_lane(behaviours.lane, locator, plan.choice)
        begin_leg(behaviours.leg, locator, swept_m2)
        fire(plan, Cue.LANE_CHOSEN)
    else:
        seek_goal(go_to, behaviours.search, locator.pose)
        fire(plan, Cue.GOAL_WANTED)


def _decide(sweeper: Sweeper, rng: Generator) -> None:
    _, _, _, locator, grid, coverage, behaviours, tables, plan, _ = sweeper
    plan.fruitless = plan.fruitless + 1 if coverage.swept_m2 - plan.began_m2 < 0.01 else 0
    plan.began_m2, wide_left = coverage.swept_m2, behaviours.go_to.wide_left
    state = observe_lanes(plan, behaviours.lane, locator, grid, wide_left, tables)
    plan.choice, plan.asking = choose(plan.chooser, tables, state, rng), plan.asks
    if not plan.asking:
        begin_choice(plan, behaviours, locator, coverage.swept_m2)


def _run_behaviour(sweeper: Sweeper, ahead_m: float, bearing_rad: float, overdue: bool) -> None:
    spec, (feel, motion, _, _), sensors, locator, grid, coverage, behaviours, _, plan, _ = sweeper
    leg, lane, edge, go_to, search, _, _, spin = behaviours
    if plan.mode == Mode.ON_EDGE or plan.mode == Mode.DODGING:
        follow(edge, spec, sensors, locator.raw, edge.gap_m, feel.forward_m, motion)
    if (
        plan.mode == Mode.ON_EDGE
        and spin.due
        and edge.tracking
        and not near_hazard(grid, locator.pose.x_m, locator.pose.y_m)
    ):
        begin_spin(spin, locator)
        fire(plan, Cue.SPIN_DUE)
    elif plan.mode == Mode.SPINNING:
        if spin_is_over(spin, spec, sensors, locator, feel.turned_rad, motion):
            locator.notes.kept, edge.tracking = True, False
            begin_leg(leg, locator, coverage.swept_m2)
            fire(plan, Cue.SPUN)
    elif plan.mode == Mode.IN_LANE:
        drive_lane(lane, spec, locator.pose, motion)
        outcome = lane_outcome(lane, leg, locator, grid, ahead_m, bearing_rad)
        if outcome != Outcome.RUNNING:
            plan.blocked = outcome == Outcome.BLOCKED
            fire(plan, Cue.LEG_ENDED)
    elif plan.mode == Mode.GOING and drive_to_goal(search, spec, grid, locator.pose, motion):
        plan.fruitless = -1
        fire(plan, Cue.GOAL_REACHED if plan.homing and search.state.last == 0 else Cue.LEG_ENDED)
    elif plan.mode == Mode.ON_EDGE and edge_is_over(
        edge, leg, spec, locator, grid, coverage.swept_m2, overdue
    ):
        if not strays(spec):  # between edges, and not in the middle of a set of lanes
            settle_axis(locator.belief)
        fire(plan, Cue.LEG_ENDED)
    elif plan.mode == Mode.DODGING and dodge_is_over(edge, leg, spec, locator, grid, go_to.setbacks):
        if gives_up_goal(go_to, search, grid):
            go_to.setbacks = 0
            fire(plan, Cue.LEG_ENDED)
        else:
            seek_goal(go_to, search, locator.pose)
            fire(plan, Cue.GOAL_WANTED)


def _meet_edge(
    plan: Plan, behaviours: Behaviours, spec: RobotSpec, locator: Locator, grid: FloorGrid, swept_m2: float
) -> None:
    """Something is in the way, at the edge's point."""
    edge = behaviours.edge
    bearing_rad = draw_edge(grid, spec, locator, edge.x_m, edge.y_m, True)
    if is_following(plan) or plan.mode == Mode.SPINNING:
        return
    new = wants_wall(locator.belief) or not (plan.homing or was_followed(grid, locator, bearing_rad))
    pick_side(edge, spec, bearing_rad, new)
    fire(plan, Cue.NEW_EDGE if new else Cue.OLD_EDGE)
    if plan.mode == Mode.DECIDING:
        plan.blocked = True
    else:
        begin_leg(behaviours.leg, locator, swept_m2)


def _nothing_is_left(
    plan: Plan, behaviours: Behaviours, locator: Locator, grid: FloorGrid, swept_m2: float
) -> bool:
    go_to, search = behaviours.go_to, behaviours.search
    found = go_on_searching(search, grid)
    if found == FOUND:
        begin_leg(behaviours.leg, locator, swept_m2)
        fire(plan, Cue.GOAL_FOUND)
    elif found == NOTHING:
        if not may_seek_again(go_to, search, grid, locator.pose, swept_m2):
            return True
        seek_goal(go_to, search, locator.pose)
    return False
