"""The default navigation method and the factory policy, in simulation."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

from trundle.controller.missions.navigate.methods import JOB, blank_policy
from trundle.controller.store.policy import Policy
from trundle.sim.camera.world import CameraWorld, reference
from trundle.sim.navigate.evaluation import Exam, evaluate
from trundle.sim.navigate.results import summarise
from trundle.sim.navigate.runtime_level import evaluate_runtime, first_trip
from trundle.sim.navigate.scoring import SUCCESS
from trundle.sim.navigate.training import train
from trundle.tools.benchmarks import Figures, spread
from trundle.tools.navigate.practice import Stage
from trundle.tools.store.policies import factory_policy

ROBOTS = {"the reference": Stage(), "pulls 1 rad/m": Stage(pull_rad_m=1.0), "lags 0.4 s": Stage(lag_s=0.4)}
CHECKS = 5  # of the table, during online learning


def measure(quick: bool) -> Iterator[Figures]:
    share, factory = 0.01 if quick else 1.0, factory_policy(JOB)
    yield _factory(factory, round(10_000 * share), round(2000 * share))
    yield _from_empty(2 if quick else 10, round(2000 * share))
    yield _online(factory, 1 if quick else 5, round(5000 * share), round(4000 * share))
    yield _set_ups(factory, 3 if quick else 1000)


def marks(policy: Policy, world: CameraWorld, episodes: int, seed: int = 0, **options: Any) -> dict[str, Any]:
    return summarise(evaluate(Exam(policy, world, episodes, seed, **options)).results)


def _factory(factory: Policy, episodes: int, runtime_episodes: int) -> Figures:
    rows = []
    for level, run, count in (
        ("compiled", evaluate, episodes),
        ("runtime", evaluate_runtime, runtime_episodes),
    ):
        for baseline in (None, "pursuit"):
            it = summarise(run(Exam(factory, reference(), count, 0, baseline)).results)
            arrived = f"{round(it['success'] * count)} of {count}"
            rows.append(
                (
                    baseline or "factory",
                    level,
                    arrived,
                    it["collisions"],
                    it["exits"],
                    f"{it['time_ratio']:.4f}",
                )
            )
    return Figures(
        "Factory policy", ("Policy", "Level", "Arrived", "Collisions", "Exits", "Time ratio"), rows
    )


def _from_empty(seeds: int, episodes: int) -> Figures:
    rows = []
    for trained in (0, episodes):
        policies = [
            train(blank_policy("default"), reference(), trained, seed).policy for seed in range(seeds)
        ]
        tests = [
            marks(it, reference(), episodes if trained else episodes // 4, seed)
            for seed, it in enumerate(policies)
        ]
        ratios = [it["time_ratio"] for it in tests if it["time_ratio"]]
        unsafe = sum(it["collisions"] + it["exits"] for it in tests)
        rows.append(
            (trained, spread([it["success"] for it in tests], ".2%"), spread(ratios or [0], ".2f"), unsafe)
        )
    columns = "Episodes trained", "Success", "Time ratio", "Collisions and exits"
    return Figures(f"Default method from an empty table, {seeds} seeds", columns, rows)


def _online(factory: Policy, seeds: int, episodes: int, tests: int) -> Figures:
    rows = []
    for name, stage in ROBOTS.items():
        world = stage.world("default")
        start = marks(factory, world, tests)["time_ratio"]
        ends, worst = [], -1.0
        for seed in range(seeds):
            policy = factory
            for check in range(CHECKS):
                policy = train(policy, world, episodes // CHECKS, seed * CHECKS + check, online=True).policy
                ratio = marks(policy, world, tests)["time_ratio"]
                worst = max(worst, ratio / start - 1)
            ends.append(ratio)
        unlearned = marks(factory, world, tests, fixed_handling=True)["time_ratio"]
        rows.append((name, f"{unlearned:.3f}", f"{start:.3f}", spread(ends, ".3f"), f"{worst:+.1%}"))
    columns = (
        "Robot",
        "Nothing learned",
        "Handling learned",
        "Handling and table learned",
        "Worst check of the table",
    )
    return Figures(f"Time ratio after {episodes} episodes of online learning, {seeds} seeds", columns, rows)


def _set_ups(factory: Policy, count: int) -> Figures:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        trips = list(pool.map(partial(first_trip, factory), range(count), chunksize=50))
    arrived = [trip for trip in trips if trip.outcome == SUCCESS]
    row = (
        f"{len(arrived)} of {count}",
        spread([trip.commissioning_s for trip in trips], ".0f"),
        f"{sum(trip.commissioning_s <= 30 for trip in trips)} of {count}",
        spread([trip.total_s for trip in arrived], ".0f"),
        f"{sum(trip.total_s <= 60 for trip in arrived)} of {count}",
    )
    columns = (
        "First target reached",
        "Commissioning (s)",
        "Within 30 s",
        "Order to arrival (s)",
        "Within a minute",
    )
    return Figures("Random set-ups, from the first order", columns, [row])
