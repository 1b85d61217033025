"""The default sweeper and the factory policies, in unseen simulated rooms."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, get_args

import numpy as np

from trundle.controller.missions.sweep import methods
from trundle.controller.robot_spec import OdometryName, RobotName
from trundle.controller.store.policy import Policy
from trundle.sim.sweep.evaluation import Exam, Result, evaluate, summarise
from trundle.sim.sweep.stage import Stage
from trundle.sim.sweep.training import train
from trundle.tools.benchmarks import Figures, spread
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
SEED = 100  # the rooms of lower seeds shaped the sweeper, so they no longer test it
STAIRS_SEED = 300  # those below it were used to trace falls
MARKS = ("80", "90", "95")


def measure(quick: bool) -> Iterator[Figures]:
    rooms = 2 if quick else 30
    ranger, roomba = (replace(stage, side_m=1.5) if quick else stage for stage in (RANGER, ROOMBA))
    yield _choosers(ranger, rooms)
    yield _against_lcrs(ranger, 1 if quick else 8, 4 if quick else 200)
    yield _drift(ranger, rooms)
    yield _stairs(replace(roomba, signs_by_command=True), 2 if quick else 5000)
    yield _online(ranger, 1 if quick else 5, rooms)
    yield _sizes(ranger, (1.5, 3.0) if quick else (11.5, 36.0))


def _factory(stage: Stage) -> Policy:
    return factory_policy(f"sweep-{stage.robot}")


def _judge(
    stage: Stage, rooms: int, baseline: str | None = None, policy: Policy | None = None
) -> dict[str, Any]:
    return summarise(evaluate(Exam(policy or _factory(stage), stage, rooms, SEED, baseline)))


def _to_marks(report: dict[str, Any]) -> list[Any]:
    return [report["steps_to"][mark] or "never" for mark in MARKS]


def _choosers(stage: Stage, rooms: int) -> Figures:
    reports = {"factory": _judge(stage, rooms)}
    reports["an empty table"] = _judge(stage, rooms, policy=methods.blank_policy("default"))
    reports |= {baseline: _judge(stage, rooms, baseline) for baseline in methods.BASELINES}
    rows = [
        (name, *_to_marks(it), " / ".join(f"{share:.0%}" for share in it["driving"].values()) or "-")
        for name, it in reports.items()
    ]
    columns = ("Chosen by", *(f"Steps to {mark}%" for mark in MARKS), "In lanes / on edges / going")
    return Figures(f"Ranger, exact odometry ({rooms} rooms)", columns, rows)


def _against_lcrs(stage: Stage, rooms: int, episodes: int) -> Figures:
    own: list[Result] = []
    lcrs: list[Result] = []
    rng = np.random.default_rng(SEED)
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
    return Figures(f"Against LCRS ({rooms} rooms, two starts in each)", columns, rows)


def _drift(stage: Stage, rooms: int) -> Figures:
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
    return Figures(f"Drift ({rooms} rooms)", (*columns, "Coverage then", "Worst tenth", "Its estimate"), rows)


def _online(stage: Stage, seeds: int, rooms: int) -> Figures:
    """All meet the same fresh rooms. It takes many, since one changed choice changes the whole run."""

    def steps(stage: Stage, policy: Policy) -> float:
        return fmean(it.steps for it in evaluate(Exam(policy, replace(stage, passes=1), 10 * rooms, SEED)))

    before = steps(stage, _factory(stage))
    learned = (train(_factory(stage), stage, rooms, seed, online=True).policy for seed in range(seeds))
    rows = [(stage.robot, stage.odometry, spread([steps(stage, it) / before for it in learned], ".3f"))]
    title = f"Mean steps in a pass after learning online in {rooms} rooms, against before ({seeds} seeds)"
    return Figures(title, ("Robot", "Odometry", "After / before"), rows)


def _sizes(stage: Stage, sides_m: Sequence[float]) -> Figures:
    rows = []
    for side_m in sides_m:
        began_s = time.process_time()
        (it,) = evaluate(Exam(_factory(stage), replace(stage, side_m=side_m), 1, SEED))
        spent_s, area_m2 = time.process_time() - began_s, it.ideal_m * stage.spec().width_m
        figures = f"{it.coverage:.1%}", f"{it.steps / area_m2:.0f}", f"{1000 * spent_s / area_m2:.1f}"
        rows.append((round(area_m2), *figures))
    columns = ("Reachable m2", "Coverage at the stop", "Steps for each m2", "Processor ms for each m2")
    return Figures("A floor ten times the size: ranger, exact odometry, compiled", columns, rows)


def _stairs(stage: Stage, runs: int) -> Figures:
    stairs = replace(stage, stairs=True, side_m=min(stage.side_m, 4.0))
    report = summarise(evaluate(Exam(_factory(stage), stairs, runs, STAIRS_SEED)))
    row = (runs, report["falls"], report["trespasses"], report["finished"], f"{report['coverage']:.1%}")
    columns = ("Runs", "Falls", "Past a virtual wall", "Finished", "Coverage")
    return Figures("Roomba on wheel odometry, in 4 m rooms that each have a stairwell", columns, [row])
