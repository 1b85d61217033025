"""Choosing the next macro-action: what each method sees of the map and the sensors, and who decides."""

from numpy.random import Generator

from trundle.controller.behaviours.lane import Lane, gain_m, lay_lane
from trundle.controller.behaviours.stride import Stride
from trundle.controller.geometry import classify
from trundle.controller.learning.lane_table import (
    AHEAD,
    BACK,
    GAINS_M,
    GO_NEAR,
    GO_WIDE,
    LANE_ACTIONS,
    LEFT,
    LEVELS,
    PROBES,
    RIGHT,
    consult_table,
)
from trundle.controller.learning.lcrs import act, encode
from trundle.controller.locate.locator import Locator
from trundle.controller.locate.pose import Pose, point_at
from trundle.controller.locate.range_sensors import RangeSensors, nearest_ahead, range_m, side_sensor
from trundle.controller.missions.sweep.modes import Chooser, Plan
from trundle.controller.missions.sweep.sweeper import Tables
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.world.floor_grid import BLANK, FloorGrid, sweep_grid

PATIENCE = 2  # fruitless choices before it must go somewhere else


def observe_lanes(
    plan: Plan,
    lane: Lane,
    locator: Locator,
    grid: FloorGrid,
    wide_left: bool,
    tables: Tables,
) -> int:
    """The state, from laying `lane` each way. It also sets the allowed actions: no lane that is swept."""
    state, richest, allowed = 0, 0, tables.allowed
    for action in range(LANE_ACTIONS):
        tables.unswept_m[action] = 0.0
        if plan.fruitless < PATIENCE and not (plan.blocked and action == AHEAD):
            lay_lane(lane, locator, action)
            tables.unswept_m[action] = gain_m(grid, lane, 0.0, PROBES)
        level = classify(tables.unswept_m[action], GAINS_M)
        state, richest = state * LEVELS + level, max(richest, level)
        allowed[action] = level > 0
    allowed[GO_NEAR] = richest <= 1
    allowed[GO_WIDE] = richest <= 1 and wide_left
    return state


def choose(chooser: int, tables: Tables, state: int, rng: Generator) -> int:
    if chooser == Chooser.NEAREST:
        return AHEAD if tables.allowed[AHEAD] else GO_NEAR
    if chooser == Chooser.LEFT_FIRST:
        for action in (AHEAD, LEFT, RIGHT, BACK):
            if tables.allowed[action]:
                return action
        return GO_NEAR
    return consult_table(tables.account, tables.learner, tables.referee, state, tables.allowed, rng)


def lcrs_action(
    tables: Tables,
    stride: Stride,
    spec: RobotSpec,
    sensors: RangeSensors,
    pose: Pose,
    grid: FloorGrid,
    swept_m2: float,
    rng: Generator,
) -> int:
    """Observe, learn from the last step, and pick the next. The swept bit comes from the robot's own map."""
    settings = tables.trees.settings
    most_m2 = spec.width_m * settings.step_m
    front_m = 0.0 if stride.bumped else nearest_ahead(spec, sensors)[0]
    swept_share = 0.0
    if settings.swept_bit:
        x_m, y_m = point_at(pose, 0.0, min(settings.step_m, front_m))
        fresh_m2 = sweep_grid(grid, pose.x_m, pose.y_m, x_m, y_m, spec.width_m, BLANK)[0]
        swept_share = max(0.0, 1.0 - fresh_m2 / most_m2)
    left_m = range_m(spec, sensors, side_sensor(sensors, 1))
    right_m = range_m(spec, sensors, side_sensor(sensors, -1))
    state = encode(settings, left_m, front_m, right_m, swept_share)
    fresh_share = (swept_m2 - stride.swept_m2) / most_m2
    stride.swept_m2, stride.bumped = swept_m2, False
    return act(tables.trees, tables.learner, state, fresh_share, rng)
