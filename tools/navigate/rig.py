"""The worlds that a config describes: one for the "sim" drivers, and one for emulated devices to share."""

from numpy.random import Generator

from trundle.controller.world.camera.site import Mounting, Ring
from trundle.sim.camera.lens import unified
from trundle.sim.camera.world import CameraWorld, Conditions, reference, through_ring
from trundle.sim.hal import SimCamera, SimRobot
from trundle.sim.navigate.scoring import park
from trundle.sim.simulator import Simulator
from trundle.tools.drivers.keys import CameraSection
from trundle.tools.drivers.registry import camera_driver

HEIGHT_M = 2.5
CORNER_DEG = 35.0  # a plain lens of 60 by 40 degrees, like the Pixy2's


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
