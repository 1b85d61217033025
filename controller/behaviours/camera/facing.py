"""Turning on the spot to a heading in the picture: look while standing, turn by the difference, look again.

One sighting's heading is off by degrees, and arrives late. The mean of many, at rest, is neither.
"""

import cmath
import math

from trundle.controller.behaviours.camera.journey import MARKER_WAIT_S, UNSEEN, Stalled
from trundle.controller.failure import Code, GaveUp
from trundle.controller.geometry import clip, wrap
from trundle.controller.learning.actions import FAST_RAD_S
from trundle.controller.locate.camera.calibration import heading_on_floor
from trundle.controller.world.camera.site import Site
from trundle.hal.interfaces import STOP, Drive, Sighting

NEAR_RAD, SURE_RAD = math.radians(2.5), math.radians(0.6)  # four standard errors short of 5 degrees
FEWEST_LOOKS, MOST_LOOKS = 10, 60
SETTLE_S = 0.4  # beyond the latency
SHORTEST_TURN_S, SLOWEST_RAD_S = 0.4, 0.3
TELLING_RAD = 0.8  # a marker that does not follow such a turn is held, or its picture frozen
MOST_TURNS = 12


class Facing:
    def __init__(self, site: Site, heading_deg: float) -> None:
        self.done = False
        self.waiting: str | None = None
        self._site, self._wanted_rad = site, math.radians(heading_deg)
        self._gain, self._turns = site.eye.handling.turn_gain, 0
        self._looks: list[complex] = []
        self._last_turn: tuple[float, float] | None = None  # what was left before it, and what was told
        self._rate_rad_s = 0.0
        self._until_s = self._seen_s = -math.inf

    def step(self, now_s: float, sighting: Sighting | None) -> Drive:
        """Raises GaveUp."""
        eye = self._site.eye
        if self._seen_s == -math.inf:  # it may still be rolling
            self._until_s = self._seen_s = now_s
        self._seen_s = now_s if sighting else self._seen_s
        unseen_s = now_s - self._seen_s
        if unseen_s > MARKER_WAIT_S:
            raise GaveUp(Code.CAMERA, UNSEEN)
        self.waiting = "The marker is not in view." if unseen_s > 1.0 else None
        if unseen_s > eye.estimate.gap_s and now_s < self._until_s:
            self._until_s, self._last_turn = now_s, None
        if sighting and now_s > self._until_s + eye.handling.latency_s + SETTLE_S:
            self._look(now_s, sighting)
        return Drive(0.0, self._rate_rad_s, trim=self._site.trim) if now_s < self._until_s else STOP

    def _look(self, now_s: float, sighting: Sighting) -> None:
        self._looks.append(cmath.rect(1.0, sighting.heading_rad))
        count = len(self._looks)
        length, seen_rad = cmath.polar(sum(self._looks) / count)
        doubt_rad = math.sqrt(max(0.0, 2.0 * (1.0 - length)) / count)
        off_rad = abs(wrap(self._wanted_rad - seen_rad))
        plainly_off = count >= FEWEST_LOOKS / 2 and off_rad > NEAR_RAD + 3.0 * doubt_rad
        if plainly_off or count >= MOST_LOOKS or (count >= FEWEST_LOOKS and doubt_rad < SURE_RAD):
            self._looks, self.done = [], off_rad < NEAR_RAD
            if not self.done:
                view, lens = self._site.eye[:2]
                to_rad, from_rad = (
                    heading_on_floor(view, lens, *sighting[:2], it) for it in (self._wanted_rad, seen_rad)
                )
                self._turn(now_s, wrap(to_rad - from_rad))

    def _turn(self, now_s: float, left_rad: float) -> None:
        if self._last_turn:
            before_rad, told_rad = self._last_turn
            gain = (told_rad * self._gain + wrap(before_rad - left_rad - told_rad * self._gain)) / told_rad
            if abs(gain) < 0.05 and abs(told_rad) > TELLING_RAD:
                raise Stalled
            self._gain = clip(gain, self._gain / 2, self._gain * 2)
        self._turns += 1
        if self._turns > MOST_TURNS:
            why = "The robot has arrived, but cannot turn to its heading. Check its wheels and its marker."
            raise GaveUp(Code.STUCK, why)
        told_rad = clip(left_rad / self._gain, -math.tau, math.tau)
        fastest_rad_s = min(FAST_RAD_S, self._site.mounting.limits.turn_rad_s)
        rate_rad_s = min(fastest_rad_s, max(SLOWEST_RAD_S, abs(told_rad) / SHORTEST_TURN_S))
        self._rate_rad_s, self._last_turn = math.copysign(rate_rad_s, told_rad), (left_rad, told_rad)
        self._until_s = now_s + abs(told_rad) / rate_rad_s
