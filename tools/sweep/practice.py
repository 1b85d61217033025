"""Training and evaluating sweeping from a person's choices."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.missions.sweep import methods
from trundle.controller.missions.sweep.memory import stored_wheels
from trundle.controller.robot_spec import OdometryName, RobotName
from trundle.controller.store.policy import Policy
from trundle.hal.errors import BadInput
from trundle.sim.room.layouts import SIDE_M
from trundle.sim.room.world import MARKS, SECONDS
from trundle.sim.sweep import training
from trundle.sim.sweep.evaluation import Exam, by_day, evaluate, summarise
from trundle.sim.sweep.stage import Stage, slides_stage
from trundle.tools import comparison
from trundle.tools.config_file import load_config
from trundle.tools.files import check_writable, write_trace
from trundle.tools.progress import progress_bar
from trundle.tools.store.methods import policy_or_baseline
from trundle.tools.store.policies import check_policy_destination, factory_policy, write_policy
from trundle.tools.store.robots import stored_site
from trundle.tools.sweep.pictures import draw_truth
from trundle.tools.sweep.plan_file import Plan, load_plan
from trundle.tools.sweep.wiring import robot_name, spec_of

CURVE_POINTS = 10
COMPARED_AT = 0.9  # of the floor


@dataclass(frozen=True)
class Days:
    count: int
    has_plan: bool
    forgets: bool


@dataclass(frozen=True)
class Choices:
    """The world, as flags describe it."""

    robot: RobotName = "ranger"
    odometry: OdometryName = "exact"
    map: Path | None = None
    room_m: float | None = None
    stairs: bool = False
    passes: int | None = None
    like: Path | None = None

    def stage(self) -> tuple[Stage, Plan | None]:
        if self.map and (self.stairs or self.room_m):
            raise BadInput("--stairs and --room shape the random rooms. Leave them out, or leave out --map.")
        if self.stairs and self.robot != "roomba":
            raise BadInput("The ranger has no cliff sensors, and would fall. Add --robot roomba.")
        plan = load_plan(self.map) if self.map else None
        floor = plan.floor if plan else None
        stage = Stage(self.robot, self.odometry, floor, self.room_m or SIDE_M, self.stairs, self.passes)
        return self._like(stage, self.like) if self.like else stage, plan

    def _like(self, stage: Stage, path: Path) -> Stage:
        if (self.robot, self.odometry) != (Choices.robot, Choices.odometry):
            raise BadInput("--like gives the robot. Leave out --robot and --odometry.")
        config = load_config(path)
        wheels = stored_wheels(stored_site(config, methods.JOB, path))
        return dataclasses.replace(
            stage,
            robot=robot_name(config),
            own=spec_of(config),
            wheels=(wheels["pull_rad_m"], wheels["turn_scale"]) if len(wheels) == 2 else None,
            signs_by_command=config.robot.driver == "roomba",
        )

    def describe(self) -> dict[str, Any]:
        return {name: getattr(value, "name", value) for name, value in vars(self).items() if value}


def train(
    start: Policy, choices: Choices, out: Path, episodes: int | None, seed: int, online: bool
) -> dict[str, Any]:
    stage, world = choices.stage()[0], choices.describe()
    if start.method != "default" and not (choices.map or choices.room_m):
        room = slides_stage()
        stage = dataclasses.replace(stage, floor=room.floor, start=room.start)
        world["map"] = "the slides' room"
    check_policy_destination(out)
    episodes = methods.METHODS[start.method].episodes if episodes is None else episodes
    with progress_bar("training", episodes) as progress:
        trained = training.train(start, stage, episodes, seed, online=online, progress=progress)
    parts = [part for part in np.array_split(np.arange(episodes), CURVE_POINTS) if len(part)]
    curve = [
        {"episode": int(it[-1]) + 1, "steps_to_80": round(trained.steps_to_80[it].mean())} for it in parts
    ]
    record = {"episodes": episodes, "seed": seed, "online": online, "world": world, "curve": curve}
    if start.updates:
        record["from_table_sha256"] = start.table_sha256()
    write_policy(out, dataclasses.replace(trained.policy, training=record))
    return {
        "policy": str(out),
        "method": start.method,
        "episodes": episodes,
        "steps": trained.steps,
        "updates": trained.policy.updates - start.updates,
        "seconds": trained.seconds,
        "late_steps_to_80": round(trained.steps_to_80[episodes // 2 :].mean()) if episodes else None,
        "curve": curve,
    }


def examine(
    policy_name: str | None,
    choices: Choices,
    episodes: int,
    seed: int,
    *,
    runtime: bool,
    plot: Path | None = None,
    trace: Path | None = None,
    days: Days | None = None,
) -> dict[str, Any]:
    policy, baseline = policy_or_baseline(methods, policy_name)
    check_writable(plot)
    check_writable(trace)
    stage, plan = choices.stage()
    policy = policy or factory_policy(f"sweep-{choices.robot}")
    with progress_bar("sweeping", episodes) as progress:
        exam = Exam(policy, stage, episodes, seed, baseline, drawn=bool(plot or trace))
        if days:
            stage = dataclasses.replace(stage, lives_here=True)
            exam = dataclasses.replace(
                exam, stage=stage, days=days.count, has_plan=days.has_plan, forgets=days.forgets
            )
        every_day = evaluate(exam, runtime, progress)
    results = [it for it in every_day if it.day == exam.days]
    name, first = Path(policy_name).name if policy_name else "factory", results[0]
    if plot and first.drawing:
        about = f"{choices.robot}, {choices.odometry} odometry, {name} policy"
        draw_truth(
            plot, *first.drawing, f"Simulated ({about}): {first.coverage:.1%} in {first.seconds:.0f} s"
        )
    if trace and first.drawing:
        poses = first.drawing[1]
        write_trace(trace, (plan.in_map_frame(poses) if plan else poses).tolist())
    about_world = {"robot": choices.robot, "odometry": choices.odometry}
    return {
        "policy": name,
        "simulated": "runtime" if runtime else "compiled",
        **about_world,
        **summarise(results),
        **({"days": by_day(every_day)} if days else {}),
    }


def compare(
    names: list[str], choices: Choices, episodes: int, seed: int, plot: Path | None
) -> dict[str, Any]:
    comparison.check_count(names)
    chosen, stage = [policy_or_baseline(methods, name) for name in names], choices.stage()[0]
    check_writable(plot)
    times = []
    for policy, baseline in chosen:
        policy = policy or factory_policy(f"sweep-{stage.robot}")
        with progress_bar("sweeping", episodes) as progress:
            results = evaluate(
                Exam(policy, stage, episodes, seed, baseline, enough=COMPARED_AT), False, progress
            )
        times.append(np.array([it.marks[MARKS.index(COMPARED_AT), SECONDS] for it in results]))
    return comparison.compare(names, times, f"seconds to {COMPARED_AT:.0%} of the floor", plot)
