"""Where a sweeper must not go: no-go zones, and places where it got stuck."""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from trundle.controller.raster import Patch, Points, middles, patch_round
from trundle.controller.world.floor_grid import CELL_M, FENCE_M
from trundle.controller.world.home import Place, PlainPose
from trundle.hal.errors import BadInput

ZONES_KEY = "no_go"
APPROACH_M = 0.5  # in front of the dock, from where a robot docks itself
MOST_CORNERS = 64  # of all zones together
STUCK_M = 0.1  # the radius of a place where it got stuck

Zone = Sequence[tuple[float, float]]


def stored_zones(site: dict[str, Any]) -> Sequence[Zone]:
    try:
        return [it for it in msgspec.convert(site.get(ZONES_KEY, []), list[list[Place]]) if it]
    except ValueError as error:  # to go on without them would be to drive into them
        raise BadInput("The stored no-go zones cannot be read. Run trundle home forget.") from error


def check_zones(zones: Sequence[Zone], dock: PlainPose, radius_m: float) -> None:
    if sum(map(len, zones)) > MOST_CORNERS:
        raise BadInput(f"No-go zones may have {MOST_CORNERS} corners in all. Draw simpler shapes.")
    approach = complex(*dock[:2]) - np.linspace(0, APPROACH_M, 6) * cmath.rect(1.0, dock[2])
    for number, zone in enumerate(zones, 1):
        if room_m(zone, approach).min() < radius_m:
            raise BadInput(f"No-go zone {number} covers the dock, or the floor in front of it. Move it.")


def room_m(zone: Zone, points: Points) -> NDArray[np.float64]:
    """How far each point is from the zone. Inside it, that is negative."""
    corners, nearest_m, turned_rad = (
        [complex(*it) for it in zone],
        np.full(points.shape, np.inf),
        np.zeros(points.shape),
    )
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        along = np.clip(((points - start) / (end - start or 1e-9)).real, 0.0, 1.0)
        nearest_m = np.minimum(nearest_m, np.abs(points - start - along * (end - start)))
        turned_rad += np.angle((end - points) * (start - points).conj())
    return np.where(np.abs(turned_rad) > math.pi, -nearest_m, nearest_m)


def zone_fence(zone: Zone, radius_m: float = 0.0) -> Patch:
    """A part of the grid's `fence_m`."""
    patch = patch_round(
        np.array([complex(*it) for it in zone]), CELL_M, math.ceil((FENCE_M + radius_m) / CELL_M)
    )
    near_m = FENCE_M + radius_m - room_m(zone, middles(patch.indices(), CELL_M))
    return patch._replace(cells=np.maximum(0.0, near_m).astype(np.float32))
