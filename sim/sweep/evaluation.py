"""Judging a sweeper by the true floor, compiled or through the real state machine and gate."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import Loop
from trundle.controller.core.orders import Start
from trundle.controller.core.states import State
from trundle.controller.missions.sweep.methods import new_sweeper
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.missions.sweep.modes import Mode
from trundle.controller.missions.sweep.passes import estimated_coverage
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.robot_spec import STEP_M
from trundle.controller.store.policy import Policy
from trundle.sim.clock import VirtualClock
from trundle.sim.compiler import compiled, lower, restore
from trundle.sim.hal import SimRobot
from trundle.sim.room.floor import CELL_M
from trundle.sim.room.world import MARKS, METRES, SECONDS, STEPS, RoomWorld
from trundle.sim.simulator import Simulator
from trundle.sim.sweep.episodes import TRACE_STEPS, add_to_trace, is_over, run_floor
from trundle.sim.sweep.stage import Stage

EXAM_STREAM = 2
ENOUGH = MARKS[-1]  # for a method that never calls itself done
MOST_IDEALS = 50  # the step limit, in ideal sweeps of the floor


@dataclass(frozen=True)
class Exam:
    policy: Policy
    stage: Stage
    episodes: int
    seed: int
    baseline: str | None = None
    drawn: bool = False  # the first episode keeps its world and path
    enough: float = math.inf  # true coverage that ends an episode early


class Result(NamedTuple):
    coverage: float
    estimate: float
    finished: bool  # by its own word
    steps: float
    seconds: float
    bumps: int
    fell: bool
    trespassed: bool
    ideal_m: float  # the area within reach, over the sweep width
    marks: NDArray[np.float64]
    mode_steps: NDArray[np.float64]
    drawing: tuple[RoomWorld, NDArray[np.float64]] | None


def evaluate(
    exam: Exam, runtime: bool = False, progress: Callable[[int], None] = lambda done: None
) -> list[Result]:
    """Both levels meet the same floors and starts."""
    workers = min(exam.episodes, len(os.sched_getaffinity(0)))
    interpreted_in_parallel = runtime and workers > 1
    pool = (
        ProcessPoolExecutor(workers, get_context("spawn"))
        if interpreted_in_parallel
        else ThreadPoolExecutor(workers)
    )
    run = _run_runtime if runtime else partial(_run_compiled, compiled(run_floor))
    results: list[Result] = []
    try:
        for result in pool.map(partial(_sit, exam, run), range(exam.episodes)):
            results.append(result)
            progress(len(results))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def ideal_m(world: RoomWorld) -> float:
    return world.score.cells * CELL_M * CELL_M / world.spec.width_m


def step_limit(world: RoomWorld) -> float:
    return MOST_IDEALS * max(ideal_m(world), 10.0) / STEP_M


def summarise(results: list[Result]) -> dict[str, Any]:
    def median(values: Any) -> float | None:
        middle = float(np.median(values))
        return middle if math.isfinite(middle) else None

    def to_marks(column: int) -> dict[str, int | None]:
        middles = (median([it.marks[at, column] for it in results]) for at in range(len(MARKS)))
        return {
            f"{100 * mark:.0f}": round(it) if it else None for mark, it in zip(MARKS, middles, strict=True)
        }

    coverages = [it.coverage for it in results]
    mode_steps = np.sum([it.mode_steps for it in results], axis=0)
    lanes, edges = mode_steps[[Mode.IN_LANE, Mode.ON_EDGE]] / max(1.0, mode_steps.sum())
    driving = {"lanes": lanes, "edges": edges, "going": 1.0 - lanes - edges} if lanes + edges else {}
    return {
        "episodes": len(results),
        "coverage": median(coverages),
        "coverage_p10": float(np.quantile(coverages, 0.1)),
        "estimated_coverage": median([it.estimate for it in results]) or None,
        "finished": sum(it.finished for it in results),
        "steps": median([it.steps for it in results]),
        "seconds": median([it.seconds for it in results]),
        "steps_to": to_marks(STEPS),
        "seconds_to": to_marks(SECONDS),
        "path_ratio_95": median([it.marks[MARKS.index(0.95), METRES] / it.ideal_m for it in results]),
        "bumps": median([it.bumps for it in results]),
        "falls": sum(it.fell for it in results),
        "trespasses": sum(it.trespassed for it in results),
        "driving": {name: round(float(share), 3) for name, share in driving.items()},
    }


def _sit(exam: Exam, run: Callable[..., Sweeper], episode: int) -> Result:
    world_rng, rng = np.random.default_rng([EXAM_STREAM, exam.seed, episode]).spawn(2)
    world = exam.stage.world(exam.stage.draw_floor(world_rng), world_rng, exam.policy)
    drawn, mode_steps = exam.drawn and episode == 0, np.zeros(len(Mode))
    trace = np.zeros((round(step_limit(world) / TRACE_STEPS) + 1 if drawn else 0, 3))
    sweeper = run(exam, world, mode_steps, trace, world_rng, rng)
    score, done = world.score, sweeper.plan.mode == Mode.DONE
    return Result(
        score.swept / score.cells,
        estimated_coverage(sweeper.passes, sweeper.coverage, sweeper.spec, sweeper.grid, done),
        done,
        score.steps,
        score.seconds,
        score.bumps,
        score.fell,
        score.trespassed,
        ideal_m(world),
        world.marks,
        mode_steps,
        (world, trace[: score.traced].copy()) if drawn else None,
    )


def _passes_and_enough(exam: Exam) -> tuple[int | None, float]:
    """LCRS has no idea of being done. On a robot it stops after a set distance; here it goes on."""
    planless = exam.baseline == "bounce" or (exam.baseline is None and exam.policy.method != "default")
    return (10**6, min(exam.enough, ENOUGH)) if planless else (exam.stage.passes, exam.enough)


def _run_compiled(
    run: Callable[..., None],
    exam: Exam,
    world: RoomWorld,
    mode_steps: NDArray[np.float64],
    trace: NDArray[np.float64],
    world_rng: Generator,
    rng: Generator,
) -> Sweeper:
    passes, enough = _passes_and_enough(exam)
    sweeper = new_sweeper(exam.policy.copy(), "frozen", world.spec, exam.baseline, passes)
    low_sweeper, low_world = lower(sweeper), lower(world)
    run(low_sweeper, low_world, enough, step_limit(world), mode_steps, trace, world_rng, rng)
    restore(sweeper, low_sweeper)
    restore(world, low_world)
    return sweeper


def _run_runtime(
    exam: Exam,
    world: RoomWorld,
    mode_steps: NDArray[np.float64],
    trace: NDArray[np.float64],
    world_rng: Generator,
    rng: Generator,
) -> Sweeper:
    passes, enough = _passes_and_enough(exam)
    job = Sweep(exam.policy, {}, exam.stage.spec(), rng, "frozen", exam.baseline, passes)
    controller = Controller(job, Limits(), has_camera=False)
    loop = Loop(controller, SimRobot(Simulator(world_rng, room=world)), None, VirtualClock())
    loop.step([Start("the evaluation")])
    most_steps = step_limit(world)
    while controller.state is State.RUNNING and not is_over(world, enough, most_steps):
        add_to_trace(world, trace)
        before, mode = world.score.steps, job.sweeper.plan.mode
        loop.step()
        mode_steps[mode] += world.score.steps - before
    return job.sweeper
