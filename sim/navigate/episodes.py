"""The compiled level: the controller's pilot and the physics in one loop, a step for each frame."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.behaviours.camera.pilot import TRIP_LIMIT_S, Pilot, begin, give_up, lose, steer
from trundle.controller.locate.camera.pose_estimate import observe, reckon
from trundle.sim.body import move
from trundle.sim.camera.world import FRAME_S, MAX_DELAY_FRAMES, CameraWorld, sight
from trundle.sim.navigate.scoring import Score, Task, hear_arrival, set_up, watch
from trundle.sim.navigate.tasks import Mission, mission_task
from trundle.sim.response import allowed, respond

MAX_STEPS = round(TRIP_LIMIT_S / FRAME_S)
OUTCOME, REACHED_S, SHORTEST_S, STEPS = range(4)  # the columns of a table of results


class Bench(NamedTuple):
    """Working space for one episode at a time."""

    score: Score
    in_transit: NDArray[np.float64]  # sightings on their way to the controller
    path: NDArray[np.float64]  # of the last episode: x_m, y_m, heading_rad, speed_m_s


def new_bench() -> Bench:
    return Bench(Score(), np.zeros((MAX_DELAY_FRAMES + 1, 3)), np.zeros((MAX_STEPS + 1, 4)))


def run_episode(
    pilot: Pilot, world: CameraWorld, bench: Bench, task: Task, result: NDArray[np.float64], rng: Generator
) -> None:
    begin_episode(pilot, world, bench, task, rng)
    write_result(bench.score, run_frames(pilot, world, bench, 0, False, rng)[0], result)


def begin_episode(pilot: Pilot, world: CameraWorld, bench: Bench, task: Task, rng: Generator) -> None:
    score, transit = bench.score, bench.in_transit
    set_up(world, score, task)
    pilot.eye.estimate.entries, pilot.eye.estimate.locked = 0, False  # the robot was carried here
    begin(pilot, 0.0, score.target_x_px, score.target_y_px)
    for slot in range(1, world.conditions.delay_frames + 1):
        transit[slot, 0], transit[slot, 1], transit[slot, 2] = sight(world, rng)


def run_frames(
    pilot: Pilot, world: CameraWorld, bench: Bench, step: int, until_choice: bool, rng: Generator
) -> tuple[int, bool]:
    """Go on from frame `step`. Returns the last frame, and whether the episode is over."""
    score, trip, body, transit = bench.score, pilot.trip, world.body, bench.in_transit
    slots = world.conditions.delay_frames + 1
    while True:
        if step > 0:
            speed_m_s, turn_rad_s = respond(world.response, trip.speed_m_s, trip.turn_rad_s)
            move(body, speed_m_s, turn_rad_s, FRAME_S)
        now_s, newest, oldest = step * FRAME_S, step % slots, (step + 1) % slots
        row = bench.path[step]
        row[0], row[1], row[2], row[3] = body.x_m, body.y_m, body.heading_rad, body.speed_m_s
        if not watch(world, score, now_s):
            lose(pilot)
            return step, True
        if step == MAX_STEPS:
            give_up(pilot)
            return step, True
        transit[newest, 0], transit[newest, 1], transit[newest, 2] = sight(world, rng)
        x_px, y_px, heading_rad = transit[oldest, 0], transit[oldest, 1], transit[oldest, 2]
        if pilot.settings.guarded:
            speed_m_s, turn_rad_s = allowed(world.response, trip.speed_m_s, trip.turn_rad_s)
            reckon(pilot.eye, now_s, speed_m_s, turn_rad_s)
            observe(pilot.eye, x_px, y_px, heading_rad)
        if steer(pilot, now_s, x_px, y_px, heading_rad, rng):
            hear_arrival(score)
            return step, True
        if until_choice and trip.chose_s == now_s:
            return step, False
        step += 1


def write_result(score: Score, steps: int, result: NDArray[np.float64]) -> None:
    result[OUTCOME], result[STEPS] = score.outcome, steps
    result[REACHED_S], result[SHORTEST_S] = score.reached_s, score.shortest_s


def run_mission(
    pilot: Pilot,
    world: CameraWorld,
    bench: Bench,
    mission: Mission,
    target_px: tuple[float, float],
    settled_change: float,
    results: NDArray[np.float64],
    task_rng: Generator,
    rng: Generator,
) -> int:
    """Fill `results` with episodes of a mission, and return how many were run.

    It ends early if the mission is impossible, or after an episode that changed no value by as much as
    `settled_change`. Tasks have their own generator, so that every policy can be given the same ones.
    """
    for episode in range(len(results)):
        possible, task = mission_task(world, mission, target_px, task_rng)
        if not possible:
            return episode
        pilot.learner.memory.largest_change = 0.0
        run_episode(pilot, world, bench, task, results[episode], rng)
        if pilot.learner.memory.largest_change < settled_change:
            return episode + 1
    return len(results)
