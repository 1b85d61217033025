"""Where the floor slows the robot, and in which direction: a fixed table of cells of the picture.

A cell holds its *delay*: the extra time to cross it, as a share of the usual time. Each stretch of driving
also tells a little of the cells and directions round it, so a few crossings outline a rug.
"""

import cmath
import math
import zlib
from collections import deque

import numpy as np
from numpy.typing import NDArray

from trundle.controller.locate.camera.calibration import Points
from trundle.controller.locate.camera.view import View

CELLS, WAYS = 32, 8  # along the picture's longer side, and round
SPREAD_CELLS, REACH_CELLS = 0.8, 3
ALIKE = np.array([1.0, 0.5, 0.15, 0.15, 0.15, 0.15, 0.15, 0.5])  # two directions, by the turn between them
PRIOR_WEIGHT, FORGETTING = 0.01, 0.5
FADE = 0.98  # with each trip, so that a rug that has gone is found out
TELLING, MOST_DELAY = 0.5, 9.0
USUAL_STRETCHES = 80  # if three quarters of these are slow, it is the robot
MOST_TURNING_POINTS = 48
_ALIKE_TO = [np.roll(ALIKE, way) for way in range(WAYS)]
_ALONG = (np.arange(24) + 0.5) / 24
_MIDDLES = np.add.outer(np.arange(CELLS) + 0.5, 1j * (np.arange(CELLS) + 0.5))

Floats = NDArray[np.float64]


class Delays:
    """The cells that are clearly slow, at one moment."""

    def __init__(self, cell_px: float, delays: Floats) -> None:
        self._cell_px, self._delays = cell_px, delays

    def slowness(self, starts: Points | complex, ends: Points | complex) -> Floats:
        """How many times as long each straight line takes."""
        spans = np.asarray(ends - starts)
        points = (np.asarray(starts)[..., None] + spans[..., None] * _ALONG) / self._cell_px
        x, y = (np.minimum(np.maximum(it, 0), CELLS - 1).astype(int) for it in (points.real, points.imag))
        ways = np.rint(np.angle(spans) * WAYS / math.tau).astype(int) % WAYS
        return np.asarray(1.0 + self._delays[x, y, ways[..., None]].mean(axis=-1))

    def turning_points(self) -> Points:
        """Just outside the slow floor, where a quick route may bend."""
        slow = self._delays.any(axis=2)
        beside = np.lib.stride_tricks.sliding_window_view(np.pad(slow, 1), (3, 3)).sum(axis=(2, 3))
        beside[slow] = 0
        chosen = (beside == 1) | ((beside > 1) & (np.indices(slow.shape).sum(axis=0) % 2 == 0))
        corners_first = np.argsort(beside[chosen], kind="stable")
        return np.asarray(_MIDDLES[chosen][corners_first[:MOST_TURNING_POINTS]] * self._cell_px)

    def strips(self) -> list[list[int]]:
        """For a picture: the left, top, width and height of each upright run of cells."""
        ends = np.argwhere(np.diff(self._delays.any(axis=2), axis=1, prepend=False, append=False))
        corners = np.rint(np.column_stack((ends[::2], np.add(ends[1::2], (1, 0)))) * self._cell_px).astype(
            int
        )
        return [[x, y, right - x, bottom - y] for x, y, right, bottom in corners.tolist()]


class SlowFloor:
    def __init__(self, view: View, stored: bytes | None = None) -> None:
        """Raises ValueError for what `store` did not make."""
        self.usual = 1.0  # the robot's own slowness, everywhere
        self._cell_px = max(view.width_px, view.height_px) / CELLS
        self._table = np.zeros((2, CELLS, CELLS, WAYS))  # weighted sums of delays, and their weights
        self._recent = deque([1.0] * USUAL_STRETCHES, maxlen=USUAL_STRETCHES)
        if stored:
            try:
                self._table[:] = np.frombuffer(zlib.decompress(stored), "<f2").reshape(self._table.shape)
            except zlib.error as error:
                raise ValueError(error) from None

    def learn(self, from_px: complex, to_px: complex, slowness: float) -> bool:
        """From one stretch. True if the floor there is slow."""
        self._recent.append(slowness)
        before, self.usual = self.usual, sorted(self._recent)[USUAL_STRETCHES // 4]
        sums, weights = self._table
        if self.usual > before:  # what was put down to the floor
            sums[:] = np.maximum(0.0, (sums + weights) * before / self.usual - weights)
        delay = min(MOST_DELAY, max(0.0, slowness / self.usual - 1.0))
        middle = (from_px + to_px) / (2 * self._cell_px)
        near = tuple(
            slice(max(0, int(it) - REACH_CELLS), max(0, int(it) + REACH_CELLS + 1))
            for it in (middle.real, middle.imag)
        )
        alike = _ALIKE_TO[round(cmath.phase(to_px - from_px) * WAYS / math.tau) % WAYS]
        share = np.exp(-0.5 * (np.abs(_MIDDLES[near] - middle) / SPREAD_CELLS) ** 2)[..., None] * alike
        sums[near] += share * (delay - FORGETTING * sums[near])
        weights[near] += share * (1.0 - FORGETTING * weights[near])
        return delay > TELLING

    def fade(self) -> None:
        self._table[0] *= FADE

    def delays(self) -> Delays | None:
        """None on a floor that is nowhere slow."""
        delays = self._table[0] / (self._table[1] + PRIOR_WEIGHT)
        telling = delays > TELLING
        return Delays(self._cell_px, delays * telling) if telling.any() else None

    def store(self) -> bytes | None:
        return zlib.compress(self._table.astype("<f2").tobytes(), 1) if self.delays() else None
