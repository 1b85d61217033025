"""The default sweeper and the factory policies, in unseen simulated rooms."""

import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from typing import Any, get_args

import numpy as np

from trundle.controller.core import Controller, Inputs
from trundle.controller.gate import Limits
from trundle.controller.loop import TICK_S
from trundle.controller.orders import Order
from trundle.controller.states import State
from trundle.controller.store.policy import Policy
from trundle.controller.sweep import methods
from trundle.controller.sweep.build import OdometryName, RobotName
from trundle.controller.sweep.job import Sweep
from trundle.sim.sweep.evaluation import Exam, Result, evaluate, summarise
from trundle.sim.sweep.hal import Room, SimRobot
from trundle.sim.sweep.stage import Stage
from trundle.sim.sweep.training import train
from trundle.sim.sweep.world import WHEEL_BASE_M
from trundle.tools.benchmarks import Table, spread
from trundle.tools.store.methods import starting_policy
from trundle.tools.store.policies import factory_policy

RANGER, ROOMBA = Stage("ranger", "exact"), Stage("roomba", "wheels")
LCRS_AT_THIS_SCALE = ["step_m=0.15", "near_m=0.15", "mid_m=0.59"]
DRIFT_CASES: list[tuple[OdometryName, str | None]] = [
    ("exact", None),
    ("gyro", None),
    ("wheels", None),
    ("wheels", "spiral"),
    ("wheels", "bounce"),
]
STAIRS_SEED = 3  # the rooms of earlier seeds shaped the reflex, so they no longer test it
MARKS = ("80", "90", "95")


def measure(quick: bool) -> Iterator[Table]:
    rooms = 2 if quick else 30
    ranger, roomba = (replace(stage, side_m=1.5) if quick else stage for stage in (RANGER, ROOMBA))
    yield _choosers(ranger, rooms)
    yield _against_lcrs(ranger, 1 if quick else 8, 4 if quick else 200)
    yield _drift(ranger, rooms)
    yield _headline(roomba, 1 if quick else 5)
    yield _stairs(roomba, 2 if quick else 1000)
    yield _online(ranger, 1 if quick else 2, rooms)
    yield _tick_times(ranger, roomba)


def _factory(stage: Stage) -> Policy:
    return factory_policy(f"sweep-{stage.robot}")


def _judge(
    stage: Stage, rooms: int, baseline: str | None = None, policy: Policy | None = None
) -> dict[str, Any]:
    return summarise(evaluate(Exam(policy or _factory(stage), stage, rooms, 0, baseline)))


def _to_marks(report: dict[str, Any], key: str = "steps_to") -> list[Any]:
    return [report[key][mark] or "never" for mark in MARKS]


def _choosers(stage: Stage, rooms: int) -> Table:
    reports = {"factory": _judge(stage, rooms)}
    reports["an empty table"] = _judge(stage, rooms, policy=methods.blank_policy("default"))
    reports |= {baseline: _judge(stage, rooms, baseline) for baseline in methods.BASELINES}
    rows = [
        (name, *_to_marks(it), " / ".join(f"{share:.0%}" for share in it["driving"].values()) or "-")
        for name, it in reports.items()
    ]
    columns = ("Chosen by", *(f"Steps to {mark}%" for mark in MARKS), "In lanes / on edges / going")
    return Table(f"Ranger, exact odometry ({rooms} rooms)", columns, rows)


def _against_lcrs(stage: Stage, rooms: int, episodes: int) -> Table:
    own: list[Result] = []
    lcrs: list[Result] = []
    rng = np.random.default_rng(0)
    for room in range(rooms):
        here = replace(stage, floor=stage.draw_floor(rng))
        trained = train(starting_policy(methods, "lcrs", None, LCRS_AT_THIS_SCALE), here, episodes, room)
        own += evaluate(Exam(_factory(stage), here, 2, room))
        lcrs += evaluate(Exam(trained.policy, here, 2, room))
    rows = [
        ("factory", *_to_marks(summarise(own))),
        ("LCRS, trained in that room", *_to_marks(summarise(lcrs))),
    ]
    columns = ("Method", *(f"Steps to {mark}%" for mark in MARKS))
    return Table(f"Against LCRS ({rooms} rooms, two starts in each)", columns, rows)


