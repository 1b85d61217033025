"""Which floor a clean is to sweep: the chosen rooms or all of them, less the no-go zones."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trundle.controller.locate.pose import Pose
from trundle.controller.raster import Mask, Patch, cells_of, grown
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.world.floor_grid import CELL_M, FENCE_M
from trundle.controller.world.home import Home

_TO_NEXT_KEYFRAME_M = np.array([0.0, 0.25, 0.5])


class Scope(NamedTuple):
    home: Home | None = None
    rooms: Sequence[int] = ()
    zones: Sequence[Patch] = ()
    stuck: Sequence[Patch] = ()

    def floor_m2(self, spec: RobotSpec) -> float:
        """0 if it is not known."""
        return _area_m2(self._wanted(spec, self.home.floor)) if self.home else 0.0

    def reached_and_not_m2(self, spec: RobotSpec, driven: Patch) -> tuple[float, float]:
        wanted = self._wanted(spec, driven)
        return _area_m2(driven.cells & wanted if self.rooms else driven.cells), _area_m2(
            wanted & ~grown(driven.cells, 2)
        )

    def lies_ahead(self, pose: Pose) -> bool:
        if not (self.home and self.rooms):
            return True
        ahead_m = complex(pose.x_m, pose.y_m) + cmath.rect(1.0, pose.heading_rad) * _TO_NEXT_KEYFRAME_M
        return bool(np.isin(self.home.rooms.at(cells_of(ahead_m, CELL_M)), self.rooms).any())

    def _wanted(self, spec: RobotSpec, like: Patch) -> Mask:
        home, cells = self.home, like.indices()
        if home is None:
            return np.zeros(like.cells.shape, bool)
        wanted = np.isin(home.rooms.at(cells), self.rooms) if self.rooms else home.floor.at(cells) > 0
        for zone in self.zones:
            wanted &= zone.at(cells) < FENCE_M - spec.radius_m
        return np.asarray(wanted)


def _area_m2(cells: Mask) -> float:
    return int(np.count_nonzero(cells)) * CELL_M**2
