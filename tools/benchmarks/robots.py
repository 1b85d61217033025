"""Several robots under one camera, through the runtime, with delay, lag and noise."""

import cmath
import copy
import importlib.util
import math
import time
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import NamedTuple

import numpy as np

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.core.loop import TICK_S
from trundle.controller.core.states import State
from trundle.controller.core.work import DONE
from trundle.controller.missions.orders import Goto
from trundle.sim.body import Body, place
from trundle.sim.camera.lens import tilted
from trundle.sim.camera.world import varied
from trundle.sim.motors import random_motors
from trundle.sim.navigate.runtime_level import CARRIED_S, Drill
from trundle.sim.team.arena import ceiling_camera
from trundle.sim.team.drill import REST_S, Round, TeamDrill, circle, doorway
from trundle.tools.benchmarks import Figures, spread
from trundle.tools.benchmarks.headings import true_heading_deg
from trundle.tools.benchmarks.peers.rvo import NEAR_M, Task, rvo_round
from trundle.tools.store.policies import factory_policy
from trundle.tools.team.example import NAMES

STREAM, SET_UPS, ROUNDS, TIMED_ROUNDS = 18, 50, 20, 4
COUNTS, ACROSS_M = (2, 4, 8), 3.2


class Tally(NamedTuple):
    rounds: list[Round]
    trips_s: list[tuple[float, float]]  # among the others, and alone
    ticks_s: list[float]


def measure(quick: bool) -> Iterator[Figures]:
    yield random_rounds(1 if quick else SET_UPS, 2 if quick else ROUNDS)
    yield odd_set_ups(1 if quick else 100)
    yield with_headings(1 if quick else 10)
    yield beside_rvo(1 if quick else 20)


def random_rounds(set_ups: int, rounds: int) -> Figures:
    rows = []
    for count in COUNTS:
        for door in (False, True):
            tally = Tally([], [], [])
            for seed in range(set_ups):
                _play(_set_up(count, seed, door=door), rounds, tally)
            together_s, alone_s = map(sum, zip(*tally.trips_s, strict=True)) if tally.trips_s else (0, 0)
            ratio = f"{together_s / alone_s:.2f}" if alone_s else "-"
            ticks_ms = "{:.2f}, {:.2f}".format(*1e3 * np.percentile(tally.ticks_s, [50, 99]))
            rows.append(
                [count, "doorway" if door else "open", *_safety(tally.rounds, count), ratio, ticks_ms]
            )
    columns = ["Robots", "Floor", *_SAFETY, "Trip over alone", "Tick p50, p99 (ms)"]
    return Figures("Rounds of random targets", columns, rows)


def odd_set_ups(set_ups: int) -> Figures:
    rounds = []
    for seed in range(set_ups):
        rng, names = np.random.default_rng([STREAM, 0, seed]), NAMES[:4]
        motors = {it: random_motors(rng) for it in names}
        drill = TeamDrill(factory_policy("navigate"), varied(rng), names, rng, motors=motors)
        for world in filter(None, (it.camera for it in drill.arena.simulators.values())):
            world.conditions.marker_rad = rng.uniform(-math.pi, math.pi)
        rounds += [drill.round(drill.random_targets()) for _ in range(3)]
    return Figures("Four unlike robots under any camera", _SAFETY, [_safety(rounds, 4)])


def with_headings(set_ups: int) -> Figures:
    errors_deg, done = [], 0
    for seed in range(set_ups):
        drill, rng = _set_up(4, seed, door=True), np.random.default_rng(seed)
        for _ in range(2):
            drill.wait(REST_S)
            wanted_deg = {it: rng.uniform(-180, 180) for it in drill.names}
            drill.step(
                *(drill.goto(name, it, wanted_deg[name]) for name, it in drill.random_targets().items())
            )
            drill.finish()
            for name, it in drill.arena.simulators.items():
                assert it.camera
                errors_deg.append(abs(math.remainder(true_heading_deg(it.camera) - wanted_deg[name], 360)))
        done += sum(event.outcome == DONE for _, event in drill.events.values())
    row = [len(errors_deg), done, sum(it <= 5.0 for it in errors_deg), spread(errors_deg, ".1f")]
    return Figures(
        "Four robots, with headings", ["Trips", "Done", "Within 5 degrees", "Error, degrees"], [row]
    )


