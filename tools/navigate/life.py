"""A simulated robot that goes on from trip to trip, while it wears and its room changes."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.states import State
from trundle.controller.learning.settings import Use
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.orders import Goto
from trundle.controller.robot_spec import new_spec
from trundle.controller.world.camera.site import Mounting
from trundle.sim.camera.lens import project, unified
from trundle.sim.camera.world import through_ring
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimCamera, SimRobot
from trundle.sim.motors import Motors
from trundle.sim.room.floor import BORDER, CELL_M, SOLID, new_floor
from trundle.sim.room.world import RoomWorld, new_world
from trundle.sim.simulator import Simulator
from trundle.tools.store.policies import factory_policy

LIMITS = Limits(wheel_base_m=Motors.wheel_base_m)
SIZE_M, BODY_M = 7.5 + 5.5j, 0.15  # the room is larger than the view
MIDDLE_M = SIZE_M / 2 + BORDER * CELL_M * (1 + 1j)
Box = tuple[complex, complex]  # its middle, and half its sides


class Trip(NamedTuple):
    seconds: float  # inf if it failed
    touches: int
    path_m: list[complex]  # a point for each tick


class Life:
    """Under a plain camera of 640 x 480 at 100 pixels a metre. Points are in metres from beneath it."""

    def __init__(
        self, rng: Generator, use: Use = "online", baseline: str | None = None, *, walls: bool = False
    ) -> None:
        view = Mounting().view_of(640, 480)
        self.camera = through_ring(view, 4.0)._replace(lens=unified(0.0, view.outer_px, 45.0, 4.0))
        self._middle_m = MIDDLE_M if walls else 0j
        self.simulator = Simulator(
            rng, room=_room([]) if walls else None, camera=self.camera, camera_at_m=self._middle_m
        )
        self.mission = Navigate(factory_policy("navigate"), {}, Mounting(limits=LIMITS), rng, use, baseline)
        self.controller = Controller(self.mission, LIMITS, has_camera=True)
        self.loop = Loop(self.controller, SimRobot(self.simulator), SimCamera(self.simulator), VirtualClock())
        while self.controller.state is State.BOOTING:
            self.loop.step()

    @property
    def at_m(self) -> complex:
        return complex(self.simulator.body.x_m, self.simulator.body.y_m) - self._middle_m

    def pixel(self, point_m: complex) -> tuple[float, float]:
        return project(self.camera.lens, self.camera.fov, point_m.real, point_m.imag)

    def furnish(self, boxes: list[Box]) -> None:
        assert self.simulator.room
        self.simulator.room = self.simulator.room._replace(floor=_room(boxes).floor)

    def go(self, target_m: complex) -> Trip:
        controller, bumps = self.controller, self.simulator.truth().get("bumps", 0)
        refusal = self.loop.step([Goto("the simulation", self.pixel(target_m))])[1].refusals[0]
        path_m = [self.at_m]
        while controller.state is State.RUNNING and not controller.waiting:
            self.loop.step()
            path_m.append(self.at_m)
        failed = refusal or controller.state is not State.IDLE or controller.failure
        touches = self.simulator.truth().get("bumps", 0) - bumps
        return Trip(math.inf if failed else len(path_m) * TICK_S, touches, path_m)


def _room(boxes: list[Box]) -> RoomWorld:
    x, y = np.indices((round(SIZE_M.real / CELL_M), round(SIZE_M.imag / CELL_M)))
    cells_m, kinds = (x + 0.5 + 1j * (y + 0.5)) * CELL_M - SIZE_M / 2, np.zeros(x.shape, np.uint8)
    for at, half in boxes:
        kinds[(abs((cells_m - at).real) < half.real) & (abs((cells_m - at).imag) < half.imag)] = SOLID
    spec = dataclasses.replace(new_spec("ranger", "exact"), radius_m=BODY_M)
    return new_world(new_floor(kinds), spec, (MIDDLE_M.real, MIDDLE_M.imag, 0.0), np.random.default_rng(0))
