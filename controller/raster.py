"""Discs, growing and flooding on grids of cells, which are indexed [x, y]. Points are complex: x + iy."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Points = NDArray[np.complex128]
Cells = tuple[NDArray[np.intp], NDArray[np.intp]]


class Patch(NamedTuple):
    """A rectangle of a grid without end."""

    west: int
    south: int
    cells: NDArray[Any]

    def indices(self) -> Cells:
        """Of its columns and of its rows, shaped to index a larger grid."""
        return np.arange(len(self.cells))[:, None] + self.west, np.arange(self.cells.shape[1]) + self.south

    def at(self, cells: Cells) -> NDArray[Any]:
        """Its rim stands for all that lies outside, so that must be blank."""
        wide, high = self.cells.shape
        return np.asarray(
            self.cells[
                np.clip(cells[0] - self.west, 0, wide - 1), np.clip(cells[1] - self.south, 0, high - 1)
            ]
        )

    def put(self, cells: Cells, value: Any) -> None:
        self.cells[cells[0] - self.west, cells[1] - self.south] = value


def patch_round(points: Points, cell_m: float, margin: int, dtype: Any = bool) -> Patch:
    x, y = cells_of(points, cell_m)
    shape = int(np.ptp(x)) + 1 + 2 * margin, int(np.ptp(y)) + 1 + 2 * margin
    return Patch(int(x.min()) - margin, int(y.min()) - margin, np.zeros(shape, dtype))


def rim_of(patch: Patch) -> Mask:
    rim = np.ones(patch.cells.shape, bool)
    rim[1:-1, 1:-1] = False
    return rim


def cells_of(points: Points, cell_m: float) -> Cells:
    return np.floor(points.real / cell_m).astype(np.intp), np.floor(points.imag / cell_m).astype(np.intp)


def middles(cells: Cells, cell_m: float) -> Points:
    return np.asarray((cells[0] + 0.5 + 1j * (cells[1] + 0.5)) * cell_m)


def discs(points: Points, radius_m: float, cell_m: float) -> Cells:
    """The cells whose middles lie that near to any of the points, with repeats."""
    span = np.arange(-math.ceil(radius_m / cell_m - 0.5), math.ceil(radius_m / cell_m - 0.5) + 1)
    x, y = (it[:, None] + span for it in cells_of(points, cell_m))
    across, up = ((it + 0.5) * cell_m - at[:, None] for it, at in ((x, points.real), (y, points.imag)))
    which, i, j = np.nonzero((across**2)[:, :, None] + (up**2)[:, None] <= radius_m**2)
    return x[which, i], y[which, j]


def grown(mask: Mask, cells: int = 1) -> Mask:
    """By turns as a cross and as a square, which is nearly round."""
    for step in range(cells):
        wider = mask.copy()
        wider[1:] |= mask[:-1]
        wider[:-1] |= mask[1:]
        source, mask = wider if step % 2 else mask, wider.copy()
        mask[:, 1:] |= source[:, :-1]
        mask[:, :-1] |= source[:, 1:]
    return mask


def flood_step(wet: Mask, mask: Mask) -> Mask:
    """Spread through the mask along whole columns, and then along whole rows."""
    for _ in range(2):
        runs = np.cumsum(~mask).reshape(mask.shape) + np.arange(len(mask))[:, None]
        reached = np.zeros(runs[-1, -1] + 1, bool)
        reached[runs[wet & mask]] = True
        wet, mask = (reached[runs] & mask).T, mask.T
    return wet


def flooded(wet: Mask, mask: Mask) -> Mask:
    while ((wider := flood_step(wet, mask)) != wet).any():
        wet = wider
    return wet
