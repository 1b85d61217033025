"""Boxes that nobody drew as keep-outs, through the runtime, beside a robot that was told of them."""

import dataclasses
import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from trundle.controller.core.loop import TICK_S
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.orders import Goto, KeepOut
from trundle.controller.robot_spec import new_spec
from trundle.sim.room.floor import BORDER, CELL_M, SOLID, new_floor
from trundle.sim.room.world import RoomWorld, new_world
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.wear import STREAM, WornRobot
from trundle.tools.running.forks import FORK

SIZE_M, BODY_M = 7.5 + 5.5j, 0.15  # the room is larger than the view
MIDDLE_M = SIZE_M / 2 + BORDER * CELL_M * (1 + 1j)
Box = tuple[complex, complex]  # its middle, and half its sides


def measure(quick: bool) -> Iterator[Figures]:
    seeds, trips, rows = range(1 if quick else 10), 3 if quick else 42, []
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        told = np.array(list(pool.map(partial(life, trips, told=True), seeds)))
        for name, options in {
            "learning, with a bumper": {},
            "learning, with no sensor": {"bumper": False},
            "learning off": {"use": "frozen"},
        }.items():
            lives = np.array(list(pool.map(partial(life, trips, **options), seeds)))  # type: ignore[arg-type]
            (seconds, touches), late = lives.transpose(2, 0, 1), slice(trips // 2 - 1, None)
            ratio = np.median(seconds[:, late].sum(axis=1) / told[:, late, 0].sum(axis=1))
            arrived = f"{np.isfinite(seconds).sum()} of {seconds.size}"
            rows.append(
                [name, arrived, f"{ratio:.2f}", f"{10 * np.median(touches[:, late].mean(axis=1)):.1f}"]
            )
    columns = "Robot", "Arrived", "Time after 20 trips", "Touches in ten trips"
    yield Figures(f"Two unmarked boxes, medians of {len(seeds)} floors", columns, rows)


def life(
    trips: int, seed: int, *, told: bool = False, bumper: bool = True, use: str = "online"
) -> list[tuple[float, int]]:
    """The seconds and the touches of each trip. One that fails takes for ever."""
    rng = np.random.default_rng([STREAM, seed, 1])
    boxes = [
        (complex(x_m + rng.uniform(-0.2, 0.2), rng.uniform(-0.8, 0.8)), complex(*rng.uniform(0.15, 0.35, 2)))
        for x_m in (-0.9, 0.9)
    ]
    robot = furnished(boxes, seed, use, bumper=bumper)
    if told:
        outlines = [[at + complex(x * half.real, y * half.imag) for x, y in _CORNERS] for at, half in boxes]
        robot.loop.step([KeepOut("the benchmark", tuple(tuple(map(robot.pixel, it)) for it in outlines))])
    targets_m = [-2.2 + 0j]
    while len(targets_m) <= trips:
        point_m = complex(rng.uniform(-2.4, 2.4), rng.uniform(-1.6, 1.6))
        if abs(point_m - targets_m[-1]) > 1.5 and all(_outside_m(point_m, it) > 0.35 for it in boxes):
            targets_m.append(point_m)
    return [trip(robot, it) for it in targets_m[1:]]


_CORNERS = (1, 1), (-1, 1), (-1, -1), (1, -1)


def furnished(boxes: list[Box], seed: int, use: str = "online", *, bumper: bool = True) -> WornRobot:
    robot = WornRobot(seed, use, room=room([]), camera_at_m=MIDDLE_M)
    trip(robot, -2.2 + 0j)
    refurnish(robot, boxes)
    if not bumper:
        robot.simulator.felt = {"bumps": (False, False)}
    return robot


def room(boxes: list[Box]) -> RoomWorld:
    x, y = np.indices((round(SIZE_M.real / CELL_M), round(SIZE_M.imag / CELL_M)))
    cells_m, kinds = (x + 0.5 + 1j * (y + 0.5)) * CELL_M - SIZE_M / 2, np.zeros(x.shape, np.uint8)
    for at, half in boxes:
        kinds[(abs((cells_m - at).real) < half.real) & (abs((cells_m - at).imag) < half.imag)] = SOLID
    spec = dataclasses.replace(new_spec("ranger", "exact"), radius_m=BODY_M)
    return new_world(new_floor(kinds), spec, (MIDDLE_M.real, MIDDLE_M.imag, 0.0), np.random.default_rng(0))


def refurnish(robot: WornRobot, boxes: list[Box]) -> None:
    assert robot.simulator.room
    robot.simulator.room = robot.simulator.room._replace(floor=room(boxes).floor)


def trip(robot: WornRobot, target_m: complex) -> tuple[float, int]:
    controller, ticks, bumps = robot.controller, robot.loop.ticks, robot.simulator.truth()["bumps"]
    refusal = robot.loop.step([Goto("the benchmark", robot.pixel(target_m))])[1].refusals[0]
    while controller.state is State.RUNNING and not controller.waiting:
        robot.loop.step()
    failed = refusal or controller.state is not State.IDLE or controller.failure
    return math.inf if failed else (robot.loop.ticks - ticks) * TICK_S, robot.simulator.truth()[
        "bumps"
    ] - bumps


def _outside_m(point_m: complex, box: Box) -> float:
    off_m = point_m - box[0]
    return math.hypot(max(0.0, abs(off_m.real) - box[1].real), max(0.0, abs(off_m.imag) - box[1].imag))
