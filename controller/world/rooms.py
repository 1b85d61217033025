"""Dividing a floor into rooms at its doors, by a watershed on each cell's distance from the walls.

It does a little on each tick. Furniture that stands free is floor for this, so that it makes no doors.
"""

import numpy as np

from trundle.controller.raster import Patch, Points, cells_of, discs, flood_step, grown, rim_of
from trundle.controller.world.floor_grid import CELL_M
from trundle.controller.world.home import MAX_ROOMS

DOOR_CELLS = 5  # half of the widest door, less what the brush cannot reach
WIDER_CELLS = 2  # than its door, a room is on each side
LEAST_ROOM_M2 = 2.0
WALL_M = 0.13
CELLS_AT_ONCE = 150


class RoomFinder:
    def __init__(self, floor: Patch, walls: Points) -> None:
        self._floor, self._is_floor = floor, floor.cells > 0
        # The floor on the two sides of a thin wall may have run together.
        x, y = discs(walls[floor.at(cells_of(walls, CELL_M)) > 0], WALL_M, CELL_M)
        self._open = self._is_floor.copy()
        self._open[x - floor.west, y - floor.south] = False
        self._outside = rim_of(floor)
        self._flooded = False
        self._depths = np.zeros(floor.cells.shape, np.int16)
        self._order = np.zeros(0, np.intp)  # the deepest cell first
        self._basins = np.zeros(floor.cells.size, np.int32)
        self._merged, self._peaks, self._sizes = [0], [0], [0]  # by basin
        self._doors: dict[tuple[int, int], int] = {}  # the depth of the widest, between two basins

    def advance(self) -> Patch | None:
        """The rooms, once they are found. They are numbered by their distance from the dock."""
        if not self._flooded:
            wider = flood_step(self._outside, ~self._open)
            self._flooded, self._outside = bool((wider == self._outside).all()), wider
        elif not self._outside.all():
            self._depths += ~self._outside
            self._outside = grown(self._outside) if self._depths.max() % 2 else _square(self._outside)
            if self._outside.all():
                self._order = np.argsort(-self._depths, axis=None, kind="stable")[
                    : np.count_nonzero(self._depths)
                ]
        elif len(self._order):
            for cell in self._order[:CELLS_AT_ONCE].tolist():
                self._join(cell)
            self._order = self._order[CELLS_AT_ONCE:]
        else:
            return self._rooms()
        return None

    def _root(self, basin: int) -> int:
        while self._merged[basin] != basin:
            self._merged[basin] = self._merged[self._merged[basin]]
            basin = self._merged[basin]
        return basin

    def _merge(self, into: int, basin: int) -> None:
        self._merged[basin], self._peaks[into] = into, max(self._peaks[into], self._peaks[basin])
        self._sizes[into] += self._sizes[basin]

    def _join(self, cell: int) -> None:
        high, depths, basins = len(self._depths[0]), self._depths.ravel(), self._basins
        depth = int(depths[cell])
        beside = sorted(
            (-int(depths[it]), self._root(int(basins[it])))
            for it in (cell - high, cell - 1, cell + 1, cell + high)
            if basins[it]
        )
        if not beside:
            beside = [(0, len(self._merged))]
            self._merged.append(len(self._merged))
            self._peaks.append(depth)
            self._sizes.append(0)
        own = basins[cell] = beside[0][1]
        self._sizes[own] += 1
        for other in {it for _, it in beside} - {own}:
            if depth > DOOR_CELLS or min(self._peaks[own], self._peaks[other]) < depth + WIDER_CELLS:
                self._merge(own, other)
            else:
                self._doors.setdefault((own, other), depth)

    def _rooms(self) -> Patch:
        for pair in self._doors:  # the widest first
            one, other = map(self._root, pair)
            if one != other and min(self._sizes[one], self._sizes[other]) * CELL_M**2 < LEAST_ROOM_M2:
                self._merge(one, other)
        roots = np.array([self._root(it) for it in range(len(self._merged))])
        basins = roots[self._basins].reshape(self._is_floor.shape) * self._is_floor
        x, y = self._floor.indices()
        nearest = np.full(len(roots), np.inf)
        np.minimum.at(nearest, basins, np.hypot(x, y))
        large = np.flatnonzero(np.bincount(basins.ravel())[1:] * CELL_M**2 > LEAST_ROOM_M2 / 4) + 1
        chosen, numbers = large[nearest[large].argsort()][:MAX_ROOMS], np.zeros(len(roots), np.uint8)
        numbers[chosen] = np.arange(len(chosen)) + 1
        return self._floor._replace(cells=numbers[basins])


def _square(mask: np.typing.NDArray[np.bool_]) -> np.typing.NDArray[np.bool_]:
    wider = mask | np.roll(mask, 1, 0) | np.roll(mask, -1, 0)
    return np.asarray(wider | np.roll(wider, 1, 1) | np.roll(wider, -1, 1))