def _drift(stage: Stage, rooms: int) -> Table:
    rows = []
    for robot in get_args(RobotName):
        for odometry, baseline in DRIFT_CASES:
            it = _judge(replace(stage, robot=robot, odometry=odometry), rooms, baseline)
            at_stop = (
                [f"{it[key]:.1%}" for key in ("coverage", "coverage_p10")] if it["finished"] else ["-", "-"]
            )
            estimate = f"{it['estimated_coverage']:.0%}" if it["finished"] else "-"
            timing = (
                it["steps_to"]["95"],
                it["seconds_to"]["90"],
                round(it["seconds"]) if it["finished"] else "-",
            )
            rows.append((robot, odometry, baseline or "factory", *timing, *at_stop, estimate))
    columns = ("Robot", "Odometry", "Policy", "Steps to 95%", "Seconds to 90%", "Seconds to the stop")
    return Table(f"Drift ({rooms} rooms)", (*columns, "Coverage then", "Worst tenth", "Its estimate"), rows)


def _online(stage: Stage, seeds: int, rooms: int) -> Table:
    learned = [train(_factory(stage), stage, rooms, seed, online=True).policy for seed in range(seeds)]
    after = [_judge(stage, rooms, policy=policy)["steps"] for policy in learned]
    rows = [(f"{_judge(stage, rooms)['steps']:.0f}", spread(after, ".0f"))]
    title = f"Steps to the stop, before and after learning online in {rooms} rooms ({seeds} seeds)"
    return Table(title, ("Before", "After"), rows)


def _tick_times(*stages: Stage) -> Table:
    rows = []
    for stage in (replace(stage, odometry="wheels") for stage in stages):
        rng = np.random.default_rng(0)
        times_ms: list[float] = []
        robot = SimRobot(Room(stage.world(stage.draw_floor(rng), rng), rng))
        job = Sweep(_factory(stage), {}, stage.build(), WHEEL_BASE_M, rng, passes=1)
        controller = Controller(job, Limits(), has_camera=False)
        while not times_ms or controller.state is State.RUNNING:
            now_s = len(times_ms) * TICK_S
            inputs = Inputs(now_s, [] if times_ms else [Order("start", "the benchmark")], robot.poll(now_s))
            began_s = time.thread_time()
            robot.drive(controller.tick(inputs).drive, now_s)
            times_ms.append(1000 * (time.thread_time() - began_s))
        figures = median(times_ms), *np.quantile(times_ms, (0.99, 0.9999)), max(times_ms[1:])
        rows.append((stage.robot, len(times_ms), *(f"{ms:.2f}" for ms in figures)))
    columns = ("Robot", "Ticks", "Median", "p99", "p99.99", "Longest after the start")
    return Table("CPU milliseconds in a tick: interpreted, learning, searches included", columns, rows)


def _headline(stage: Stage, rooms: int) -> Table:
    rows = []
    for baseline in (None, "bounce"):
        report = summarise(
            evaluate(Exam(_factory(stage), stage, rooms, 0, baseline, enough=0.901), runtime=True)
        )
        rows.append((baseline or "factory", *_to_marks(report, "seconds_to")[:2]))
    title = f"Roomba on wheel odometry, through the runtime ({rooms} rooms)"
    return Table(title, ("Policy", "Seconds to 80%", "Seconds to 90%"), rows)


def _stairs(stage: Stage, runs: int) -> Table:
    stairs = replace(stage, stairs=True, side_m=min(stage.side_m, 4.0))
    report = summarise(evaluate(Exam(_factory(stage), stairs, runs, STAIRS_SEED)))
    row = (runs, report["falls"], report["trespasses"], report["finished"], f"{report['coverage']:.1%}")
    columns = ("Runs", "Falls", "Past a virtual wall", "Finished", "Coverage")
    return Table("Roomba on wheel odometry, in 4 m rooms that each have a stairwell", columns, [row])
