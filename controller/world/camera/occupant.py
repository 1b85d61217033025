"""A robot or a tagged obstacle on a shared floor, and everywhere that it could be.

Points are complex numbers. Those in pixels are what is known, and those in metres follow the lens.
"""

import math
from collections.abc import Iterable

from trundle.controller.locate.camera.calibration import Calibration, to_floor
from trundle.controller.locate.camera.view import View
from trundle.hal.interfaces import Sighting

CLEARANCE_M = 0.05  # between two bodies: several times the error of two poses
POSITION_GAIN, SPEED_GAIN = 0.5, 0.15  # of an alpha-beta filter
JUMP_UNITS, STILL_UNITS_S = 20.0, 5.0
LEAD_S = 1.0  # for which whatever we do not drive is taken to keep its course
HIDDEN_S, HIDDEN_M = 0.4, 0.05
FORESEEN_M = 0.06  # of driving, between two sightings
PIECE_M = 0.15


class Occupant:
    def __init__(self, name: str, radius_m: float) -> None:
        self.name, self.radius_m = name, radius_m
        self.at_px: complex | None = None  # None: never seen, or off the floor
        self.velocity_px_s = 0j
        self.seen_s = self.changed_s = -math.inf
        self.at_m = self.velocity_m_s = 0j
        self.sweep_m: list[complex] = []  # its middle, from where it was seen to where it could stop
        self.spread_m = 0.0  # how far from there it may have got unseen
        self.sighting: Sighting | None = None
        self._unseen_m = 0.0

    def see(self, now_s: float, sighting: Sighting, unit_px: float) -> None:
        seen_px, gap_s = complex(sighting.x_px, sighting.y_px), now_s - self.seen_s
        if self.at_px is None or gap_s > HIDDEN_S or abs(seen_px - self.at_px) > JUMP_UNITS * unit_px:
            self.at_px, self.velocity_px_s = seen_px, 0j
        elif gap_s > 0.0:
            surprise_px = seen_px - self.at_px - self.velocity_px_s * gap_s
            self.at_px = seen_px - (1.0 - POSITION_GAIN) * surprise_px
            self.velocity_px_s += SPEED_GAIN * surprise_px / max(gap_s, 0.05)
        if sighting != self.sighting:  # a frozen picture shows nothing of where it has got to
            self.changed_s, self._unseen_m = now_s, 0.0
        self.sighting, self.seen_s = sighting, now_s

    def is_hidden(self, now_s: float) -> bool:
        return now_s - self.seen_s > HIDDEN_S

    def may_have_gone(self, now_s: float, travel_m: float) -> None:
        """Called on every tick, with the most that it can have moved since the last."""
        self._unseen_m += travel_m
        self.spread_m = max(0.0, self._unseen_m - FORESEEN_M) + HIDDEN_M * self.is_hidden(now_s)

    def place(self, view: View, lens: Calibration) -> None:
        """On that floor, as something that keeps its course."""
        if self.at_px is None:
            return
        self.at_m, self.velocity_m_s = complex(*to_floor(view, lens, self.at_px.real, self.at_px.imag)), 0j
        if abs(self.velocity_px_s) > STILL_UNITS_S * view.unit_px:
            soon_px = self.at_px + 0.1 * self.velocity_px_s
            self.velocity_m_s = (complex(*to_floor(view, lens, soon_px.real, soon_px.imag)) - self.at_m) / 0.1
        self.sweep_to(self.at_m + LEAD_S * self.velocity_m_s)

    def sweep_to(self, end_m: complex) -> None:
        pieces = min(12, math.ceil(abs(end_m - self.at_m) / PIECE_M))
        self.sweep_m = [end_m, *(self.at_m + (end_m - self.at_m) * it / pieces for it in range(pieces))]

    def leave(self) -> None:
        self.at_px, self.sweep_m, self.sighting = None, [], None


def run_before(offset_m: complex, way: complex, apart_m: float) -> float:
    """How far one can go that way before coming so near a point. From nearer, one may only leave."""
    offset_m *= way.conjugate()
    if offset_m.real <= 0.0 or abs(offset_m.imag) >= apart_m:
        return math.inf
    return max(0.0, offset_m.real - math.sqrt(apart_m * apart_m - offset_m.imag * offset_m.imag))


def names_of(occupants: Iterable[Occupant]) -> str:
    return " and ".join(it.name for it in occupants)
