"""An episode one choice at a time, for a learner outside Trundle. The pilot's own choice is replaced."""

from numpy.random import Generator

from trundle.controller.behaviours.camera.pilot import Pilot, hold
from trundle.sim.camera.world import FRAME_S, CameraWorld
from trundle.sim.navigate.episodes import Bench, begin_episode, run_frames
from trundle.sim.navigate.tasks import ANY_TARGET, uniform_task

BEGIN, UNDER_WAY = -1, -1  # in place of a choice, and of an outcome


def run_choice(
    pilot: Pilot, world: CameraWorld, bench: Bench, rng: Generator, choice: int, frame: int
) -> tuple[int, float, int, int, float, float, float]:
    """Hold `choice` from `frame` until the next is due.

    Returns the state, reward, frame and outcome, and what the state was made of.
    """
    memory = pilot.learner.memory
    memory.reward = 0.0  # for a choice that is cut short
    if choice == BEGIN:
        over = True
        while over:  # a robot that starts on its target needs no choice
            begin_episode(pilot, world, bench, uniform_task(world, ANY_TARGET, rng), rng)
            pilot.trip.chose_s = -1.0
            frame, over = run_frames(pilot, world, bench, 0, True, rng)
    else:
        memory.choice = choice
        hold(pilot.trip, choice, frame * FRAME_S)
        frame, over = run_frames(pilot, world, bench, frame + 1, True, rng)
    trip, outcome = pilot.trip, bench.score.outcome if over else UNDER_WAY
    return memory.state, memory.reward, frame, outcome, trip.bearing_rad, trip.remaining_m, trip.stop_m
