"""Training at the compiled level."""

import dataclasses
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trundle.controller.behaviours.camera.pilot import PAPER
from trundle.controller.learning.referee import new_referee
from trundle.controller.locate.camera.pose_estimate import new_eye
from trundle.controller.missions.navigate.methods import new_pilot, settings_of
from trundle.controller.store.policy import Policy
from trundle.sim.camera.world import CameraWorld, reference, varied
from trundle.sim.compiler import compiled, lower
from trundle.sim.navigate.episodes import new_bench, run_mission
from trundle.sim.navigate.results import Results, new_results
from trundle.sim.navigate.tasks import ANY_TARGET, DISTANCE_MISSIONS, NO_MISSION, PAPER_MISSIONS

BATCH = 100  # episodes between two changes of epsilon, or of a varied world
TRAINING_STREAM = 1  # keeps these episodes apart from an evaluation's with the same seed


class Trained(NamedTuple):
    policy: Policy
    results: Results
    missions: int
    seconds: float  # without compiling


def train(
    start: Policy,
    world: CameraWorld | None,
    episodes: int,
    seed: int,
    *,
    online: bool = False,
    progress: Callable[[int], None] = lambda done: None,
) -> Trained:
    """Go on from `start`, in one world or, given None, in random ones.

    `online` learns as the runtime does on a robot: small steps, no missions, and the referee on.
    """
    policy, settings = start.copy(), settings_of(start)
    task_rng, rng = np.random.default_rng([TRAINING_STREAM, seed]).spawn(2)
    first = world or reference()
    here, pilot = lower(first), new_pilot(policy, "online" if online else "train", new_eye(first.fov))
    pilot.settings.guarded = online or pilot.settings.steering != PAPER
    missions = list(PAPER_MISSIONS if settings.lem_missions == len(PAPER_MISSIONS) else DISTANCE_MISSIONS)
    lem_episodes = int(settings.lem_share * episodes) if settings.lem and not online else 0
    pilot, bench, results = lower(pilot), lower(new_bench()), new_results(episodes)
    run = compiled(run_mission)
    run(pilot, here, bench, NO_MISSION, ANY_TARGET, 0.0, results[:0], task_rng, rng)  # compiles

    began_s, done, missions_run = time.perf_counter(), 0, 0
    while done < episodes:
        mission, threshold, until = NO_MISSION, 0.0, episodes
        if missions:  # what one mission leaves unused is shared among the rest
            until = done + (lem_episodes - done) // len(missions)
            mission, threshold = missions.pop(0), settings.lem_threshold
        mission_began = done
        while done < until:
            if world is None:
                drawn = varied(task_rng)
                here, pilot = lower(drawn), pilot._replace(eye=lower(new_eye(drawn.fov)))
            if not online:
                share = done / episodes
                pilot.learner.rule.epsilon = (1 - share) * settings.epsilon + share * settings.final_epsilon
            batch = results[done : min(until, done + BATCH)]
            ran = run(pilot, here, bench, mission, ANY_TARGET, threshold, batch, task_rng, rng)
            done += ran
            progress(done)
            if ran < len(batch):
                break
        missions_run += mission != NO_MISSION and done > mission_began
    seconds = time.perf_counter() - began_s

    if not online:
        policy.sections["good_table"], policy.sections["costs"] = new_referee(policy.table)
    policy = dataclasses.replace(policy, updates=policy.updates + int(pilot.learner.memory.updates))
    return Trained(policy, results, missions_run, seconds)
