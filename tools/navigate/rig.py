"""The worlds that a config describes: one for the "sim" drivers, and one for emulated devices to share."""

from typing import Any

from numpy.random import Generator

from trundle.controller.navigate.site import Mounting, Ring
from trundle.hal.interfaces import Sighting, Surroundings
from trundle.sim.body import move
from trundle.sim.navigate.hal import Scene, SimCamera, SimRobot
from trundle.sim.navigate.lens import project, unified
from trundle.sim.navigate.scoring import in_view, park
from trundle.sim.navigate.stairwell import Stairwell
from trundle.sim.navigate.world import Conditions, World, reference, sight, through_ring
from trundle.tools.drivers.registry import CameraSection, camera_driver

HEIGHT_M = 2.5
CORNER_DEG = 35.0  # a plain lens of 60 by 40 degrees, like the Pixy2's


def mirror_world(ring: Ring | None) -> World:
    """The reference world, with its mirror fitted to the ring if there is one."""
    world = reference()
    if ring is None:
        return world
    view = Mounting(ring).view_of(world.fov.width_px, world.fov.height_px, mirrored=True)
    return through_ring(view, world.lens.height_m)


def under_mirror(ring: Ring | None, rng: Generator) -> tuple[SimRobot, SimCamera]:
    world = mirror_world(ring)
    park(world)
    scene = Scene(world, rng)
    return SimRobot(scene), SimCamera(scene)


class OpenFloor:
    def __init__(self, camera: CameraSection, rng: Generator) -> None:
        mirrored = bool(camera.ring and camera.ring.inner)
        width_px, height_px = (
            getattr(camera, "size_px", None) or camera_driver(camera.driver).EMULATED_SIZE_PX
        )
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
        self.world, self._rng = world, rng
        self.stairwell: Stairwell | None = None
        self.fell = False

    def move(self, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
        counted = move(self.world.body, speed_m_s, turn_rad_s, elapsed_s)
        self.fell |= self.stairwell is not None and self.stairwell.has_dropped(self.world.body)
        return counted

    def feel(self) -> Surroundings:
        return self.stairwell.feel(self.world.body) if self.stairwell else Surroundings()

    def look(self) -> Sighting | None:
        return Sighting(*sight(self.world, self._rng)) if in_view(self.world) else None

    def truth(self) -> dict[str, Any]:
        body = self.world.body
        return {
            "position_px": project(self.world.lens, self.world.fov, body.x_m, body.y_m),
            "pose": {"x_m": body.x_m, "y_m": body.y_m, "heading_rad": body.heading_rad},
            "speed_m_s": body.speed_m_s,
            "turn_rad_s": body.turn_rad_s,
            "fell": self.fell,
        }
