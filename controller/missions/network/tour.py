"""The stops of a survey: the far corners of a view's free floor, where other views may overlap it."""

import math

import numpy as np

from trundle.controller.locate.camera.calibration import Point, Points
from trundle.controller.missions.network.doors import EDGE_UNITS, ROOM_UNITS
from trundle.controller.world.camera.obstacles import on_floor
from trundle.controller.world.camera.site import Site

GRID_UNITS = 10.0
MOST_POINTS = 700  # every pair of them is compared
TIP_M, APART_M = 0.5, 2.5
MOST_STOPS = 20
SIFTED_PER_TICK, COMPARED_PER_TICK = 160, 70  # points


class Tour:
    """The tips of the free floor, and then whatever is far from them all, found a little on each tick."""

    def __init__(self, site: Site) -> None:
        self._eye, self._obstacles = site.eye, site.obstacles()
        view = site.eye.fov
        xs, ys = (
            np.arange(0, size_px, GRID_UNITS * view.unit_px) for size_px in (view.width_px, view.height_px)
        )
        self._unsifted: Points = (xs[:, None] + 1j * ys).ravel()
        self._points: Points = np.empty(0, complex)
        self._floor: Points = np.empty(0, complex)
        self._is_tip: list[bool] = []

    def advance(self) -> bool:
        """True once it is complete."""
        if len(self._unsifted):
            self._sift()
        elif len(self._is_tip) < len(self._points):
            self._find_tips()
        else:
            return True
        return False

    def stops(self, start_px: Point) -> list[Point]:
        """In order of nearness."""
        points, floor = self._points, self._floor
        chosen: list[int] = []
        gaps_m = np.full(len(points), np.inf)
        for candidates, apart_m in ((np.flatnonzero(self._is_tip), TIP_M), (np.arange(len(points)), APART_M)):
            while len(chosen) < MOST_STOPS and gaps_m[candidates].max(initial=0.0) >= apart_m:
                chosen.append(int(candidates[gaps_m[candidates].argmax()]))
                gaps_m = np.minimum(gaps_m, np.abs(floor - floor[chosen[-1]]))
        stops, here = [], on_floor(self._eye, np.array([complex(*start_px)]))[0]
        while chosen:
            nearest = chosen.pop(int(np.abs(floor[chosen] - here).argmin()))
            stops.append((float(points[nearest].real), float(points[nearest].imag)))
            here = floor[nearest]
        return stops

    def _sift(self) -> None:
        view = self._eye.fov
        points, self._unsifted = np.split(self._unsifted, [SIFTED_PER_TICK])
        free = self._obstacles.free(view, points, ROOM_UNITS, 1.2 * EDGE_UNITS)
        self._points = np.append(self._points, free)
        if not len(self._unsifted):
            self._points = self._points[:: math.ceil(len(self._points) / MOST_POINTS) or 1]
            self._floor = on_floor(self._eye, self._points)

    def _find_tips(self) -> None:
        """A tip has no point near it that lies farther out: a corner, or the end of a way through a door."""
        some = self._floor[len(self._is_tip) :][:COMPARED_PER_TICK]
        near = np.abs(some[:, None] - self._floor) < TIP_M
        self._is_tip += (np.abs(some) >= (near * np.abs(self._floor)).max(axis=1)).tolist()
