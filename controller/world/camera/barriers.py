"""Places that the robot could not drive into, in a table of fixed size.

Things get moved, so each barrier lapses after some trips, and the robot tries that way again. If the thing
is still there, the barriers round it come back, for longer.
"""

import math
from typing import NamedTuple

from trundle.controller.locate.camera.calibration import Point
from trundle.controller.world.camera.obstacles import Spot

MAX_BARRIERS = 32
FIRST_TRIPS, MOST_TRIPS = 20, 60
NEAR_RADII = 2.5  # between the middles of two barriers round one thing


class Barrier(NamedTuple):
    spot: Spot
    trips_left: int = FIRST_TRIPS  # 0 once it has lapsed
    trips: int = FIRST_TRIPS  # that it was given


def standing(table: list[Barrier], target_px: Point | None = None, berth_px: float = 0.0) -> list[Spot]:
    """Shrunk where they would cover the target, since their outline is only a guess."""
    spots = [it.spot for it in table if it.trips_left]
    if target_px:
        spots = [(x, y, min(radius, math.dist((x, y), target_px) - berth_px)) for x, y, radius in spots]
    return [it for it in spots if it[2] > 0.0]


def with_barrier(table: list[Barrier], spot: Spot) -> list[Barrier]:
    """When the table is full, the one that is nearest to lapsing goes."""
    thing, others = [Barrier(spot)], table
    for found in thing:  # which grows
        near = [it for it in others if math.dist(it.spot[:2], found.spot[:2]) < NEAR_RADII * spot[2]]
        others = [it for it in others if it not in near]
        thing += near
    trips = min(MOST_TRIPS, max(it.trips * (1 if it.trips_left else 2) for it in thing))
    apart = [it.spot for it in thing[1:] if math.dist(it.spot[:2], spot[:2]) > spot[2] / 4]
    renewed = [Barrier(it, trips, trips) for it in (spot, *apart)]
    return [*renewed, *sorted(others, key=lambda it: -it.trips_left)][:MAX_BARRIERS]


def after_trip(table: list[Barrier]) -> list[Barrier]:
    return [it._replace(trips_left=max(0, it.trips_left - 1)) for it in table]


def without_gone(table: list[Barrier], robot_px: Point) -> list[Barrier]:
    """The robot has been seen in the middle of these."""
    return [it for it in table if math.dist(it.spot[:2], robot_px) > it.spot[2] / 3]
