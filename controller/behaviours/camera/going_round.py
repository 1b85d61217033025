"""After something has stopped the robot: a barrier in front of it, and another try at the same target."""

import cmath
import math

from trundle.controller.failure import Code, Failure
from trundle.controller.locate.camera.calibration import heading_on_floor, to_floor, to_picture
from trundle.controller.reflex.contact import Contact
from trundle.controller.world.camera.barriers import with_barrier
from trundle.controller.world.camera.site import Site
from trundle.hal.interfaces import Sighting

RADIUS_M = 0.3  # smaller ones take more touches to outline a box, and larger ones close gaps
MOST_TOUCHES, MOST_ON_ONE_SPOT = 16, 5
SAME_SPOT_UNITS = 6.0


class GoingRound:
    """Made anew for each target."""

    def __init__(self) -> None:
        self._touches: list[Sighting] = []
        self._bearing_rad: float | None = None  # of the last touch, until it is in the table

    @property
    def undecided(self) -> bool:
        return self._bearing_rad is not None

    def may_try_again(self, site: Site, sighting: Sighting, bearing_rad: float) -> bool:
        self._touches.append(sighting)
        self._bearing_rad = bearing_rad
        here = sum(self._is_at(site, it, sighting) for it in self._touches)
        return len(self._touches) <= MOST_TOUCHES and here <= MOST_ON_ONE_SPOT

    def mark(self, site: Site, sighting: Sighting | None) -> bool:
        """Once the picture is known to be live. A robot that turns out to be elsewhere was never stopped."""
        bearing_rad, self._bearing_rad = self._bearing_rad, None
        if bearing_rad is None or sighting is None or not self._is_at(site, self._touches[-1], sighting):
            return False
        put_barrier(site, self._touches[-1], bearing_rad)
        return True

    def _is_at(self, site: Site, one: Sighting, other: Sighting) -> bool:
        return math.dist(one[:2], other[:2]) < SAME_SPOT_UNITS * site.eye.fov.unit_px


def put_barrier(site: Site, touch: Sighting, bearing_rad: float) -> None:
    view, lens, handling, _ = site.eye
    way_rad = heading_on_floor(view, lens, *touch) - handling.marker_rad + bearing_rad
    middle_m = complex(*to_floor(view, lens, *touch[:2])) + cmath.rect(RADIUS_M, way_rad)
    middle_px = to_picture(view, lens, middle_m.real, middle_m.imag)
    site.barriers = with_barrier(site.barriers, (*middle_px, math.dist(middle_px, touch[:2])))


def is_passable(failure: Failure, contact: Contact) -> bool:
    """A cliff or a virtual wall is not felt along."""
    return failure.code in (Code.OBSTACLE, Code.STUCK) and not contact.hazard
