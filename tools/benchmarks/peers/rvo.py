"""IR-SIM's reciprocal velocity obstacles, with our robots' size and limits, but exact poses and no delay."""

import json
import math
import tempfile
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from trundle.controller.command import Limits
from trundle.sim.team.drill import RADIUS_M, Round

STEP_S, LIMIT_S = 0.1, 40.0
NEAR_M = 0.1  # its own default. Told to come within 6 cm, it often does not
SIDE_M = 20.0


class Task(NamedTuple):
    from_m: complex
    heading_rad: float
    to_m: complex


def rvo_round(tasks: Mapping[str, Task]) -> Round:
    from irsim import make

    top = [Limits.speed_m_s, Limits.turn_rad_s]
    robots = [
        {
            "kinematics": {"name": "diff"},
            "shape": {"name": "circle", "radius": RADIUS_M},
            "state": [it.from_m.real, it.from_m.imag, it.heading_rad],
            "goal": [it.to_m.real, it.to_m.imag, 0.0],
            "goal_threshold": NEAR_M,
            "vel_min": [-top[0], -top[1]],
            "vel_max": top,
            "behavior": {"name": "rvo", "vxmax": top[0], "vymax": top[0]},
        }
        for it in tasks.values()
    ]
    floor = {"height": SIDE_M, "width": SIDE_M, "offset": [-SIDE_M / 2] * 2, "step_time": STEP_S}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump({"world": floor | {"collision_mode": "unobstructed"}, "robot": robots}, file)
        file.flush()
        world = make(file.name, display=False, disable_all_plot=True, log_level="CRITICAL")
    trips_s, gap_m, steps = dict[str, float](), math.inf, 0
    while len(trips_s) < len(tasks) and steps * STEP_S < LIMIT_S:
        world.step()
        steps += 1
        points_m = [complex(it.state[0, 0], it.state[1, 0]) for it in world.robot_list]
        gap_m = min(gap_m, *(abs(one - other) - 2 * RADIUS_M for one, other in combinations(points_m, 2)))
        for (name, task), at_m in zip(tasks.items(), points_m, strict=True):
            if abs(at_m - task.to_m) <= NEAR_M:
                trips_s.setdefault(name, steps * STEP_S)
    return Round(trips_s, gap_m, math.inf)
