"""Wires the sweep job into a run."""

import contextlib
import dataclasses
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from trundle.controller.learning.lcrs import is_sound
from trundle.controller.missions.sweep import methods
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.missions.sweep.orders import Zones
from trundle.controller.robot_spec import CRUISE_M_S, RADIUS_M, RobotName, RobotSpec, new_spec
from trundle.controller.store.policy import Policy
from trundle.controller.world.fence import check_zones
from trundle.controller.world.home import ON_THE_DOCK
from trundle.hal.arduino.sensors import NEAREST_M
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Camera, Robot
from trundle.tools import missions
from trundle.tools.config import Config
from trundle.tools.drivers.keys import Location, Section
from trundle.tools.drivers.registry import SIM
from trundle.tools.store.methods import check_method
from trundle.tools.store.policies import factory_policy
from trundle.tools.sweep.history import keeping_history

if TYPE_CHECKING:
    from trundle.controller.missions.team.crew import Crew, RobotEntry
    from trundle.sim.simulator import Simulator
    from trundle.sim.team.arena import Bodies

EMULATED_EXAMPLE = {"job": "sweep", "robot": {"driver": "roomba"}}


class _Keys(Section, frozen=True, kw_only=True):
    """The table [sweep]. docs/sweeping.md explains each key."""

    robot: RobotName | None = None
    odometry: Literal["exact", "wheels", "gyro"] = "wheels"
    passes: Annotated[int, Meta(ge=1, le=10)] | None = None
    speed_m_s: Annotated[float, Meta(ge=0.05, le=CRUISE_M_S)] = CRUISE_M_S
    width_m: Annotated[float, Meta(ge=0.1, le=0.5)] | None = None
    radius_m: Annotated[float, Meta(ge=0.08, le=0.25)] = RADIUS_M
    no_go: Zones = ()
    # The room of a simulated or emulated robot:
    map: Location | None = None
    room_m: Annotated[float, Meta(ge=1.2, le=30.0)] | None = None
    home_m2: Annotated[float, Meta(ge=12.0, le=1000.0)] | None = None
    battery_min: Annotated[float, Meta(ge=2.0, le=1000.0)] | None = None


class Wiring(missions.Wiring):
    Keys = _Keys
    emulated_example, has_teams = EMULATED_EXAMPLE, True

    def config_problem(self, config: Config) -> str | None:
        robot = config.robot
        if config.camera and config.lidar:
            return "a sweeper takes its pose from a [lidar] or from a [camera]. Remove one."
        if not (getattr(robot, "counts_per_m", True) or config.camera):
            return "sweeping needs wheel encoders, or a [camera]. Set counts_per_m in [robot]."
        if not getattr(robot, "bump_pins", True):
            return "sweeping needs a bumper. Set bump_pins in [robot]."
        if robot.driver == "roomba" and config.job_keys.robot == "ranger":
            return 'a Roomba has no range sensors. Remove robot = "ranger" from [sweep].'
        try:
            check_zones(config.job_keys.no_go, ON_THE_DOCK, config.job_keys.radius_m)
        except BadInput as error:
            return str(error)
        return None

    def check_policy(self, policy: Policy) -> None:
        check_method(methods, policy)
        if "pool" in policy.sections and not is_sound(policy.sections["pool"], len(policy.table)):
            raise BadInput("has a damaged pool of macro-actions. Train it again")

    def factory_policy(self, config: Config) -> Policy:
        return factory_policy(f"sweep-{robot_name(config)}")

    def make_mission(self, config: Config, policy: Policy, site: dict[str, Any], rng: Generator) -> Sweep:
        return Sweep(
            policy,
            site,
            spec_of(config),
            rng,
            config.learning.use,
            passes=config.job_keys.passes,
            zones=config.job_keys.no_go,
        )

    def make_crew(
        self, config: Config, policy: Policy, site: dict[str, Any], robots: "list[RobotEntry]", rng: Generator
    ) -> "Crew":
        from trundle.controller.missions.team.sweeping.crew import SweepingCrew

        specs = [spec_of(it) for it in config.each_robot()]
        return SweepingCrew(policy, site, robots, specs, rng, config.job_keys.passes)

    def simulated_devices(self, config: Config, rng: Generator) -> tuple[Robot, Camera | None]:
        """Its home is the same on every run, as a real one is."""
        from trundle.sim.hal import SimCamera, SimRobot

        rig = self.emulated_rig(config, rng, np.random.default_rng(0))
        return SimRobot(rig), SimCamera(rig) if config.camera else None

    def emulated_rig(self, config: Config, rng: Generator, home_rng: Generator | None = None) -> "Simulator":
        from trundle.tools.sweep.rig import lone_sweeper

        return lone_sweeper(config, spec_of(config), home_rng or rng, rng)

    def team_rig(self, config: Config, rng: Generator) -> "Bodies":
        from trundle.tools.sweep.rig import several_sweepers

        return several_sweepers(
            config, {str(it.robot.marker): spec_of(it) for it in config.each_robot()}, rng
        )

    def watching(self, config: Config, mission: Any) -> contextlib.AbstractContextManager[missions.Watcher]:
        return keeping_history(config.flash, mission)

    def closing_report(self, config: Config, mission: Any) -> dict[str, Any]:
        """Draw what the robot believes that it swept, beside its flash image."""
        status = mission.status()
        if not status.driven_m:
            return {}
        from trundle.tools.sweep.floor_map import all_swept
        from trundle.tools.sweep.pictures import draw_belief

        path = config.flash.with_name(f"{config.flash.name}.png")
        floor = mission.scene()["floor"]
        draw_belief(
            path, floor | {"swept": all_swept(floor)}, f"The robot's own map: {status.driven_m:.0f} m driven"
        )
        return {"picture": str(path)}


def robot_name(config: Config) -> RobotName:
    named: RobotName | None = config.job_keys.robot
    return named or ("roomba" if config.robot.driver in ("roomba", SIM) else "ranger")


def spec_of(config: Config) -> RobotSpec:
    keys, limits = config.job_keys, config.limits
    spec = new_spec(
        robot_name(config), "lidar" if config.lidar else "camera" if config.camera else keys.odometry
    )
    return dataclasses.replace(
        spec,
        has_gyro=keys.odometry == "gyro" or bool(config.gyro and config.robot.driver == SIM),
        width_m=keys.width_m or spec.width_m,
        radius_m=keys.radius_m,
        blind_m=_blind_m(config.robot, spec.blind_m),
        cruise_m_s=min(keys.speed_m_s, limits.speed_m_s),
        turn_rad_s=min(limits.turn_rad_s, 2.0),  # any faster, and a turn overshoots
    )


def _blind_m(robot: Any, otherwise_m: float) -> float:
    blind_m: float = NEAREST_M - getattr(robot, "range_inset_m", 0.0)
    return (
        blind_m + 0.005
        if getattr(robot, "range_sensor", None) == "infrared" and blind_m > 0.02
        else otherwise_m
    )
