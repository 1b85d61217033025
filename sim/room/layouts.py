"""Seeded random rooms, and the room of the LCRS slides."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.sim.room.floor import BEAM, BORDER, CELL_M, FORBIDDEN, SOLID, STAIRS, Floor, new_floor

SIDE_M = 8.7
BOXES = 11
BOX_M = (0.85, 1.7)
BEAM_M = 0.3
SLIDES_SIDE_M = 15.36
_MIDDLE_M = SLIDES_SIDE_M / 2 + BORDER * CELL_M
SLIDES_START = (_MIDDLE_M, _MIDDLE_M, 0.0)
# Estimated from the slides' figure, which is 512 pixels square: x from, x to, y from, y to.
_SLIDES_BOXES = (
    (0, 50, 0, 80),
    (90, 160, 140, 220),
    (180, 250, 100, 180),
    (390, 450, 80, 150),
    (430, 480, 130, 200),
    (300, 350, 210, 310),
    (0, 80, 280, 370),
    (190, 250, 340, 390),
    (430, 512, 350, 430),
    (50, 130, 450, 512),
    (210, 280, 450, 512),
)


def random_room(rng: Generator, side_m: float = SIDE_M, stairs: bool = False, beam: bool = False) -> Floor:
    """A square with boxes in it, which may overlap each other and the walls. A smaller room has fewer."""
    kinds = _empty(side_m)
    scale = min(1.0, side_m / 5.0)
    boxes = [_box(rng, side_m, scale) for _ in range(round(BOXES * (side_m / SIDE_M) ** 2))]
    if beam:
        behind = round(0.1 * side_m / CELL_M)
        kinds[: behind + round(BEAM_M / CELL_M)] = BEAM
        kinds[:behind] = FORBIDDEN
    for box in boxes:
        kinds[box] = SOLID
    if stairs:  # an open well, which can be come at from any side
        kinds[_box(rng, side_m, scale)] = STAIRS
    return new_floor(kinds)


def slides_room() -> Floor:
    kinds = _empty(SLIDES_SIDE_M)
    for box in np.rint(np.array(_SLIDES_BOXES) * len(kinds) / 512).astype(int):
        kinds[box[0] : box[1], box[2] : box[3]] = SOLID
    return new_floor(kinds)


def _empty(side_m: float) -> NDArray[np.uint8]:
    return np.zeros((round(side_m / CELL_M),) * 2, np.uint8)


def _box(rng: Generator, side_m: float, scale: float) -> tuple[slice, ...]:
    sizes_m, centres_m = scale * rng.uniform(*BOX_M, 2), rng.uniform(0.0, side_m, 2)
    return tuple(
        slice(max(0, round((centre - size / 2) / CELL_M)), round((centre + size / 2) / CELL_M))
        for centre, size in zip(centres_m, sizes_m, strict=True)
    )
