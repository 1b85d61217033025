"""A camera on the ceiling above a floor, with furniture that hides some of the floor from it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.locate.camera.view import whole_picture
from trundle.hal.interfaces import Frame, Sighting
from trundle.sim.body import Body
from trundle.sim.camera.lens import tilted, unified
from trundle.sim.camera.world import CameraWorld, Conditions, in_view, sight
from trundle.sim.room.floor import BORDER, CELL_M, CELLS_PER_M, Floor

HEIGHT_M, HIDDEN_SHARE = 2.5, 0.2


class Overhead(NamedTuple):
    camera: CameraWorld
    at_m: complex
    hidden: NDArray[np.bool_]  # the floor's cells

    def hides(self, body: Body) -> bool:
        return bool(self.hidden[int(body.x_m * CELLS_PER_M), int(body.y_m * CELLS_PER_M)])

    def snapshot(self, body: Body, now_s: float, rng: Generator) -> Frame:
        camera, seen = self.camera, self.camera.body
        seen.x_m, seen.y_m, seen.heading_rad = (
            body.x_m - self.at_m.real,
            body.y_m - self.at_m.imag,
            body.heading_rad,
        )
        sighting = Sighting(*sight(camera, rng)) if in_view(camera) and not self.hides(body) else None
        return Frame(now_s, round(camera.fov.width_px), round(camera.fov.height_px), sighting)


def hang_camera(floor: Floor, rng: Generator, size_px: tuple[int, int], hidden_share: float) -> Overhead:
    """Any lens that is about wide enough, off the middle and at a slant, with a marker at any turn."""
    half_m = (np.array(floor.kinds.shape) / 2 - BORDER) * CELL_M
    view, xi = whole_picture(*size_px, bool(rng.random() < 0.3)), rng.uniform(0.0, 1.0)
    rim_deg = min(70.0, math.degrees(math.atan(1.25 * half_m.max() / HEIGHT_M)))
    lens = tilted(unified(xi, min(size_px) / 2, rim_deg, HEIGHT_M), rng.uniform(0.0, 5.0))
    conditions = Conditions(noise_units=0.3, noise_rad=0.03, marker_rad=rng.uniform(-math.pi, math.pi))
    hidden = np.zeros(floor.kinds.shape, bool)
    places = np.argwhere(floor.poses)
    while hidden[floor.poses].mean() < hidden_share:
        middle, half = rng.choice(places), rng.uniform(0.25, 0.6, 2) * CELLS_PER_M
        (west, south), (east, north) = np.maximum(0, middle - half).astype(int), (middle + half).astype(int)
        hidden[west:east, south:north] = True
    at_m = complex(*(half_m + BORDER * CELL_M + rng.uniform(-0.2, 0.2, 2)))
    return Overhead(CameraWorld(view, lens, Body(), conditions), at_m, hidden)
