"""Judging a sweeper by the true floor, compiled or through the real state machine and gate."""

import copy
import math
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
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
from trundle.controller.core.states import BUSY, State
from trundle.controller.missions.sweep.homing import CHARGED
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.methods import new_sweeper
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.missions.sweep.modes import Mode
from trundle.controller.missions.sweep.tally import LEAST_MISS
from trundle.controller.robot_spec import STEP_M
from trundle.controller.store.policy import Policy
from trundle.controller.world.fence import Zone
from trundle.controller.world.home import HOME_KEY
from trundle.sim.clock import VirtualClock
from trundle.sim.compiler import lower, restore
from trundle.sim.dock import on_contacts
from trundle.sim.hal import SimCamera, SimRobot
from trundle.sim.room.floor import CELL_M
from trundle.sim.room.layouts import random_room
from trundle.sim.room.world import MARKS, METRES, SECONDS, STEPS, RoomWorld, new_world
from trundle.sim.sweep.compiled_clean import CompiledClean
from trundle.sim.sweep.episodes import TRACE_STEPS, add_to_trace, is_over
from trundle.sim.sweep.outlook import Outlook
from trundle.sim.sweep.stage import Stage
from trundle.sim.sweep.true_home import home_of

EXAM_STREAM = 2
ENOUGH = MARKS[-1]  # for a method that never calls itself done
BATTERY_S = 4800.0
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
    days: int = 1  # cleans of each floor
    has_plan: bool = False  # the true one, from the start
    forgets: bool = False  # every night
    zones: tuple[Zone, ...] = ()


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
    day: int
    docked: bool
    charges: int
    exact_s: float  # that the same floor takes with an exact pose; only in a home


