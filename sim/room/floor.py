"""A floor, as a field of distances to the nearest solid thing."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.hal.errors import BadInput
from trundle.sim.body import RADIUS_M

CELL_M = 0.025
CELLS_PER_M = 1 / CELL_M
BORDER = 12  # solid cells all round, so that nothing reads outside the arrays
CLEARANCE_M = RADIUS_M + 0.01  # of a pose that counts as reachable
OPEN, SOLID, STAIRS, BEAM, FORBIDDEN = 0, 1, 2, 3, 4  # a virtual wall's beam, and the floor behind it
UNSWEPT, SWEPT, OUT_OF_REACH = 0, 1, 2


class Floor(NamedTuple):
    """Arrays are indexed [x, y]."""

    kinds: NDArray[np.uint8]
    distances_m: NDArray[np.float64]
    poses: NDArray[np.bool_]  # the largest connected set of places where the robot fits
    beyond_m: NDArray[np.float32]  # how far each cell is from those


def new_floor(kinds: NDArray[np.uint8]) -> Floor:
    from scipy import ndimage

    kinds = np.pad(kinds, BORDER, constant_values=SOLID)
    solid = kinds == SOLID
    outside = ndimage.distance_transform_edt(~solid)
    distances_m = np.where(solid, -0.5, outside - 0.5) * CELL_M
    room = ndimage.distance_transform_edt(kinds == OPEN) if kinds.max() > SOLID else outside
    pieces, count = ndimage.label((room - 0.5) * CELL_M >= CLEARANCE_M)
    if count == 0:
        raise BadInput(f"has no floor that a robot {2 * RADIUS_M:g} m wide fits on")
    poses = pieces == 1 + np.argmax(np.bincount(pieces.ravel())[1:])
    beyond_m = ndimage.distance_transform_edt(~poses) * CELL_M
    return Floor(kinds, distances_m, poses, beyond_m.astype(np.float32))


def unswept(floor: Floor, width_m: float) -> NDArray[np.uint8]:
    return np.where(floor.beyond_m <= width_m / 2 + 1e-6, np.uint8(UNSWEPT), np.uint8(OUT_OF_REACH))


def random_start(floor: Floor, rng: Generator, clear_m: float = 0.0) -> tuple[float, float, float]:
    """Any heading, at a place with that much room round it, or else with the most that there is."""
    clear_m = min(clear_m, floor.distances_m[floor.poses].max())
    places = np.flatnonzero(floor.poses & (floor.distances_m >= clear_m))
    i, j = divmod(int(rng.choice(places)), floor.poses.shape[1])
    return (i + 0.5) * CELL_M, (j + 0.5) * CELL_M, rng.uniform(-math.pi, math.pi)


def kind_at(floor: Floor, x_m: float, y_m: float) -> int:
    return int(floor.kinds[int(x_m * CELLS_PER_M), int(y_m * CELLS_PER_M)])


def distance_m(floor: Floor, x_m: float, y_m: float) -> float:
    x, y, field = x_m * CELLS_PER_M - 0.5, y_m * CELLS_PER_M - 0.5, floor.distances_m
    i, j = int(x), int(y)
    x, y = x - i, y - j
    a, b = float(field[i, j]), float(field[i, j + 1])
    c, d = float(field[i + 1, j]), float(field[i + 1, j + 1])
    return (a + (b - a) * y) * (1.0 - x) + (c + (d - c) * y) * x


def cast(floor: Floor, x_m: float, y_m: float, cos: float, sin: float, from_m: float, to_m: float) -> float:
    """How far along a ray the first solid thing is, or inf."""
    along_m = from_m
    while along_m < to_m:
        free_m = distance_m(floor, x_m + cos * along_m, y_m + sin * along_m)
        if free_m < 0.002:
            return along_m + free_m
        along_m += max(free_m, 0.004)
    return math.inf
