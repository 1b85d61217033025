"""The Gymnasium environments' speed, beside IR-SIM's."""

import time
from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np

from trundle.controller.core.loop import TICK_S
from trundle.hal.errors import BadInput
from trundle.sim.camera.world import FRAME_S
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.peers.asking import IR_SIM, beside
from trundle.tools.store.policies import FACTORY

CASES: list[tuple[str, dict[str, Any], str, float]] = [
    ("Navigate", {}, "navigate", FRAME_S),
    ("Sweep", {}, "sweep-ranger", TICK_S),
    ("Sweep", {"room_m": 30}, "sweep-ranger", TICK_S),
]


def measure(quick: bool) -> Iterator[Figures]:
    try:
        import gymnasium
    except ImportError as error:
        raise BadInput("This benchmark needs the `gym` extra. Install Trundle with it.") from error
    rows = []
    for job, arguments, policy, frame_s in CASES:
        env: Any = gymnasium.make(f"trundle.tools.gym:trundle/{job}-v0", **arguments)
        ranks = np.argsort(-env.unwrapped.load_table(FACTORY / f"{policy}.policy")).tolist()
        _rates(env, ranks, 0, 0.0)  # compiles
        runs = [_rates(env, ranks, seed, 0.1 if quick else 1.0) for seed in range(1 if quick else 3)]
        calls, seconds = map(median, zip(*runs, strict=True))
        name = " ".join([job, *(f"{key}={value}" for key, value in arguments.items())])
        steps = seconds / frame_s
        rows.append([name, f"{calls:,.0f}", f"{steps:,.0f}", *beside(steps, IR_SIM, quick), "20x"])
    columns = "Environment", "Calls of `step`", "Simulated steps", "Peer", "Its steps", "Ratio", "Target"
    yield Figures("Through Gymnasium, in a second of processor time", columns, rows)


def _rates(env: Any, ranks: list[list[int]], seed: int, least_s: float) -> tuple[float, float]:
    """Calls and simulated seconds, in a second of CPU time. It plays whole episodes, resets included."""
    began_s, calls, seconds = time.process_time(), 0, 0.0
    while not calls or time.process_time() - began_s < least_s:
        (state, info), over = env.reset(seed=None if calls else seed), False
        while not over:
            action = next(it for it in ranks[state] if info["action_mask"][it])
            state, _, terminated, truncated, info = env.step(action)
            calls, over = calls + 1, terminated or truncated
        seconds += info["seconds"]
    spent_s = time.process_time() - began_s
    return calls / spent_s, seconds / spent_s
