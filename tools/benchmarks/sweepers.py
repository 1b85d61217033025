"""Several Roombas that sweep a room under one camera, through the runtime, beside one alone."""

import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import Loop
from trundle.controller.core.orders import Start
from trundle.controller.core.states import BUSY
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.robot_spec import new_spec
from trundle.sim.hal import SimCamera
from trundle.sim.room.layouts import random_room
from trundle.sim.sweep.overhead import HIDDEN_SHARE, hang_camera
from trundle.sim.team.sweep_drill import LIMIT_S, SweepDrill
from trundle.tools.benchmarks import Figures, spread
from trundle.tools.running.forks import FORK
from trundle.tools.store.policies import factory_policy

STREAM, ROOMS, ENOUGH = 184, 10, 0.95
DROP_OUT_S = 60.0
COLUMNS = (
    *("Room (m)", "Robots", "Time over one's", f"To {ENOUGH:.0%}", "Coverage, %"),
    *("Estimate, %", "Docked", "Least gap (cm)"),
)


class Result(NamedTuple):
    seconds: float  # from the order until the last has docked
    enough_s: float
    coverage: float
    estimate: float
    docked: int
    gap_m: float


def measure(quick: bool) -> Iterator[Figures]:
    rows = []
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        for side_m, rooms in [(3.0, 1)] if quick else [(5.0, ROOMS), (7.0, ROOMS // 2)]:
            alone = list(pool.map(partial(_clean, side_m, 1, False), range(rooms)))
            rows.append(_row(side_m, "1", alone, alone, 1))
            for count, drop_out in [(2, False)] if quick else [(2, False), (4, False), (3, True)]:
                results = list(pool.map(partial(_clean, side_m, count, drop_out), range(rooms)))
                name = f"{count}, and one faults" if drop_out else str(count)
                rows.append(_row(side_m, name, results, alone, count - drop_out))
    yield Figures("Several sweepers", COLUMNS, rows)


def _row(side_m: float, name: str, results: list[Result], alone: list[Result], working: int) -> list[str]:
    pairs, gap_m = list(zip(results, alone, strict=True)), min(it.gap_m for it in results)
    enough = [it.enough_s / one.enough_s for it, one in pairs if it.enough_s + one.enough_s < math.inf]
    return [
        f"{side_m:g}",
        name,
        spread([it.seconds / one.seconds for it, one in pairs], ".2f"),
        f"{np.median(enough):.2f}, in {len(enough)}" if enough else "-",
        spread([100 * it.coverage for it in results], ".1f"),
        f"{100 * fmean(it.estimate for it in results):.1f}",
        f"{sum(it.docked for it in results)} of {working * len(results)}",
        f"{100 * gap_m:.0f}" if gap_m < math.inf else "-",
    ]


def _clean(side_m: float, count: int, drop_out: bool, seed: int) -> Result:
    """A lone robot has the controller of a config with one [robot], and the first robot's dock."""
    rng, policy = np.random.default_rng([STREAM, seed]), factory_policy("sweep-roomba")
    floor = random_room(rng, side_m)
    drill = SweepDrill(policy, floor, hang_camera(floor, rng, (640, 480), HIDDEN_SHARE), "abcd"[:count], rng)
    loop: Loop = drill.loop
    if count == 1:
        controller = Controller(
            Sweep(policy, {}, new_spec("roomba", "camera"), rng), Limits(), has_camera=True
        )
        loop = Loop(controller, drill.robots["a"], SimCamera(drill.hall.simulators["a"]), loop.clock)
        for _ in range(10):
            loop.step()
    began_s, enough_s, gap_m = drill.now_s, math.inf, math.inf
    loop.step([Start("the benchmark")])
    while loop.controller.state in BUSY and (seconds := drill.now_s - began_s) < LIMIT_S:
        loop.step()
        gap_m = min(gap_m, drill.gap_now_m)
        if drop_out and seconds > DROP_OUT_S:
            drill.team.controllers["a"].trip("The benchmark has failed it.")
        if loop.ticks % 50 == 0 and enough_s == math.inf and drill.hall.coverage >= ENOUGH:
            enough_s = seconds
    docked = sum(it.truth()["docked"] for it in drill.hall.simulators.values())
    estimate = loop.controller.status().flat()["estimated_coverage"]
    return Result(drill.now_s - began_s, enough_s, drill.hall.coverage, estimate, docked, gap_m)
