"""The floor under a camera as a grid, by the lens as it was known at one moment.

A set of cells is a *board*: one large integer with a bit for each cell. Shifting it moves them all at once.
"""

import cmath
import dataclasses
import functools
import math
from collections.abc import Sequence

import numpy as np

from trundle.controller.locate.camera.calibration import (
    Calibration,
    Points,
    all_to_floor,
    to_floor,
    to_picture,
)
from trundle.controller.locate.camera.view import View, clearance_px
from trundle.controller.world.camera.obstacles import Polygon, Spot

HEADINGS, STEP_CELLS = 16, 3
WAYS = [cmath.rect(1.0, math.tau * it / HEADINGS) for it in range(HEADINGS)]
STEPS = [complex(round(STEP_CELLS * it.real), round(STEP_CELLS * it.imag)) for it in WAYS]
MOST_CELLS = 60_000  # a larger floor gets larger cells
GUTTER_M = 0.5  # between rows, so that a robot at one edge does not block the other
WALL_BERTH_M = 0.09  # beyond the body
EDGE_UNITS, THINNEST_CELLS = 4.0, 2.0  # a step could jump a thinner wall
REFIT_SHARE = 0.05


class Lattice:
    def __init__(
        self,
        view: View,
        lens: Calibration,
        keep_outs: Sequence[Polygon],
        spots: Sequence[Spot],
        radius_m: float,
        cell_m: float,
    ) -> None:
        self.view, self.lens, self._spots = view, dataclasses.replace(lens), spots
        rims = (_circle(complex(x, y), radius, view.unit_px) for x, y, radius in spots)
        edges_m = self.all_to_floor(np.concatenate([_view_edges(view), *rims]))
        self._walls_m = self.all_to_floor(_outlines(view, keep_outs))
        low, high = (complex(end(edges_m.real), end(edges_m.imag)) for end in (np.min, np.max))
        size = high - low + GUTTER_M * (1 + 1j)
        self.cell_m = max(cell_m, math.sqrt(size.real * size.imag / MOST_CELLS))
        self._corner_m = low - GUTTER_M / 2 * (1 + 1j)
        self.width, self._height = math.ceil(size.real / self.cell_m), math.ceil(size.imag / self.cell_m)
        self.cells = self.width * self._height
        self.shifts = [int(it.real + it.imag * self.width) for it in STEPS]
        self._berth_m = max(radius_m + WALL_BERTH_M, THINNEST_CELLS * self.cell_m)
        closed = self._grown(edges_m, THINNEST_CELLS) | self._grown(
            self._walls_m, self._berth_m / self.cell_m
        )
        self.open = ((1 << self.cells) - 1) & ~closed

    def to_floor(self, point_px: complex) -> complex:
        return complex(*to_floor(self.view, self.lens, point_px.real, point_px.imag))

    def all_to_floor(self, points_px: Points) -> Points:
        return all_to_floor(self.view, self.lens, points_px)

    def to_picture(self, point_m: complex) -> complex:
        return complex(*to_picture(self.view, self.lens, point_m.real, point_m.imag))

    def cell_of(self, point_m: complex) -> int:
        at = (point_m - self._corner_m) / self.cell_m
        return round(at.real) + round(at.imag) * self.width

    def cells_of(self, points_m: Points) -> list[int]:
        at = np.round((points_m - self._corner_m) / self.cell_m)
        return list((at.real + at.imag * self.width).astype(int).tolist())

    def middle_of(self, cell: int) -> complex:
        return self._corner_m + self.cell_m * complex(cell % self.width, cell // self.width)

    def disc(self, cell: int, radius_m: float) -> int:
        """The board of the cells within that distance of one."""
        board, middle = _disc(min(round(4 * radius_m / self.cell_m), 4 * self.width), self.width)
        return shifted(board, cell - middle) if cell - middle < self.cells else 0

    def nearest_wall(self, point_m: complex) -> complex | None:
        walls_m = self._walls_m
        return complex(walls_m[np.abs(walls_m - point_m).argmin()]) if len(walls_m) else None

    def ways_out(self, start: int) -> int:
        """For a robot that stands nearer to an edge than a route would go: the cells that lead away."""
        board = 1 << start
        if board & self.open:
            return board
        here_m = self.middle_of(start)
        wall_m, edge_px = self._wall_m(here_m), self._edge_px(here_m)
        for step, shift in zip(STEPS, self.shifts, strict=True):
            for count in (0.5, 1, 2):  # the half step shows a wall that a whole one would jump
                there_m = here_m + count * step * self.cell_m
                if self._wall_m(there_m) < min(self._berth_m, wall_m + count * self.cell_m):
                    break
                if self._edge_px(there_m) < min(2 * EDGE_UNITS * self.view.unit_px, edge_px):
                    break
                board |= shifted(1, start + int(count) * shift)
        return board

    def fits(self, lens: Calibration, point_px: complex) -> bool:
        """Whether lengths round that pixel are still about as this lens has them."""
        x, y = point_px.real, point_px.imag
        old, new = (
            [to_floor(self.view, it, x + dx, y + dy) for dx, dy in _CORNER] for it in (self.lens, lens)
        )
        return all(
            abs(math.dist(old[0], old[at]) / math.dist(new[0], new[at]) - 1.0) < REFIT_SHARE for at in (1, 2)
        )

    def _wall_m(self, point_m: complex) -> float:
        wall_m = self.nearest_wall(point_m)
        return math.inf if wall_m is None else abs(wall_m - point_m)

    def _edge_px(self, point_m: complex) -> float:
        at_px = self.to_picture(point_m)
        spots_px = (abs(at_px - complex(x, y)) - radius for x, y, radius in self._spots)
        return min([clearance_px(self.view, at_px.real, at_px.imag), *spots_px])

    def _grown(self, points_m: Points, radius_cells: float) -> int:
        at = np.round((points_m - self._corner_m) / self.cell_m)
        at = at[(at.real >= 0) & (at.real < self.width) & (at.imag >= 0) & (at.imag < self._height)]
        marked = np.zeros((self._height, self.width), bool)
        marked[at.imag.astype(int), at.real.astype(int)] = True
        wide = [int.from_bytes(np.packbits(marked, bitorder="little").tobytes(), "little")]
        for _ in range(int(radius_cells)):
            wide.append(wide[-1] | wide[-1] << 1 | wide[-1] >> 1)
        board = 0
        for row, half in _rows(radius_cells):
            board |= shifted(wide[half], row * self.width)
        return board


_CORNER = ((0, 0), (1, 0), (0, 1))


def shifted(board: int, cells: int) -> int:
    return board << cells if cells >= 0 else board >> -cells


def _rows(radius_cells: float) -> list[tuple[int, int]]:
    """Each row of a disc, and its half width."""
    reach = int(radius_cells)
    return [(row, int(math.sqrt(radius_cells**2 - row * row))) for row in range(-reach, reach + 1)]


@functools.lru_cache(maxsize=128)
def _disc(quarter_cells: int, width: int) -> tuple[int, int]:
    """Its board, and its middle cell."""
    board, middle = 0, quarter_cells // 4 * (width + 1)
    for row, half in _rows(quarter_cells / 4):
        board |= ((2 << 2 * half) - 1) << (middle + row * width - half)
    return board, middle


def _circle(centre_px: complex, radius_px: float, step_px: float) -> Points:
    return np.asarray(centre_px + radius_px * np.exp(1j * np.arange(0.0, math.tau, step_px / radius_px)))


def _view_edges(view: View) -> Points:
    """Its ring, pressed into the picture wherever that cuts it, and the blind disc."""
    centre_px, inset_px = complex(view.centre_x_px, view.centre_y_px), EDGE_UNITS * view.unit_px
    rim = _circle(centre_px, view.outer_px - inset_px, view.unit_px)
    rim = rim.real.clip(inset_px, view.width_px - inset_px) + 1j * rim.imag.clip(
        inset_px, view.height_px - inset_px
    )
    return (
        np.append(rim, _circle(centre_px, view.inner_px + inset_px, view.unit_px)) if view.inner_px else rim
    )


def _outlines(view: View, keep_outs: Sequence[Polygon]) -> Points:
    """Points close together along every edge, as far as it is in view."""
    centre_px, lines = complex(view.centre_x_px, view.centre_y_px), [np.zeros(0, complex)]
    for polygon in keep_outs:
        corners = [complex(*it) for it in polygon]
        for start, end in zip(corners, [*corners[1:], corners[0]], strict=True):
            length_px, way = abs(end - start), cmath.rect(1.0, cmath.phase(end - start))
            abeam_px = ((centre_px - start) / way).real
            first_px, last_px = max(0.0, abeam_px - view.outer_px), min(length_px, abeam_px + view.outer_px)
            lines.append(start + way * np.arange(first_px, last_px, view.unit_px))
    points_px = np.concatenate(lines)
    return np.asarray(points_px[np.abs(points_px - centre_px) <= view.outer_px])
