"""The world of a config with several robots, for the "sim" drivers and for emulated devices."""

import cmath
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from trundle.controller.locate.camera.view import clearance_px
from trundle.controller.world.fence import room_m
from trundle.hal.errors import BadInput
from trundle.sim.team.arena import Arena, ceiling_camera
from trundle.tools.config import Config
from trundle.tools.drivers.registry import SIM, camera_driver
from trundle.tools.navigate.rig import mirror_world

NAMES = ("ada", "bo", "cy", "di", "ed", "flo", "gus", "hal")
CODES = ("12", "13", "14", "15", "16", "17", "23", "24")
APART_M, MARGIN_UNITS = 0.7, 25.0
RINGS_M = (1.0, 1.7, 0.3, 2.4)
EMULATED_CORNER_DEG = 40.0


def emulated_example(count: int) -> dict[str, Any]:
    """Without flash and ports."""
    board = {"driver": "arduino-bridge", "wheel_base_m": 0.2, "counts_per_m": 9400}
    robots = [
        {"name": name, "marker": code} | board for name, code in zip(NAMES[:count], CODES, strict=False)
    ]
    return {"robot": robots, "camera": {"driver": "pixy2", "baud": 115_200}}


def arena_of(config: Config, rng: Generator) -> Arena:
    """Robots and obstacles stand in a ring round the middle, facing it, and clear of the keep-outs."""
    camera = config.camera
    assert camera
    if camera.ring:
        world = mirror_world(camera.ring)
    elif camera.driver == SIM:
        world = ceiling_camera()
    else:
        size_px = getattr(camera, "size_px", None) or camera_driver(camera.driver).EMULATED_SIZE_PX
        world = ceiling_camera(size_px, EMULATED_CORNER_DEG)
    arena, spots_m = Arena(world, camera.markers, rng), list[complex]()
    count, margin_px = len(camera.markers), MARGIN_UNITS * world.fov.unit_px
    turns = [*(it / count for it in range(count)), *(it / 32 for it in range(32))]
    for at_m in (cmath.rect(radius_m, math.tau * it) for radius_m in RINGS_M for it in turns):
        pixel = arena.pixel_of(at_m)
        rooms_px = [room_m(it, np.array([complex(*pixel)]))[0] for it in config.job_keys.keep_outs]
        if min([clearance_px(world.fov, *pixel), *rooms_px]) > margin_px:
            spots_m += [at_m] * all(abs(at_m - it) > APART_M for it in spots_m)
    if len(spots_m) < count:
        raise BadInput(
            f"The simulated floor has room for {len(spots_m)} markers. Use fewer, or fewer keep-outs."
        )
    for marker, at_m in zip(camera.markers, spots_m, strict=False):
        arena.put(marker, at_m, cmath.phase(-at_m))
    return arena
