"""Compiled learning and simulation, beside other libraries that do the same work."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.core.loop import TICK_S
from trundle.controller.learning.sarsa import Learner, Rule, advance, best_choice, new_learner, random_choice
from trundle.controller.locate.range_sensors import RangeSensors, new_sensors
from trundle.controller.reflex.feel import Feel
from trundle.sim.compiler import compiled, lower
from trundle.sim.room.world import RoomWorld, drive, sense, touch
from trundle.sim.room.world import advance as advance_world
from trundle.sim.sweep.stage import Stage
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.peers.asking import IR_SIM, MUSHROOM_RL, QUICK_SHARE, SWIFTSARSA, beside
from trundle.tools.benchmarks.peers.theirs import (
    ACTIONS,
    ALPHA,
    EPSILON,
    GAMMA,
    LAMBDA,
    NEAR_M,
    SPEED_M_S,
    STATES,
    TURN_RAD_S,
    rate,
    trivial_world,
)

COUNT = 5_000_000


def measure(quick: bool) -> Iterator[Figures]:
    count = round(COUNT * (QUICK_SHARE if quick else 1))
    updates = f"Learning updates, {STATES} x {ACTIONS} table", _updates_per_s(count)
    steps = "Simulated steps: three rays, 11 obstacles", _steps_per_s(count, scored=False)
    scored = "The same, keeping score of the swept floor", _steps_per_s(count, scored=True)
    cases = [(updates, SWIFTSARSA, "40x"), (updates, MUSHROOM_RL, "-")]
    cases += [(steps, IR_SIM, "1,500x"), (scored, IR_SIM, "1,500x")]
    yield Figures(
        "Compiled, in a second of processor time on one core",
        ("Work", "Trundle", "Peer", "Its rate", "Ratio", "Target"),
        [(work, f"{ours:,.0f}", *beside(ours, peer, quick), target) for (work, ours), peer, target in cases],
    )


def _updates_per_s(count: int) -> float:
    def learn(count: int) -> None:
        q, unused = np.zeros((STATES, ACTIONS), np.float32), np.zeros(0, np.int64)
        rule = Rule(ALPHA, GAMMA, LAMBDA, EPSILON)
        learner = new_learner(q, np.zeros(q.shape, np.uint32), rule, unused, unused)
        compiled(_learn)(lower(learner), np.ones(ACTIONS, bool), count, np.random.default_rng(0))

    return rate(learn, count)


def _learn(learner: Learner, allowed: NDArray[np.bool_], count: int, rng: Generator) -> None:
    state, reward = 0, 0.0
    for _ in range(count):
        best = best_choice(learner.q, state, allowed, rng)
        action = random_choice(allowed, rng) if rng.random() < EPSILON else best
        advance(learner, reward, 1.0, state, action, best)
        state, reward = trivial_world(state, action)


def _steps_per_s(count: int, *, scored: bool) -> float:
    """The peer keeps no score, but training and evaluating do."""
    stage, rng = Stage(), np.random.default_rng(0)
    room = lower(stage.world(stage.draw_floor(rng), rng)), lower(Feel()), lower(new_sensors(stage.spec()))
    return rate(lambda count: compiled(_bounce)(*room, scored, count, np.random.default_rng(0)), count)


def _bounce(
    world: RoomWorld, feel: Feel, sensors: RangeSensors, scored: bool, count: int, rng: Generator
) -> None:
    for _ in range(count):
        blocked = sensors.signals[1] < NEAR_M or feel.bump_left or feel.bump_right
        speed_m_s, turn_rad_s = (0.0, TURN_RAD_S) if blocked else (SPEED_M_S, 0.0)
        if scored:
            advance_world(world, speed_m_s, turn_rad_s, TICK_S, feel, rng)
        else:
            drive(world, speed_m_s, turn_rad_s, TICK_S)
            touch(world, feel)
        sense(world, sensors, rng)
