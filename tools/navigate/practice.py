"""Training and evaluating navigation from a person's choices."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.locate.camera.view import clearance_px
from trundle.controller.missions.navigate import methods
from trundle.controller.missions.navigate.methods import JOB, METHODS
from trundle.controller.store.policy import Policy
from trundle.hal.errors import BadInput
from trundle.sim.camera.lens import WIDEST_DEG, farthest_deg, tilted
from trundle.sim.camera.world import REFERENCE_HEIGHT_M, CameraWorld, idealised, reference
from trundle.sim.navigate import training
from trundle.sim.navigate.episodes import OUTCOME, REACHED_S, STEPS
from trundle.sim.navigate.evaluation import Exam, evaluate
from trundle.sim.navigate.results import Results, summarise
from trundle.sim.navigate.runtime_level import evaluate_runtime
from trundle.sim.navigate.scoring import SUCCESS
from trundle.sim.navigate.tasks import ANY_TARGET
from trundle.tools import comparison
from trundle.tools.files import check_writable, write_trace
from trundle.tools.navigate.lens_file import load_lens
from trundle.tools.progress import progress_bar
from trundle.tools.store.methods import policy_or_baseline
from trundle.tools.store.policies import check_policy_destination, factory_policy, write_policy

CURVE_POINTS = 10
PLOTTED_PATHS = 6


@dataclass(frozen=True)
class Stage:
    """The world, as flags describe it."""

    lens: Path | None = None
    height_m: float | None = None
    tilt_deg: float = 0.0
    pull_rad_m: float = 0.0
    lag_s: float | None = None
    like: Path | None = None

    def world(self, method: str) -> CameraWorld:
        if self.like:
            if self != Stage(like=self.like):
                raise BadInput(
                    "--like gives the whole world. Leave out --lens, --height, --tilt, --pull and --lag."
                )
            from trundle.tools.navigate.like import world_like

            world = world_like(self.like)
            return idealised(world) if method == "paper" else world
        height_m = self.height_m or REFERENCE_HEIGHT_M
        world = load_lens(self.lens, height_m) if self.lens else reference(height_m)
        if self.tilt_deg:
            world = world._replace(lens=tilted(world.lens, self.tilt_deg))
            if world.fov.inner_px or farthest_deg(world.lens, world.fov) > WIDEST_DEG + 1:
                raise BadInput(
                    f"--tilt {self.tilt_deg:g}: a slanted lens must have no blind disc, and see only within "
                    f"{WIDEST_DEG:g} degrees of straight down. Give a narrower --lens, or less tilt."
                )
        if method == "paper":
            world = idealised(world)
        world.body.pull_rad_m = self.pull_rad_m
        if self.lag_s is not None:
            world.body.lag_s = self.lag_s
        return world

    def describe(self) -> dict[str, Any]:
        if self.like:
            return {"like": self.like.name}
        chosen = {name: value for name, value in vars(self).items() if value}
        return chosen | {"lens": self.lens.name if self.lens else "reference"}


def train(
    start: Policy,
    stage: Stage | None,
    out: Path,
    episodes: int | None,
    seed: int,
    online: bool,
    plot: Path | None,
) -> dict[str, Any]:
    """Given no stage, it trains on random cameras."""
    world = stage.world(start.method) if stage else None
    if stage and stage.like:  # a real robot is lopsided
        start = dataclasses.replace(start, settings=start.settings | {"mirror": False})
    check_policy_destination(out)
    check_writable(plot)
    episodes = METHODS[start.method].episodes if episodes is None else episodes
    with progress_bar("training", episodes) as progress:
        trained = training.train(start, world, episodes, seed, online=online, progress=progress)
    record = {
        "episodes": episodes,
        "seed": seed,
        "online": online,
        "world": stage.describe() if stage else "varied",
    }
    if start.updates:
        record["from_table_sha256"] = start.table_sha256()
    curve = learning_curve(trained.results)
    write_policy(out, dataclasses.replace(trained.policy, training=record | {"curve": curve}))
    if plot:
        from trundle.tools.navigate.plots import plot_curve

        plot_curve(plot, curve)
    return {
        "policy": str(out),
        "method": start.method,
        "episodes": episodes,
        "missions": trained.missions,
        "steps": int(trained.results[:, STEPS].sum()),
        "updates": trained.policy.updates - start.updates,
        "seconds": trained.seconds,
        "success_while_learning": summarise(trained.results)["success"],
        "curve": curve,
    }


def learning_curve(results: Results) -> list[dict[str, Any]]:
    curve, done = [], 0
    for part in np.array_split(results, CURVE_POINTS):
        if len(part):
            done, summary = done + len(part), summarise(part)
            curve.append(
                {"episode": done, "success": summary["success"], "time_ratio": summary["time_ratio"]}
            )
    return curve


def examine(
    policy_name: str | None,
    stage: Stage,
    episodes: int,
    seed: int,
    *,
    runtime: bool,
    target_px: tuple[float, float] | None = None,
    plot: Path | None = None,
    trace: Path | None = None,
) -> dict[str, Any]:
    named, baseline = policy_or_baseline(methods, policy_name)
    policy = named or factory_policy(JOB)
    world = stage.world(policy.method)
    margin_px = world.conditions.start_margin_units * world.fov.unit_px
    if target_px and clearance_px(world.fov, *target_px) < margin_px:
        x_px, y_px = target_px
        raise BadInput(
            f"Target {x_px:g},{y_px:g} is outside the view. Pick one {margin_px:.0f} px inside it."
        )
    check_writable(plot)
    check_writable(trace)
    paths = PLOTTED_PATHS if plot else int(trace is not None)
    exam = Exam(policy, world, episodes, seed, baseline, target_px or ANY_TARGET, paths=paths)
    marked = evaluate_runtime(exam) if runtime else evaluate(exam)
    name = Path(policy_name).name if policy_name else "factory"
    if plot:
        from trundle.tools.navigate.plots import plot_paths

        plot_paths(plot, world, marked, f"Simulated paths in the camera's picture ({name} policy)")
    if trace:
        write_trace(trace, marked.paths[0][0][:, :3].tolist())
    return {"policy": name, "simulated": "runtime" if runtime else "compiled", **summarise(marked.results)}


def compare(names: list[str], stage: Stage, episodes: int, seed: int, plot: Path | None) -> dict[str, Any]:
    """The paper's ideal world is used only if every policy is of the paper's method."""
    comparison.check_count(names)
    chosen = [policy_or_baseline(methods, name) for name in names]
    world = stage.world("paper" if all(it and it.method == "paper" for it, _ in chosen) else "default")
    check_writable(plot)
    times = []
    for policy, baseline in chosen:
        results = evaluate(Exam(policy or factory_policy(JOB), world, episodes, seed, baseline)).results
        times.append(np.where(results[:, OUTCOME] == SUCCESS, results[:, REACHED_S], np.inf))
    return comparison.compare(names, times, "seconds to the target", plot)
