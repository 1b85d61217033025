"""A route with a time for each of its points."""

import cmath
from bisect import bisect_right
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import clip
from trundle.controller.locate.camera.calibration import Points
from trundle.controller.world.traffic.lattice import Lattice

SHARP_RAD, CORNER_M = 0.9, 0.07  # such a corner is not cut: the robot drives to within that of it


class Schedule:
    def __init__(self, start_s: float, step_s: float, points_m: Points) -> None:
        """A point that is repeated is a wait, or a turn on the spot."""
        self.start_s, self.step_s, self.done_m = start_s, step_s, 0.0
        self.end_s = start_s + step_s * (len(points_m) - 1)
        self.points_m = points_m
        self._times_s = start_s + step_s * np.arange(len(points_m))
        self._points: list[complex] = points_m.tolist()
        self._along_m: list[float] = np.abs(np.diff(points_m, prepend=points_m[0])).cumsum().tolist()
        self.length_m = self._along_m[-1]
        legs = [
            (b - a, at) for (a, b), at in zip(pairwise(self._points), self._along_m, strict=False) if a != b
        ]
        self._corners_m = [
            at for (one, _), (other, at) in pairwise(legs) if abs(cmath.phase(other / one)) > SHARP_RAD
        ]

    def redrawn(self, old: Lattice, new: Lattice) -> "Schedule":
        """The same in the picture, on another floor."""
        points_px = np.array([old.to_picture(it) for it in self._points])
        schedule = Schedule(self.start_s, self.step_s, new.all_to_floor(points_px))
        schedule.done_m = float(np.interp(self.done_m, self._along_m, schedule._along_m))
        schedule._corners_m = [it for it in schedule._corners_m if it > schedule.done_m + 1e-6]
        return schedule

    def at(self, times_s: NDArray[np.float64]) -> Points:
        return np.asarray(np.interp(times_s, self._times_s, self.points_m))

    def due_m(self, time_s: float) -> float:
        """How far along the robot should be by then."""
        steps = clip((time_s - self.start_s) / self.step_s, 0.0, len(self._points) - 1)
        before, after = self._along_m[int(steps)], self._along_m[min(int(steps) + 1, len(self._points) - 1)]
        return before + (after - before) * (steps % 1.0)

    def late_s(self, now_s: float) -> float:
        """Since it should have left where it is."""
        return now_s - self.start_s - self.step_s * (bisect_right(self._along_m, self.done_m + CORNER_M) - 1)

    def note(self, here_m: complex) -> float:
        """Move `done_m` on to the robot. Returns how far from the route that is."""
        for _ in range(2):  # it may have passed the end of a step
            first = bisect_right(self._along_m, self.done_m + 1e-9)
            if first == len(self._points):
                break
            a, b = self._points[first - 1], self._points[first]
            share = min(1.0, ((here_m - a) / (b - a)).real)
            self.done_m = max(self.done_m, self._along_m[first - 1] + share * abs(b - a))
            if share < 1.0:
                break
        if self._corners_m and self.done_m > self._corners_m[0] - CORNER_M:
            self.done_m = max(self.done_m, self._corners_m.pop(0))
        return abs(here_m - self._point_at(self.done_m))

    def ahead_m(self) -> list[complex]:
        return self._points[max(0, bisect_right(self._along_m, self.done_m) - 1) :]

    def aim_m(self, ahead_m: float) -> complex:
        return self._point_at(min([self.done_m + ahead_m, *self._corners_m[:1]]))

    def _point_at(self, along_m: float) -> complex:
        after = bisect_right(self._along_m, along_m)
        if after == len(self._points):
            return self._points[-1]
        a, b = self._points[after - 1], self._points[after]
        return a + (b - a) * (along_m - self._along_m[after - 1]) / abs(b - a)
