"""The worlds that navigation is trained and judged in."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from trundle.controller.locate.camera.view import View, clearance_px
from trundle.sim.body import Body
from trundle.sim.camera.lens import WIDEST_DEG, Lens, project, tilted, unified
from trundle.sim.response import Response

FRAME_S = 0.05
MAX_DELAY_FRAMES = 16
REFERENCE_HEIGHT_M = 1.5


@dataclass(slots=True)
class Conditions:
    delay_frames: int = 2
    noise_units: float = 0.5
    noise_rad: float = 0.05
    start_margin_units: float = 10.0
    target_margin_units: float = 10.0
    marker_rad: float = 0.0  # the marker is turned this far left on the robot


class CameraWorld(NamedTuple):
    fov: View
    lens: Lens
    body: Body
    conditions: Conditions
    response: Response = Response()  # at the compiled level; the runtime has its gate and motors


def reference(height_m: float = REFERENCE_HEIGHT_M) -> CameraWorld:
    """The paper's picture, through a hyperbolic mirror."""
    view = View(640.0, 480.0, 320.0, 240.0, 20.0, 240.0, mirrored=True)
    return through_ring(view, height_m)._replace(conditions=Conditions(target_margin_units=15.0))


def through_ring(view: View, height_m: float) -> CameraWorld:
    """The reference mirror, sized to fill this view."""
    return CameraWorld(view, unified(0.9, view.outer_px, WIDEST_DEG, height_m), Body(), Conditions())


def idealised(world: CameraWorld) -> CameraWorld:
    """The paper's simulator had no lag, delay or noise."""
    margins = world.conditions.start_margin_units, world.conditions.target_margin_units
    body = Body(lag_s=0.0, pull_rad_m=world.body.pull_rad_m)
    return world._replace(body=body, conditions=Conditions(0, 0.0, 0.0, *margins))


def varied(rng: Generator) -> CameraWorld:
    """A random camera and robot, for training a table that suits any."""
    height_m = rng.uniform(1.0, 3.0)
    if rng.random() < 0.6:
        view = View(640.0, 480.0, 320.0, 240.0, rng.uniform(15.0, 90.0), 240.0, mirrored=True)
        lens = unified(rng.uniform(0.6, 1.0), view.outer_px, WIDEST_DEG, height_m)
    else:
        view = View(640.0, 480.0, 320.0, 240.0, 0.0, 400.0, mirrored=False)
        xi = rng.random()
        lens = unified(xi, view.outer_px, 30.0 + 45.0 * xi, height_m)
        lens = tilted(lens, rng.choice([0.0, rng.uniform(0.0, 45.0 * (1.0 - xi))]))
    conditions = Conditions(2, rng.uniform(0.2, 0.6), rng.uniform(0.02, 0.07))
    return CameraWorld(view, lens, Body(lag_s=rng.uniform(0.05, 0.15)), conditions)


def sight(world: CameraWorld, rng: Generator) -> tuple[float, float, float]:
    """The marker as the camera measures it now: x and y in pixels, and its heading in the picture."""
    body, conditions = world.body, world.conditions
    x_px, y_px = project(world.lens, world.fov, body.x_m, body.y_m)
    nose_x_m = body.x_m + 0.01 * math.cos(body.heading_rad + conditions.marker_rad)
    nose_y_m = body.y_m + 0.01 * math.sin(body.heading_rad + conditions.marker_rad)
    nose_x_px, nose_y_px = project(world.lens, world.fov, nose_x_m, nose_y_m)
    heading_rad = math.atan2(nose_y_px - y_px, nose_x_px - x_px)
    if conditions.noise_units > 0.0:
        x_px += conditions.noise_units * world.fov.unit_px * rng.standard_normal()
        y_px += conditions.noise_units * world.fov.unit_px * rng.standard_normal()
        heading_rad += conditions.noise_rad * rng.standard_normal()
    return x_px, y_px, heading_rad


def in_view(world: CameraWorld) -> bool:
    return clearance_px(world.fov, *project(world.lens, world.fov, world.body.x_m, world.body.y_m)) >= 0.0
