"""What a run and its replay share, so that they cannot drift apart."""

import copy
from typing import Any, NamedTuple

import numpy as np

from trundle.controller.core.controller import Controller
from trundle.controller.store.policy import Policy
from trundle.tools.config import Config
from trundle.tools.missions import wiring


class Ending(NamedTuple):
    report: dict[str, Any]
    problem: str | None


def make_controller(config: Config, policy: Policy, site: dict[str, Any], seed: int) -> Controller:
    """The same four always give the same controller."""
    site, rng = copy.deepcopy(site), np.random.default_rng(seed)
    if config.network:
        from trundle.tools.network.nodes import make_node

        return make_node(config, policy, site, rng)
    if config.robots:
        from trundle.controller.missions.team.crew import RobotEntry
        from trundle.controller.missions.team.team import Team

        robots = [
            RobotEntry(str(it.robot.name), str(it.robot.marker), it.limits) for it in config.each_robot()
        ]
        return Team(wiring(config.job).make_crew(config, policy, site, robots, rng))
    job = wiring(config.job).make_mission(config, policy, site, rng)
    return Controller(job, config.limits, has_camera=config.camera is not None)
