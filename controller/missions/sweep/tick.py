"""One tick of sweeping: readings in, a wanted motion out. The mission and the trainer both call it."""

from numpy.random import Generator

from trundle.controller.behaviours.edge import note_contact
from trundle.controller.behaviours.lane import aim_lane
from trundle.controller.behaviours.stride import begin_stride, bounce, drive_stride, stride_is_over
from trundle.controller.behaviours.undock import undock
from trundle.controller.behaviours.wall_follower import Edge, follow
from trundle.controller.locate.locator import (
    CLIFF,
    EDGE,
    GLIMPSE,
    HAZARD,
    OPEN,
    TOUCH,
    TOUCH_M,
    TRACK_M,
    WALL,
    Locator,
    note_point,
    note_track,
    watch_walls,
)
from trundle.controller.locate.pose import Pose, bearing_to, point_at
from trundle.controller.locate.range_sensors import calibrate
from trundle.controller.missions.sweep.choice import lcrs_action
from trundle.controller.missions.sweep.modes import Chooser, Cue, Mode, Plan, fire, is_planless, stands
from trundle.controller.missions.sweep.passes import is_overdue
from trundle.controller.missions.sweep.plan import plan_tick
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.reflex.contact import Contact
from trundle.controller.reflex.feel import halt
from trundle.controller.robot_spec import STEP_M, RobotSpec
from trundle.controller.world.coverage import JUMP_M, PAINT_M, paint
from trundle.controller.world.floor_grid import FENCE_M, FloorGrid, add_hazard, fence_room_m, near_hazard

FENCE_GAP_M, FENCE_DOUBTS, FENCE_GRACE_M = 0.03, 3.5, 0.05
STUCK_M = 0.25
TRAPPED_S, STUCK_S = 20.0, 180.0


def sweep_tick(sweeper: Sweeper, touched: bool, retreating: bool, rng: Generator) -> None:
    """After the pose has been reckoned, and the reflex has had its say."""
    spec, (feel, motion, contact, _), sensors, locator, grid, _, behaviours, tables, plan, _ = sweeper
    edge = behaviours.edge
    if spec.light_bumpers and not is_planless(plan):
        calibrate(sensors, touched and not contact.hazard, feel.forward_m * (plan.mode == Mode.ON_EDGE))
    if locator.notes.kept or not is_planless(plan):
        watch_walls(locator, spec, sensors, edge.side if plan.mode == Mode.ON_EDGE else 0)
    if locator.belief.driven_m - locator.notes.tracked_m > TRACK_M:
        note_track(locator, EDGE if plan.mode == Mode.ON_EDGE else OPEN, edge.x_m, edge.y_m)
    if plan.chooser != Chooser.BOUNCE:
        credit_sweeping(sweeper, PAINT_M, JUMP_M)
    if plan.mode != Mode.ON_EDGE:  # which the table did not choose
        steps = feel.elapsed_s * spec.cruise_m_s / STEP_M  # that it could have driven
        tables.account.steps += steps
        tables.account.reward -= steps
    _time_rest(plan, locator.raw, feel.elapsed_s)
    if touched:
        if contact.hazard:
            x_m, y_m = point_at(locator.pose, contact.bearing_rad, spec.radius_m)
            add_hazard(grid, x_m, y_m, spec.radius_m)
        note_contact(edge, spec, sensors, locator.raw, contact, plan.mode == Mode.ON_EDGE)
        _note_touch(locator, spec, contact, edge, plan.mode == Mode.ON_EDGE)
    if retreating:
        return
    if stands(plan):
        halt(motion)
    elif plan.mode == Mode.UNDOCKING:
        if undock(behaviours.leg, spec, locator, feel.elapsed_s, motion):
            behaviours.stride.heading_rad = locator.raw.heading_rad
            aim_lane(behaviours.lane, locator.pose, locator.pose.heading_rad)
            fire(plan, Cue.UNDOCKED)
    elif is_planless(plan) or plan.rest_s >= TRAPPED_S:
        _wander(sweeper, rng)
    else:
        plan_tick(sweeper, rng)


