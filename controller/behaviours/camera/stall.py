"""Notices a marker that stays put while the robot is told to move.

That is a stuck robot, a frozen stream or a look-alike, and in the last two the robot is driving blind.
"""

import cmath
import math

from trundle.controller.geometry import wrap
from trundle.controller.learning.actions import FAST_M_S, FAST_RAD_S
from trundle.controller.locate.camera.calibration import Point, to_picture
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.controller.world.camera.obstacles import floor_distance_m
from trundle.hal.interfaces import Drive, Sighting

MOVED_UNITS, MOVED_RAD = 3.0, 0.35  # well beyond noise
GRACE_S = 0.4


class StallWatch:
    """Made at a sighting that shows movement."""

    def __init__(self, eye: Eye, anchor: Sighting) -> None:
        self._anchor, estimate = anchor, eye.estimate
        self._told_m = self._told_rad = 0.0
        self._blind_m, self._blind_rad = complex(estimate.x_m, estimate.y_m), estimate.heading_rad
        self._visible_m: float | None = None

    def note_command(self, applied: Drive, elapsed_s: float) -> None:
        self._told_m += applied.speed_m_s * elapsed_s
        self._told_rad += applied.turn_rad_s * elapsed_s
        self._blind_rad += applied.turn_rad_s * elapsed_s
        self._blind_m += cmath.rect(applied.speed_m_s * elapsed_s, self._blind_rad)

    def has_moved(self, unit_px: float, sighting: Sighting) -> bool:
        turned = abs(wrap(sighting.heading_rad - self._anchor.heading_rad)) > MOVED_RAD
        return turned or math.dist(sighting[:2], self._anchor[:2]) > MOVED_UNITS * unit_px

    def blind_px(self, eye: Eye) -> Point | None:
        """Where the robot is if the picture lies, once more was commanded than a live one would hide."""
        if self._told_m <= 3 * self._visible(eye):
            return None
        return to_picture(eye.fov, eye.lens, self._blind_m.real, self._blind_m.imag)

    def overdue(self, eye: Eye) -> bool:
        """Should what was commanded have shown several times over by now?"""
        grace_s = eye.handling.latency_s + GRACE_S
        if abs(self._told_rad) > FAST_RAD_S * grace_s + 10 * MOVED_RAD:  # on deep carpet a tenth may be all
            return True
        return self._told_m > FAST_M_S * grace_s + 3 * self._visible(eye)

    def _visible(self, eye: Eye) -> float:
        if self._visible_m is None:
            here = complex(*self._anchor[:2])
            step = cmath.rect(MOVED_UNITS * eye.fov.unit_px, self._anchor.heading_rad)
            self._visible_m = floor_distance_m(eye, here, here + step)
        return self._visible_m