def beside_rvo(seeds: int) -> Figures:
    rows = []
    for title, count in (("Six swap sides", 6), ("Eight, random targets", 8)):
        ours, theirs = [], []
        for seed in range(seeds):
            drill = _set_up(count, seed, door=False)
            drill.round(drill.random_targets())
            targets_m = drill.random_targets()
            if count == 6:
                targets_m = {name: -at_m for name, at_m in circle(drill.names, ACROSS_M).items()}
                rng = np.random.default_rng(seed)
                for name, to_m in targets_m.items():  # a little off, since symmetry is RVO's worst case
                    drill.arena.put(name, complex(*rng.normal(0, 0.01, 2)) - to_m, cmath.phase(to_m))
                drill.wait(CARRIED_S)
            if importlib.util.find_spec("irsim"):
                theirs.append(rvo_round(_tasks(drill, targets_m)))
            ours.append(_timed_as_rvo(drill, targets_m))
        for who, rounds in [("Trundle", ours), ("IR-SIM's RVO", theirs)][: 2 if theirs else 1]:
            whole = [[*it.trips_s.values()] for it in rounds if len(it.trips_s) == count]
            times = [spread([of(it) for it in whole], ".1f") if whole else "-" for of in (fmean, max)]
            rows.append([title, who, *_safety(rounds, count), *times])
    return Figures("Beside RVO", ["Task", "Driver", *_SAFETY, "Mean trip (s)", "Last arrival (s)"], rows)


def _timed_as_rvo(drill: TeamDrill, targets_m: Mapping[str, complex]) -> Round:
    """From the order until each robot is last that near its target, though ours go on to stand on it."""
    paths_m: dict[str, list[complex]] = {name: [] for name in targets_m}
    drill.paths_m = paths_m
    played, trips_s = drill.round(targets_m), {}
    for name in played.trips_s:
        far = np.flatnonzero(np.abs(np.array(paths_m[name]) - targets_m[name]) > NEAR_M)
        trips_s[name] = max(0.0, TICK_S * (far.max(initial=0) + 1) - REST_S)
    return played._replace(trips_s=trips_s)


_SAFETY = ["Rounds", "Targets missed", "Rounds with contact", "Least gap (cm)"]


def _safety(rounds: list[Round], count: int) -> list[object]:
    gaps_m = [min(it.gap_m, it.wall_gap_m) for it in rounds]
    missed = sum(count - len(it.trips_s) for it in rounds)
    return [
        len(rounds),
        missed,
        sum(it <= 0.0 for it in gaps_m),
        f"{100 * min(gaps_m):.1f}",
    ]


def _set_up(count: int, seed: int, *, door: bool) -> TeamDrill:
    rng = np.random.default_rng([STREAM, count, door, seed])
    world = ceiling_camera(corner_deg=rng.uniform(49.0, 54.0))
    world = world._replace(lens=tilted(world.lens, rng.uniform(0.0, 2.0)), body=Body(rng.uniform(0.05, 0.15)))
    world.fov.mirrored = bool(rng.random() < 0.5)
    walls = doorway(rng.uniform(0.7, 1.0), rng.uniform(-0.8, 0.8)) if door else []
    return TeamDrill(factory_policy("navigate"), world, NAMES[:count], rng, walls=walls)


def _play(drill: TeamDrill, rounds: int, tally: Tally) -> None:
    """The first round includes commissioning, so it is judged but not timed."""
    tick = drill.team.tick

    def timed(inputs: Inputs) -> Outputs:
        began_s, outputs = time.thread_time(), tick(inputs)
        tally.ticks_s.append(time.thread_time() - began_s)
        return outputs

    vars(drill.team)["tick"] = timed
    alone = Drill(factory_policy("navigate"), copy.deepcopy(drill.arena.world), np.random.default_rng(0))
    for number in range(rounds):
        targets_m = drill.random_targets()
        tasks = _tasks(drill, targets_m)
        tally.rounds.append(played := drill.round(targets_m))
        if not drill.walls and number <= TIMED_ROUNDS:
            pairs = [(it, _alone_s(alone, tasks[name], drill)) for name, it in played.trips_s.items()]
            tally.trips_s.extend(pairs if number else [])


def _tasks(drill: TeamDrill, targets_m: Mapping[str, complex]) -> dict[str, Task]:
    arena = drill.arena
    return {
        name: Task(arena.at_m(name), arena.simulators[name].body.heading_rad, to_m)
        for name, to_m in targets_m.items()
    }


def _alone_s(alone: Drill, task: Task, drill: TeamDrill) -> float:
    """By the controller of a config with one [robot]."""
    place(alone.world.body, task.from_m.real, task.from_m.imag, task.heading_rad)
    alone.wait(CARRIED_S)
    alone.loop.step([Goto("the benchmark", drill.arena.pixel_of(task.to_m))])
    began = alone.loop.ticks
    while alone.controller.state is State.RUNNING:
        alone.loop.step()
    return (alone.loop.ticks - began) * TICK_S
