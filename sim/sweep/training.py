"""Training at the compiled level."""

import dataclasses
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.learning.referee import new_referee
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.methods import Settings, new_sweeper, settings_of
from trundle.controller.missions.sweep.modes import is_planless
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.store.policy import Policy
from trundle.sim.compiler import compiled, lower
from trundle.sim.room.world import STEPS, RoomWorld
from trundle.sim.sweep.compiled_clean import CompiledClean, one_pass_memory
from trundle.sim.sweep.episodes import run_steps
from trundle.sim.sweep.evaluation import step_limit
from trundle.sim.sweep.stage import Stage

TRAINING_STREAM = 1  # keeps these rooms apart from an evaluation's with the same seed
LCRS_ENOUGH = 0.8  # ends an episode, as on the slides
EPISODES_A_ROOM = 4


class Trained(NamedTuple):
    policy: Policy
    steps_to_80: NDArray[np.float64]  # for each episode; its whole length if it fell short
    steps: int
    seconds: float  # without compiling


def train(
    start: Policy,
    stage: Stage,
    episodes: int,
    seed: int,
    *,
    online: bool = False,
    progress: Callable[[int], None] = lambda done: None,
) -> Trained:
    """Go on from `start`. An episode is one pass. `online` learns as the runtime does on a robot."""
    policy, settings = start.copy(), settings_of(start)
    world_rng, rng = np.random.default_rng([TRAINING_STREAM, seed]).spawn(2)
    steps_to_80, steps, updates, seconds = np.zeros(episodes), 0.0, 0, 0.0
    for episode in range(episodes):
        began_s = time.perf_counter()
        if episode % EPISODES_A_ROOM == 0:
            floor = stage.draw_floor(world_rng)
        world = lower(stage.world(floor, world_rng, policy))
        sweeper = lower(new_sweeper(policy, "online" if online else "train", stage.spec(), passes=1))
        if isinstance(settings, Settings) and not online:
            rule, share = sweeper.tables.learner.rule, episode / episodes
            rule.epsilon = (1 - share) * settings.epsilon + share * settings.final_epsilon
        if episode == 0:  # compiles, and takes no step
            _run(sweeper, world, None, 0.0, (world_rng, rng))
            began_s = time.perf_counter()
        _run(sweeper, world, one_pass_memory(stage.spec()), step_limit(world), (world_rng, rng))
        steps_to_80[episode] = min(world.marks[0, STEPS], world.score.steps)
        steps += world.score.steps
        updates += int(sweeper.tables.learner.memory.updates)
        seconds += time.perf_counter() - began_s
        progress(episode + 1)
    if isinstance(settings, Settings) and not online:
        policy.sections["good_table"], policy.sections["costs"] = new_referee(policy.table)
    return Trained(
        dataclasses.replace(policy, updates=policy.updates + updates), steps_to_80, round(steps), seconds
    )


def _run(
    sweeper: Sweeper,
    world: RoomWorld,
    memory: Memory | None,
    most_steps: float,
    rngs: tuple[Generator, Generator],
) -> None:
    if is_planless(sweeper.plan):
        compiled(run_steps)(sweeper, world, LCRS_ENOUGH, most_steps, *rngs)
    else:
        CompiledClean(sweeper, world, rngs, memory, (math.inf, most_steps)).run()
