"""Random homes, with rooms, doors, slanted furniture and chair legs. And where a dock may stand in any."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.hal.errors import BadInput
from trundle.sim.body import RADIUS_M
from trundle.sim.room.floor import BORDER, CELL_M, OPEN, SOLID, Floor, distance_m, new_floor, random_start

AREAS_M2 = (40.0, 100.0)
LARGEST_ROOM_M2, NARROWEST_M = 22.0, 2.2
WALL_M, DOOR_M, LEG_M = 0.1, 0.8, 0.025
DOCK_DEPTH_M = 0.1  # between a docked robot and the wall
START_CLEARANCE_M = 0.55  # round a robot that has no dock

Box = tuple[complex, complex]  # its lowest corner and its highest


class House(NamedTuple):
    """In the floor's frame."""

    floor: Floor
    rooms: list[Box]
    doors: list[Box]


def random_home(rng: Generator, area_m2: float | None = None) -> House:
    area_m2, shape = area_m2 or rng.uniform(*AREAS_M2), math.sqrt(rng.uniform(1.0, 1.8))
    size_m = math.sqrt(area_m2) * complex(shape, 1 / shape)
    x, y = np.indices((round(size_m.real / CELL_M), round(size_m.imag / CELL_M)))
    cells_m, kinds = (x + 0.5 + 1j * (y + 0.5)) * CELL_M, np.zeros(x.shape, np.uint8)
    rooms: list[Box] = []
    doors: list[Box] = []
    _divide((0j, size_m), min(LARGEST_ROOM_M2, area_m2 / 2.5), rooms, doors, rng)
    kinds[:] = SOLID
    for low, high in (*rooms, *doors):
        near = _window([box := ((low + high) / 2, high - low, 0.0)])
        kinds[near][_inside(cells_m[near], *box)] = OPEN
    doorways_m = np.array([(low + high) / 2 for low, high in doors])
    for room in rooms:
        for piece in _furniture(room, rng):
            near = _window(piece)
            parts = np.any([_inside(cells_m[near], *it) for it in piece], axis=0)
            if np.abs(cells_m[near][parts][:, None] - doorways_m).min(initial=9.0) > 1.0:
                kinds[near][parts] = SOLID
    shift_m = BORDER * CELL_M * (1 + 1j)
    return House(new_floor(kinds), *([(a + shift_m, b + shift_m) for a, b in it] for it in (rooms, doors)))


def starting_pose(floor: Floor, rng: Generator, *, docked: bool) -> tuple[float, float, float]:
    return dock_pose(floor, rng) if docked else random_start(floor, rng, START_CLEARANCE_M)


def dock_pose(floor: Floor, rng: Generator) -> tuple[float, float, float]:
    """Facing a straight stretch of the outer wall, with open floor behind it."""
    from scipy import ndimage

    solid = ndimage.label(floor.kinds == SOLID)[0]
    gap_m = RADIUS_M + DOCK_DEPTH_M
    places = np.argwhere(floor.poses & (np.abs(floor.distances_m - gap_m) < CELL_M / 2))
    for room_m in (0.5, 0.3):
        for i, j in rng.permutation(places)[:2000].tolist():
            at = complex(i + 0.5, j + 0.5) * CELL_M
            slope = sum(
                way * (_free_m(floor, at - 0.1 * way) - _free_m(floor, at + 0.1 * way)) for way in (1, 1j)
            )
            way = cmath.rect(1.0, cmath.phase(slope))
            wall = (at + (gap_m + 0.04) * way) / CELL_M
            beside = all(abs(_free_m(floor, at + side * room_m * way) - gap_m) < 0.05 for side in (1j, -1j))
            behind = all(
                _free_m(floor, at - it * way) > min(room_m, gap_m + it) - 0.03 for it in (0.3, 1.4 * room_m)
            )
            if beside and behind and solid[int(wall.real), int(wall.imag)] == solid[0, 0]:
                return at.real, at.imag, cmath.phase(way)
    raise BadInput("The floor has no wall with room for a dock. Give a larger one.")


