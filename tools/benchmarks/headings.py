"""How near to a heading the robot arrives, through the runtime, under random cameras and wirings."""

import math
from collections.abc import Iterator

import numpy as np

from trundle.controller.core.loop import TICK_S
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.scene import Activity
from trundle.controller.missions.orders import Goto
from trundle.sim.camera.lens import project
from trundle.sim.camera.world import CameraWorld, varied
from trundle.sim.motors import random_motors
from trundle.sim.navigate.runtime_level import Drill
from trundle.sim.navigate.scoring import set_up
from trundle.sim.navigate.tasks import ANY_TARGET, uniform_task
from trundle.tools.benchmarks import Figures, spread
from trundle.tools.store.policies import factory_policy

STREAM, TRIPS = 17, 5
LIMIT_S = 300.0


def measure(quick: bool) -> Iterator[Figures]:
    set_ups = 2 if quick else 100
    arrivals = [it for seed in range(set_ups) for it in _arrivals(seed)]
    errors_deg, seconds = zip(*filter(None, arrivals), strict=True)
    within = sum(it <= 5.0 for it in errors_deg)
    row = [len(arrivals), len(errors_deg), within, spread(errors_deg, ".1f"), spread(seconds, ".1f")]
    columns = ["Trips", "Done", "Within 5 degrees", "Error, degrees", "Turning, s"]
    yield Figures(f"Arriving with a heading, in {set_ups} set-ups", columns, [row])


def _arrivals(seed: int) -> Iterator[tuple[float, float] | None]:
    """The true error and the time spent turning, or None for a trip that failed."""
    rng = np.random.default_rng([STREAM, seed])
    world = varied(rng)
    world.fov.mirrored, world.conditions.marker_rad = bool(rng.random() < 0.5), rng.uniform(-math.pi, math.pi)
    drill = Drill(factory_policy("navigate"), world, rng, random_motors(rng), use="online")
    for _ in range(TRIPS):
        set_up(world, drill.score, uniform_task(world, ANY_TARGET, rng))
        drill.wait(1.0)
        wanted_deg, turning_s = rng.uniform(-180, 180), 0.0
        order = Goto(
            "the benchmark", (drill.score.target_x_px, drill.score.target_y_px), heading_deg=wanted_deg
        )
        refused, until_s = drill.loop.step([order])[1].refusals[0], drill.loop.clock.now_s() + LIMIT_S
        while drill.controller.state is State.RUNNING and drill.loop.clock.now_s() < until_s:
            drill.wait(5 * TICK_S)
            turning_s += 5 * TICK_S * (drill.job.status().activity is Activity.TURNING)
        drill.wait(1.0)
        done = not (refused or drill.controller.failure) and drill.controller.state is State.IDLE
        yield (abs(math.remainder(true_heading_deg(world) - wanted_deg, 360)), turning_s) if done else None


def true_heading_deg(world: CameraWorld) -> float:
    body, marker_rad = world.body, world.body.heading_rad + world.conditions.marker_rad
    (x, y), (nose_x, nose_y) = (
        project(
            world.lens, world.fov, body.x_m + it * math.cos(marker_rad), body.y_m + it * math.sin(marker_rad)
        )
        for it in (0.0, 0.01)
    )
    return math.degrees(math.atan2(nose_y - y, nose_x - x))
