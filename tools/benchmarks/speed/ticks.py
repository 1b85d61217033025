"""What one tick of the controller costs, on the simulated HAL in virtual time."""

import cmath
import gc
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.core.controller import Inputs
from trundle.controller.core.loop import TICK_S
from trundle.controller.core.mission import Mission
from trundle.controller.core.orders import Start
from trundle.controller.core.states import State
from trundle.controller.missions.orders import Goto
from trundle.controller.world.camera.obstacles import MAX_CORNERS
from trundle.sim.room.layouts import SIDE_M
from trundle.tools.assembly import make_controller
from trundle.tools.benchmarks import Figures
from trundle.tools.config import Config
from trundle.tools.config_file import parse_config
from trundle.tools.missions import wiring

TICKS = 30_000  # ten minutes of driving
POSE_KEYS: dict[str, dict[str, Any]] = {"by wheels": {}, "with a lidar": {"lidar": {"driver": "ld06"}}}


def measure(quick: bool) -> Iterator[Figures]:
    navigate = {"job": "navigate", "camera": {"driver": "sim"}}
    home = {"job": "sweep", "sweep": {"home_m2": 100.0}}
    cases = [
        ("Navigate", navigate, 0.3),
        ("Navigate round a keep-out", navigate | {"navigate": {"keep_outs": _squares(1)}}, 0.3),
        (
            f"Navigate round {MAX_CORNERS // 4} keep-outs, the most",
            navigate | {"navigate": {"keep_outs": _squares(MAX_CORNERS // 4)}},
            0.3,
        ),
        ("Sweep, ranger", {"job": "sweep", "sweep": {"robot": "ranger", "room_m": SIDE_M}}, 1),
        ("Sweep, Roomba", {"job": "sweep", "sweep": {"robot": "roomba", "room_m": SIDE_M}}, 1),
        ("Sweep a home, with a gyro", home | {"gyro": {"driver": "bno085", "port": "unused"}}, 1),
        ("Sweep a home, with a lidar", home | {"lidar": {"driver": "ld06"}}, 20),
        ("Sweep a home, under a camera", home | {"camera": {"driver": "sim"}}, 20),
    ]
    ticks = TICKS // 30 if quick else TICKS
    rows = [
        (name, *(f"{ms:.3f}" for ms in np.percentile(work(data, {}, ticks)[2], [50, 99, 100])), target_ms)
        for name, data, target_ms in cases
    ]
    title = f"Processor time of a tick (ms), with learning and without Numba, over {ticks:,} ticks"
    yield Figures(title, ("Job", "Median", "p99", "Most", "Target for p99"), rows)


def _squares(count: int) -> list[list[tuple[float, float]]]:
    """Keep-outs on the right of the reference picture, since the robot starts on its left."""
    centres = [complex(370 + 45 * (at % 4), 150 + 60 * (at // 4)) for at in range(count)]
    corners = [cmath.rect(5, turn * math.pi / 2) for turn in range(4)]
    return [[((centre + it).real, (centre + it).imag) for it in corners] for centre in centres]


def work(data: dict[str, Any], site: dict[str, Any], ticks: int) -> tuple[Config, Mission, list[float]]:
    """The last is the milliseconds of each tick of work. It is given more work whenever it is idle."""
    config = parse_config(data | {"flash": "robot.flash", "robot": {"driver": "sim"}}, Path("robot.toml"))
    rng, job = np.random.default_rng(0), wiring(config.job)
    controller = make_controller(config, job.factory_policy(config), site, 0)
    robot, camera = job.simulated_devices(config, rng)
    gc.freeze()  # as a run does
    costs_ms = []
    for tick in range(ticks):
        now_s, orders = tick * TICK_S, []
        if controller.state is State.IDLE:
            point_px = (rng.uniform(100, 540), rng.uniform(20, 460)) if config.job == "navigate" else None
            orders.append(Goto("the benchmark", point_px) if point_px else Start("the benchmark"))
        inputs = Inputs(now_s, orders, robot.poll(now_s), camera.poll(now_s) if camera else None)
        began_s = time.thread_time()
        drive = controller.tick(inputs).drive
        if controller.state is State.RUNNING and not controller.waiting:
            costs_ms.append(1000 * (time.thread_time() - began_s))
        robot.drive(drive, now_s)
    return config, controller.mission, costs_ms
