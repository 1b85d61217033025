"""A Roomba that takes its pose from a lidar, or from a camera on the ceiling."""

import cmath
import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.orders import Start
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.methods import new_sweeper
from trundle.controller.missions.sweep.mission import Sweep
from trundle.sim.body import place
from trundle.sim.clock import VirtualClock
from trundle.sim.compiler import lower
from trundle.sim.hal import SimRobot
from trundle.sim.room.floor import random_start
from trundle.sim.sweep.compiled_clean import CompiledClean
from trundle.sim.sweep.evaluation import Exam, Result, evaluate, step_limit
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.home import COLUMNS, SEED, exam_of, scores
from trundle.tools.running.forks import FORK

FINDING_S, WRONG_M, ROOM_M = 30.0, 0.3, 5.0
SETTLING_TICKS = 50


def measure(quick: bool) -> Iterator[Figures]:
    lidar, camera = (exam_of(it, False, 1 if quick else 100, 1, quick) for it in ("lidar", "camera"))
    rows = [_row("A lidar, in homes", "compiled", evaluate(lidar))]
    if not quick:
        rooms = replace(camera, stage=replace(camera.stage, side_m=ROOM_M), episodes=20)
        rows.append(_row("A lidar, in homes", "runtime", evaluate(replace(lidar, episodes=6), runtime=True)))
        rows.append(_row("A camera, in rooms", "runtime", evaluate(rooms, runtime=True)))
    yield Figures("The first clean", ("It has", "Level", *COLUMNS, "96% or more"), rows)
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        tries = pool.map(partial(_set_down, lidar, 1 if quick else 5), range(1 if quick else 20))
        seconds, off_m = np.concatenate(list(tries)).T
    found = np.isfinite(seconds)
    row = len(found), found.sum(), f"{np.median(seconds):.1f}", np.count_nonzero(off_m[found] > WRONG_M)
    columns = "Tries", f"Found in {FINDING_S:.0f} s", "Median, s", "Wrong guesses"
    yield Figures("Set down anywhere in a home that it has cleaned once, through the runtime", columns, [row])


def _row(name: str, level: str, results: list[Result]) -> list[str]:
    return [name, level, *scores(results), f"{sum(it.coverage >= 0.96 for it in results)} of {len(results)}"]


def _set_down(exam: Exam, tries: int, number: int) -> list[tuple[float, float]]:
    """The seconds until it believed that it knew where it was, and how far off it was a second later."""
    stage, rng = exam.stage, np.random.default_rng([SEED, number])
    floor, memory = stage.draw_floor(rng), Memory({})
    world = stage.world(floor, rng)
    dock_m, turn = complex(world.body.x_m, world.body.y_m), cmath.rect(1.0, math.pi - world.body.heading_rad)
    sweeper = lower(new_sweeper(exam.policy.copy(), "frozen", world.spec))
    first = CompiledClean(sweeper, lower(world), (rng, rng), memory, (math.inf, step_limit(world)))
    first.run()
    first.conclude()
    assert first.outlook
    results = []
    for _ in range(tries):
        place(world.body, *random_start(floor, rng, 0.25))
        job = Sweep(exam.policy, memory.site, stage.spec(), rng)
        robot = SimRobot(first.outlook.simulator(world, rng))
        loop = Loop(Controller(job, Limits(), has_camera=False), robot, None, VirtualClock())
        loop.step([Start("the benchmark")])
        while (pose := job.status().pose_m) is None and loop.ticks * TICK_S < FINDING_S:
            loop.step()
        found_s = loop.ticks * TICK_S
        for _ in range(SETTLING_TICKS):
            loop.step()
        pose = pose and job.status().pose_m
        true_m = (complex(world.body.x_m, world.body.y_m) - dock_m) * turn
        results.append((found_s, abs(complex(*pose[:2]) - true_m)) if pose else (math.inf, 0.0))
    return results