def evaluate(
    exam: Exam, runtime: bool = False, progress: Callable[[int], None] = lambda done: None
) -> list[Result]:
    """Both levels meet the same floors and starts. Each floor's days follow one another."""
    workers, stage = min(exam.episodes, len(os.sched_getaffinity(0))), exam.stage
    interpreted = runtime or (stage.spec().drifts and not _is_planless(exam))
    if not runtime:  # once, for all the workers
        world = new_world(
            random_room(rng := np.random.default_rng(0), 1.5), stage.spec(), (1.0, 1.0, 0.0), rng
        )
        CompiledClean(
            lower(new_sweeper(exam.policy.copy(), "frozen", world.spec)),
            lower(world),
            (rng, rng),
            None,
            (0.0, 0.0),
        ).run()
    pool = (
        ProcessPoolExecutor(workers, get_context("fork"))
        if interpreted and workers > 1
        else ThreadPoolExecutor(workers)
    )
    results: list[Result] = []
    try:
        for days in pool.map(
            partial(_sit, exam, _run_runtime if runtime else _run_compiled), range(exam.episodes)
        ):
            results += days
            progress(len(results) // exam.days)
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


def by_day(results: list[Result]) -> list[dict[str, Any]]:
    rows = []
    for day in sorted({it.day for it in results}):
        own = [it for it in results if it.day == day]
        coverages, over = [it.coverage for it in own], np.array([it.estimate - it.coverage for it in own])
        ratios = [it.seconds / it.exact_s for it in own]
        rows.append(
            {
                "day": day,
                "time_ratio": float(np.median(ratios)),
                "time_ratio_p90": float(np.quantile(ratios, 0.9)),
                "coverage": float(np.median(coverages)),
                "coverage_p10": float(np.quantile(coverages, 0.1)),
                "docked": int(sum(it.docked for it in own)),
                "estimate_off_p90": float(np.quantile(np.abs(over), 0.9)),
                "estimate_most_over": float(over.max()),
            }
        )
    return rows


class _Run(NamedTuple):
    estimate: float
    finished: bool
    charges: int
    mode_steps: NDArray[np.float64]
    site: dict[str, Any]


def _sit(exam: Exam, run: Callable[..., _Run], episode: int) -> list[Result]:
    world_rng, rng = np.random.default_rng([EXAM_STREAM, exam.seed, episode]).spawn(2)
    floor, results, exact_s = exam.stage.draw_floor(world_rng), [], math.nan
    first = exam.stage.world(floor, world_rng, exam.policy)
    start = first.body.x_m, first.body.y_m, first.body.heading_rad
    site = factory_site = (
        {HOME_KEY: home_of(floor, start, first.spec.width_m).store()} if exam.has_plan else {}
    )
    if exam.stage.lives_here:
        exact = replace(
            exam.stage, odometry="exact", lives_here=False, start=start, passes=None, signs_by_command=False
        )
        world, rngs = exact.world(floor, np.random.default_rng(0)), np.random.default_rng(0).spawn(2)
        _run_compiled(
            replace(exam, stage=exact, zones=(), enough=math.inf), world, {}, np.zeros((0, 3)), *rngs
        )
        exact_s = world.score.seconds
    for day in range(1, exam.days + 1):
        world = copy.deepcopy(first, {id(floor): floor}) if day < exam.days else first
        drawn = exam.drawn and episode == 0 and day == exam.days
        trace = np.zeros((round(step_limit(world) / TRACE_STEPS) + 1 if drawn else 0, 3))
        ran, score = run(exam, world, site, trace, world_rng, rng), world.score
        site, drawing = (
            factory_site if exam.forgets else ran.site,
            (world, trace[: score.traced].copy()) if drawn else None,
        )
        truth = (
            score.steps,
            score.seconds,
            score.bumps,
            score.fell,
            score.trespassed,
            ideal_m(world),
            world.marks,
        )
        docked = world.dock.fitted and on_contacts(world.dock, world.body)
        results.append(
            Result(
                score.swept / score.cells,
                ran.estimate,
                ran.finished,
                *truth,
                ran.mode_steps,
                drawing,
                day,
                docked,
                ran.charges,
                exact_s,
            )
        )
    return results


def _is_planless(exam: Exam) -> bool:
    return exam.baseline == "bounce" or (exam.baseline is None and exam.policy.method != "default")


def _passes_and_enough(exam: Exam) -> tuple[int | None, float]:
    """LCRS has no idea of being done. On a robot it stops after a set distance; here it goes on."""
    return (10**6, min(exam.enough, ENOUGH)) if _is_planless(exam) else (exam.stage.passes, exam.enough)


def _run_compiled(
    exam: Exam,
    world: RoomWorld,
    site: dict[str, Any],
    trace: NDArray[np.float64],
    world_rng: Generator,
    rng: Generator,
) -> _Run:
    passes, enough = _passes_and_enough(exam)
    sweeper = lower(new_sweeper(exam.policy.copy(), "frozen", world.spec, exam.baseline, passes))
    needs_map = world.spec.drifts or exam.stage.lives_here or (passes or 1) > 1
    low_world, memory = lower(world), Memory(site, exam.zones, passes) if needs_map else None
    ran = CompiledClean(sweeper, low_world, (world_rng, rng), memory, (enough, step_limit(world)), trace)
    ran.battery_s = BATTERY_S if world.dock.fitted and ran.clean else math.inf
    ran.run()
    if exam.days > 1:
        ran.conclude()
    restore(world, low_world)
    estimate, charges = (
        (ran.clean.coverage, ran.clean.tally.charges) if ran.clean else (ran.done * (1 - LEAST_MISS), 0)
    )
    return _Run(estimate, ran.done, charges, ran.mode_steps, memory.site if memory else {})


def _run_runtime(
    exam: Exam,
    world: RoomWorld,
    site: dict[str, Any],
    trace: NDArray[np.float64],
    world_rng: Generator,
    rng: Generator,
) -> _Run:
    passes, enough = _passes_and_enough(exam)
    job = Sweep(exam.policy, site, exam.stage.spec(), rng, "frozen", exam.baseline, passes, exam.zones)
    controller = Controller(job, Limits(), has_camera=world.spec.has_camera)
    simulator = Outlook(world, world_rng).simulator(world, world_rng)
    simulator.battery_s = BATTERY_S if world.dock.fitted else None
    loop = Loop(
        controller, SimRobot(simulator), SimCamera(simulator) if simulator.camera else None, VirtualClock()
    )
    while controller.state is State.BOOTING and simulator.camera:
        loop.step()
    loop.step([Start("the evaluation")])
    most_steps, mode_steps = step_limit(world), np.zeros(len(Mode))
    while controller.state in BUSY and not is_over(world, enough, most_steps):
        add_to_trace(world, trace)
        before, mode = world.score.steps, job.sweeper.plan.mode
        if controller.state is State.CHARGING:  # time on the dock is not counted
            simulator.battery = CHARGED
        loop.step()
        mode_steps[mode] += world.score.steps - before
    status = job.status()
    return _Run(
        status.estimated_coverage, status.progress == 1.0, status.charges, mode_steps, job.snapshot()[1]
    )
