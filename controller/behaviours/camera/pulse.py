"""One test pulse: stand, move briefly, stand again, and report what the camera saw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from trundle.controller.geometry import wrap
from trundle.hal.interfaces import STOP, Drive, Sighting

LOOK_S = 0.35  # sightings of a standing robot are averaged over this long
SHORTEST_REST_S, LONGEST_REST_S = 0.8, 2.5
STILL_RAD, STILL_UNITS = 0.1, 1.0  # between the two halves of a look


class Effect(NamedTuple):
    before: Sighting
    after: Sighting  # its heading counts on from `before`, without wrapping
    wheels_m: tuple[float, float] | None
    latency_s: float  # from the middle of the pulse until half of its turn was seen

    @property
    def turned_rad(self) -> float:
        return self.after.heading_rad - self.before.heading_rad


class Pulse:
    def __init__(
        self, drive: Drive, duration_s: float, unit_px: float, before: Sighting | None = None
    ) -> None:
        """`before` is where the robot stands, if that has just been measured."""
        self.drive, self.duration_s = drive, duration_s
        self._unit_px = unit_px
        self._before = before
        self._seen: list[tuple[float, Sighting]] = []
        self._began_s: float | None = None
        self._wheels_m: tuple[float, float] | None = None

    def command(self, now_s: float) -> Drive:
        driving = self._began_s is not None and now_s - self._began_s < self.duration_s - 1e-6
        return self.drive if driving else STOP

    def see(self, now_s: float, sighting: Sighting, wheels_m: tuple[float, float] | None) -> Effect | None:
        """The effect, once the robot has come to rest."""
        last = self._seen[-1][1] if self._seen else self._before or sighting
        heading_rad = last.heading_rad + wrap(sighting.heading_rad - last.heading_rad)
        self._seen.append((now_s, sighting._replace(heading_rad=heading_rad)))
        if self._before is None or self._began_s is None:
            self._before = self._before or self._at_rest(now_s, self._seen[0][0] - SHORTEST_REST_S + LOOK_S)
            if self._before:
                self._began_s, self._wheels_m = now_s, wheels_m
            return None
        after = self._at_rest(now_s, self._began_s + self.duration_s)
        if after is None:
            return None
        rolled_m = None
        if wheels_m and self._wheels_m:
            rolled_m = wheels_m[0] - self._wheels_m[0], wheels_m[1] - self._wheels_m[1]
        return Effect(
            self._before,
            after,
            rolled_m,
            self._half_turned_s(self._before, after) - self._began_s - self.duration_s / 2,
        )

    def _at_rest(self, now_s: float, stopped_s: float) -> Sighting | None:
        look = [sighting for time_s, sighting in self._seen if now_s - time_s <= LOOK_S]
        if now_s - stopped_s < SHORTEST_REST_S or len(look) < 2:
            return None
        early, late = _mean(look[: len(look) // 2]), _mean(look[len(look) // 2 :])
        still = math.dist(early[:2], late[:2]) < STILL_UNITS * self._unit_px
        still = still and abs(early.heading_rad - late.heading_rad) < STILL_RAD
        return _mean(look) if still or now_s - stopped_s > LONGEST_REST_S else None

    def _half_turned_s(self, before: Sighting, after: Sighting) -> float:
        """Counting the sightings short of halfway is steadier, under noise, than finding the first beyond."""
        half_rad = (before.heading_rad + after.heading_rad) / 2
        turned_rad = after.heading_rad - before.heading_rad
        short = sum((seen.heading_rad - half_rad) * turned_rad < 0 for _, seen in self._seen)
        last = len(self._seen) - 1
        return (self._seen[max(0, short - 1)][0] + self._seen[min(last, short)][0]) / 2


def _mean(sightings: Sequence[Sighting]) -> Sighting:
    return Sighting(*(math.fsum(column) / len(column) for column in zip(*sightings, strict=True)))
