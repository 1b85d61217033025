"""Wires the navigate job into a run. The simulator is imported only for a run that uses it."""

from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta
from numpy.random import Generator

from trundle.controller.missions.navigate import methods
from trundle.controller.missions.navigate.methods import JOB
from trundle.controller.missions.navigate.mission import SITE_KEY, Navigate
from trundle.controller.missions.navigate.orders import Pixel, Spot
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.obstacles import MAX_CORNERS
from trundle.controller.world.camera.places import MOST_PLACES, key_of, place_name
from trundle.controller.world.camera.site import Mounting, Ring
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Camera, Robot
from trundle.tools import missions
from trundle.tools.config import Config
from trundle.tools.drivers.keys import MarkerName, Section
from trundle.tools.drivers.registry import SIM
from trundle.tools.store.methods import check_method
from trundle.tools.store.policies import factory_policy

if TYPE_CHECKING:
    from trundle.controller.missions.team.crew import Crew, RobotEntry
    from trundle.sim.simulator import Simulator
    from trundle.sim.team.arena import Bodies

EMULATED_EXAMPLE = {
    "job": "navigate",
    "robot": {"driver": "arduino-bridge", "wheel_base_m": 0.2, "counts_per_m": 9400},
    "camera": {"driver": "pixy2", "marker": "12"},
}


class _Obstacle(Section, frozen=True, kw_only=True):
    marker: MarkerName
    radius_m: Annotated[float, Meta(ge=0.0, le=2.0)] = 0.2


class _Keys(Section, frozen=True, kw_only=True):
    """The table [navigate]."""

    keep_outs: tuple[Annotated[tuple[tuple[Pixel, Pixel], ...], Meta(min_length=3)], ...] = ()
    body_radius_m: Annotated[float, Meta(ge=0.0, le=1.0)] = Mounting.body_radius_m
    places: Annotated[dict[str, Spot], Meta(max_length=MOST_PLACES)] = msgspec.field(default_factory=dict)
    obstacles: Annotated[tuple[_Obstacle, ...], Meta(max_length=8)] = ()

    def __post_init__(self) -> None:
        if sum(map(len, self.keep_outs)) > MAX_CORNERS:
            raise ValueError(f"keep_outs may have {MAX_CORNERS} corners in all. Draw simpler shapes")


class Wiring(missions.Wiring):
    Keys = _Keys
    emulated_example, has_teams = EMULATED_EXAMPLE, True

    def config_problem(self, config: Config) -> str | None:
        if config.gyro:
            return "the camera gives this job its heading. Remove [gyro]."
        places = config.job_keys.places
        if places and config.network:
            return "places need a single camera, and this is a node of a network. Remove them."
        try:
            if len({key_of(place_name(it)) for it in places}) < len(places):
                return "two places differ only in capitals or spaces. Rename one."
        except BadInput as error:
            return str(error)
        return None if config.camera or config.network else "the navigate job needs a [camera] section."

    def check_policy(self, policy: Policy) -> None:
        check_method(methods, policy)

    def factory_policy(self, config: Config) -> Policy:
        return factory_policy(JOB)

    def make_mission(self, config: Config, policy: Policy, site: dict[str, Any], rng: Generator) -> Navigate:
        assert config.camera
        ring = config.camera.ring
        if config.camera.driver == SIM:
            from trundle.tools.navigate.rig import mirror_world

            view = mirror_world(ring).fov
            ring, stored = Mounting.of(view).ring, site.get(SITE_KEY, {})
            site = {key: value for key, value in site.items() if key != SITE_KEY}
            if stored.get("view", {}) | {"mirrored": True} == msgspec.to_builtins(
                view
            ):  # and not a real camera's
                site[SITE_KEY] = stored | {"parked_px": None}  # it begins each run at the same spot
        return Navigate(policy, site, _mounting(config, ring), rng, config.learning.use)

    def make_crew(
        self, config: Config, policy: Policy, site: dict[str, Any], robots: "list[RobotEntry]", rng: Generator
    ) -> "Crew":
        from trundle.controller.missions.team.crew import ROBOTS_KEY
        from trundle.controller.missions.team.navigating.crew import NavigatingCrew

        assert config.camera
        if config.camera.driver == SIM:  # its robots begin each run at the same spots
            for stored in site.get(ROBOTS_KEY, {}).values():
                stored[SITE_KEY]["parked_px"] = None
        mounting = _mounting(config, config.camera.ring)
        obstacles = {str(it.marker): it.radius_m for it in config.job_keys.obstacles}
        return NavigatingCrew(policy, site, mounting, robots, obstacles, rng, config.learning.use)

    def simulated_devices(self, config: Config, rng: Generator) -> tuple[Robot, Camera]:
        from trundle.tools.navigate.rig import under_mirror

        assert config.camera
        return under_mirror(config.camera.ring, rng)

    def emulated_rig(self, config: Config, rng: Generator) -> "Simulator":
        from trundle.tools.navigate.rig import open_floor

        assert config.camera
        return open_floor(config.camera, rng)

    def team_rig(self, config: Config, rng: Generator) -> "Bodies":
        from trundle.tools.navigate.rig import robots_in_ring

        return robots_in_ring(config, rng)


def _mounting(config: Config, ring: Ring | None) -> Mounting:
    keys = config.job_keys
    return Mounting(ring, keys.keep_outs, keys.body_radius_m, config.limits, keys.places)
