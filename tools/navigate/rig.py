"""The worlds that a config describes: one for the "sim" drivers, and one for emulated devices to share."""

import cmath
import math

import numpy as np
from numpy.random import Generator

from trundle.controller.locate.camera.view import clearance_px
from trundle.controller.world.camera.site import Mounting, Ring
from trundle.controller.world.fence import room_m
from trundle.hal.errors import BadInput
from trundle.sim.camera.lens import unified
from trundle.sim.camera.world import CameraWorld, Conditions, reference, through_ring
from trundle.sim.hal import SimCamera, SimRobot
from trundle.sim.navigate.scoring import park
from trundle.sim.simulator import Simulator
from trundle.sim.team.arena import Arena, ceiling_camera
from trundle.tools.config import Config
from trundle.tools.drivers.keys import CameraSection
from trundle.tools.drivers.registry import SIM, camera_driver

HEIGHT_M = 2.5
CORNER_DEG = 35.0  # a plain lens of 60 by 40 degrees, like the Pixy2's
# For several robots:
EMULATED_CORNER_DEG, APART_M, MARGIN_UNITS = 40.0, 0.7, 25.0
RINGS_M = (1.0, 1.7, 0.3, 2.4)


def mirror_world(ring: Ring | None) -> CameraWorld:
    """The reference world, with its mirror fitted to the ring if there is one."""
    world = reference()
    if ring is None:
        return world
    view = Mounting(ring).view_of(world.fov.width_px, world.fov.height_px, mirrored=True)
    return through_ring(view, world.lens.height_m)


def under_mirror(ring: Ring | None, rng: Generator) -> tuple[SimRobot, SimCamera]:
    world = mirror_world(ring)
    park(world)
    simulator = Simulator(rng, camera=world)
    return SimRobot(simulator), SimCamera(simulator)


def open_floor(camera: CameraSection, rng: Generator) -> Simulator:
    mirrored = bool(camera.ring and camera.ring.inner)
    width_px, height_px = getattr(camera, "size_px", None) or camera_driver(camera.driver).EMULATED_SIZE_PX
    if camera.ring and camera.driver != "pixy2":  # the ring is in the pixels of a camera of any size
        width_px, height_px = (
            max(side, 2 * round(at))
            for side, at in zip((width_px, height_px), camera.ring.centre, strict=True)
        )
    view = Mounting(camera.ring).view_of(width_px, height_px, mirrored)
    world = through_ring(view, HEIGHT_M)._replace(conditions=Conditions(noise_units=0.3, noise_rad=0.03))
    if camera.ring is None:
        world = world._replace(lens=unified(0.0, view.outer_px, CORNER_DEG, HEIGHT_M))
    park(world)
    return Simulator(rng, camera=world)


def robots_in_ring(config: Config, rng: Generator) -> Arena:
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
