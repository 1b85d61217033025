"""Keeping the wall map by scans. A mark must be seen again to count, and goes when beams pass through it.

So someone who walks by leaves no wall.
"""

import math

import numpy as np

from trundle.controller.locate.joint_filter import FRAME, Indices, JointFilter, states_of
from trundle.controller.locate.lidar.icp import ALIKE, Fit
from trundle.controller.locate.lidar.outline import REACH_M, Outline, bins_of
from trundle.controller.locate.locator import CLIFF, SPOT, WALL
from trundle.controller.locate.matching import STORED
from trundle.controller.locate.nearest import Nearest
from trundle.controller.locate.wall_map import FRESH, GONE, MAX_WALLS, SEEN, WallMap
from trundle.controller.raster import Mask, Points

SAME_M, SAME_ACROSS_M = 0.075, 0.1
THROUGH_M, CLEARING_M, GRAZING = 0.15, 5.0, 0.35
CONFIRMED, MOST_VOTES, AGAINST = 4, 8, 3
MOST_WEIGHT, STORED_WEIGHT, HALF_WEIGHT_M = 30.0, 20.0, 2.5  # a point counts half at that range
ANCHOR_M, ANCHOR_MARKS, DRIFT_SHARE = 1.5, 60, 1.5
LINK = (0.008, 0.008, 0.004)  # standard deviations, of an anchor against the one before


def seen_from_here(places: Points, facings: Points, kinds: np.typing.NDArray[np.uint8]) -> Mask:
    """Marks, from the robot's middle, that a beam could meet. A thin wall's far side faces away."""
    facing = ((places * facings.conj()).real > -0.1) | (kinds & SPOT > 0)
    return np.asarray(facing & (np.abs(places) < REACH_M) & (kinds & (CLIFF | GONE) == 0))


class Drawing:
    def __init__(self, joint: JointFilter, wall_map: WallMap) -> None:
        self._joint, self._map, self._anchored_m = joint, wall_map, -math.inf
        self._newest, self._added = FRAME, 0  # the anchor, and the marks that were drawn since
        self._drift = np.zeros(3)  # variances, since the last anchor
        self._votes = np.full(MAX_WALLS, CONFIRMED + 1, np.int8)
        self._weights = np.full(MAX_WALLS, STORED_WEIGHT, np.float32)

    def note_doubt(self, found: Fit) -> None:
        """A fit to young marks may drift with them, which the next anchor must allow for."""
        young = np.mean(self._weights[found.marks] < MOST_WEIGHT)
        self._drift += DRIFT_SHARE * young * found.covariance.diagonal()

    def draw(self, outline: Outline, tight: Mask, anchor: int, driven_m: float) -> int:
        """On that anchor, or on a new one, which it then returns. Only `tight` marks are rubbed out."""
        marks, joint = self._map.walls, self._joint
        places, facings = marks.where(joint.poses)
        places -= joint.here_m
        near = np.flatnonzero(seen_from_here(places, facings, marks.kinds[: marks.count]))
        drawn = (
            ~self._match(outline, near, places, facings) if len(near) else np.ones(len(outline.points), bool)
        )
        away_m = np.abs(places[near])
        squarely = (places[near] * facings[near].conj()).real > GRAZING * away_m
        faced = near[tight[near] & (away_m < CLEARING_M) & (squarely | (marks.kinds[near] & SPOT > 0))]
        clear_m = outline.clear_m[bins_of(places[faced] / outline.turn)]
        self._vote_against(faced[clear_m > np.abs(places[faced]) + THROUGH_M])
        self._added += int(np.count_nonzero(drawn))
        if marks.count and self._added > ANCHOR_MARKS and driven_m - self._anchored_m > ANCHOR_M:
            self._newest, self._anchored_m, self._added = self._map.new_anchor(), driven_m, 0
            joint.add_noise(states_of(self._newest), np.sqrt(np.square(LINK) + self._drift))
            self._drift = np.zeros(3)
        if driven_m - self._anchored_m < 2 * ANCHOR_M:  # or an old anchor's walls would grow without end
            anchor = self._newest
        self._add(outline, np.flatnonzero(drawn), anchor, driven_m)
        return anchor

    def _match(self, outline: Outline, near: Indices, places: Points, facings: Points) -> Mask:
        """Which points have a mark already. Those marks move a little towards them."""
        kinds, nearest = self._map.walls.kinds, Nearest(places[near], REACH_M).to(outline.points)
        own = near[nearest]
        off_m, on_line = (outline.points - places[own]) * facings[own].conj(), kinds[own] & SPOT == 0
        close = (nearest >= 0) & (np.abs(off_m.imag) < SAME_M) & (np.abs(off_m.real) < SAME_ACROSS_M)
        alike = (outline.facings * facings[own].conj()).real > ALIKE
        twin = close & np.where(outline.straight, on_line & alike, ~on_line)
        kinds[own[close & outline.straight & ~on_line]] |= GONE  # a line takes the spot's place
        own, off_m = own[twin], np.where(on_line, off_m.real, off_m)[twin]
        weights = _weights(places[own])
        # A mark that went on following the pose would drift with it.
        shares = weights / (self._weights[own] + weights) * (self._weights[own] < MOST_WEIGHT)
        self._weights[own] += weights
        arrows = facings[own] + shares * on_line[twin] * (outline.facings[twin] - facings[own])
        at_m = self._joint.here_m + places[own] + shares * off_m * facings[own]
        self._map.walls.move(self._joint.poses, own, at_m, arrows / np.abs(arrows))
        self._vote_for(own)
        return np.asarray(twin | (close & ~outline.straight))

    def _vote_for(self, own: Indices) -> None:
        kinds = self._map.walls.kinds
        self._votes[own] = np.minimum(MOST_VOTES, self._votes[own] + 1)
        kinds[own] |= SEEN
        kinds[own[self._votes[own] >= CONFIRMED]] &= ~np.uint8(FRESH)

    def _vote_against(self, own: Indices) -> None:
        self._votes[own] -= AGAINST
        self._map.walls.kinds[own[self._votes[own] <= 0]] |= GONE

    def _add(self, outline: Outline, new: Indices, anchor: int, driven_m: float) -> None:
        marks = self._map.walls
        if marks.count + len(new) > MAX_WALLS:
            kinds, made_m = marks.kinds[: marks.count], marks.values[: marks.count]
            stale = (kinds & GONE > 0) | ((kinds & (FRESH | SPOT) > 0) & (made_m < driven_m - CLEARING_M))
            kept = np.flatnonzero(~stale | (made_m == STORED))
            marks.keep(kept)
            self._votes[: len(kept)], self._weights[: len(kept)] = self._votes[kept], self._weights[kept]
        new = new[: MAX_WALLS - marks.count]
        rows, points = slice(marks.count, marks.count + len(new)), outline.points[new]
        new_kinds = np.where(outline.straight[new], WALL, SPOT) | FRESH | SEEN
        marks.add(
            self._joint.poses, anchor, self._joint.here_m + points, outline.facings[new], new_kinds, driven_m
        )
        self._votes[rows], self._weights[rows] = 1, _weights(points)


def _weights(points: Points) -> np.typing.NDArray[np.float64]:
    return 1.0 / (1.0 + (np.abs(points) / HALF_WEIGHT_M) ** 2)
