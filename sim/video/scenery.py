"""What a camera sees besides the robot: a floor, and things on it in awkward colours."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from trundle.hal.video.finder import Picture
from trundle.sim.camera.lens import project, unproject
from trundle.sim.camera.world import CameraWorld
from trundle.sim.navigate.tasks import point_in

Colour = tuple[int, int, int]  # blue, green, red

MAGENTA: Colour = (140, 55, 205)  # the inks as a camera sees them, far duller than on a screen
GREEN: Colour = (75, 150, 55)
FLOORS: list[Colour] = [(140, 142, 145), (85, 125, 170), (175, 195, 205), (75, 70, 70), (140, 105, 85)]
# The two inks, their neighbours (pink, purple, leaf, teal), and the rest of a toy box.
CLUTTER: list[Colour] = [MAGENTA, GREEN, (180, 140, 235), (150, 55, 115), (50, 125, 80), (135, 140, 40)]
CLUTTER += [(45, 45, 200), (190, 80, 45), (50, 200, 225), (30, 30, 30), (235, 235, 235)]
TILE_M = 0.4
GRID = 32  # the lens is asked at this many points across, and the rest is interpolated


def draw_scenery(world: CameraWorld, clutter: int, rng: Generator) -> Picture:
    """`clutter` things lie on the floor. Every fourth is a touching pair of the two inks, unequal in size."""
    picture = _floor(world, rng)
    for count in range(clutter):
        x_m, y_m = unproject(world.lens, world.fov, *point_in(world.fov, 0.0, rng))
        radius_m = rng.uniform(0.04, 0.2)
        if count % 4 == 3:
            other_m, way_rad = radius_m * rng.uniform(0.3, 0.7), rng.uniform(0, math.tau)
            first, second = (MAGENTA, GREEN) if rng.random() < 0.5 else (GREEN, MAGENTA)
            _draw_thing(picture, world, (x_m, y_m), radius_m, first, rng)
            apart_m = 0.8 * (radius_m + other_m)
            beside_m = x_m + apart_m * math.cos(way_rad), y_m + apart_m * math.sin(way_rad)
            _draw_thing(picture, world, beside_m, other_m, second, rng)
        else:
            _draw_thing(picture, world, (x_m, y_m), radius_m, CLUTTER[rng.integers(len(CLUTTER))], rng)
    return picture


def _floor(world: CameraWorld, rng: Generator) -> Picture:
    view = world.fov
    size = round(view.width_px), round(view.height_px)
    steps = (np.arange(GRID) + 0.5) / GRID
    grid_m = [[unproject(world.lens, view, x * size[0], y * size[1]) for x in steps] for y in steps]
    tiles = np.nan_to_num(np.array(grid_m, np.float32) / TILE_M).clip(-1000, 1000)
    shades = rng.uniform(0.8, 1.15, (32, 32, 1)) * FLOORS[rng.integers(len(FLOORS))]
    at = cv2.resize(tiles, size) % 31
    return cv2.remap(shades.clip(0, 255).astype(np.uint8), at[..., 0], at[..., 1], cv2.INTER_NEAREST)


def _draw_thing(
    picture: Picture,
    world: CameraWorld,
    at_m: tuple[float, float],
    radius_m: float,
    colour: Colour,
    rng: Generator,
) -> None:
    angles_rad = rng.uniform(0, math.tau) + np.linspace(
        0, math.tau, rng.choice([3, 4, 5, 16]), endpoint=False
    )
    outline_px = [
        project(world.lens, world.fov, at_m[0] + radius_m * math.cos(it), at_m[1] + radius_m * math.sin(it))
        for it in angles_rad
    ]
    cv2.fillPoly(picture, [np.rint(np.array(outline_px) * 16).astype(np.int32)], colour, cv2.LINE_AA, 4)
