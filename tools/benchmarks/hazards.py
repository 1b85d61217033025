"""Navigating through the real drivers: at stair edges, among keep-outs, and under a camera that is moved."""

import cmath
import math
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from trundle.controller.core.states import State
from trundle.controller.missions.navigate.orders import KeepOut
from trundle.sim.body import place
from trundle.sim.camera.lens import project
from trundle.sim.rug import Rug
from trundle.sim.stairwell import Stairwell
from trundle.tools.benchmarks import Figures
from trundle.tools.labs.wired import CAMERAS, ROBOTS, Wired
from trundle.tools.running.forks import FORK

STREAM = 14  # of random numbers; 13 was used to find faults
TROUBLES = ("none", "a slow rug", "a weak wheel", "none", "none")
MOVES = ("shifted", "raised", "lowered", "mirrored")
APPROACHES, TRIPS = 10, 25  # after each commissioning


def measure(quick: bool) -> Iterator[Figures]:
    for title, trial, seeds in (
        ("A navigating Roomba sent at a stair edge or corner, and then elsewhere", approaches, 100),
        ("Trips among keep-outs, and then one real move of the camera", trips, 40),
    ):
        with ProcessPoolExecutor(mp_context=FORK) as pool:
            counts = list(pool.map(partial(trial, count=2) if quick else trial, range(1 if quick else seeds)))
        yield Figures(title, list(counts[0]), [[sum(it[name] for it in counts) for name in counts[0]]])


def navigating(robot: str, camera: str, seed: int) -> Wired:
    sections = {"robot": ROBOTS[robot], "camera": {"driver": camera, "port": "camera"}}
    wired = Wired({"job": "navigate", **sections}, seed)
    wired.leave(State.BOOTING, 10)
    return wired


def pixel(wired: Wired, point_m: complex) -> tuple[float, float]:
    return project(wired.rig.camera.lens, wired.rig.camera.fov, point_m.real, point_m.imag)


def approaches(seed: int, count: int = APPROACHES) -> Counter[str]:
    """From any heading, so that some meet the edge in a curve. A third are paused or restarted there."""
    rng, wired = np.random.default_rng([STREAM, seed]), navigating("roomba", CAMERAS[seed % 2], seed)
    counts = Counter(
        {"Approaches": 0, "Stopped at the edge": 0, "Sent elsewhere": 0, "Got there": 0, "Falls": 0}
    )
    wired.go(pixel(wired, 0.8 + 0.3j))
    for _ in range(count):
        way = cmath.rect(1.0, rng.choice([0, math.pi]) + rng.uniform(-0.4, 0.4))
        corner, start_m = rng.random() < 0.6, -way * rng.uniform(0.6, 1.0)
        tip_m = 1j * way * rng.uniform(-0.2, 0.2)
        facing_rad = cmath.phase(way) + rng.uniform(-1, 1) * (0.75 if corner else 1.2)
        wired.rig.stairwell = Stairwell(tip_m, facing_rad, math.pi / 2 if corner else math.pi)
        while any(wired.rig.stairwell.holds(start_m + cmath.rect(0.2, turn)) for turn in range(7)):
            start_m -= cmath.rect(0.1, facing_rad)
        _carry(wired, start_m, rng.uniform(0, math.tau))
        wired.rig.fell = False
        counts["Approaches"] += 1
        wired.order("goto", pixel(wired, 0.9 * way))
        if rng.random() < 1 / 3:
            _interrupt_at_the_edge(wired, rng, pixel(wired, 0.9 * way))
        wired.leave(State.RUNNING, 60)
        counts["Stopped at the edge"] += "cliff" in (wired.controller.failure or "")
        for target_m in (cmath.rect(0.7, rng.uniform(0, math.tau)), start_m):
            wired.run(rng.uniform(0.0, 1.5))
            failure = wired.go(pixel(wired, target_m))
        counts["Sent elsewhere"] += 1
        counts["Got there"] += failure is None
        counts["Falls"] += wired.rig.fell
    return counts


def _carry(wired: Wired, to_m: complex, heading_rad: float) -> None:
    body = wired.devices["robot"].body
    wired.order("stop")
    body.lifted = True
    place(wired.rig.body, to_m.real, to_m.imag, heading_rad)
    wired.run(0.3)
    body.lifted = False
    wired.order("reset")
    wired.run(1.0)


