"""One tick of sweeping: `feel` and `feelers` in, `motion` out. The job and the trainer both call it."""

from numpy.random import Generator

from trundle.controller.geometry import length
from trundle.controller.reflex.feel import halt
from trundle.controller.sweep.build import STEP_M
from trundle.controller.sweep.chart import (
    PROBABLY,
    SURELY,
    WARY,
    add_hazard,
    ground_at,
    lay_track,
    sweep_chart,
)
from trundle.controller.sweep.edge import follow
from trundle.controller.sweep.edging import note_contact
from trundle.controller.sweep.locator import jolt, watch_walls
from trundle.controller.sweep.parts import (
    BOUNCE,
    DECIDING,
    DONE,
    LCRS,
    ON_EDGE,
    RECALLING,
    SEARCHING,
    Sweeper,
)
from trundle.controller.sweep.passes import overdue, recall_hazards, visit
from trundle.controller.sweep.planner import plan_tick
from trundle.controller.sweep.pose import point_at
from trundle.controller.sweep.strides import drive_stride, next_bounce_stride, next_lcrs_stride, stride_over

PAINT_M = 0.03
JUMP_M = 0.1  # a longer move between two paintings is a correction of the pose, and swept nothing
STUCK_M = 0.25
TRAPPED_S = 20.0


def sweep_tick(sweeper: Sweeper, touched: bool, retreating: bool, rng: Generator) -> None:
    """After the pose has been reckoned, and the reflex has had its say."""
    plan, driver = sweeper.plan, sweeper.style.driver
    planned = driver not in (LCRS, BOUNCE)
    if planned:
        watch_walls(sweeper.locator, sweeper.build, sweeper.feelers)
    if driver != BOUNCE:
        paint(sweeper, PAINT_M, JUMP_M)
    _keep_accounts(sweeper)
    if touched:
        _account_for_contact(sweeper)
    if plan.mode == DONE:
        halt(sweeper.motion)
    elif retreating:
        return
    elif plan.mode == RECALLING:
        recall_hazards(sweeper)
    elif not planned:
        _stride_tick(sweeper, rng)
    elif sweeper.tally.rest_s < TRAPPED_S:
        plan_tick(sweeper, rng)
    else:
        _struggle(sweeper, rng)


def is_wary(sweeper: Sweeper) -> bool:
    """The map has a cliff close by."""
    pose = sweeper.locator.pose
    return sweeper.build.lights and ground_at(sweeper.chart, pose.x_m, pose.y_m) & WARY != 0


def paint(sweeper: Sweeper, least_m: float, most_m: float) -> None:
    """Draw the way since the last painting on the map, and credit the choice under way with it."""
    tally, pose, width_m = sweeper.tally, sweeper.locator.pose, sweeper.build.width_m
    x_m, y_m = tally.painted_x_m, tally.painted_y_m
    moved_m = length(pose.x_m - x_m, pose.y_m - y_m)
    if moved_m < least_m:
        return
    if moved_m > most_m:
        x_m, y_m = pose.x_m, pose.y_m
    on_edge = sweeper.plan.mode == ON_EDGE
    ink = SURELY if on_edge else PROBABLY
    fresh_m2, outline_m = sweep_chart(sweeper.chart, x_m, y_m, pose.x_m, pose.y_m, width_m, ink)
    lay_track(sweeper.chart, x_m, y_m, pose.x_m, pose.y_m)
    visit(sweeper)
    tally.painted_x_m, tally.painted_y_m = pose.x_m, pose.y_m
    tally.swept_m2 += fresh_m2
    if on_edge:
        tally.edges_m2 += fresh_m2
    else:
        sweeper.plan.reward += (fresh_m2 / width_m - sweeper.style.outline_weight * outline_m) / STEP_M


def _keep_accounts(sweeper: Sweeper) -> None:
    plan, tally, feel, raw = sweeper.plan, sweeper.tally, sweeper.feel, sweeper.locator.raw
    if plan.mode != ON_EDGE:  # which the table did not choose
        steps = feel.elapsed_s * sweeper.build.cruise_m_s / STEP_M  # that it could have driven
        plan.steps += steps
        plan.reward -= steps
    if plan.mode != SEARCHING:
        tally.rest_s += feel.elapsed_s
    if abs(raw.x_m - tally.rest_x_m) + abs(raw.y_m - tally.rest_y_m) > STUCK_M:
        tally.rest_x_m, tally.rest_y_m, tally.rest_s = raw.x_m, raw.y_m, 0.0


def _account_for_contact(sweeper: Sweeper) -> None:
    build, contact = sweeper.build, sweeper.contact
    if contact.hazard:
        x_m, y_m = point_at(sweeper.locator.pose, contact.bearing_rad, build.radius_m)
        add_hazard(sweeper.chart, x_m, y_m, build.radius_m)
    else:
        jolt(sweeper.locator, build)
        sweeper.tally.contacts += 1
    note_contact(sweeper)


def _struggle(sweeper: Sweeper, rng: Generator) -> None:
    """The plan gets nowhere. By turns, feel along the edge, which leads out of a slot, and bounce."""
    raw = sweeper.locator.raw
    sweeper.plan.mode = DECIDING
    if (sweeper.tally.rest_s - TRAPPED_S) % (3 * TRAPPED_S) < 2 * TRAPPED_S:
        sweeper.contact.touched, sweeper.stride.heading_rad = False, raw.heading_rad
        sweeper.edge.shy_m = 0.0
        follow(
            sweeper.edge, sweeper.build, sweeper.feelers, raw, 0.005, sweeper.feel.forward_m, sweeper.motion
        )
    else:
        _stride_tick(sweeper, rng)


def _stride_tick(sweeper: Sweeper, rng: Generator) -> None:
    if stride_over(sweeper):
        if sweeper.style.driver != LCRS:
            next_bounce_stride(sweeper, rng)
        elif overdue(sweeper):
            sweeper.plan.mode = DONE
        else:
            paint(sweeper, 0.0, JUMP_M)
            next_lcrs_stride(sweeper, rng)
    drive_stride(sweeper)
