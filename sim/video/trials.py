"""Trips from pixels to wheels: drawn frames, the real tracker, controller and loop, in virtual time."""

import math

from numpy.random import Generator

from trundle.controller.core.loop import Loop
from trundle.controller.core.orders import Reset
from trundle.controller.store.policy import Policy
from trundle.sim.camera.lens import project, unproject
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimRobot
from trundle.sim.navigate.runtime_level import SOURCE, Drill
from trundle.sim.navigate.tasks import point_in
from trundle.sim.video.camera import RenderedCamera
from trundle.sim.video.render import Renderer

SMALLEST_COLOURS_PX, SMALLEST_TAG_PX = 6.0, 20.0  # the marker's short side
LEAST_ROOM = 0.1


class Trial(Drill):
    """A controller that has never met this camera: its first trip begins with commissioning."""

    def __init__(self, renderer: Renderer, policy: Policy, rng: Generator) -> None:
        super().__init__(policy, renderer.world, rng, use="online")
        self._renderer, self._rng = renderer, rng
        self.camera = RenderedCamera(self.simulator, renderer)
        self.loop = Loop(self.controller, SimRobot(self.simulator), self.camera, VirtualClock())

    def trip(self) -> int:
        """Put the robot down somewhere, and send it somewhere else. Returns an outcome of `scoring`."""
        self.loop.step([Reset(SOURCE)])  # one fault is one failed trip
        self.episode((*self.visible_point(), math.tau * self._rng.random(), *self.visible_point()))
        return self.score.outcome

    def has_room(self) -> bool:
        """Whether the marker can be seen in a fair part of this camera's view."""
        return sum(self._is_visible(self._any_point()) for _ in range(200)) >= 200 * LEAST_ROOM

    def visible_point(self) -> tuple[float, float]:
        return next(filter(self._is_visible, iter(self._any_point, None)))

    def _any_point(self) -> tuple[float, float]:
        world = self._renderer.world
        return point_in(world.fov, world.conditions.target_margin_units, self._rng)

    def _is_visible(self, point_px: tuple[float, float]) -> bool:
        renderer, world = self._renderer, self._renderer.world
        smallest_px = SMALLEST_COLOURS_PX if renderer.marker.tag_id is None else SMALLEST_TAG_PX
        x_m, y_m = unproject(world.lens, world.fov, *point_px)
        return renderer.short_side_px(x_m, y_m) >= smallest_px and self._is_whole(x_m, y_m)

    def _is_whole(self, x_m: float, y_m: float) -> bool:
        """However it is turned, and with room for a tag's white border."""
        world, reach_m = self._renderer.world, 0.9 * self._renderer.side_m
        for eighths in range(8):
            way_rad = math.tau * eighths / 8
            at_m = x_m + reach_m * math.cos(way_rad), y_m + reach_m * math.sin(way_rad)
            x_px, y_px = project(world.lens, world.fov, *at_m)
            if not (0 <= x_px < world.fov.width_px and 0 <= y_px < world.fov.height_px):
                return False
            if math.dist((x_px, y_px), (world.fov.centre_x_px, world.fov.centre_y_px)) < world.fov.inner_px:
                return False
        return True
