"""One tick of sweeping: readings in, a wanted motion out. The mission and the trainer both call it."""

from numpy.random import Generator

from trundle.controller.behaviours.edge import note_contact
from trundle.controller.behaviours.stride import begin_stride, bounce, drive_stride, stride_is_over
from trundle.controller.behaviours.wall_follower import follow
from trundle.controller.locate.locator import jolt, watch_walls
from trundle.controller.locate.pose import Pose, point_at
from trundle.controller.missions.sweep.choice import lcrs_action
from trundle.controller.missions.sweep.modes import Chooser, Cue, Mode, Plan, fire, is_planless
from trundle.controller.missions.sweep.passes import is_overdue, recall_hazards
from trundle.controller.missions.sweep.plan import plan_tick
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.reflex.contact import Contact
from trundle.controller.reflex.feel import halt
from trundle.controller.robot_spec import STEP_M, RobotSpec
from trundle.controller.world.coverage import JUMP_M, PAINT_M, paint
from trundle.controller.world.floor_grid import FloorGrid, add_hazard, near_hazard

STUCK_M = 0.25
TRAPPED_S, STUCK_S = 20.0, 180.0


def sweep_tick(sweeper: Sweeper, touched: bool, retreating: bool, rng: Generator) -> None:
    """After the pose has been reckoned, and the reflex has had its say."""
    spec, (feel, motion, contact, _), sensors, locator, grid, _, behaviours, tables, plan, passes = sweeper
    if not is_planless(plan):
        watch_walls(locator, spec, sensors)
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
        else:
            jolt(locator, spec)
            passes.contacts += 1
        note_contact(behaviours.edge, spec, sensors, locator.raw, contact, plan.mode == Mode.ON_EDGE)
    if plan.mode == Mode.DONE:
        halt(motion)
    elif retreating:
        return
    elif plan.mode == Mode.RECALLING:
        if recall_hazards(passes, grid, spec.radius_m):
            fire(plan, Cue.RECALLED)
    elif is_planless(plan) or plan.rest_s >= TRAPPED_S:
        _wander(sweeper, rng)
    else:
        plan_tick(sweeper, rng)


def is_wary(spec: RobotSpec, grid: FloorGrid, pose: Pose) -> bool:
    return spec.cliff_sensors and near_hazard(grid, pose.x_m, pose.y_m)


def is_stuck(plan: Plan, contact: Contact) -> bool:
    """Methods that turn at random may take long to leave a tight spot."""
    return contact.cornered or plan.rest_s > STUCK_S * (5.0 if is_planless(plan) else 1.0)


def credit_sweeping(sweeper: Sweeper, least_m: float, most_m: float) -> None:
    """Paint the map, and reward the choice under way with what is fresh."""
    account, width_m, on_edge = (
        sweeper.tables.account,
        sweeper.spec.width_m,
        sweeper.plan.mode == Mode.ON_EDGE,
    )
    pose = sweeper.locator.pose
    fresh_m2, outline_m = paint(sweeper.coverage, sweeper.grid, pose, width_m, on_edge, least_m, most_m)
    if not on_edge:
        account.reward += (fresh_m2 / width_m - account.outline_weight * outline_m) / STEP_M


def _time_rest(plan: Plan, raw: Pose, elapsed_s: float) -> None:
    if plan.mode != Mode.SEARCHING:
        plan.rest_s += elapsed_s
    if abs(raw.x_m - plan.rest_x_m) + abs(raw.y_m - plan.rest_y_m) > STUCK_M:
        plan.rest_x_m, plan.rest_y_m, plan.rest_s = raw.x_m, raw.y_m, 0.0


def _wander(sweeper: Sweeper, rng: Generator) -> None:
    """A plan that gets nowhere bounces too, by turns with feeling along the edge, out of a slot."""
    spec, (feel, motion, contact, _), sensors, locator, grid, coverage, behaviours, tables, plan, passes = (
        sweeper
    )
    raw, driven_m, stride, edge = locator.raw, locator.belief.driven_m, behaviours.stride, behaviours.edge
    fire(plan, Cue.LEG_ENDED)
    if not is_planless(plan) and (plan.rest_s - TRAPPED_S) % (3 * TRAPPED_S) < 2 * TRAPPED_S:
        contact.touched, stride.heading_rad, edge.shy_m = False, raw.heading_rad, 0.0
        follow(edge, spec, sensors, raw, 0.005, feel.forward_m, motion)
        return
    if stride_is_over(stride, contact, raw, feel.forward_m):
        if plan.chooser != Chooser.LCRS:
            bounce(stride, behaviours.leg, driven_m, rng)
        elif is_overdue(passes, coverage, spec, driven_m):
            fire(plan, Cue.FLOOR_DONE)
        else:
            credit_sweeping(sweeper, 0.0, JUMP_M)
            action = lcrs_action(tables, stride, spec, sensors, locator.pose, grid, coverage.swept_m2, rng)
            begin_stride(stride, action, tables.trees.settings.step_m)
    drive_stride(stride, spec, raw, motion)
