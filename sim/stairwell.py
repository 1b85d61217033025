"""A stairwell of exact shape, and what a Roomba's cliff sensors and wheels make of it."""

import cmath
from typing import NamedTuple

from trundle.sim.body import CLIFF_SENSORS_M, WHEEL_BASE_M, Body


class Stairwell(NamedTuple):
    """A wedge without a floor. Points are x + iy."""

    tip_m: complex
    facing_rad: float  # from its tip into it
    width_rad: float  # pi for a straight edge, and half of that for a corner

    def cliffs(self, body: Body) -> tuple[bool, ...]:
        return tuple(self._is_under(body, complex(*it)) for it in CLIFF_SENSORS_M)

    def has_dropped(self, body: Body) -> bool:
        return any(self._is_under(body, side * WHEEL_BASE_M / 2) for side in (1j, -1j))

    def holds(self, point_m: complex) -> bool:
        off_rad = cmath.phase((point_m - self.tip_m) * cmath.rect(1.0, -self.facing_rad))
        return abs(off_rad) < self.width_rad / 2

    def _is_under(self, body: Body, part_m: complex) -> bool:
        return self.holds(complex(body.x_m, body.y_m) + part_m * cmath.rect(1.0, body.heading_rad))
