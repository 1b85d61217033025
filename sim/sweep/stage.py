"""Which robot sweeps which floors."""

from dataclasses import dataclass, replace

from numpy.random import Generator

from trundle.controller.missions.sweep.methods import LcrsSettings, settings_of
from trundle.controller.robot_spec import OdometryName, RobotName, RobotSpec, new_spec
from trundle.controller.store.policy import Policy
from trundle.sim.body import WHEEL_BASE_M
from trundle.sim.room.floor import Floor, random_start
from trundle.sim.room.homes import dock_pose, random_home
from trundle.sim.room.layouts import SIDE_M, SLIDES_START, random_room, slides_room
from trundle.sim.room.world import RoomWorld, add_quirks, new_world

STAIRS_SHARE, BEAM_SHARE = 0.3, 0.15  # of the rooms of a robot that can sense them


@dataclass(frozen=True)
class Stage:
    robot: RobotName = "ranger"
    odometry: OdometryName = "exact"
    floor: Floor | None = None  # or else random rooms
    side_m: float = SIDE_M
    stairs: bool = False  # in every room
    passes: int | None = None
    start: tuple[float, float, float] | None = None  # or else anywhere, at any heading
    signs_by_command: bool = False  # its encoders
    lives_here: bool = False  # in random homes, with their quirks, and on a dock if it is a Roomba
    own: RobotSpec | None = None  # in place of the preset
    wheels: tuple[float, float] | None = None  # what it has learned of them: its pull, and its turn scale

    def spec(self) -> RobotSpec:
        return replace(self.own) if self.own else new_spec(self.robot, self.odometry)

    def draw_floor(self, rng: Generator) -> Floor:
        if self.floor:
            return self.floor
        if self.lives_here and self.side_m == SIDE_M:
            return random_home(rng).floor
        stairs, beam = (rng.random(2) < (STAIRS_SHARE, BEAM_SHARE)) & self.spec().cliff_sensors
        return random_room(rng, self.side_m, self.stairs or stairs, beam)

    def world(self, floor: Floor, rng: Generator, policy: Policy | None = None) -> RoomWorld:
        """LCRS is given sensors that reach as far as its policy's range levels do."""
        start = self.start or (dock_pose if self.lives_here else random_start)(floor, rng)
        world = new_world(floor, self.spec(), start, rng)
        world.dock.fitted = self.lives_here and self.robot == "roomba"
        if self.lives_here and world.spec.drifts:
            add_quirks(world.quirks, rng)
        world.quirks.signs_by_command = self.signs_by_command or (
            world.dock.fitted and world.spec.drifts and not world.spec.has_gyro
        )
        if self.wheels:
            world.quirks.mismatch, world.quirks.turn_scale = (
                -self.wheels[0] * WHEEL_BASE_M,
                1.0 / self.wheels[1],
            )
        if policy and isinstance(settings := settings_of(policy), LcrsSettings):
            world.quirks.range_m = settings.mid_m + 0.01
        return world


def slides_stage() -> Stage:
    return Stage("ranger", "exact", slides_room(), start=SLIDES_START)
