"""Boxes and rugs that nobody drew, through the runtime, beside a robot that was told of them."""

import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trundle.controller.learning.settings import Use
from trundle.controller.missions.navigate.orders import KeepOut
from trundle.controller.world.camera.slow_floor import CELLS, WAYS, Delays, SlowFloor
from trundle.sim.camera.lens import unproject
from trundle.sim.rug import Rug
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.wear import STREAM, WornRobot
from trundle.tools.navigate.life import Box
from trundle.tools.running.forks import FORK

FLOORS = {"Two boxes": (True, False), "A rug": (False, True), "Two boxes and a rug": (True, True)}
ROBOTS: dict[str, dict[str, Any]] = {
    "bumper": {},
    "no sensor": {"bumper": False},
    "learning off": {"use": "frozen"},
}


def measure(quick: bool) -> Iterator[Figures]:
    seeds, trips, rows = range(1 if quick else 10), 3 if quick else 42, []
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        for floor in [*FLOORS][2 * quick :]:
            told = np.array(list(pool.map(partial(life, floor, trips, told=True), seeds)))
            for name, options in ROBOTS.items():
                if FLOORS[floor][0] or name != "no sensor":
                    lives = np.array(list(pool.map(partial(life, floor, trips, **options), seeds)))
                    rows.append([floor, name, *_scores(lives, told)])
    columns = "Floor", "Robot", "Arrived", "Time after 20 trips", "Touches in ten trips"
    yield Figures(f"Unmarked boxes and rugs, medians of {len(seeds)} floors", columns, rows)


def _scores(lives: NDArray[np.float64], told: NDArray[np.float64]) -> list[str]:
    (seconds, touches), late = lives.transpose(2, 0, 1), slice(lives.shape[1] // 2 - 1, None)
    ratio = np.median(seconds[:, late].sum(axis=1) / told[:, late, 0].sum(axis=1))
    arrived = f"{np.isfinite(seconds).sum()} of {seconds.size}"
    return [arrived, f"{ratio:.2f}", f"{10 * np.median(touches[:, late].mean(axis=1)):.1f}"]


def life(
    floor: str, trips: int, seed: int, *, told: bool = False, bumper: bool = True, use: Use = "online"
) -> list[tuple[float, int]]:
    """The seconds and the touches of each trip. One that fails takes for ever."""
    rng, (has_boxes, has_rug) = np.random.default_rng([STREAM, seed, 1]), FLOORS[floor]
    boxes = [
        (complex(x_m + rng.uniform(-0.2, 0.2), rng.uniform(-0.8, 0.8)), complex(*rng.uniform(0.15, 0.35, 2)))
        for x_m in (-0.9, 0.9) * has_boxes
    ]
    robot = furnished(boxes, seed, use, bumper=bumper)
    robot.simulator.rugs = [Rug(complex(*rng.uniform(-0.7, 0.7, 2)), 0.5 + 0.7j)] if has_rug else []
    if told:
        outlines = [[at + complex(x * half.real, y * half.imag) for x, y in _CORNERS] for at, half in boxes]
        robot.loop.step([KeepOut("the benchmark", tuple(tuple(map(robot.pixel, it)) for it in outlines))])
        robot.mission.site.slow_floor = _ToldFloor(robot)
    targets_m = [-2.2 + 0j]
    while len(targets_m) <= trips:
        point_m = complex(rng.uniform(-2.4, 2.4), rng.uniform(-1.6, 1.6))
        if abs(point_m - targets_m[-1]) > 1.5 and all(_outside_m(point_m, it) > 0.35 for it in boxes):
            targets_m.append(point_m)
    return [robot.go(it)[:2] for it in targets_m[1:]]


_CORNERS = (1, 1), (-1, 1), (-1, -1), (1, -1)


def furnished(boxes: list[Box], seed: int, use: Use = "online", *, bumper: bool = True) -> WornRobot:
    robot = WornRobot(seed, use, walls=True)
    robot.go(-2.2 + 0j)
    robot.furnish(boxes)
    if not bumper:
        robot.simulator.felt = {"bumps": (False, False)}
    return robot


def _outside_m(point_m: complex, box: Box) -> float:
    off_m = point_m - box[0]
    return math.hypot(max(0.0, abs(off_m.real) - box[1].real), max(0.0, abs(off_m.imag) - box[1].imag))


class _ToldFloor(SlowFloor):
    """It is right from the start, and stays so."""

    def __init__(self, robot: WornRobot) -> None:
        super().__init__(robot.camera.fov)
        cell_px, delays = robot.camera.fov.width_px / CELLS, np.zeros((CELLS, CELLS, WAYS))
        for x, y in np.ndindex(CELLS, CELLS):
            at_m = complex(
                *unproject(robot.camera.lens, robot.camera.fov, (x + 0.5) * cell_px, (y + 0.5) * cell_px)
            )
            delays[x, y] = sum(1 / it.share - 1 for it in robot.simulator.rugs if it.holds(at_m))
        self._told = Delays(cell_px, delays) if delays.any() else None

    def delays(self) -> Delays | None:
        return self._told
