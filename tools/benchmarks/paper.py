"""The two experiments of Menegatti et al., in simulation."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from trundle.controller.learning.paper import SHAPE, encode
from trundle.controller.missions.navigate.methods import JOB, METHODS, blank_policy
from trundle.controller.store.policy import Policy
from trundle.sim.camera.lens import project
from trundle.sim.camera.world import CameraWorld, idealised, reference
from trundle.sim.navigate.evaluation import Exam, evaluate
from trundle.sim.navigate.results import summarise
from trundle.sim.navigate.training import train
from trundle.tools.benchmarks import Figures, spread
from trundle.tools.benchmarks.navigate import marks
from trundle.tools.store.policies import factory_policy

TARGET_PX = 420.0, 160.0  # the paper does not say where its own was; this one is in the middle zone
TRIALS = 200
NEW_HEIGHT_M = 2.0
RELEARNING = {"lem_missions": 7, "lem_threshold": 0.0}
RELEARNING_EPISODES = 14_000
DISTANCES_PX = "4-8", "8-12", "12-30", "30-60", "60-120", "120-240", "240-480"


def measure(quick: bool) -> Iterator[Figures]:
    seeds, share, world = range(2 if quick else 10), 0.1 if quick else 1.0, idealised(reference())
    rows: list[tuple[str, ...]] = [("the paper", "96%", "99%", "", "")]
    tables = {}
    for name, lem in (("with LEM", True), ("without LEM", False)):
        start, episodes = _changed(blank_policy("paper"), lem=lem), round(METHODS["paper"].episodes * share)
        runs = [train(start, world, episodes, seed) for seed in seeds]
        tables[lem] = [run.policy for run in runs]
        fixed = [
            marks(it, world, TRIALS, seed, target_px=TARGET_PX)["success"]
            for seed, it in enumerate(tables[lem])
        ]
        learning = [summarise(run.results)["success"] for run in runs]
        rows.append(
            (name, spread(learning, ".1%"), spread(fixed, ".1%"), *_on_any_target(tables[lem], world, share))
        )
    columns = "", "While learning", "200 trials, one target", "Any target", "Time ratio"
    yield Figures(f"The paper's method, {len(seeds)} seeds", columns, rows)
    yield from _speeds(tables[True], round(100 * share))
    yield _new_height(tables[True], share)


def _changed(policy: Policy, **settings: Any) -> Policy:
    return dataclasses.replace(policy, settings=policy.settings | settings)


def _on_any_target(policies: list[Policy], world: CameraWorld, share: float) -> tuple[str, str]:
    tests = [marks(policy, world, round(1000 * share), seed) for seed, policy in enumerate(policies)]
    return spread([it["success"] for it in tests], ".1%"), spread(
        [it["time_ratio"] or 0 for it in tests], ".2f"
    )


def _speeds(policies: list[Policy], trials: int) -> Iterator[Figures]:
    world, samples = idealised(reference()), []
    for seed, policy in enumerate(policies):
        for path, target_px in evaluate(Exam(policy, world, trials, seed, paths=trials)).paths:
            for x_m, y_m, _, speed_m_s in path[1::3].tolist():
                state = encode(world.fov, *project(world.lens, world.fov, x_m, y_m), 0.0, *target_px)[0]
                samples.append((state, speed_m_s))
    states, speeds = np.array(samples).T
    distances, zones, *_ = np.unravel_index(states.astype(int), SHAPE)
    for title, classes, names in (
        ("zone", zones, [f"Z{zone + 1}" for zone in range(SHAPE[1])]),
        ("distance to the target (px)", distances - 1, DISTANCES_PX),
    ):
        means = [f"{speeds[classes == at].mean():.2f}" if at in classes else "-" for at in range(len(names))]
        yield Figures(f"Mean speed (m/s) by {title}", names, [means])


def _new_height(policies: list[Policy], share: float) -> Figures:
    world, real, episodes = (
        idealised(reference(NEW_HEIGHT_M)),
        reference(NEW_HEIGHT_M),
        round(RELEARNING_EPISODES * share),
    )

    def relearned(starts: list[Policy]) -> list[Policy]:
        return [
            train(_changed(it, **RELEARNING), world, episodes, seed).policy for seed, it in enumerate(starts)
        ]

    rows = [
        ("paper, copied", 0, *_on_any_target(policies, world, share)),
        ("paper, copied", episodes, *_on_any_target(relearned(policies), world, share)),
        (
            "paper, empty",
            episodes,
            *_on_any_target(relearned([blank_policy("paper")] * len(policies)), world, share),
        ),
        (
            "factory (with lag and noise)",
            0,
            *_on_any_target([factory_policy(JOB)] * len(policies), real, share),
        ),
    ]
    return Figures(
        f"The camera is raised to {NEW_HEIGHT_M:g} m",
        ("Figures", "Episodes there", "Success", "Time ratio"),
        rows,
    )
