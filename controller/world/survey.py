"""Making the home's new map, from its old one and one clean."""

import numpy as np
from numpy.typing import ArrayLike

from trundle.controller.locate.joint_filter import Indices
from trundle.controller.locate.locator import SPOT
from trundle.controller.locate.wall_map import MARK_M, MAX_WALLS, SEEN
from trundle.controller.raster import (
    Patch,
    Points,
    cells_of,
    discs,
    flooded,
    grown,
    middles,
    patch_round,
    rim_of,
)
from trundle.controller.world.floor_grid import CELL_M, SPAN_CELLS
from trundle.controller.world.home import MEMORY_CLEANS, Home, Rows

MARGIN_CELLS = 5


def driven_floor(track: Points, width_m: float, home: Home | None) -> Patch:
    """The floor that the brush has been over, on a patch that holds the home's floor too."""
    track = track[np.maximum(np.abs(track.real), np.abs(track.imag)) < SPAN_CELLS * CELL_M]
    corners = (
        middles(home.floor.indices(), CELL_M)[
            [MARGIN_CELLS, -1 - MARGIN_CELLS], [MARGIN_CELLS, -1 - MARGIN_CELLS]
        ]
        if home
        else [0j]
    )
    patch = patch_round(np.append(track, corners), CELL_M, MARGIN_CELLS)
    patch.put(discs(track, max(width_m / 2, 0.075), CELL_M), True)
    gaps_closed = ~grown(~grown(patch.cells))
    return patch._replace(cells=gaps_closed)


def fits_in_flash(driven: Patch) -> bool:
    return int(max(driven.cells.shape)) <= SPAN_CELLS + 2 * MARGIN_CELLS


def surveyed(home: Home | None, walls: Rows, driven: Patch, *, whole: bool) -> tuple[Rows, Patch]:
    """The new walls and floor. After a clean of the `whole` home, what it did not meet is a day older."""
    seen = walls.kinds & SEEN > 0
    driven_through = Patch(*driven[:2], ~grown(~driven.cells)).at(cells_of(walls.places, CELL_M))
    ages = np.where(seen, 0, walls.values + whole)
    kept = seen | (~driven_through & (ages < MEMORY_CLEANS))
    walls = walls._replace(kinds=walls.kinds & np.uint8(SEEN - 1), values=ages).chosen(kept)
    youngest = np.sort(
        walls.values.argsort(kind="stable")[: MAX_WALLS * 3 // 4]
    )  # leaves room for the next clean
    before = home.floor.at(driven.indices()) if home else np.zeros(driven.cells.shape, np.uint8)
    older = np.where(
        grown(driven.cells), before // 2, before - (whole & (before > 0))
    )  # or edges would creep
    return walls.chosen(youngest), driven._replace(
        cells=np.where(driven.cells, MEMORY_CLEANS, older).astype(np.uint8)
    )


def distinct_marks(places: Points, arrows: Points, kinds: ArrayLike) -> Indices:
    """The first for each spot, direction and kind."""
    keys = np.broadcast_arrays(*cells_of(places, MARK_M), np.rint(np.angle(arrows) * 2 / np.pi) % 4, kinds)
    return np.unique(keys, axis=1, return_index=True)[1]


def thinned(walls: Rows) -> Rows:
    """In corners a lidar draws the same wall anew each day. The mark that was met last is kept."""
    order = walls.values.argsort(kind="stable")
    places, arrows, kinds, _ = walls.chosen(order)
    return walls.chosen(np.sort(order[distinct_marks(places, np.where(kinds & SPOT, 1, arrows), kinds)]))


def islands_m2(driven: Patch, edges: Points) -> float:
    """The holes in the driven floor that hold an edge: furniture that stands free, and not missed floor."""
    outside, islands = rim_of(driven), driven._replace(cells=np.zeros(driven.cells.shape, bool))
    islands.put(cells_of(edges[Patch(*driven[:2], ~outside).at(cells_of(edges, CELL_M))], CELL_M), True)
    holes = flooded(islands.cells, ~driven.cells) & ~flooded(outside, ~driven.cells)
    return int(np.count_nonzero(holes)) * CELL_M**2
