"""A floor plan as a home's map."""

import cmath
import math

import numpy as np
from scipy import ndimage

from trundle.controller.locate.locator import WALL
from trundle.controller.locate.wall_map import MARK_M, MAX_WALLS
from trundle.controller.raster import Points, cells_of, middles, patch_round
from trundle.controller.world import floor_grid
from trundle.controller.world.home import MEMORY_CLEANS, ON_THE_DOCK, Home, PlainPose, Rows
from trundle.controller.world.rooms import RoomFinder
from trundle.controller.world.survey import MARGIN_CELLS, distinct_marks, fits_in_flash
from trundle.hal.errors import BadInput
from trundle.sim.body import RADIUS_M
from trundle.sim.room.floor import CELL_M, SOLID, Floor


def home_of(floor: Floor, docked: PlainPose, width_m: float) -> Home:
    """`docked` is the pose of a robot on its dock, in the floor's frame."""
    turn = cmath.rect(1.0, math.pi - docked[2])

    def in_home_frame(cells: tuple[np.typing.NDArray[np.intp], ...]) -> Points:
        return (middles((cells[0], cells[1]), CELL_M) - complex(*docked[:2])) * turn

    solid = floor.kinds == SOLID
    # From each place where the robot passes close by, the nearest solid cell. So a thin wall has two sides.
    passing = np.nonzero(floor.poses & (floor.distances_m < RADIUS_M + 0.07))
    nearest = ndimage.distance_transform_edt(~solid, return_distances=False, return_indices=True)
    faces_m = in_home_frame((nearest[0][passing], nearest[1][passing]))
    arrows = np.exp(1j * np.angle(faces_m - in_home_frame(passing)))
    places = faces_m - CELL_M / 2 * arrows
    kept = distinct_marks(places, arrows, WALL)
    swept_m = in_home_frame(np.nonzero(floor.beyond_m <= width_m / 2 - CELL_M))
    patch = patch_round(swept_m, floor_grid.CELL_M, MARGIN_CELLS, np.uint8)
    if len(kept) > MAX_WALLS * 3 // 4 or not fits_in_flash(patch):
        side_m, walls_m = floor_grid.SPAN_CELLS * floor_grid.CELL_M, MAX_WALLS * 3 // 4 * MARK_M
        raise BadInput(
            f"is too large: a home has at most {side_m:.0f} m a side, and {walls_m:.0f} m of walls. Crop it"
        )
    patch.put(cells_of(swept_m, floor_grid.CELL_M), MEMORY_CLEANS)
    finder = RoomFinder(patch, places[kept])
    while (rooms := finder.advance()) is None:
        pass
    walls = Rows(
        places[kept], arrows[kept], np.full(len(kept), WALL, np.uint8), np.zeros(len(kept), np.int16)
    )
    return Home(walls, patch, rooms, ON_THE_DOCK, float(np.angle(np.sum(walls.arrows**4)) / 4), 0, {})
