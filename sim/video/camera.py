"""A simulated video camera in virtual time: each frame is drawn, and the real tracker reads it."""

import time
from collections import deque

from trundle.hal.background import BACKGROUND_EVERY_S
from trundle.hal.interfaces import Frame
from trundle.hal.video.background import background_of
from trundle.hal.video.messages import Disc
from trundle.hal.video.tracker import Tracker
from trundle.sim.camera.world import FRAME_S
from trundle.sim.simulator import Simulator
from trundle.sim.video.render import Renderer


class RenderedCamera:
    def __init__(self, simulator: Simulator, renderer: Renderer) -> None:
        self.tracking_s: list[float] = []  # the CPU time that each frame cost the tracker
        assert simulator.camera
        self._world, view = (
            simulator.camera,
            simulator.camera.fov,
        )  # its ring is what a user writes in the config
        blind = Disc(view.centre_x_px, view.centre_y_px, view.inner_px) if view.inner_px else None
        self._simulator, self._renderer, self._tracker = simulator, renderer, Tracker(renderer.marker, blind)
        self._in_transit: deque[Frame] = deque()
        self._next_s = self._background_s = 0.0

    def poll(self, now_s: float) -> Frame | None:
        self._simulator.advance(now_s)
        world = self._world
        if now_s >= self._next_s:
            self._next_s = max(self._next_s + FRAME_S, now_s)
            picture = self._renderer.picture(world.body)
            began_s = time.thread_time()
            sighting = self._tracker.see(picture)
            self.tracking_s.append(time.thread_time() - began_s)
            due_s = now_s + world.conditions.delay_frames * FRAME_S
            frame = Frame(due_s, picture.shape[1], picture.shape[0], sighting)
            if now_s - self._background_s >= BACKGROUND_EVERY_S:
                frame, self._background_s = frame._replace(background=background_of(picture)), now_s
            self._in_transit.append(frame)
        return self._in_transit.popleft() if self._in_transit and self._in_transit[0].at_s <= now_s else None

    def close(self) -> None:
        """There is nothing to let go of."""
