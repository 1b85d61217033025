"""The simulated robot, as the HAL shows it and as an emulator meets it."""

from typing import Any

from numpy.random import Generator

from trundle.controller.reflex.feel import CLIFF_SENSORS_M, Feel
from trundle.controller.sweep.build import new_feelers
from trundle.hal.interfaces import STOP, Drive, RobotReading, Sighting, Surroundings
from trundle.sim.sweep.world import WHEEL_BASE_M, World, advance, sense

CASTER_M_S = 0.05  # faster than this, a Roomba's caster reports that it rolls
LONGEST_MOVE_S = 0.05  # or a late caller would pass through a wall


class Room:
    """A Rig."""

    def __init__(self, world: World, rng: Generator) -> None:
        self.world, self._rng = world, rng
        self._feel, self._feelers = Feel(), new_feelers(world.build)

    def move(self, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
        forward_m = turned_rad = 0.0
        while elapsed_s > 0.0:
            advance(self.world, speed_m_s, turn_rad_s, min(elapsed_s, LONGEST_MOVE_S), self._feel, self._rng)
            forward_m += self._feel.forward_m
            turned_rad += self._feel.turned_rad
            elapsed_s -= LONGEST_MOVE_S
        return forward_m, turned_rad

    def feel(self) -> Surroundings:
        feel = self._feel
        sense(self.world, self._feelers, self._rng)
        bumps, signals = (feel.bump_left, feel.bump_right), self._feelers.signals.tolist()
        if not self.world.build.lights:
            return Surroundings(bumps, tuple(signals))
        cliffs = tuple(bool(feel.cliffs >> at & 1) for at in range(len(CLIFF_SENSORS_M)))
        return Surroundings(bumps, None, tuple(map(int, signals)), cliffs, feel.virtual_wall)

    def look(self) -> Sighting | None:
        return None

    def truth(self) -> dict[str, Any]:
        body, score = self.world.body, self.world.score
        return {
            "pose": {"x_m": body.x_m, "y_m": body.y_m, "heading_rad": body.heading_rad},
            "speed_m_s": body.speed_m_s,
            "turn_rad_s": body.turn_rad_s,
            "coverage": score.swept / score.cells,
            "bumps": score.bumps,
            "fell": score.fell,
        }


class SimRobot:
    def __init__(self, room: Room) -> None:
        self._room, self._drive = room, STOP
        self._now_s: float | None = None
        self._forward_m = self._turned_rad = 0.0

    def poll(self, now_s: float) -> RobotReading | None:
        elapsed_s, self._now_s = 0.0 if self._now_s is None else now_s - self._now_s, now_s
        forward_m, turned_rad = self._room.move(self._drive.speed_m_s, self._drive.turn_rad_s, elapsed_s)
        self._forward_m += forward_m
        self._turned_rad += turned_rad
        round_m = 0.5 * WHEEL_BASE_M * self._turned_rad
        gyro_rad = self._turned_rad if self._room.world.build.has_gyro else None
        wheels_m = self._forward_m - round_m, self._forward_m + round_m
        advancing = self._room.world.body.speed_m_s > CASTER_M_S if self._room.world.build.lights else None
        return RobotReading(now_s, wheels_m, self._room.feel(), gyro_rad, advancing=advancing)

    def drive(self, drive: Drive, now_s: float) -> None:
        self._drive = drive

    def close(self) -> None:
        self._drive = STOP
