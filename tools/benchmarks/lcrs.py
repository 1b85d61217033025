"""The two experiments of the LCRS slides, in the slides' room."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import mean, stdev

from trundle.controller.missions.sweep import methods
from trundle.sim.sweep.stage import slides_stage
from trundle.sim.sweep.training import train
from trundle.tools.benchmarks import Figures
from trundle.tools.store.methods import starting_policy

SLIDES = {"sarsa": 7320, "sarsa-s": 6000, "sarsa-m": 6360, "lcrs": 4640}
THETAS = (0.05, 0.25, 0.5, 0.75, 1.0)


def measure(quick: bool) -> Iterator[Figures]:
    trials, episodes = (2, 4) if quick else (10, 200)
    steps = {method: _late_steps(method, 1.0, trials, episodes) for method in SLIDES}
    yield Figures(
        f"Steps to 80% in the last {episodes // 2} of {episodes} episodes ({trials} trials)",
        ("Method", "The slides", "Here: mean ± standard error", "Share of sarsa's"),
        [
            (it, SLIDES[it], _mean(steps[it]), f"{mean(steps[it]) / mean(steps['sarsa']):.2f}")
            for it in SLIDES
        ],
    )
    yield Figures(
        f"The same against theta ({trials} trials)",
        ("Method", *(f"{theta:.0%}" for theta in THETAS)),
        [
            (method, *(_mean(_late_steps(method, theta, trials, episodes)) for theta in THETAS))
            for method in ("lcrs", "sarsa-s")
        ],
    )


def _late_steps(method: str, theta: float, trials: int, episodes: int) -> list[float]:
    start, stage = starting_policy(methods, method, None, [f"theta={theta}"]), slides_stage()
    train(start, stage, 1, 0)  # compiles once, before the threads
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        trained = pool.map(lambda seed: train(start, stage, episodes, seed), range(trials))
        return [it.steps_to_80[episodes // 2 :].mean() for it in trained]


def _mean(values: list[float]) -> str:
    return f"{mean(values):.0f} ± {stdev(values) / len(values) ** 0.5:.0f}"