def _free_m(floor: Floor, at_m: complex) -> float:
    inside = all(
        1 < it / CELL_M < cells - 1
        for it, cells in zip((at_m.real, at_m.imag), floor.kinds.shape, strict=True)
    )
    return distance_m(floor, at_m.real, at_m.imag) if inside else 0.0


def _divide(box: Box, largest_m2: float, rooms: list[Box], doors: list[Box], rng: Generator) -> None:
    low, size = box[0], box[1] - box[0]
    across, along = (1 + 0j, 1j) if size.real > size.imag else (1j, 1 + 0j)
    long_m, wide_m = max(size.real, size.imag), min(size.real, size.imag)
    if long_m * wide_m > largest_m2 and long_m > 2 * NARROWEST_M + WALL_M:
        for at_m in rng.uniform(NARROWEST_M, long_m - NARROWEST_M - WALL_M, 20).tolist():
            ends = low + at_m * across, low + at_m * across + wide_m * along
            if all(abs((a + b) / 2 - end) > DOOR_M for a, b in doors for end in ends):
                door = ends[0] + rng.uniform(0.15, wide_m - DOOR_M - 0.15) * along
                doors.append((door - CELL_M * across, door + DOOR_M * along + (WALL_M + CELL_M) * across))
                _divide((low, ends[1]), largest_m2, rooms, doors, rng)
                _divide((ends[0] + WALL_M * across, box[1]), largest_m2, rooms, doors, rng)
                return
    rooms.append(box)


def _furniture(room: Box, rng: Generator) -> list[list[tuple[complex, complex, float]]]:
    """Each piece is some rectangles: a middle, two sides and a turn."""
    middle, size = (room[0] + room[1]) / 2, room[1] - room[0]
    pieces = []
    for _ in range(rng.integers(1, 4)):  # against a wall
        way = 1j ** int(rng.integers(4))
        half, sides = size / 2 / way, complex(rng.uniform(0.35, 0.9), rng.uniform(0.6, 1.8))
        at = complex(abs(half.real) - sides.real / 2, abs(half.imag) * rng.uniform(-0.8, 0.8))
        pieces.append([(middle + at * way, sides, cmath.phase(way))])
    for _ in range(round(size.real * size.imag / 9)):
        at = middle + complex(size.real * rng.uniform(-0.35, 0.35), size.imag * rng.uniform(-0.35, 0.35))
        turn_rad = rng.uniform(0, math.pi)
        if rng.random() < 0.5:
            pieces.append([(at, complex(*rng.uniform(0.4, 1.1, 2)), turn_rad)])
        else:  # a chair or a table
            half = complex(*rng.uniform(0.45, 0.7, 2)) if rng.random() < 0.5 else 0.19 + 0.19j
            corners = half, -half, half.conjugate(), -half.conjugate()
            pieces.append([(at + it * cmath.rect(1.0, turn_rad), LEG_M * (1 + 1j), 0.0) for it in corners])
    return pieces


def _window(rectangles: list[tuple[complex, complex, float]]) -> tuple[slice, slice]:
    """The cells that they may touch, so that drawing one takes no longer in a larger home."""
    middles = np.array([(it[0].real, it[0].imag) for it in rectangles]) / CELL_M
    reach = max(abs(it[1]) for it in rectangles) / 2 / CELL_M + 2
    (west, south), (east, north) = np.maximum(0, middles.min(axis=0) - reach), middles.max(axis=0) + reach
    return slice(int(west), int(east)), slice(int(south), int(north))


def _inside(
    cells_m: NDArray[np.complex128], middle_m: complex, sides_m: complex, turn_rad: float
) -> NDArray[np.bool_]:
    off_m = (cells_m - middle_m) * cmath.rect(1.0, -turn_rad)
    return (np.abs(off_m.real) <= sides_m.real / 2) & (np.abs(off_m.imag) <= sides_m.imag / 2)
