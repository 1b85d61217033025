"""A Roomba that lives in generated homes, day after day."""

import cmath
import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.methods import new_sweeper
from trundle.controller.raster import Points, cells_of, middles
from trundle.controller.robot_spec import RADIUS_M, OdometryName
from trundle.controller.world import floor_grid
from trundle.controller.world.fence import Zone, room_m
from trundle.controller.world.home import HOME_KEY
from trundle.controller.world.room_names import room_middle_m
from trundle.sim.compiler import lower
from trundle.sim.room.floor import CELL_M, OUT_OF_REACH, SWEPT
from trundle.sim.room.world import MARKS, SECONDS
from trundle.sim.sweep.compiled_clean import CompiledClean
from trundle.sim.sweep.episodes import TRACE_STEPS
from trundle.sim.sweep.evaluation import BATTERY_S, Exam, Result, evaluate, step_limit
from trundle.sim.sweep.stage import Stage
from trundle.sim.sweep.true_home import home_of
from trundle.tools.benchmarks import Figures
from trundle.tools.running.forks import FORK
from trundle.tools.store.policies import factory_policy

SEED = 300  # that no tuning used
KITS: dict[str, tuple[OdometryName, bool]] = {
    "An imported plan": ("wheels", True),
    "A gyro": ("gyro", False),
    "Nothing added": ("wheels", False),
}
COLUMNS = (
    "Time / T",
    "Slowest tenth",
    "Coverage",
    "95% or more",
    "Docked",
    "Estimate within 4",
    "10 too high",
)


def measure(quick: bool) -> Iterator[Figures]:
    homes, days, rows, firsts = 1 if quick else 40, 1 if quick else 3, [], {}
    exams = {name: exam_of(*kit, homes, days, quick) for name, kit in KITS.items()}
    for name, exam in exams.items():
        results = evaluate(exam)
        rows += [[name, day, *scores([it for it in results if it.day == day])] for day in range(1, days + 1)]
        firsts[name] = results[::days]
    yield Figures(f"Day by day ({homes} homes)", ("It has", "Clean", *COLUMNS), rows)
    bounce = _to_90_s(evaluate(replace(exams["Nothing added"], baseline="bounce", days=1, enough=0.9)))
    shares = {name: _to_90_s(it) / bounce for name, it in firsts.items()}
    rows = [[name, f"{np.median(it):.2f}", _count(~(it < 1))] for name, it in shares.items()]
    yield Figures(
        "The first clean against bounce, to 90%", ("It has", "Share of its time", "Not faster"), rows
    )
    if quick:
        return
    rows = []
    for name in ("A gyro", "Nothing added"):
        results = evaluate(replace(exams[name], episodes=12, forgets=True))
        rows.append([name, *scores([it for it in results if it.day == days])])
    yield Figures("The third clean, with the memory wiped each night (12 homes)", ("It has", *COLUMNS), rows)
    yield _zones_and_rooms(20)
    rows = [
        [name, level, *scores(results)]
        for name, exam in exams.items()
        for level, results in (
            ("compiled", firsts[name][:4]),
            ("runtime", evaluate(replace(exam, episodes=4, days=1), runtime=True)),
        )
    ]
    yield Figures("The first clean of 4 homes, at both levels", ("It has", "Level", *COLUMNS), rows)


def exam_of(odometry: OdometryName, has_plan: bool, homes: int, days: int, small: bool) -> Exam:
    stage = Stage("roomba", odometry, lives_here=True)
    stage = replace(stage, side_m=2.5) if small else stage
    return Exam(factory_policy("sweep-roomba"), stage, homes, SEED, days=days, has_plan=has_plan)


def scores(results: list[Result]) -> list[str]:
    ratios, coverages = [it.seconds / it.exact_s for it in results], np.array([it.coverage for it in results])
    over = np.array([it.estimate for it in results]) - coverages
    counts = coverages >= 0.95, [it.docked for it in results], np.abs(over) <= 0.04, over >= 0.1
    times = f"{np.median(ratios):.2f}", f"{np.quantile(ratios, 0.9):.2f}"
    return [*times, f"{np.median(coverages):.1%}", *map(_count, counts)]


def _count(truths: Any) -> str:
    return f"{np.count_nonzero(truths)} of {len(truths)}"


def _to_90_s(results: list[Result]) -> np.typing.NDArray[np.float64]:
    return np.array([min(1e9, it.marks[MARKS.index(0.9), SECONDS]) for it in results])


def _zones_and_rooms(homes: int) -> Figures:
    rows = []
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        for odometry in ("gyro", "wheels"):
            deepest_m, swept, elsewhere = np.transpose(
                list(pool.map(partial(_asked, odometry), range(homes)))
            )
            zone = f"{100 * max(0.0, deepest_m.max()):.0f} cm", _count(deepest_m > 0.15)
            room = f"{np.median(swept):.1%}", _count(swept >= 0.95), f"{np.median(elsewhere):.0%}"
            rows.append([odometry, *zone, *room])
    columns = "Odometry", "Deepest in a zone", "Over 15 cm", "A room's coverage", "95% or more", "Elsewhere"
    return Figures(f"A no-go zone, and one chosen room ({homes} homes with a plan)", columns, rows)


def _asked(odometry: OdometryName, number: int) -> tuple[float, float, float]:
    """A metre's square in the middle of the room farthest from the dock is a zone. Next day it is swept."""
    stage, (world_rng, rng) = (
        Stage("roomba", odometry, lives_here=True),
        np.random.default_rng([SEED, number]).spawn(2),
    )
    floor = stage.draw_floor(world_rng)
    first = stage.world(floor, world_rng).body
    start = first.x_m, first.y_m, first.heading_rad
    home, stage = home_of(floor, start, stage.spec().width_m), replace(stage, start=start)
    name, room = max(home.room_names().items(), key=lambda it: abs(room_middle_m(home, it[1])))
    corners = room_middle_m(home, room) + 0.5 * np.array([1 + 1j, 1j - 1, -1 - 1j, 1 - 1j])
    zone = [(it.real, it.imag) for it in corners]

    def at_home(points_m: Points) -> Points:
        return (points_m - complex(*start[:2])) * cmath.rect(1.0, math.pi - start[2])

    def clean(zones: list[Zone], rooms: tuple[str, ...]) -> tuple[Points, Any]:
        world, memory = lower(stage.world(floor, world_rng)), Memory({HOME_KEY: home.store()}, zones)
        sweeper = lower(new_sweeper(factory_policy("sweep-roomba"), "frozen", stage.spec()))
        most_steps = step_limit(world)
        trace = np.zeros((round(most_steps / TRACE_STEPS), 3))
        ran = CompiledClean(sweeper, world, (world_rng, rng), memory, (math.inf, most_steps), trace, rooms)
        ran.battery_s = BATTERY_S
        ran.run()
        return at_home(trace[: world.score.traced] @ np.array([1, 1j, 0])), world.dust

    def in_room(points_m: Points) -> Any:
        return home.rooms.at(cells_of(points_m, floor_grid.CELL_M)) == room

    deepest_m = RADIUS_M - room_m(zone, clean([zone], ())[0]).min()
    path_m, dust = clean([], (name,))
    x, y = np.nonzero(dust != OUT_OF_REACH)
    inside = np.flatnonzero(in_room(path_m))
    away = (
        1.0 - len(inside) / (np.ptp(inside) + 1) if len(inside) else 1.0
    )  # from first coming to last leaving
    return deepest_m, np.mean(dust[x, y][in_room(at_home(middles((x, y), CELL_M)))] == SWEPT), away
