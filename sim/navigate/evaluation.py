"""Judging a frozen policy at the compiled level."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import sched_getaffinity
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.behaviours.camera.pilot import PAPER
from trundle.controller.locate.camera.pose_estimate import new_eye
from trundle.controller.missions.navigate.methods import BASELINES, new_pilot
from trundle.controller.store.policy import Policy
from trundle.sim.camera.world import CameraWorld
from trundle.sim.compiler import compiled, lower
from trundle.sim.navigate.episodes import STEPS, new_bench, run_mission
from trundle.sim.navigate.results import Results, new_results
from trundle.sim.navigate.tasks import ANY_TARGET, NO_MISSION

# Each batch meets the camera anew and has its own random numbers, so cores do not change the results.
BATCH = 250
EVALUATION_STREAM = 2

Path = NDArray[np.float64]  # rows of x_m, y_m, heading_rad, speed_m_s


@dataclass(frozen=True)
class Exam:
    policy: Policy
    world: CameraWorld
    episodes: int
    seed: int
    baseline: str | None = None  # drives in place of the policy's table
    target_px: tuple[float, float] = ANY_TARGET
    fixed_handling: bool = False
    paths: int = 0  # how many of the first episodes to keep the path of

    def generators(self, first_episode: int) -> list[Generator]:
        """For the tasks and for all else, in the batch that starts there."""
        return np.random.default_rng([EVALUATION_STREAM, self.seed, first_episode]).spawn(2)


class Marked(NamedTuple):
    results: Results
    paths: list[tuple[Path, tuple[float, float]]]  # each with its target in pixels


def evaluate(exam: Exam) -> Marked:
    run, results = compiled(run_mission), new_results(exam.episodes)
    paths: dict[int, tuple[Path, tuple[float, float]]] = {}

    def run_batch(first: int) -> None:
        pilot = new_pilot(exam.policy, "frozen", new_eye(exam.world.fov))
        pilot.settings.guarded = pilot.settings.steering != PAPER
        pilot.eye.handling.fixed = exam.fixed_handling
        if exam.baseline:
            pilot.settings.steering = BASELINES[exam.baseline]
        pilot, world, bench = lower(pilot), lower(exam.world), lower(new_bench())
        task_rng, rng = exam.generators(first)
        done, end = first, min(first + BATCH, exam.episodes)
        while done < end:
            rows = results[done : done + 1 if done < exam.paths else end]
            run(pilot, world, bench, NO_MISSION, exam.target_px, 0.0, rows, task_rng, rng)
            if done < exam.paths:
                target_px = float(bench.score.target_x_px), float(bench.score.target_y_px)
                paths[done] = bench.path[: int(rows[0, STEPS]) + 1].copy(), target_px
            done += len(rows)

    with ThreadPoolExecutor(len(sched_getaffinity(0))) as pool:
        list(pool.map(run_batch, range(0, exam.episodes, BATCH)))
    return Marked(results, [paths[episode] for episode in sorted(paths)])
