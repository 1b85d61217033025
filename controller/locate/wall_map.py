"""This clean's map: its walls and its track, as marks on the joint filter's anchors."""

import math

import numpy as np
from numpy.typing import NDArray

from trundle.controller.locate.joint_filter import (
    DOCK,
    FRAME,
    MAX_ANCHORS,
    Indices,
    JointFilter,
    Points,
    states_of,
)
from trundle.controller.locate.keyframe import Keyframe
from trundle.controller.locate.locator import EDGE_X, GLIMPSE, KIND
from trundle.controller.locate.marks import Marks
from trundle.controller.locate.matching import STORED

MAX_WALLS, MAX_TRACK = 32_000, 60_000  # enough for 1,000 m2 of small rooms; walls have 16-bit indices
MARK_M = 0.06  # between two marks of a wall
ANCHOR_M, TILE_M = 1.2, 1.6  # of new wall for one anchor; the same for a stored map
# Bits of a wall mark's kind: met in this clean; passed through by beams; yet to be confirmed.
SEEN, GONE, FRESH = 128, 64, 32


class WallMap:
    def __init__(self, joint: JointFilter) -> None:
        self.walls, self.track = Marks(MAX_WALLS), Marks(MAX_TRACK)
        self._joint, self._anchored_m = joint, -math.inf

    def load(self, walls: Points, facings: Points, kinds: NDArray[np.uint8], deviation_m: float) -> Indices:
        """A stored map, with an anchor for each tile that may be off. Returns its marks' new order."""
        if not deviation_m:
            self.walls.add(self._joint.poses, FRAME, walls, facings, kinds, STORED)
            return np.arange(len(walls))
        tile_m = TILE_M
        while True:
            keys = np.floor(walls.real / tile_m) + 1j * np.floor(walls.imag / tile_m)
            tiles, order, tile_m = np.unique(keys), np.argsort(keys, kind="stable"), 1.25 * tile_m
            if len(tiles) < 0.7 * MAX_ANCHORS:
                break
        for own in np.split(order, np.searchsorted(keys[order], tiles[1:])) if len(tiles) else ():
            middle, deviations = walls[own].mean(), (deviation_m, deviation_m, 0.5 * deviation_m)
            anchor = self._joint.add_anchor(np.array([middle.real, middle.imag, 0.0]), deviations)
            self.walls.add(self._joint.poses, anchor, walls[own], facings[own], kinds[own], STORED)
        return order

    def draw(self, keyframe: Keyframe, anchor: int, value: float, *, fitted: bool) -> int:
        """On that anchor, or on a new one, which it then returns. `value` goes with the track."""
        drawn, rows = keyframe.points[keyframe.points[:, KIND] != GLIMPSE], keyframe.rows
        self._anchored_m = keyframe.driven_m if fitted else self._anchored_m
        if len(drawn):
            sensed, (walls, facings) = keyframe.sensed(drawn), self.walls.where(self._joint.poses)
            near = np.flatnonzero(np.abs(walls - sensed.places[0]) < 1.2)
            same = np.abs(walls[near] - sensed.places[:, None]) < MARK_M * (1.5 if fitted else 0.8)
            same &= (facings[near] * sensed.facings[:, None].conj()).real > 0.0
            self.walls.kinds[near[same.any(axis=0)]] |= SEEN
            new: list[int] = []
            for at in np.flatnonzero(~same.any(axis=1)).tolist():
                if not new or abs(sensed.places[at] - sensed.places[new[-1]]) > 0.7 * MARK_M:
                    new.append(at)
            if new and keyframe.driven_m - self._anchored_m > ANCHOR_M:
                anchor, self._anchored_m = self.new_anchor(), keyframe.driven_m
            marks = sensed.places[new], sensed.facings[new], drawn[new, KIND].astype(np.uint8) | SEEN
            self.walls.add(self._joint.poses, anchor, *marks, keyframe.driven_m)
        places = keyframe.placed(rows)
        self.track.add(
            self._joint.poses,
            anchor,
            places,
            keyframe.placed(rows[:, EDGE_X:]) - places,
            rows[:, KIND],
            value,
        )
        return anchor

    def new_anchor(self) -> int:
        """When there is no room, the two that stand closest together become one."""
        joint = self._joint
        if joint.anchors < MAX_ANCHORS:
            anchor = joint.add_anchor(np.zeros(3), (0.0, 0.0, 0.0))
        else:
            places = joint.poses[DOCK + 1 :, 0] + 1j * joint.poses[DOCK + 1 :, 1]
            anchor = DOCK + 1 + int(np.abs(np.diff(places)).argmin())
            for marks in (self.walls, self.track):
                marks.move_over(joint.poses, anchor, anchor + 1)
        joint.copy_pose(states_of(anchor))
        return anchor
