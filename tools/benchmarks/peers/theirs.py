"""The peers' side of each comparison, and the work and the measures that both sides share.

Some peers need an older NumPy than Trundle does. So this is a script for any interpreter, and imports
nothing of Trundle. Given a package and its arguments in JSON, it prints that peer's figures, or `{}`.
"""

import contextlib
import importlib.util
import json
import math
import random
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

STATES, ACTIONS = 7680, 14
ALPHA, GAMMA, LAMBDA, EPSILON = 0.5, 0.95, 0.2, 0.1  # the navigation paper's
SPEED_M_S, TURN_RAD_S, NEAR_M = 0.3, 1.0, 0.15
RADIUS_M, RANGE_M, BOXES, BOX_M = 0.17, 0.77, 11, 1.2
REPEATS = 3

Figures = dict[str, Any]


def trivial_world(state: int, action: int) -> tuple[int, float]:
    """The next state and the reward, for almost nothing."""
    return (state * 31 + action * 7 + 1) % STATES, -1.0 if (state + action) % 5 else 1.0


def rate(work: Callable[[int], object], count: int) -> float:
    """In a second of processor time: the best of a few runs, after one that compiles and warms up."""
    work(10)
    seconds = []
    for _ in range(REPEATS):
        began_s = time.process_time()
        work(count)
        seconds.append(time.process_time() - began_s)
    return count / min(seconds)


def drift_ms(ticks_s: Sequence[float], period_s: float) -> float:
    """How much later the last tick came than the first one and the period foretell."""
    return 1000 * (ticks_s[-1] - ticks_s[0] - (len(ticks_s) - 1) * period_s)


def memory_mb(path: str, *keys: str) -> float:
    """The sum of these lines of a file under /proc, in millions of bytes."""
    with open(path) as lines:
        return sum(int(line.split()[1]) for line in lines if line.partition(":")[0] in keys) * 1024 / 1e6


def swiftsarsa(count: int) -> Figures:
    from swiftsarsa import SwiftSarsaBinaryFeatures

    def learn(count: int) -> None:
        learner = SwiftSarsaBinaryFeatures(STATES, ACTIONS, LAMBDA, ALPHA, 0.0, ALPHA, 1.0, 0.01, 1e-8)
        state, reward, rng = 0, 0.0, random.Random(0)
        for _ in range(count):
            values = learner.get_action_values([state])
            action = rng.randrange(ACTIONS) if rng.random() < EPSILON else values.index(max(values))
            learner.learn([state], reward, GAMMA, action)
            state, reward = trivial_world(state, action)

    return {"rate": rate(learn, count)}


def mushroom_rl(count: int) -> Figures:
    import numpy as np
    from mushroom_rl.algorithms.value import SARSALambda
    from mushroom_rl.core import Core, Environment, MDPInfo
    from mushroom_rl.policy import EpsGreedy
    from mushroom_rl.utils.parameters import Parameter
    from mushroom_rl.utils.spaces import Discrete

    class Trivial(Environment):  # type: ignore[misc]
        def reset(self, state: Any = None) -> Any:
            self._state = 0
            return np.array([self._state])

        def step(self, action: Any) -> Any:
            self._state, reward = trivial_world(self._state, int(action[0]))
            return np.array([self._state]), reward, False, {}

    world = Trivial(MDPInfo(Discrete(STATES), Discrete(ACTIONS), GAMMA, math.inf))
    core = Core(SARSALambda(world.info, EpsGreedy(Parameter(EPSILON)), Parameter(ALPHA), LAMBDA), world)
    return {"rate": rate(lambda count: core.learn(n_steps=count, n_steps_per_fit=1, quiet=True), count)}


def irsim(count: int, side_m: float, period_s: float) -> Figures:
    import tempfile

    import numpy as np
    from irsim import make

    rays = {"name": "lidar2d", "range_min": 0, "range_max": RANGE_M, "angle_range": math.pi, "number": 3}
    robot = {
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": RADIUS_M},
        "state": [0.5, 0.5, 0.7],
        "sensors": [rays],
    }
    boxes = [
        {"shape": {"name": "rectangle", "length": BOX_M, "width": BOX_M}, "state": [x_m, y_m, 0]}
        for x_m, y_m in np.random.default_rng(0).uniform(2.0, side_m, (BOXES, 2)).tolist()
    ]
    floor = {"height": side_m, "width": side_m, "step_time": period_s, "collision_mode": "unobstructed"}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump({"world": floor, "robot": [robot], "obstacle": boxes}, file)
        file.flush()
        room = make(file.name, display=False, disable_all_plot=True, log_level="CRITICAL")

    def bounce(count: int) -> None:
        for _ in range(count):
            blocked = room.get_lidar_scan()["ranges"][1] < RADIUS_M + NEAR_M
            room.step(np.array([[0.0 if blocked else SPEED_M_S], [TURN_RAD_S if blocked else 0.0]]))

    return {"rate": rate(bounce, count)}


def donkeycar(count: int, period_s: float) -> Figures:
    """Its bare loop, with one part that reads the clock."""
    from donkeycar import Vehicle

    ticks_s: list[float] = []

    class Stopwatch:
        def run(self) -> None:
            ticks_s.append(time.monotonic())

    vehicle = Vehicle()
    vehicle.add(Stopwatch())
    vehicle.start(rate_hz=1 / period_s, max_loop_count=count)
    return {"ticks": len(ticks_s), "drift_ms": drift_ms(ticks_s, period_s)}


def _figures(package: str, arguments: dict[str, Any]) -> Figures:
    if importlib.util.find_spec(package) is None:
        return {}
    peer: Callable[..., Figures] = globals()[package]
    with contextlib.redirect_stdout(sys.stderr):  # they greet
        figures = peer(**arguments) | {"peak_mb": memory_mb("/proc/self/status", "VmHWM")}
    from importlib import metadata  # only now, so as not to count against the peer's memory

    return figures | {"version": metadata.version(metadata.packages_distributions()[package][0])}


if __name__ == "__main__":
    print(json.dumps(_figures(sys.argv[1], json.loads(sys.argv[2]))))
