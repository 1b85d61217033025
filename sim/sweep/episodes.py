"""The loops that are compiled: a floor swept tick by tick, and LCRS's training step by step."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.core.loop import TICK_S
from trundle.controller.learning.lcrs import FORWARD, TURN_LEFT
from trundle.controller.locate.locator import reckon
from trundle.controller.missions.sweep.choice import lcrs_action
from trundle.controller.missions.sweep.modes import stands
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tick import credit_sweeping, is_fenced, is_stuck, is_wary, sweep_tick
from trundle.controller.reflex.brink import widen_arc
from trundle.controller.reflex.contact import notice, retreat, safe_speed_m_s
from trundle.controller.robot_spec import STEP_RAD
from trundle.sim.room.encoders import read_wheels, tell_wheels
from trundle.sim.room.floor import distance_m
from trundle.sim.room.world import RoomWorld, advance, count_wheels, keep_score, sense

TRACE_STEPS = 0.2


def is_over(world: RoomWorld, enough: float, most_steps: float) -> bool:
    score = world.score
    return score.fell or score.swept >= enough * score.cells or score.steps >= most_steps


def add_to_trace(world: RoomWorld, trace: NDArray[np.float64]) -> None:
    """A row for every fifth of a step, while there is room."""
    score, body = world.score, world.body
    if score.traced < len(trace) and score.steps >= score.traced * TRACE_STEPS:
        row = trace[score.traced]
        row[0], row[1], row[2] = body.x_m, body.y_m, body.heading_rad
        score.traced += 1


def run_floor(
    sweeper: Sweeper,
    world: RoomWorld,
    enough: float,
    most_steps: float,
    mode_steps: NDArray[np.float64],
    trace: NDArray[np.float64],
    world_rng: Generator,
    rng: Generator,
) -> None:
    """Sweep until the robot waits for its clean to be tended, or `is_over`."""
    feel, motion, contact, brink = sweeper.reflex
    while (
        not (stands(sweeper.plan) or sweeper.locator.notes.due)
        and not sweeper.plan.asking
        and not is_stuck(sweeper.plan, contact)
        and not is_over(world, enough, most_steps)
    ):
        add_to_trace(world, trace)
        before = world.score.steps
        speed_m_s, turn_rad_s = safe_speed_m_s(brink, feel, motion), motion.turn_rad_s
        if world.quirks.signs_by_command:
            speed_m_s, turn_rad_s = tell_wheels(world, speed_m_s, turn_rad_s)
        advance(world, speed_m_s, turn_rad_s, TICK_S, feel, world_rng)
        if world.quirks.signs_by_command:
            read_wheels(world, speed_m_s, turn_rad_s, feel)
        mode_steps[sweeper.plan.mode] += world.score.steps - before
        sense(world, sweeper.sensors, world_rng)
        reckon(sweeper.locator, feel)
        if sweeper.locator.notes.kept:
            feel.virtual_wall |= is_fenced(sweeper.spec, sweeper.grid, sweeper.locator)
        touched = notice(contact, brink, feel, motion)
        retreating = retreat(contact, feel, motion, sweeper.spec.turn_rad_s)
        sweep_tick(sweeper, touched, retreating, rng)
        if not retreating:
            widen_arc(brink, feel, motion, is_wary(sweeper.spec, sweeper.grid, sweeper.locator.pose))


def run_steps(
    sweeper: Sweeper,
    world: RoomWorld,
    enough: float,
    most_steps: float,
    world_rng: Generator,
    rng: Generator,
) -> None:
    """The slides' simulator, in which an action takes no time and is one step, whatever its length."""
    spec, reflex, sensors, locator, grid, coverage, behaviours, tables, _, _ = sweeper
    step_m, stride = tables.trees.settings.step_m, behaviours.stride
    credit_sweeping(sweeper, 0.0, math.inf)
    while not is_over(world, enough, most_steps):
        sense(world, sweeper.sensors, world_rng)
        action = lcrs_action(tables, stride, spec, sensors, locator.pose, grid, coverage.swept_m2, rng)
        forward_m, turned_rad = 0.0, 0.0
        if action == FORWARD:
            forward_m = _step_forward(world, step_m)
            stride.bumped = forward_m < step_m
        else:
            turned_rad = STEP_RAD if action == TURN_LEFT else -STEP_RAD
            world.body.heading_rad += turned_rad
        keep_score(world, forward_m, 1.0)
        count_wheels(world, forward_m, turned_rad, stride.bumped, reflex.feel, world_rng)
        reckon(locator, reflex.feel)
        credit_sweeping(sweeper, 1e-6, math.inf)


def _step_forward(world: RoomWorld, step_m: float) -> float:
    body, floor = world.body, world.floor
    cos, sin, gone_m = math.cos(body.heading_rad), math.sin(body.heading_rad), 0.0
    free_m = distance_m(floor, body.x_m, body.y_m) - world.spec.radius_m
    while gone_m < step_m:
        next_m = min(step_m, gone_m + max(free_m, 0.01))
        free_m = distance_m(floor, body.x_m + cos * next_m, body.y_m + sin * next_m) - world.spec.radius_m
        if free_m < 0.0:
            break
        gone_m = next_m
    body.x_m += cos * gone_m
    body.y_m += sin * gone_m
    return gone_m
