"""Drawing the grid afresh, a little on each tick: what the home's map says, and then this clean's track.

The grid is painted where the robot believes itself to be. Once a loop has closed, the track knows better.
"""

import math
from collections.abc import Sequence

import numpy as np

from trundle.controller.locate.locator import CLIFF, EDGE, OPEN
from trundle.controller.locate.locator import HAZARD as HAZARD_MET
from trundle.controller.raster import Cells, Patch, Points, cells_of, discs, grown
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.world.edges import trail_m
from trundle.controller.world.floor_grid import (
    BLANK,
    CELL_M,
    DISMISSED,
    FENCE_M,
    FINE_M,
    FINE_WRAP,
    HAZARD,
    KNOWN,
    NEAR,
    SWEPT,
    TRACK,
    UNWANTED,
    WARY,
    WARY_M,
    WRAP,
    FloorGrid,
    Layer,
    keep_in_span,
)
from trundle.controller.world.home import Home, Rows

ROWS_AT_ONCE = 200
TRACK_M = 0.075  # wide enough that its cells join side to side


class Redrawing:
    def __init__(
        self,
        grid: FloorGrid,
        spec: RobotSpec,
        home: Home | None,
        fences: Sequence[Patch],
        rooms: Sequence[int],
        track: Rows,
        width_m: float,
        axis_rad: float,
        *,
        crossing: bool,
    ) -> None:
        """Only these `rooms` are swept, if any are given. A row of the track is painted if it has a value.

        A robot that is only `crossing` the home will follow no edge, so it needs all the walls.
        """
        self._grid, self._spec, self._home, self._rooms = grid, spec, home, rooms
        self._track, self._width_m, self._axis_rad = track, width_m, axis_rad
        self._fences, self._wiped, self._crossing = list(fences), False, crossing
        self._walls = home.walls if home else track.chosen(slice(0))

    def advance(self) -> bool:
        """True once it is done."""
        if not self._wiped:
            self._wipe()
        elif self._fences:
            self._draw_fence(self._fences.pop())
        elif len(self._walls.places):
            self._draw_walls(self._walls.chosen(slice(4 * ROWS_AT_ONCE)))
            self._walls = self._walls.chosen(slice(4 * ROWS_AT_ONCE, None))
        elif len(self._track.places):
            rows = self._track.chosen(slice(ROWS_AT_ONCE))
            draw_track(self._grid, self._spec, rows, self._width_m, self._axis_rad)
            self._track = self._track.chosen(slice(ROWS_AT_ONCE, None))
        else:
            return True
        return False

    def _wipe(self) -> None:
        grid, home, self._wiped = self._grid, self._home, True
        grid.swept[:], grid.edged[:] = UNWANTED if home and self._rooms else BLANK, 0
        grid.ground[:] &= DISMISSED
        if grid.fence_m.any():
            grid.fence_m[:] = 0.0
        if home:
            _add(grid.ground, _cells(home.floor, home.floor.cells > 0), KNOWN)
        if home and self._rooms:
            wanted = np.isin(home.rooms.cells, self._rooms)
            _ink(
                grid.swept,
                _cells(home.rooms, grown(wanted, 3) & ((home.rooms.cells == 0) | grown(wanted))),
                BLANK,
            )

    def _draw_fence(self, fence: Patch) -> None:
        grid, (x, y) = self._grid, fence.indices()
        grid.fence_m[x & WRAP, y & WRAP] = np.maximum(grid.fence_m[x & WRAP, y & WRAP], fence.cells)
        _add(grid.ground, _cells(fence, fence.cells > FENCE_M - self._spec.radius_m), NEAR | HAZARD)
        _ink(grid.swept, _cells(fence, fence.cells > FENCE_M), UNWANTED)

    def _draw_walls(self, walls: Rows) -> None:
        """A clean finds its own edges, since furniture moves. Stairs stay, and other rooms are crossed."""
        _draw_hazards(self._grid, self._spec, walls.places[walls.kinds == CLIFF])
        if self._crossing:
            _add(self._grid.ground, discs(walls.places, self._spec.radius_m + 0.03, CELL_M), NEAR)
        elif self._rooms:
            x, y = cells_of(walls.places - self._spec.radius_m * walls.arrows, FINE_M)
            elsewhere = walls.places[self._grid.swept[x & FINE_WRAP, y & FINE_WRAP] == UNWANTED]
            _add(self._grid.ground, discs(elsewhere, self._spec.radius_m, CELL_M), NEAR)


def draw_track(grid: FloorGrid, spec: RobotSpec, rows: Rows, width_m: float, axis_rad: float) -> None:
    edges = rows.places + rows.arrows
    x, y = discs(rows.places[rows.values > 0], width_m / 2 + 0.004, FINE_M)
    fine = x & FINE_WRAP, y & FINE_WRAP
    grid.swept[fine] = np.maximum(grid.swept[fine], SWEPT)
    _add(grid.ground, track := discs(rows.places, TRACK_M, CELL_M), TRACK)
    for corner in (np.min, np.max):
        keep_in_span(grid, int(corner(track[0])), int(corner(track[1])))
    _add(grid.ground, discs(edges[rows.kinds != OPEN], spec.radius_m + 0.02, CELL_M), NEAR)
    _draw_hazards(grid, spec, edges[rows.kinds == HAZARD_MET])
    followed = rows.chosen(rows.kinds == EDGE)
    octants = np.rint((np.angle(followed.arrows) - axis_rad) * 4 / math.pi).astype(int) & 7
    for octant in set(octants.tolist()):
        _add(grid.edged, discs(followed.places[octants == octant], trail_m(spec), CELL_M), 1 << octant)


def _draw_hazards(grid: FloorGrid, spec: RobotSpec, places: Points) -> None:
    if len(places):
        _add(grid.ground, discs(places, spec.radius_m, CELL_M), NEAR | HAZARD)
        _add(grid.ground, discs(places, WARY_M, CELL_M), WARY)


def _cells(patch: Patch, mask: np.typing.NDArray[np.bool_]) -> Cells:
    x, y = np.nonzero(mask)
    return x + patch.west, y + patch.south


def _add(layer: Layer, cells: Cells, bits: int) -> None:
    layer[cells[0] & WRAP, cells[1] & WRAP] |= bits


def _ink(swept: Layer, cells: Cells, ink: int) -> None:
    swept.reshape(WRAP + 1, 2, WRAP + 1, 2)[cells[0] & WRAP, :, cells[1] & WRAP] = ink
