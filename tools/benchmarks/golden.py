"""Fixed runs from boot, each summed up in one digest. A change that only restructures leaves them all alone.

They depend on the processor and its maths library, so compare two commits on one machine.
"""

import hashlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from trundle.controller.core.states import State
from trundle.controller.missions.navigate import methods as navigate_methods
from trundle.controller.missions.navigate.orders import KeepOut
from trundle.controller.missions.sweep import methods as sweep_methods
from trundle.sim.navigate import training as navigate_training
from trundle.sim.network.building import Building
from trundle.sim.network.installation import Installation
from trundle.sim.stairwell import Stairwell
from trundle.sim.sweep import evaluation, training
from trundle.sim.sweep.stage import Stage
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.hazards import navigating, pixel
from trundle.tools.labs.wired import RANGER, ROBOTS, Wired
from trundle.tools.store.policies import factory_policy


def measure(quick: bool) -> Iterator[Figures]:
    seconds = 5 if quick else 150
    runs: dict[str, Callable[[], object]] = {
        "Navigating round a keep-out": partial(_trips, "arduino-bridge", "pixy2"),
        "Navigating at a cliff": partial(_trips, "roomba", "link"),
        "A Roomba sweeps, pauses and docks": partial(_sweep, ROBOTS["roomba"], seconds),
        "A ranger sweeps and pauses": partial(_sweep, RANGER, seconds),
    }
    if not quick:
        runs |= {
            "Sweeping beside stairs": partial(
                _floors, Stage("roomba", "wheels", side_m=3.0, stairs=True), True
            ),
            "A network of three cameras": _network,
            "Training to navigate": _navigate_table,
        }
        for stage in (Stage("roomba", "wheels"), Stage("roomba", "gyro"), Stage(), Stage("ranger", "wheels")):
            runs[f"Compiled: {stage.robot}, {stage.odometry}"] = partial(_floors, stage, False)
    rows = [[name, hashlib.sha256(repr(run()).encode()).hexdigest()[:12]] for name, run in runs.items()]
    yield Figures("Golden runs", ["Run", "Digest"], rows)


def _commands(loop: Any) -> list[object]:
    """Fills with every command that the loop gives from now on."""
    given: list[object] = []
    step = loop.step

    def noting(orders: Any = ()) -> Any:
        inputs, outputs = step(orders)
        given.append(tuple(map(float, outputs.drive[:4])))
        return inputs, outputs

    loop.step = noting
    return given


def _trips(robot: str, camera: str) -> object:
    wired = navigating(robot, camera, 0)
    given = _commands(wired.loop)
    wired.go(pixel(wired, -1.0))
    if robot == "roomba":
        wired.rig.stairwell = Stairwell(0j, 0.2, math.pi / 2)
    else:
        box = tuple(pixel(wired, 0.2 * 1j**turn) for turn in range(4))
        wired.step(KeepOut("the benchmark", polygons_px=(box,)))
    for target_m in (1.0, -0.8 + 0.4j):
        wired.go(pixel(wired, target_m))
    return given, wired.job.snapshot()[0].table_sha256()


def _sweep(robot: dict[str, Any], seconds: float) -> object:
    wired = Wired({"job": "sweep", "robot": robot, "sweep": {"room_m": 2.5}})
    given = _commands(wired.loop)
    wired.leave(State.BOOTING, 10)
    for verb, for_s in (("start", seconds), ("pause", 1), ("start", seconds), ("dock", 5)):
        wired.order(verb)
        wired.run(for_s)
    return given, wired.job.snapshot()[0].table_sha256()


def _floors(stage: Stage, runtime: bool) -> object:
    policy = factory_policy(f"sweep-{stage.robot}")
    exams = [evaluation.Exam(policy, stage, 1 if runtime else 6, 0)]
    tables = []
    if not runtime:
        for method, online in (("default", False), ("default", True), ("lcrs", False)):
            trained = training.train(sweep_methods.blank_policy(method), stage, 4, 0, online=online).policy
            tables.append(trained.table_sha256())
        exams += [evaluation.Exam(policy, stage, 2, 0, baseline) for baseline in sweep_methods.BASELINES]
        exams.append(evaluation.Exam(trained, stage, 1, 0))
    return tables, [evaluation.summarise(evaluation.evaluate(exam, runtime)) for exam in exams]


def _network() -> object:
    rng = np.random.default_rng(0)
    site = Installation(Building(3, rng), factory_policy("navigate"), rng)
    return [site.survey().path, *(site.go_anywhere_else().path for _ in range(2))]


def _navigate_table() -> object:
    return [
        navigate_training.train(navigate_methods.blank_policy(method), None, 300, 0).policy.table_sha256()
        for method in navigate_methods.METHODS
    ]
