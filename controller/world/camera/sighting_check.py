"""Watches the sightings for signs that they are not of our robot, or that the camera has been moved."""

import math

from trundle.controller.command import Limits
from trundle.controller.locate.camera.calibration import Point
from trundle.controller.world.camera.obstacles import floor_distance_m
from trundle.controller.world.camera.site import Site
from trundle.hal.interfaces import Drive, Sighting

JUMP_UNITS = 6.0  # beyond twice what the robot can have driven
BLIND_JUMP_UNITS = 25.0  # between two frames in all, and so also while the scale is unknown
BLIND_JUMP_M = 0.05  # of driving that may explain another such jump
SHORT_GAP_S = 0.3
LASTING_S = 0.5  # a false sighting is gone by then
STANDING_AFTER_S = 2.0
SHIFT_UNITS, STIR_UNITS = 12.0, 3.0
SAME_PX, SAME_RAD = 0.01, 0.001  # a live picture's noise is more


class SightingCheck:
    def __init__(self) -> None:
        self.stirred = False  # since it was last driven, the marker has changed places, if only a little
        self._last: tuple[float, Sighting] | None = None
        self._strange_since_s: float | None = None
        self._drove_s = self._told_s = self._changed_s = -math.inf
        self._told_m = 0.0  # since the picture last changed
        self._stir_px = 0.0

    def note_command(self, site: Site, now_s: float, applied: Drive) -> None:
        if applied.speed_m_s or applied.turn_rad_s or applied.dock:
            self._drove_s, site.parked_px, self._stir_px = now_s, None, 0.0
            self._told_m += (
                math.inf if applied.dock else abs(applied.speed_m_s) * min(now_s - self._told_s, 1.0)
            )
        self._told_s = now_s

    def lose_track(self) -> None:
        """The robot may have been driven anywhere without our hearing of it."""
        self._told_m = math.inf

    def note_live(self, now_s: float) -> None:
        """Something else in the picture has moved."""
        self._changed_s = now_s

    def looks_frozen(self, now_s: float) -> bool:
        """The robot stands, and its sighting has lost the noise of a live picture."""
        return now_s - max(self._drove_s, self._changed_s) > STANDING_AFTER_S

    def believe(self, site: Site, now_s: float, sighting: Sighting) -> tuple[bool, bool]:
        """Whether to use this sighting, and whether the robot has changed places without driving.

        Nothing in one marker tells a carried robot from a turned camera.
        """
        unit_px, point_px = site.eye.fov.unit_px, sighting[:2]
        shift_px = math.dist(site.parked_px, point_px) if site.parked_px else 0.0
        strange = shift_px > SHIFT_UNITS * unit_px
        if self._last and not strange:
            strange = self._has_jumped(
                site, self._last[1][:2], point_px, (self._strange_since_s or now_s) - self._last[0]
            )
        if strange:
            self._strange_since_s = now_s if self._strange_since_s is None else self._strange_since_s
            if now_s - self._strange_since_s < LASTING_S:
                return False, False
            site.parked_px = None
        self._stir_px += 0.3 * (shift_px - self._stir_px)
        self.stirred |= strange or self._stir_px > STIR_UNITS * unit_px
        if not (self._last and is_same(self._last[1], sighting)):
            self._told_m, self._changed_s = 0.0, now_s
        self._last, self._strange_since_s = (now_s, sighting), None
        if site.parked_px is None and site.frozen_at is None and now_s - self._drove_s > STANDING_AFTER_S:
            site.parked_px = point_px
        return True, strange

    def _has_jumped(self, site: Site, from_px: Point, to_px: Point, gap_s: float) -> bool:
        unit_px, moved_px = site.eye.fov.unit_px, math.dist(from_px, to_px)
        if moved_px <= JUMP_UNITS * unit_px:
            return False
        if not site.commissioned:
            return moved_px > BLIND_JUMP_UNITS * unit_px * (1.0 + self._told_m / BLIND_JUMP_M)
        ends = complex(*from_px), complex(*to_px)
        pixel_m = min(floor_distance_m(site.eye, end, end + step) for end in ends for step in (1, 1j))
        # In a longer gap, what had been commanded just before it comes to pass too.
        unseen_s = gap_s if gap_s < SHORT_GAP_S else SHORT_GAP_S + site.eye.handling.latency_s
        reach_px = JUMP_UNITS * unit_px + 2 * Limits.speed_m_s * unseen_s / pixel_m
        if gap_s < SHORT_GAP_S:
            reach_px = min(reach_px, BLIND_JUMP_UNITS * unit_px)
        return moved_px > max(reach_px, reach_px + 2 * (self._told_m - Limits.speed_m_s * unseen_s) / pixel_m)


def is_same(one: Sighting, other: Sighting) -> bool:
    return math.dist(one[:2], other[:2]) <= SAME_PX and abs(one.heading_rad - other.heading_rad) <= SAME_RAD
