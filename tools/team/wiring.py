"""Makes a team of a config."""

from typing import Any

from numpy.random import Generator

from trundle.controller.missions.navigate.mission import SITE_KEY
from trundle.controller.missions.team.crew import ROBOTS_KEY, Crew, RobotEntry
from trundle.controller.missions.team.team import Team
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.site import Mounting
from trundle.tools.config import Config
from trundle.tools.drivers.registry import SIM


def make_team(config: Config, policy: Policy, site: dict[str, Any], rng: Generator) -> Team:
    assert config.camera
    keys = config.job_keys
    if config.camera.driver == SIM:  # its robots begin each run at the same spots
        for stored in site.get(ROBOTS_KEY, {}).values():
            stored[SITE_KEY]["parked_px"] = None
    mounting = Mounting(config.camera.ring, keys.keep_outs, keys.body_radius_m, config.limits, keys.places)
    robots = [RobotEntry(str(it.robot.name), str(it.robot.marker), it.limits) for it in config.each_robot()]
    obstacles = {str(it.marker): it.radius_m for it in keys.obstacles}
    return Team(
        Crew(policy, site, mounting, robots, obstacles, rng, "online" if config.learning.online else "frozen")
    )
