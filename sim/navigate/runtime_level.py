"""Judging a policy through the real state machine and gate, on the simulated HAL, in virtual time."""

import copy
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.orders import Stop
from trundle.controller.core.states import State
from trundle.controller.learning.settings import Use
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.orders import Goto
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.site import Mounting
from trundle.sim.camera.world import CameraWorld, varied
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimCamera, SimRobot
from trundle.sim.motors import Motors, random_motors
from trundle.sim.navigate.episodes import write_result
from trundle.sim.navigate.evaluation import BATCH, Exam, Marked, Path
from trundle.sim.navigate.results import new_results
from trundle.sim.navigate.scoring import Score, Task, hear_arrival, set_up, watch
from trundle.sim.navigate.tasks import ANY_TARGET, uniform_task
from trundle.sim.simulator import Simulator

SOURCE = "the evaluation"
SET_UP_STREAM = 3
CARRIED_S = 0.8  # for the camera to catch up with a robot that was put down elsewhere, and be believed


def evaluate_runtime(exam: Exam) -> Marked:
    """The same tasks as `evaluate` gives for this exam."""
    firsts = range(0, exam.episodes, BATCH)
    if len(firsts) == 1:
        return _run_batch(exam, 0)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        batches = list(pool.map(partial(_run_batch, exam), firsts))
    return Marked(
        np.concatenate([it.results for it in batches]), [path for it in batches for path in it.paths]
    )


def _run_batch(exam: Exam, first: int) -> Marked:
    task_rng, rng = exam.generators(first)
    drill = Drill(exam.policy, copy.deepcopy(exam.world), rng, baseline=exam.baseline)
    drill.episode(uniform_task(exam.world, exam.target_px, rng))  # unmarked: it includes commissioning
    marked = Marked(new_results(min(BATCH, exam.episodes - first)), [])
    for episode, result in enumerate(marked.results, first):
        path = drill.episode(uniform_task(exam.world, exam.target_px, task_rng))
        write_result(drill.score, len(path) - 1, result)
        if episode < exam.paths:
            marked.paths.append((path, (drill.score.target_x_px, drill.score.target_y_px)))
    return marked


class FirstTrip(NamedTuple):
    outcome: int
    commissioning_s: float
    total_s: float


def first_trip(policy: Policy, seed: int) -> FirstTrip:
    """From power-on to the first target, with a random lens, mirroring, marker turn and wiring."""
    rng = np.random.default_rng([SET_UP_STREAM, seed])
    world = varied(rng)
    world.fov.mirrored, world.conditions.marker_rad = bool(rng.random() < 0.5), rng.uniform(-math.pi, math.pi)
    drill = Drill(policy, world, rng, random_motors(rng), use="online")
    path = drill.episode(uniform_task(world, ANY_TARGET, rng))
    return FirstTrip(drill.score.outcome, drill.commissioning_s, len(path) * TICK_S)


class Drill:
    """A controller on the simulated HAL, and the judge who watches it."""

    def __init__(
        self,
        policy: Policy,
        world: CameraWorld,
        rng: Generator,
        motors: Motors | None = None,
        *,
        mounting: Mounting | None = None,
        use: Use = "frozen",
        baseline: str | None = None,
    ) -> None:
        self.world = world
        self.simulator, self.score = Simulator(rng, camera=world, motors=motors), Score()
        self.job = Navigate(policy, {}, mounting or Mounting.of(world.fov), rng, use, baseline)
        self.controller = Controller(self.job, Limits(), has_camera=True)
        self.loop = Loop(self.controller, SimRobot(self.simulator), SimCamera(self.simulator), VirtualClock())
        self.commissioning_s = 0.0

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK_S)):
            self.loop.step()

    def episode(self, task: Task) -> Path:
        controller, world, score = self.controller, self.world, self.score
        set_up(world, score, task)
        self.wait(CARRIED_S)
        path: list[tuple[float, float, float, float]] = []
        _, outputs = self.loop.step([Goto(SOURCE, (score.target_x_px, score.target_y_px))])
        (refusal,) = outputs.refusals
        while True:
            path.append((world.body.x_m, world.body.y_m, world.body.heading_rad, world.body.speed_m_s))
            if not watch(world, score, (len(path) - 1) * TICK_S):
                self.loop.step([Stop(SOURCE)])
                break
            if controller.state is not State.RUNNING:
                if controller.state is State.IDLE and not (refusal or controller.failure):
                    hear_arrival(score)
                break
            self.commissioning_s += TICK_S * (not self.job.site.commissioned)
            self.loop.step()
        return np.array(path)
