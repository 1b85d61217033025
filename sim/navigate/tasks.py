"""Starts and targets: uniform ones for judging, and missions for Learning from Easy Missions (LEM)."""

import math

from numpy.random import Generator

from trundle.controller.geometry import length
from trundle.controller.learning.paper import (
    DISTANCE_EDGES_UNITS,
    SHAPE,
    TARGET_EDGES_DEG,
    ZONE_EDGES_UNITS,
    encode,
)
from trundle.controller.locate.camera.view import PAPER_RING_PX, View, clearance_px
from trundle.sim.camera.world import CameraWorld
from trundle.sim.navigate.scoring import Task

ANY = -1
ANY_TARGET = (float(ANY), float(ANY))
NEAREST_TARGET_UNITS = 12.0
TRIES = 2000  # after which a mission counts as impossible
_DISTANCES_UNITS = (*DISTANCE_EDGES_UNITS, 2 * PAPER_RING_PX)
_ZONES_UNITS = (0.0, *ZONE_EDGES_UNITS, PAPER_RING_PX)
_SECTORS_DEG = (
    -TARGET_EDGES_DEG[0],
    *TARGET_EDGES_DEG,
    *(360.0 - edge for edge in TARGET_EDGES_DEG[:0:-1]),
    350.0,
)

Mission = tuple[int, int, int, int]  # the paper's distance class, zone, camera sector and target sector
NO_MISSION: Mission = (ANY, ANY, ANY, ANY)
DISTANCE_MISSIONS: list[Mission] = [(distance, ANY, ANY, ANY) for distance in range(1, SHAPE[0])]
# 7 x 8 x 5 x 4 is the paper's 1,120: near before far, facing the target before facing away, and the
# open zones before the two beside the edges.
PAPER_MISSIONS: list[Mission] = [
    (distance, zone, camera, sector)
    for distance in range(1, SHAPE[0])
    for sector in (0, 1, 7, 2, 6, 3, 5, 4)
    for zone in (2, 1, 3, 0, 4)
    for camera in range(SHAPE[3])
]


def uniform_task(world: CameraWorld, target_px: tuple[float, float], rng: Generator) -> Task:
    view = world.fov
    to_x, to_y = (
        target_px if target_px[0] != ANY else point_in(view, world.conditions.target_margin_units, rng)
    )
    while True:
        x_px, y_px = point_in(view, world.conditions.start_margin_units, rng)
        if length(x_px - to_x, y_px - to_y) > NEAREST_TARGET_UNITS * view.unit_px:
            return x_px, y_px, math.tau * rng.random(), to_x, to_y


def point_in(view: View, margin_units: float, rng: Generator) -> tuple[float, float]:
    while True:
        x_px, y_px = view.width_px * rng.random(), view.height_px * rng.random()
        if clearance_px(view, x_px, y_px) >= margin_units * view.unit_px:
            return x_px, y_px


def mission_task(
    world: CameraWorld, mission: Mission, target_px: tuple[float, float], rng: Generator
) -> tuple[bool, Task]:
    """A task that starts in one of the mission's states, and whether there is such a task."""
    view, unit_px = world.fov, world.fov.unit_px
    distance, zone, camera, sector = mission
    if distance == ANY:
        return True, uniform_task(world, target_px, rng)
    for _ in range(TRIES):
        x_px, y_px = _point_in_zone(world, zone, rng)
        away_px = unit_px * _between(_DISTANCES_UNITS[distance - 1], _DISTANCES_UNITS[distance], rng)
        way_rad = math.tau * rng.random()
        to_x, to_y = x_px + away_px * math.cos(way_rad), y_px + away_px * math.sin(way_rad)
        if clearance_px(view, to_x, to_y) < world.conditions.target_margin_units * unit_px:
            continue
        if clearance_px(view, x_px, y_px) < world.conditions.start_margin_units * unit_px:
            continue
        if sector == ANY:
            return True, (x_px, y_px, math.tau * rng.random(), to_x, to_y)
        left_rad = math.radians(_between(_SECTORS_DEG[sector], _SECTORS_DEG[sector + 1], rng))
        heading_rad = way_rad - (left_rad if view.mirrored else -left_rad)
        if encode(view, x_px, y_px, heading_rad, to_x, to_y)[0] // SHAPE[4] % SHAPE[3] == camera:
            return True, (x_px, y_px, heading_rad, to_x, to_y)
    return False, (0.0, 0.0, 0.0, 0.0, 0.0)


def _point_in_zone(world: CameraWorld, zone: int, rng: Generator) -> tuple[float, float]:
    view = world.fov
    if zone == ANY:
        return point_in(view, world.conditions.start_margin_units, rng)
    radius_px = view.unit_px * _between(_ZONES_UNITS[zone], _ZONES_UNITS[zone + 1], rng)
    angle_rad = math.tau * rng.random()
    right_px, down_px = radius_px * math.cos(angle_rad), radius_px * math.sin(angle_rad)
    return view.centre_x_px + right_px, view.centre_y_px + down_px


def _between(low: float, high: float, rng: Generator) -> float:
    return low + (high - low) * rng.random()
