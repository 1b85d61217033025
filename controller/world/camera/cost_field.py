"""The cost of reaching the best of some goals from anywhere, round obstacles and slow floor.

Dijkstra's search, over points just off the obstacles' corners, does a little on each tick. Where only
one start matters it is A*, and rests as soon as the best way from there is known.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.locate.camera.calibration import Point, Points, to_floor
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.controller.world.camera.obstacles import Obstacles, on_floor
from trundle.controller.world.camera.route import BERTH_UNITS
from trundle.controller.world.camera.slow_floor import Delays

SPARE_UNITS = 2.0  # beyond the obstacles' margins, so that a route does not brush the hazard filter
# Work is counted in pairs of a line and an edge, tested against each other.
PAIRS_PER_TICK = 9_000
CALL_PAIRS = 4_000  # what the calls into NumPy cost, however short their arrays
SIFT_POINTS, SIFT_PAIRS = 64, 4  # at a time, and what each costs against an edge
FIRST_TRIES = 12  # the best first corner is usually among the cheapest few
_ROUND = np.exp(1j * np.arange(8) * math.pi / 4) / math.cos(math.pi / 8)  # an octagon outside the unit circle


class Way(NamedTuple):
    cost_m: float
    goal: int
    corners: Points  # from the start to that goal


class _Sought(NamedTuple):
    """The nodes, as seen from the start."""

    away_m: NDArray[np.float64]
    cost_m: NDArray[np.float64]  # inf if it is not in sight


class CostField:
    def __init__(
        self,
        eye: Eye,
        obstacles: Obstacles,
        goals: Sequence[tuple[Point, float]],
        delays: Delays | None = None,
    ) -> None:
        """Each goal is a pixel, and the metres that remain after it."""
        self.obstacles, self.delays, self.done = obstacles, delays, False
        self._eye, self._spare_px = eye, SPARE_UNITS * eye.fov.unit_px
        # A corner takes the wider margin of its two edges.
        shared = obstacles.starts[:, None] == obstacles.ends
        radii_px = np.maximum(obstacles.margins_px, (shared * obstacles.margins_px).max(axis=1, initial=0.0))
        around = obstacles.starts[:, None] + (radii_px[:, None] + 1.5 * self._spare_px) * _ROUND
        self._unsifted: Points = np.append(around, delays.turning_points() if delays else [])
        self._start: complex | None = None
        self._sought: _Sought | None = None
        self._found = False
        self._nodes: Points = np.array([complex(*point) for point, _ in goals], complex)
        self._cost_m = np.array([cost_m for _, cost_m in goals], float)
        self._lay_out()

    def seek(self, point_px: Point) -> None:
        """From now on, look only for the best way from there. What was found so far stays true."""
        self._start, self._sought, self._found = complex(*point_px), None, False

    @property
    def ready(self) -> bool:
        """The field is complete, or has the way that is sought."""
        return self.done or self._found

    def advance(self, pairs: int = PAIRS_PER_TICK) -> bool:
        """True once it is ready."""
        while pairs > 0 and not self.ready:
            if len(self._unsifted):
                pairs -= self._sift()
            elif self._start is not None and self._sought is None:
                pairs -= self._look_from(self._start)
            else:
                totals_m = self._cost_m + (self._sought.away_m if self._sought else 0.0)
                open_m = np.where(self._open, totals_m, np.inf)
                least_m = open_m.min(initial=np.inf)
                self.done = bool(least_m == np.inf)
                best_m = (self._cost_m + self._sought.cost_m).min(initial=np.inf) if self._sought else np.inf
                self._found = bool(best_m <= least_m and best_m < np.inf)
                if not self.ready:
                    pairs -= self._settle(int(open_m.argmin()))
        return self.ready

    def way_from(self, point_px: Point) -> Way | None:
        """None if no goal can be reached from there."""
        start = complex(*point_px)
        totals_m = self._cost_m + self._away_m(start) * self._slowness(start, self._nodes)
        order = totals_m.argsort()[: np.isfinite(totals_m).sum()]
        for tried in (order[:FIRST_TRIES], order[FIRST_TRIES:]):
            reached = tried[self._in_sight(start, self._nodes[tried])]
            if len(reached):
                break
        else:
            return None
        route = [int(reached[0])]
        while self._next[route[-1]] != route[-1]:
            route.append(int(self._next[route[-1]]))
        return Way(float(totals_m[route[0]]), route[-1], np.append(start, self._nodes[route]))

    def _sift(self) -> int:
        """Make nodes of some of the points round the corners. Like each step, it returns its cost."""
        points, self._unsifted = self._unsifted[:SIFT_POINTS], self._unsifted[SIFT_POINTS:]
        free = self.obstacles.free(self._eye.fov, points, SPARE_UNITS, BERTH_UNITS)
        self._nodes = np.append(self._nodes, free)
        self._cost_m = np.append(self._cost_m, np.full(len(free), np.inf))
        if not len(self._unsifted):
            self._lay_out()
        return self._pairs(SIFT_PAIRS * len(points))

    def _lay_out(self) -> None:
        self._floor = on_floor(self._eye, self._nodes)
        self._next = np.arange(len(self._nodes))
        self._open = np.ones(len(self._nodes), bool)

    def _look_from(self, start: complex) -> int:
        away_m, in_sight = self._away_m(start), self._in_sight(start, self._nodes)
        self._sought = _Sought(
            away_m, np.where(in_sight, away_m * self._slowness(start, self._nodes), np.inf)
        )
        return self._pairs(len(self._nodes))

    def _settle(self, node: int) -> int:
        self._open[node] = False
        costs_m = self._cost_m[node] + np.abs(self._floor - self._floor[node]) * self._slowness(
            self._nodes, self._nodes[node]
        )
        tried = np.flatnonzero(self._open & (costs_m < self._cost_m))
        if not len(tried):
            return CALL_PAIRS // 4
        nearer = tried[self.obstacles.passable(self._nodes[node], self._nodes[tried], self._spare_px)]
        self._cost_m[nearer], self._next[nearer] = costs_m[nearer], node
        return self._pairs(len(tried))

    def _away_m(self, start: complex) -> NDArray[np.float64]:
        return np.abs(self._floor - complex(*to_floor(self._eye.fov, self._eye.lens, start.real, start.imag)))

    def _slowness(self, starts: Points | complex, ends: Points | complex) -> NDArray[np.float64] | float:
        return self.delays.slowness(starts, ends) if self.delays else 1.0

    def _in_sight(self, start: complex, nodes: Points) -> NDArray[np.bool_]:
        """A start or a goal may lie nearer to an edge than a route would go, so half the berth will do."""
        return self.obstacles.passable(start, nodes, self._spare_px / 2)

    def _pairs(self, lines: int) -> int:
        return CALL_PAIRS + lines * len(self.obstacles.starts)