def _interrupt_at_the_edge(wired: Wired, rng: np.random.Generator, target_px: tuple[float, float]) -> None:
    while wired.controller.state is State.RUNNING and not any(wired.rig.feel().cliffs):
        wired.step()
    wired.run(rng.uniform(0.0, 0.8))
    if rng.random() < 0.5:
        wired.order("pause")
        wired.run(2)
        wired.order("start")
    else:
        wired.launch(*wired.job.snapshot())
        wired.leave(State.BOOTING, 10)
        wired.order("goto", target_px)


def trips(seed: int, count: int = TRIPS) -> Counter[str]:
    rng, robot = np.random.default_rng([STREAM, seed]), list(ROBOTS)[seed % len(ROBOTS)]
    wired = navigating(robot, CAMERAS[seed // len(ROBOTS) % 2], seed)
    names = ("Trips", "Arrived", "Entered a keep-out", "Camera blamed falsely", "Real moves", "Noticed")
    counts, body, boxes_m = Counter(dict.fromkeys(names, 0)), wired.rig.body, []
    wired.go(pixel(wired, -1.1))
    for x_m in (-0.4, 0.5):
        boxes_m.append(complex(x_m + rng.uniform(-0.1, 0.1), rng.uniform(-0.7, 0.7)))
    outlines = tuple(
        tuple(pixel(wired, it + 0.14 * 1j**turn * (1 + 1j)) for turn in range(4)) for it in boxes_m
    )
    wired.step(KeepOut("the benchmark", polygons_px=outlines))
    wired.rig.move = _troubled(wired, TROUBLES[seed % len(TROUBLES)], rng, boxes_m, counts)
    for _ in range(100 * count):  # some targets are refused
        if counts["Trips"] == count:
            break
        eye, target_px = (
            wired.job.site.eye,
            pixel(wired, complex(rng.uniform(-1.25, 1.25), rng.uniform(-0.8, 0.8))),
        )
        if wired.order("goto", target_px) is None:
            wired.leave(State.RUNNING, 300)
            counts["Trips"] += 1
            counts["Arrived"] += wired.controller.state is State.IDLE and not wired.controller.failure
            counts["Camera blamed falsely"] += wired.asks or wired.job.site.eye is not eye
            for verb in ("stop", "reset", "confirm"):
                wired.order(verb)
            wired.run(rng.choice([0.0, 0.3, 2.5]))
    counts["Real moves"] += 1
    for _ in range(20):  # to somewhere that stays in view
        if not wired.go(pixel(wired, complex(rng.uniform(-0.8, 0.8), rng.uniform(-0.5, 0.5)))):
            break
    _move_camera(wired, MOVES[seed // 2 % len(MOVES)])
    wired.run(1)
    wired.go(pixel(wired, -math.copysign(0.7, body.x_m)))
    counts["Noticed"] += wired.job.site.needs_confirming
    return counts


def _troubled(
    wired: Wired, trouble: str, rng: np.random.Generator, boxes_m: list[complex], counts: Counter[str]
) -> Callable[[float, float, float], tuple[float, float]]:
    """The wheels slip, so the encoders show nothing of it."""
    sound, body = wired.rig.move, wired.rig.body
    rug_m, side = complex(rng.uniform(-0.8, 0.8), rng.uniform(-0.4, 0.4)), rng.choice([-1, 1])
    half_base_m = wired.config.limits.wheel_base_m / 2
    wired.rig.rugs = [Rug(rug_m, 0.5 + 0.7j)] if trouble == "a slow rug" else []

    def move(speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
        at_m, speed, turn = complex(body.x_m, body.y_m), speed_m_s, turn_rad_s
        if any(max(abs((at_m - it).real), abs((at_m - it).imag)) < 0.14 for it in boxes_m):
            counts["Entered a keep-out"] = 1
        if trouble == "a weak wheel":
            lost_m_s = 0.4 * (speed + side * turn * half_base_m)
            speed, turn = speed - lost_m_s / 2, turn - side * lost_m_s / (2 * half_base_m)
        forward_m, turned_rad = sound(speed, turn, elapsed_s)
        return forward_m + (speed_m_s - speed) * elapsed_s, turned_rad + (turn_rad_s - turn) * elapsed_s

    return move


def _move_camera(wired: Wired, how: str) -> None:
    world = wired.rig.camera
    if how == "shifted":
        world.fov.centre_x_px += math.copysign(15, -world.body.x_m)
    elif how == "mirrored":
        world.fov.mirrored = not world.fov.mirrored
    else:
        world.lens.height_m *= 1.5 if how == "raised" else 0.7
