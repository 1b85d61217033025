"""Knowing when the floor is done. A map that has drifted hides gaps, so it is wiped and swept again."""

from dataclasses import dataclass

from trundle.controller.locate.locator import Locator
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.world.coverage import Coverage
from trundle.controller.world.floor_grid import (
    CELL_M,
    MAX_HAZARDS,
    TILE_M,
    FloorGrid,
    draw_hazard,
    wipe,
    wipe_lanes,
)

LONGEST_PASS = 1.8  # times the ideal path over the tiles that it has been in
LONGEST_WANDER = 3.0  # the same for each pass of LCRS, which has no other idea of being done
LEAST_TRUST, LOST_BUMPS_PER_M = 0.5, 4.0
LARGE_M2, LARGE_TRUST = 150.0, 0.7  # on a larger floor, walls are met too seldom to hold the map together
RECALLS_PER_TICK = 8
PASS_SHARE, DRIFTING_PASS_SHARE = 0.985, 0.88  # what one pass truly sweeps, roughly, as simulated


@dataclass(slots=True)
class Passes:
    planned: int = 1
    longest: float = LONGEST_PASS
    finished: float = 0.0  # a short or a doubtful one counts for less
    tries: int = 0
    largest_m2: float = 0.0  # in any finished pass
    began_m: float = 0.0  # the odometer, when this one began
    contacts: int = 0  # in this one
    recalled: int = 0


def is_overdue(passes: Passes, coverage: Coverage, spec: RobotSpec, driven_m: float) -> bool:
    """Ends a pass that would otherwise go on for ever, such as one in a home larger than the map."""
    ideal_m = (coverage.tiles + 4) * TILE_M * TILE_M / spec.width_m
    return driven_m - passes.began_m > passes.longest * ideal_m


def end_pass(passes: Passes, coverage: Coverage, spec: RobotSpec, locator: Locator, grid: FloorGrid) -> bool:
    """True if the floor is done. If it is not, the map is wiped for the next pass."""
    driven_m = locator.belief.driven_m
    trust = _trust(passes, coverage, driven_m) if spec.drifts else 1.0
    largest_m2 = max(passes.largest_m2, coverage.swept_m2, 0.01)
    # Drift draws floor twice, so only a pass of under half the largest area is taken to have missed some.
    passes.finished *= min(1.0, 2.0 * passes.largest_m2 / largest_m2)
    passes.finished += trust * min(1.0, 2.0 * coverage.swept_m2 / largest_m2)
    passes.largest_m2 = largest_m2
    passes.tries += 1
    if passes.finished > passes.planned - 0.55 or passes.tries >= 2 * passes.planned:
        return True
    if passes.tries % 2 == 1 and trust > 0.96 and not is_overdue(passes, coverage, spec, driven_m):
        wipe_lanes(grid)
    else:
        wipe(grid, locator.pose.x_m, locator.pose.y_m)
        coverage.edges_m2 = 0.0
    coverage.swept_m2, passes.began_m = coverage.edges_m2, driven_m
    passes.recalled, passes.contacts = 0, 0
    return False


def _trust(passes: Passes, coverage: Coverage, driven_m: float) -> float:
    """How far this pass's map can be believed. Every bump throws the wheels' count."""
    bumps_per_m = passes.contacts / max(1.0, driven_m - passes.began_m)
    for_size = max(LARGE_TRUST, LARGE_M2 / max(coverage.swept_m2, LARGE_M2))
    return max(LEAST_TRUST, min(for_size, 1.0 - bumps_per_m / LOST_BUMPS_PER_M))


def recall_hazards(passes: Passes, grid: FloorGrid, radius_m: float) -> bool:
    """Draw the cliffs and virtual walls on the wiped map, a few on each tick. True once all are there."""
    known = min(grid.extent.hazards, MAX_HAZARDS)
    for at in range(passes.recalled, min(known, passes.recalled + RECALLS_PER_TICK)):
        draw_hazard(grid, at, radius_m)
    passes.recalled += RECALLS_PER_TICK
    return passes.recalled >= known


def estimated_coverage(
    passes: Passes, coverage: Coverage, spec: RobotSpec, grid: FloorGrid, done: bool
) -> float:
    """A guess. The robot cannot measure what it has missed, nor know of rooms that it has not found."""
    extent, share = grid.extent, DRIFTING_PASS_SHARE if spec.drifts else PASS_SHARE
    box_m2 = (extent.east - extent.west + 3) * (extent.north - extent.south + 3) * CELL_M * CELL_M
    floor_m2 = passes.largest_m2 or max(0.7 * box_m2, 1.0)
    under_way = 0.0 if done and passes.tries else min(1.0, coverage.swept_m2 / floor_m2)
    return float(1.0 - (1.0 - share) ** passes.finished * (1.0 - share * under_way))
