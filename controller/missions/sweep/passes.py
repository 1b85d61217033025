"""Ending a pass that would otherwise go on for ever, such as one in a home larger than the grid."""

from dataclasses import dataclass

from trundle.controller.world.coverage import Coverage
from trundle.controller.world.floor_grid import TILE_M

LONGEST_PASS = 1.8  # times the ideal path over the tiles that it has been in
LONGEST_WANDER = 3.0  # the same for each pass of LCRS, which has no other idea of being done


@dataclass(slots=True)
class Pass:
    longest: float = LONGEST_PASS
    began_m: float = 0.0  # the odometer then


def is_overdue(this: Pass, coverage: Coverage, driven_m: float) -> bool:
    ideal_m = (coverage.tiles + 4) * TILE_M * TILE_M / coverage.width_m
    return driven_m - this.began_m > this.longest * ideal_m
