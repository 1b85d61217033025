"""A navigating robot in its camera's picture, as an array."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from trundle.controller.locate.camera.view import TOLERANCE_UNITS
from trundle.sim.camera.lens import project
from trundle.sim.camera.world import CameraWorld

UNSEEN, FLOOR, TARGET, PATH, ROBOT = "#333333", "#f4f2ee", "#2ca02c", "#1f4e79", "#d7301f"


def draw_trip(
    world: CameraWorld, poses: NDArray[np.float64], target_px: tuple[float, float]
) -> NDArray[np.uint8]:
    view = world.fov
    picture = Image.new("RGB", (round(view.width_px), round(view.height_px)), UNSEEN)
    pen = ImageDraw.Draw(picture)

    def disc(x_px: float, y_px: float, radius_px: float, colour: str) -> None:
        pen.ellipse((x_px - radius_px, y_px - radius_px, x_px + radius_px, y_px + radius_px), colour)

    disc(view.centre_x_px, view.centre_y_px, view.outer_px, FLOOR)
    if view.inner_px:
        disc(view.centre_x_px, view.centre_y_px, view.inner_px, UNSEEN)
    disc(*target_px, TOLERANCE_UNITS * view.unit_px, TARGET)
    path_px = [project(world.lens, view, x_m, y_m) for x_m, y_m in poses[:, :2]]
    pen.line(path_px, PATH, 2)
    x_m, y_m, heading_rad = poses[-1, :3]
    nose_px = project(world.lens, view, x_m + 0.2 * math.cos(heading_rad), y_m + 0.2 * math.sin(heading_rad))
    pen.line([path_px[-1], nose_px], ROBOT, 2)
    disc(*path_px[-1], 3 * view.unit_px, ROBOT)
    return np.array(picture)
