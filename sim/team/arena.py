"""Several bodies under one camera."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from itertools import combinations

from numpy.random import Generator

from trundle.controller.locate.camera.view import whole_picture
from trundle.hal.interfaces import Frame
from trundle.sim.body import Body, place
from trundle.sim.camera.lens import project, unified
from trundle.sim.camera.world import CameraWorld, Conditions
from trundle.sim.motors import Motors
from trundle.sim.simulator import Simulator

HEIGHT_M, CORNER_DEG = 3.0, 50.0  # about 5.5 by 4 m of floor


def ceiling_camera(size_px: tuple[int, int] = (640, 480), corner_deg: float = CORNER_DEG) -> CameraWorld:
    view = whole_picture(*size_px, mirrored=False)
    return CameraWorld(view, unified(0.3, view.outer_px, corner_deg, HEIGHT_M), Body(), Conditions())


class Bodies:
    """It is also the camera of the simulated HAL."""

    simulators: dict[str, Simulator]  # by marker

    def at_m(self, marker: str) -> complex:
        body = self.simulators[marker].body
        return complex(body.x_m, body.y_m)

    def nearest_m(self) -> float:
        """Between the middles of any two."""
        points_m = map(self.at_m, self.simulators)
        return min((abs(one - other) for one, other in combinations(points_m, 2)), default=math.inf)

    def poll(self, now_s: float) -> Frame | None:
        frame, markers = None, {}
        for marker, simulator in self.simulators.items():
            simulator.advance(now_s)
            frame = simulator.newest_frame(now_s)
            if frame and frame.sighting:
                markers[marker] = frame.sighting
        return frame and Frame(frame.at_s, frame.width_px, frame.height_px, markers=markers)

    def truth(self) -> dict[str, float]:
        """Of them all together."""
        return {}

    def close(self) -> None:
        """There is nothing to let go of."""


class Arena(Bodies):
    """On a floor without end. They pass through each other, so it is for a judge to find contacts."""

    def __init__(
        self,
        world: CameraWorld,
        markers: Sequence[str],
        rng: Generator,
        motors: Mapping[str, Motors] | None = None,
    ) -> None:
        self.world = world
        self.simulators = {
            marker: Simulator(
                rng,
                camera=world._replace(
                    body=dataclasses.replace(world.body), conditions=dataclasses.replace(world.conditions)
                ),
                motors=(motors or {}).get(marker),
            )
            for marker in markers
        }

    def put(self, marker: str, at_m: complex, heading_rad: float) -> None:
        place(self.simulators[marker].body, at_m.real, at_m.imag, heading_rad)

    def pixel_of(self, point_m: complex) -> tuple[float, float]:
        return project(self.world.lens, self.world.fov, point_m.real, point_m.imag)
