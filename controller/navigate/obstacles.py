"""Places in the picture where the robot must not go. Points are complex numbers: x + iy, in pixels."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from trundle.controller.navigate.calibration import Point, to_floor
from trundle.controller.navigate.hazard import MARGIN_UNITS
from trundle.controller.navigate.tracker import Eye

MAX_CORNERS = 64  # of all keep-outs together: planning takes their number cubed
MAX_BLIND_SPOTS = 24

Points = NDArray[np.complex128]
Polygon = Sequence[Point]
Spot = tuple[float, float, float]  # x, y and radius


class Obstacles:
    """Keep-out polygons and discs, as line segments that each have a margin.

    A disc is a segment of no length.
    """

    def __init__(
        self, eye: Eye, keep_outs: Sequence[Polygon], spots: Sequence[Spot], body_radius_m: float
    ) -> None:
        view, least_px = eye.fov, MARGIN_UNITS * eye.fov.unit_px
        self._polygons = [np.array([complex(*corner) for corner in polygon]) for polygon in keep_outs]
        edges = [
            (start, end, max(least_px, least_px / 2 + body_radius_m * _px_per_m_across(eye, start, end)))
            for corners in self._polygons
            for start, end in zip(corners, np.roll(corners, -1), strict=True)
        ]
        discs = [*spots, (view.centre_x_px, view.centre_y_px, view.inner_px)] if view.inner_px else spots
        edges += [(complex(x, y), complex(x, y), radius + least_px) for x, y, radius in discs]
        self.starts: Points = np.array([edge[0] for edge in edges], complex)
        self.ends: Points = np.array([edge[1] for edge in edges], complex)
        self.margins_px: NDArray[np.float64] = np.array([edge[2] for edge in edges])

    def room_px(self, points: Points) -> NDArray[np.float64]:
        """For each point and each edge, the distance to spare beyond the margin."""
        return _from_segments(points[:, None], self.starts, self.ends)[0] - self.margins_px

    def least_room_px(self, points: Points) -> NDArray[np.float64]:
        """For each point, the same from the nearest edge; -inf inside a keep-out."""
        return np.where(
            self.inside_keep_out(points), -np.inf, self.room_px(points).min(axis=1, initial=np.inf)
        )

    def passable(
        self, start: complex, ends: Points, berth_px: float | NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        """Which lines keep that berth from every edge, or at least get no nearer to it than `start` is."""
        if not len(self.starts):
            return np.ones(len(ends), bool)
        # Two segments cross, or are nearest at an end of one. Each edge ends where some edge starts.
        tips = np.concatenate(([start], ends))[:, None]
        following = (self.ends[:, None] == self.starts).argmax(1)
        tips_px, tip_sides = _from_segments(tips, self.starts, self.ends)
        corners_px, sides = _from_segments(self.starts, tips[0], tips[1:])
        nearest_px = np.minimum(
            np.minimum(tips_px[0], tips_px[1:]), np.minimum(corners_px, corners_px[:, following])
        )
        nearest_px[(sides * sides[:, following] < 0) & (tip_sides[0] * tip_sides[1:] < 0)] = 0.0
        needed_px = np.minimum(np.reshape(berth_px, (-1, 1)), tips_px[0] - self.margins_px - 1e-6)
        return np.asarray((nearest_px - self.margins_px >= needed_px).all(axis=1))

    def inside_keep_out(self, points: Points) -> NDArray[np.bool_]:
        """By the angle that each polygon's edges fill, seen from the point."""
        *firsts, edges = accumulate(map(len, self._polygons), initial=0)
        if not edges:
            return np.zeros(len(points), bool)
        angles = np.angle(
            (self.ends[:edges] - points[:, None]) * (self.starts[:edges] - points[:, None]).conj()
        )
        return np.asarray((np.abs(np.add.reduceat(angles, firsts, axis=1)) > math.pi).any(axis=1))


def _px_per_m_across(eye: Eye, start: complex, end: complex) -> float:
    """At right angles to an edge, wherever along it that is most."""
    across = 1j * (end - start) / abs(end - start) if end != start else 1.0
    spots = [start + share * (end - start) for share in (0.0, 0.25, 0.5, 0.75, 1.0)]
    return 1.0 / min(floor_distance_m(eye, spot, spot + across) for spot in spots)


def on_floor(eye: Eye, points: Points) -> Points:
    return np.array(
        [complex(*to_floor(eye.fov, eye.lens, it.real, it.imag)) for it in points.tolist()], complex
    )


def floor_distance_m(eye: Eye, start: complex, end: complex) -> float:
    view, lens = eye.fov, eye.lens
    return math.dist(to_floor(view, lens, start.real, start.imag), to_floor(view, lens, end.real, end.imag))


def _from_segments(
    points: Points, starts: Points, ends: Points
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """How far each point is from each segment, and a number whose sign says on which side."""
    spans, offsets = ends - starts, points - starts
    backs = spans.conj()
    turned = offsets * backs
    shares = turned.real / ((spans * backs).real + 1e-12)
    return np.abs(offsets - np.minimum(1.0, np.maximum(0.0, shares)) * spans), turned.imag
