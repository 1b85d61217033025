"""What a sweeper shows the others of itself.

Each has a frame and a fit of the lens of its own, so all that passes between them is in pixels.
"""

import math
from enum import Enum, auto

import numpy as np

from trundle.controller.locate.camera.overhead import Overhead
from trundle.controller.locate.locator import OPEN
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.world.home import NO_ROWS, Rows


class Role(Enum):
    PARKED = auto()
    TRAVELLING = auto()  # to its dock, or out of another's way there
    SWEEPING = auto()
    STANDING_BY = auto()  # what is left is another's, unless that one drops out


class Peer:
    def __init__(self, name: str) -> None:
        self.name, self.role, self.now_s = name, Role.PARKED, 0.0
        self.points_px: list[complex] = []  # where it is seen, and where it reckons itself. Empty if unknown
        self.claims_px: list[complex] = []  # the others leave the floor round these to it
        self.docking_px: list[complex] = []  # its dock, while it waits in front of it
        self.doubt_m, self.has_dock = 0.0, False
        self.width_m = 0.0  # of the strip that it counts as swept
        self.waits_for: str | None = None  # the robot in its way, once it has waited a while
        self.agreed_s = -math.inf  # when its lens last put it where it was seen
        self.lost_lens_s = self.swept_s = -math.inf
        self.looked_s = -math.inf  # when it began its last look for floor that found none
        self.clean: Clean | None = None
        self._stale: Clean | None = None  # if that was its part in an earlier clean of the team's
        self.earlier_px = NO_ROWS  # its track in this clean of the team's, from before it was last started

    @property
    def lens(self) -> Overhead | None:
        overhead = self.clean and self.clean.chart.localiser.overhead
        return overhead if overhead and overhead.view else None

    @property
    def needs_dock(self) -> bool:
        return self.has_dock and self.role is not Role.PARKED

    @property
    def rows(self) -> int:
        if not (self.clean and self.lens) or self.clean is self._stale:
            return 0
        return self.clean.chart.localiser.map.track.count

    def track_px(self, first: int, most: int) -> Rows:
        assert self.clean and self.lens
        track = self.clean.painted_track(first, most)
        places, arrows = self.lens.to_picture(track.places), np.zeros_like(track.arrows)
        beside = track.kinds != OPEN
        arrows[beside] = self.lens.to_picture((track.places + track.arrows)[beside]) - places[beside]
        return track._replace(places=places, arrows=arrows)

    def forget_track(self, *, but_newest: bool) -> None:
        """It was of the team's last clean."""
        self.earlier_px, self._stale = NO_ROWS, None if but_newest else self.clean

    def put_by(self) -> None:
        """Its next track will be in another frame."""
        if self.rows:
            self.earlier_px = self.earlier_px.joined(self.track_px(0, self.rows))
        self.clean = None
