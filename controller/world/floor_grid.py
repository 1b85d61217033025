"""The robot's occupancy grid. Its size is fixed, and it wraps round to hold the last 48 m each way."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FINE_M = 0.05  # the swept layer
FINE_WRAP = 1023
CELL_M = 0.1  # the other layers
WRAP = 511
SPAN_CELLS = 480  # what is kept; the rest is a blank margin, so that the two ends never meet
WARY_M = 0.6
FENCE_M = 1.5
TILE_M, TILE_WRAP = 0.8, 255
TRAIL = 16  # points of an edge that are too recent to count as followed

BLANK, SWEPT, UNWANTED = 0, 1, 2  # a cell of `swept`

# The bits of a cell of `ground`.
NEAR = 1  # the body would touch something here
TRACK = 2  # but it has been here
HAZARD = 4  # near a cliff or a virtual wall
DISMISSED = 8  # not worth another try
WARY = 16  # within WARY_M of a hazard
KNOWN = 32  # floor, by the home's map
OCCUPIED = 64  # too near to another robot
CLAIMED = 128  # another robot is about to sweep here

Layer = NDArray[np.uint8]


@dataclass(slots=True)
class Extent:
    """In cells: where the robot has been, as far as the map still holds it."""

    west: int = 0
    east: int = 0
    south: int = 0
    north: int = 0


class FloorGrid(NamedTuple):
    swept: Layer
    ground: Layer
    edged: Layer  # a bit for each of eight directions: an edge that lies that way has been followed
    trail: NDArray[np.float64]  # on its way into `edged`: rows of (x, y, the direction's bit)
    visited: Layer  # coarse tiles, in any pass
    fence_m: NDArray[np.float32]  # how much nearer than FENCE_M the nearest place is where it must not go
    extent: Extent


def new_grid() -> FloorGrid:
    swept = np.zeros((FINE_WRAP + 1, FINE_WRAP + 1), np.uint8)
    ground, edged = np.zeros((2, WRAP + 1, WRAP + 1), np.uint8)
    visited = np.zeros((TILE_WRAP + 1, TILE_WRAP + 1), np.uint8)
    return FloorGrid(
        swept, ground, edged, np.zeros((TRAIL, 3)), visited, np.zeros(ground.shape, np.float32), Extent()
    )


def cell_of(metres: float) -> int:
    return math.floor(metres / CELL_M)


def ground_at(grid: FloorGrid, x_m: float, y_m: float) -> int:
    return int(grid.ground[math.floor(x_m / CELL_M) & WRAP, math.floor(y_m / CELL_M) & WRAP])


def near_hazard(grid: FloorGrid, x_m: float, y_m: float) -> bool:
    return ground_at(grid, x_m, y_m) & WARY != 0


def is_unswept(grid: FloorGrid, x_m: float, y_m: float) -> bool:
    return bool(grid.swept[math.floor(x_m / FINE_M) & FINE_WRAP, math.floor(y_m / FINE_M) & FINE_WRAP] == 0)


def swept_area_m2(grid: FloorGrid) -> float:
    return int(np.count_nonzero(grid.swept == SWEPT)) * FINE_M**2


def sweep_strip(
    layer: Layer, wrap: int, x0: float, y0: float, x1: float, y1: float, radius: float, ink: int
) -> tuple[int, int]:
    """Count the blank cells within `radius` of a line, and ink them. All lengths are in cells.

    Also returns by how many cell sides the blank area's outline grew.
    """
    dx, dy = x1 - x0, y1 - y0
    per_length = 1.0 / max(dx * dx + dy * dy, 1e-12)
    fresh, outline = 0, 0
    rows = range(math.ceil(min(y0, y1) - radius - 0.5), math.floor(max(y0, y1) + radius + 0.5))
    for i in range(math.ceil(min(x0, x1) - radius - 0.5), math.floor(max(x0, x1) + radius + 0.5)):
        column = layer[i & wrap]
        for j in rows:
            if column[j & wrap] == 0:
                x, y = i + 0.5 - x0, j + 0.5 - y0
                along = max(0.0, min(1.0, (x * dx + y * dy) * per_length))
                x, y = x - along * dx, y - along * dy
                if x * x + y * y <= radius * radius:
                    fresh += 1
                    if ink:
                        column[j & wrap] = ink
                        for way in (-1, 1):
                            outline += -1 if layer[(i + way) & wrap, j & wrap] else 1
                            outline += -1 if column[(j + way) & wrap] else 1
    return fresh, outline


def sweep_grid(
    grid: FloorGrid, x0_m: float, y0_m: float, x1_m: float, y1_m: float, width_m: float, ink: int
) -> tuple[float, float]:
    """The fresh area in a strip, and the change in the unswept floor's outline."""
    x0, y0, x1, y1 = x0_m / FINE_M, y0_m / FINE_M, x1_m / FINE_M, y1_m / FINE_M
    fresh, outline = sweep_strip(grid.swept, FINE_WRAP, x0, y0, x1, y1, 0.5 * width_m / FINE_M, ink)
    return fresh * FINE_M * FINE_M, outline * FINE_M


