"""Places in the picture where the robot must not go. Points are complex numbers: x + iy, in pixels."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from trundle.controller.locate.camera.calibration import Point, Points, all_to_floor, to_floor
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.controller.locate.camera.view import MARGIN_UNITS, View, clearance_px

MAX_CORNERS = 64  # of all keep-outs together: planning takes their number cubed
MAX_BLIND_SPOTS = 24

_OTHER_START, _OTHER_END = np.array([2, 2, 0, 0]), np.array([3, 3, 1, 1])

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
        self._polygons = [[complex(*corner) for corner in polygon] for polygon in keep_outs]
        starts = np.array([it for corners in self._polygons for it in corners], complex)
        ends = np.array([it for corners in self._polygons for it in (*corners[1:], corners[0])], complex)
        body_px = body_radius_m * _px_per_m_across(eye, starts, ends)
        discs = [*spots, (view.centre_x_px, view.centre_y_px, view.inner_px)] if view.inner_px else spots
        centres = [complex(x, y) for x, y, _ in discs]
        self.starts: Points = np.append(starts, centres)
        self.ends: Points = np.append(ends, centres)
        self.margins_px: NDArray[np.float64] = np.append(
            np.maximum(least_px, least_px / 2 + body_px), [radius + least_px for _, _, radius in discs]
        )

    def room_px(self, points: Points) -> NDArray[np.float64]:
        """For each point and each edge, the distance to spare beyond the margin."""
        return _from_segments(points[:, None], self.starts, self.ends)[0] - self.margins_px

    def least_room_px(self, points: Points) -> NDArray[np.float64]:
        """For each point, the same from the nearest edge; -inf inside a keep-out."""
        return np.where(
            self.inside_keep_out(points), -np.inf, self.room_px(points).min(axis=1, initial=np.inf)
        )

    def free(self, view: View, points: Points, room_units: float, inside_units: float) -> Points:
        """The points that have that much room, and lie that far inside the view."""
        roomy = points[self.least_room_px(points) >= room_units * view.unit_px].tolist()
        inside_px = inside_units * view.unit_px
        return np.array([it for it in roomy if clearance_px(view, it.real, it.imag) >= inside_px], complex)

    def passable(
        self, start: complex, ends: Points, berth_px: float | NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        """Which lines keep that berth from every edge, or at least get no nearer to it than `start` is."""
        clear, berths_px = np.ones(len(ends), bool), np.zeros(len(ends)) + berth_px
        lines, edges = self._near(start, ends, berths_px)
        if not len(lines):
            return clear
        # Two segments cross, or are nearest at an end of one. So measure each end from the other segment.
        tips = np.empty((4, len(lines)), complex)
        tips[0], tips[1], tips[2], tips[3] = start, ends[lines], self.starts[edges], self.ends[edges]
        gaps_px, sides = _from_segments(tips, tips.take(_OTHER_START, 0), tips.take(_OTHER_END, 0))
        nearest_px = gaps_px.min(axis=0)
        nearest_px[np.maximum(sides[0] * sides[1], sides[2] * sides[3]) < 0] = 0.0
        needed_px = np.minimum(berths_px[lines] + self.margins_px[edges], gaps_px[0] - 1e-6)
        clear[lines[nearest_px < needed_px]] = False
        return clear

    def inside_keep_out(self, points: Points) -> NDArray[np.bool_]:
        """By the angle that each polygon's edges fill, seen from the point."""
        *firsts, edges = accumulate(map(len, self._polygons), initial=0)
        if not edges:
            return np.zeros(len(points), bool)
        angles = np.angle(
            (self.ends[:edges] - points[:, None]) * (self.starts[:edges] - points[:, None]).conj()
        )
        return np.asarray((np.abs(np.add.reduceat(angles, firsts, axis=1)) > math.pi).any(axis=1))

    def _near(
        self, start: complex, ends: Points, berths_px: NDArray[np.float64]
    ) -> tuple[NDArray[np.intp], ...]:
        """The pairs of a line and an edge that may come within the berth. Most cannot, and this is cheap."""
        halves = (ends[:, None] - start) / 2
        half_px = np.abs(halves)
        # Turned so that the line runs along x from 0, each edge is taken for the box round it.
        turns, extents = halves.conj() / (half_px + 1e-12), (self.ends - self.starts) / 2
        middles, extents = (self.starts + extents - start) * turns, extents * turns
        reach_px = self.margins_px + berths_px[:, None]
        beside = np.abs(middles.imag) - np.abs(extents.imag) < reach_px
        along = np.abs(middles.real - half_px) - np.abs(extents.real) < reach_px + half_px
        return np.divmod(np.flatnonzero(beside & along), len(self.starts))


def _px_per_m_across(eye: Eye, starts: Points, ends: Points) -> NDArray[np.float64]:
    """At right angles to each edge, wherever along it that is most."""
    spans = ends - starts
    across = np.where(spans == 0, 1.0, 1j * np.exp(1j * np.angle(spans)))
    spots = starts + np.linspace(0.0, 1.0, 5)[:, None] * spans
    return np.asarray(1.0 / np.abs(on_floor(eye, spots + across) - on_floor(eye, spots)).min(axis=0))


def on_floor(eye: Eye, points: Points) -> Points:
    return all_to_floor(eye.fov, eye.lens, points)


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
