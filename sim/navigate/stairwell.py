"""A stairwell on a floor that a camera sees, and what a Roomba's cliff sensors and wheels make of it."""

import cmath
from typing import NamedTuple

from trundle.hal.interfaces import Surroundings
from trundle.sim.body import Body

# Ahead and to the left of the middle, from the drawing in iRobot's specification.
CLIFF_SENSORS_M = (0.07 + 0.14j, 0.15 + 0.04j, 0.15 - 0.04j, 0.07 - 0.14j)
WHEELS_M = (0.1175j, -0.1175j)


class Stairwell(NamedTuple):
    """A wedge without a floor. Points are x + iy."""

    tip_m: complex
    facing_rad: float  # from its tip into it
    width_rad: float  # pi for a straight edge, and half of that for a corner

    def feel(self, body: Body) -> Surroundings:
        return Surroundings(cliffs=tuple(self._is_under(body, it) for it in CLIFF_SENSORS_M))

    def has_dropped(self, body: Body) -> bool:
        return any(self._is_under(body, it) for it in WHEELS_M)

    def holds(self, point_m: complex) -> bool:
        off_rad = cmath.phase((point_m - self.tip_m) * cmath.rect(1.0, -self.facing_rad))
        return abs(off_rad) < self.width_rad / 2

    def _is_under(self, body: Body, part_m: complex) -> bool:
        return self.holds(complex(body.x_m, body.y_m) + part_m * cmath.rect(1.0, body.heading_rad))