def mark(layer: Layer, x_m: float, y_m: float, radius_m: float, add: int, remove: int) -> None:
    """Change bits in every cell whose centre is in a disc."""
    x, y, radius = x_m / CELL_M - 0.5, y_m / CELL_M - 0.5, radius_m / CELL_M
    for i in range(math.ceil(x - radius), math.floor(x + radius) + 1):
        half = math.sqrt(max(0.0, radius * radius - (i - x) * (i - x)))
        for j in range(math.ceil(y - half), math.floor(y + half) + 1):
            layer[i & WRAP, j & WRAP] = int(layer[i & WRAP, j & WRAP]) & ~remove | add


def lay_track(grid: FloorGrid, x0_m: float, y0_m: float, x1_m: float, y1_m: float) -> None:
    """The robot has moved a cell at most. Its track stays joined side to side, as a search needs."""
    i, j = cell_of(x1_m), cell_of(y1_m)
    keep_in_span(grid, i, j)
    grid.ground[i & WRAP, j & WRAP] |= TRACK
    if i != cell_of(x0_m):
        grid.ground[i & WRAP, cell_of(y0_m) & WRAP] |= TRACK


def add_hazard(grid: FloorGrid, x_m: float, y_m: float, radius_m: float) -> None:
    mark(grid.ground, x_m, y_m, radius_m, NEAR | HAZARD, 0)
    mark(grid.ground, x_m, y_m, WARY_M, WARY, 0)


def fence_room_m(grid: FloorGrid, x_m: float, y_m: float) -> float:
    x, y = x_m / CELL_M - 0.5, y_m / CELL_M - 0.5
    i, j = math.floor(x), math.floor(y)
    x, y, west, east = x - i, y - j, grid.fence_m[i & WRAP], grid.fence_m[(i + 1) & WRAP]
    south = (1.0 - x) * float(west[j & WRAP]) + x * float(east[j & WRAP])
    north = (1.0 - x) * float(west[(j + 1) & WRAP]) + x * float(east[(j + 1) & WRAP])
    return FENCE_M - (1.0 - y) * south - y * north


def keep_in_span(grid: FloorGrid, i: int, j: int) -> None:
    """In a home that is larger than the map, blank the far end just before the robot's end reaches it."""
    extent, margin = grid.extent, (WRAP + 1 - SPAN_CELLS) // 2
    while i > extent.east or i < extent.west:
        way = 1 if i > extent.east else -1
        full = extent.east - extent.west >= SPAN_CELLS
        extent.east += way if way > 0 or full else 0
        extent.west += way if way < 0 or full else 0
        if full:
            line = (extent.east + margin if way > 0 else extent.west - margin) & WRAP
            grid.ground[line, :], grid.edged[line, :], grid.swept[2 * line : 2 * line + 2, :] = 0, 0, 0
    while j > extent.north or j < extent.south:
        way = 1 if j > extent.north else -1
        full = extent.north - extent.south >= SPAN_CELLS
        extent.north += way if way > 0 or full else 0
        extent.south += way if way < 0 or full else 0
        if full:
            line = (extent.north + margin if way > 0 else extent.south - margin) & WRAP
            grid.ground[:, line], grid.edged[:, line], grid.swept[:, 2 * line : 2 * line + 2] = 0, 0, 0
