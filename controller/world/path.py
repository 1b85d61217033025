"""The path so far, for a picture. It has a fixed size: when full, every other point is dropped."""

import numpy as np
from numpy.typing import NDArray

from trundle.controller.locate.pose import Pose

MAX_POINTS = 1 << 15


class DrivenPath:
    def __init__(self) -> None:
        self._points = np.zeros((MAX_POINTS, 2), np.float32)
        self._count = 1
        self._last_m = (0.0, 0.0)
        self._spacing_m = 0.05

    def add(self, pose: Pose) -> None:
        if abs(pose.x_m - self._last_m[0]) + abs(pose.y_m - self._last_m[1]) < self._spacing_m:
            return
        if self._count == MAX_POINTS:
            self._count, self._spacing_m = MAX_POINTS // 2, 2 * self._spacing_m
            self._points[: self._count] = self._points[::2]
        self._points[self._count] = self._last_m = pose.x_m, pose.y_m
        self._count += 1

    @property
    def points_m(self) -> NDArray[np.float32]:
        return self._points[: self._count]
