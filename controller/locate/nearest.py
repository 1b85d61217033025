"""Each point's nearest wall mark, roughly, by a raster on which the marks are stamped."""

import numpy as np
from numpy.typing import NDArray

from trundle.controller.raster import Points

CELL_M, REACH_CELLS = 0.05, 3

_SPAN = np.arange(-REACH_CELLS, REACH_CELLS + 1)
_SQUARE = np.add.outer(_SPAN, 1j * _SPAN).ravel()
_DISC = np.array(
    sorted(_SQUARE[np.abs(_SQUARE) <= REACH_CELLS], key=abs, reverse=True)
)  # the nearest is last


class Nearest:
    def __init__(self, walls: Points, half_m: float) -> None:
        """It holds a square round 0 that reaches `half_m` each way."""
        self._side = side = 2 * (round(half_m / CELL_M) + REACH_CELLS + 1)
        stamp = (_DISC.real * side + _DISC.imag).astype(np.intp)[:, None]
        self._raster = np.full(side * side, -1, np.int16)
        cells = (stamp + self._cells(walls, REACH_CELLS)).ravel()
        self._raster[cells] = np.tile(np.arange(len(walls), dtype=np.int16), len(stamp))

    def to(self, points: Points) -> NDArray[np.int16]:
        """The marks' indices, or -1 where none is near."""
        return self._raster.take(self._cells(points, 0))

    def hits(self, points: Points, shifts: Points) -> NDArray[np.intp]:
        """How many of the points lie near a mark, after each shift. Shifts are in whole cells."""
        steps = (shifts.real * self._side + shifts.imag).astype(np.intp)
        found = self._raster.take(steps[:, None] + self._cells(points, 0), mode="clip")
        return np.asarray(np.count_nonzero(found >= 0, axis=1))

    def _cells(self, points: Points, margin: int) -> NDArray[np.intp]:
        xy = points.view(float) / CELL_M + self._side / 2
        cells = np.minimum(np.maximum(xy, margin), self._side - 1 - margin).astype(np.intp)
        return np.asarray(cells[..., ::2] * self._side + cells[..., 1::2])
