"""The methods that only drive straight or turn on the spot: LCRS, and the bouncing baseline."""

import math

from numpy.random import Generator

from trundle.controller.sweep.build import STEP_RAD, nearest_ahead, range_m, side_feeler
from trundle.controller.sweep.chart import BLANK, sweep_chart
from trundle.controller.sweep.lcrs import FORWARD, TURN_LEFT, act, encode
from trundle.controller.sweep.parts import Sweeper
from trundle.controller.sweep.pose import point_at, steer

ALIGNED_RAD = 0.08
CORNERED_M = 0.15  # bumps closer together than this are answered by turning the same way


def lcrs_action(sweeper: Sweeper, rng: Generator) -> int:
    """Observe, learn from the last step, and pick the next. The swept bit comes from the robot's own map."""
    build, feelers, stride, pose = sweeper.build, sweeper.feelers, sweeper.stride, sweeper.locator.pose
    habit = sweeper.trees.habit
    most_m2 = build.width_m * habit.step_m
    front_m = 0.0 if stride.bumped else nearest_ahead(build, feelers)[0]
    swept_share = 0.0
    if habit.swept_bit:
        x_m, y_m = point_at(pose, 0.0, min(habit.step_m, front_m))
        fresh_m2 = sweep_chart(sweeper.chart, pose.x_m, pose.y_m, x_m, y_m, build.width_m, BLANK)[0]
        swept_share = max(0.0, 1.0 - fresh_m2 / most_m2)
    left_m = range_m(build, feelers, side_feeler(feelers, 1))
    right_m = range_m(build, feelers, side_feeler(feelers, -1))
    state = encode(habit, left_m, front_m, right_m, swept_share)
    fresh_share = (sweeper.tally.swept_m2 - stride.swept_m2) / most_m2
    stride.swept_m2, stride.bumped = sweeper.tally.swept_m2, False
    return act(sweeper.trees, sweeper.learner, state, fresh_share, rng)


def stride_over(sweeper: Sweeper) -> bool:
    stride = sweeper.stride
    if sweeper.contact.touched:
        sweeper.contact.touched, stride.bumped = False, True
        return True
    if stride.turning:
        return abs(stride.heading_rad - sweeper.locator.raw.heading_rad) < ALIGNED_RAD
    stride.left_m -= sweeper.feel.forward_m
    return stride.left_m <= 0.0


def next_lcrs_stride(sweeper: Sweeper, rng: Generator) -> None:
    stride, action = sweeper.stride, lcrs_action(sweeper, rng)
    stride.turning, stride.left_m = action != FORWARD, sweeper.trees.habit.step_m
    if stride.turning:
        stride.heading_rad += STEP_RAD if action == TURN_LEFT else -STEP_RAD


def next_bounce_stride(sweeper: Sweeper, rng: Generator) -> None:
    """Straight on until a bump, then a turn of 45 to 180 degrees."""
    stride, plan, driven_m = sweeper.stride, sweeper.plan, sweeper.locator.belief.driven_m
    stride.turning, stride.bumped, stride.left_m = stride.bumped, False, math.inf
    if stride.turning:
        if stride.way == 0 or driven_m - plan.began_m > CORNERED_M:
            stride.way = 1 if rng.random() < 0.5 else -1
        stride.heading_rad += stride.way * STEP_RAD * (1.0 + 3.0 * rng.random())
        plan.began_m = driven_m


def drive_stride(sweeper: Sweeper) -> None:
    stride, build = sweeper.stride, sweeper.build
    off_rad = stride.heading_rad - sweeper.locator.raw.heading_rad
    steer(sweeper.motion, build, off_rad, 0.0 if stride.turning else build.cruise_m_s)
