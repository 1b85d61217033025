"""Several sweepers on one floor, under one camera. Each is solid to the others, and all share the dust."""

import copy
import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.random import Generator

from trundle.controller.robot_spec import RobotSpec
from trundle.hal.errors import BadInput
from trundle.sim.room.floor import CELL_M, SWEPT, UNSWEPT, Floor
from trundle.sim.room.homes import starting_pose
from trundle.sim.room.world import RANGE_M, RoomWorld, new_world
from trundle.sim.simulator import Simulator
from trundle.sim.sweep.overhead import Overhead
from trundle.sim.team.arena import Bodies

APART_M, TRIES = 1.0, 200  # of the spots where they begin


class Hall(Bodies):
    def __init__(
        self,
        floor: Floor,
        overhead: Overhead,
        specs: Mapping[str, RobotSpec],
        rng: Generator,
        noise_rng: Generator | None = None,
    ) -> None:
        """By marker. A robot with light bumpers is a Roomba, and begins on a dock of its own."""
        self.floor, self.overhead = floor, overhead
        self.worlds: dict[str, RoomWorld] = {}
        for marker, spec in specs.items():
            world = new_world(
                floor._replace(distances_m=floor.distances_m.copy()), spec, self._start(spec, rng), rng
            )
            world.dock.fitted = spec.light_bumpers
            alike = next((it for it in self.worlds.values() if it.spec.width_m == spec.width_m), world)
            self.worlds[marker] = world._replace(dust=alike.dust)
        self.simulators = {
            marker: self._simulator(it, rng, noise_rng or rng) for marker, it in self.worlds.items()
        }

    @property
    def coverage(self) -> float:
        dusts = np.array([*{id(it.dust): it.dust for it in self.worlds.values()}.values()])
        swept = (dusts == SWEPT).any(axis=0)
        return int(np.count_nonzero(swept)) / int(np.count_nonzero(swept | (dusts == UNSWEPT).any(axis=0)))

    def truth(self) -> dict[str, float]:
        return {"coverage": self.coverage}

    def _start(self, spec: RobotSpec, rng: Generator) -> tuple[float, float, float]:
        for _ in range(TRIES):
            pose = starting_pose(self.floor, rng, docked=spec.light_bumpers)
            if all(math.dist(pose[:2], (it.body.x_m, it.body.y_m)) > APART_M for it in self.worlds.values()):
                return pose
        raise BadInput(f"The simulated floor has room for {len(self.worlds)} sweepers. Raise room_m.")

    def _simulator(self, world: RoomWorld, rng: Generator, noise_rng: Generator) -> Simulator:
        overhead, camera = self.overhead, copy.deepcopy(self.overhead.camera)
        camera.conditions.marker_rad = rng.uniform(-math.pi, math.pi)
        simulator = Simulator(
            noise_rng, room=world, camera=camera._replace(fov=overhead.camera.fov), camera_at_m=overhead.at_m
        )
        simulator.motors, simulator.hidden = None, partial(overhead.hides, world.body)
        simulator.has_encoders, simulator.before_moving = world.spec.has_encoders, _Company(world, self).stamp
        return simulator


class _Company:
    """Keeps the other bodies in one robot's field of distances, as far round it as it can sense."""

    def __init__(self, world: RoomWorld, hall: Hall) -> None:
        self._world, self._hall = world, hall
        self._window = slice(0), slice(0)

    def stamp(self) -> None:
        body, field, bare = self._world.body, self._world.floor.distances_m, self._hall.floor.distances_m
        field[self._window], reach_m = bare[self._window], self._world.spec.radius_m + RANGE_M + 0.05
        self._window = slice(0), slice(0)
        for other in self._hall.worlds.values():
            x_m, y_m, radius_m = other.body.x_m, other.body.y_m, other.spec.radius_m
            if other.body is not body and math.hypot(x_m - body.x_m, y_m - body.y_m) < reach_m + radius_m:
                across, up = self._window = (
                    _span(body.x_m, reach_m, len(field)),
                    _span(body.y_m, reach_m, len(field[0])),
                )
                xs_m, ys_m = ((np.arange(it.start, it.stop) + 0.5) * CELL_M for it in (across, up))
                away_m = np.sqrt(np.add.outer((xs_m - x_m) ** 2, (ys_m - y_m) ** 2)) - radius_m
                np.minimum(field[across, up], away_m, out=field[across, up])


def _span(at_m: float, reach_m: float, cells: int) -> slice:
    return slice(max(0, int((at_m - reach_m) / CELL_M)), min(cells, int((at_m + reach_m) / CELL_M) + 1))