def is_fenced(spec: RobotSpec, grid: FloorGrid, locator: Locator) -> bool:
    """A no-go zone is a virtual wall, which stands farther out the less sure the robot is."""
    pose = locator.pose
    room_m = fence_room_m(grid, pose.x_m, pose.y_m)
    if (
        room_m > spec.radius_m + max(FENCE_GAP_M, FENCE_DOUBTS * locator.belief.doubt_m - FENCE_GRACE_M)
        or room_m > 0.99 * FENCE_M
    ):
        return False
    x_m, y_m = point_at(pose, 0.0, 0.05)
    return fence_room_m(grid, x_m, y_m) < room_m - 0.005


def _note_touch(locator: Locator, spec: RobotSpec, contact: Contact, edge: Edge, on_edge: bool) -> None:
    note_track(locator, HAZARD if contact.hazard else TOUCH, edge.x_m, edge.y_m)
    locator.notes.bumps += not contact.hazard
    if contact.cliff or not (contact.hazard or spec.has_lidar):
        bearing_rad = bearing_to(locator.raw, edge.x_m, edge.y_m)
        kind = CLIFF if contact.cliff else WALL if on_edge else GLIMPSE
        note_point(locator, bearing_rad, spec.radius_m, bearing_rad, TOUCH_M, kind)


def is_wary(spec: RobotSpec, grid: FloorGrid, pose: Pose) -> bool:
    return spec.cliff_sensors and near_hazard(grid, pose.x_m, pose.y_m)


def is_stuck(plan: Plan, contact: Contact) -> bool:
    """Methods that turn at random may take long to leave a tight spot."""
    return contact.cornered or plan.rest_s > STUCK_S * (5.0 if is_planless(plan) else 1.0)


def credit_sweeping(sweeper: Sweeper, least_m: float, most_m: float) -> None:
    """Paint the map, and reward the choice under way with what is fresh."""
    account, width_m, on_edge = (
        sweeper.tables.account,
        sweeper.coverage.width_m,
        sweeper.plan.mode == Mode.ON_EDGE,
    )
    pose = sweeper.locator.pose
    fresh_m2, outline_m = paint(sweeper.coverage, sweeper.grid, pose, least_m, most_m)
    if not on_edge:
        account.reward += (fresh_m2 / width_m - account.outline_weight * outline_m) / STEP_M


def _time_rest(plan: Plan, raw: Pose, elapsed_s: float) -> None:
    if plan.mode != Mode.SEARCHING and plan.mode != Mode.SPINNING and not stands(plan):
        plan.rest_s += elapsed_s
    if abs(raw.x_m - plan.rest_x_m) + abs(raw.y_m - plan.rest_y_m) > STUCK_M:
        plan.rest_x_m, plan.rest_y_m, plan.rest_s = raw.x_m, raw.y_m, 0.0


def _wander(sweeper: Sweeper, rng: Generator) -> None:
    """A plan that gets nowhere bounces too, by turns with feeling along the edge, out of a slot."""
    (
        spec,
        (feel, motion, contact, _),
        sensors,
        locator,
        grid,
        coverage,
        behaviours,
        tables,
        plan,
        this_pass,
    ) = sweeper
    raw, driven_m, stride, edge = locator.raw, locator.belief.driven_m, behaviours.stride, behaviours.edge
    fire(plan, Cue.LEG_ENDED)
    if not is_planless(plan) and (plan.rest_s - TRAPPED_S) % (3 * TRAPPED_S) < 2 * TRAPPED_S:
        contact.touched, stride.heading_rad, edge.shy_m = False, raw.heading_rad, 0.0
        follow(edge, spec, sensors, raw, 0.005, feel.forward_m, motion)
        return
    if stride_is_over(stride, contact, raw, feel.forward_m):
        if plan.chooser != Chooser.LCRS:
            bounce(stride, behaviours.leg, driven_m, rng)
        elif is_overdue(this_pass, coverage, driven_m):
            fire(plan, Cue.PASS_ENDED)
        else:
            credit_sweeping(sweeper, 0.0, JUMP_M)
            action = lcrs_action(tables, stride, spec, sensors, locator.pose, grid, coverage.swept_m2, rng)
            begin_stride(stride, action, tables.trees.settings.step_m)
    drive_stride(stride, spec, raw, motion)
