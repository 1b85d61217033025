"""A lidar on a simulated floor, with what its beam misses, and people who walk by."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from trundle.controller.raster import Points
from trundle.hal.interfaces import Scan
from trundle.hal.with_lidar import from_the_middle
from trundle.sim.body import Body
from trundle.sim.room.floor import BORDER, CELL_M, CELLS_PER_M, OPEN, SOLID, Floor, new_floor

TURN_S, BEAMS, REACH_M = 0.1, 450, 12.0
NOISE_M, NOISE_SHARE, MISSED = 0.01, 0.003, 0.02
LEG_M, WALKING_M_S = 0.07, 0.8
BEARINGS_RAD = -np.arange(BEAMS) * math.tau / BEAMS


class SimLidar:
    def __init__(self, floor: Floor, rng: Generator, *, troubled: bool = False) -> None:
        """If `troubled`, some furniture is too low to see, some walls are black, and someone walks about."""
        self._rng, self._floor, self._distances_m = rng, floor, floor.distances_m
        self._black = rng.random((16, 16)) < 0.1 * troubled
        self.walker_m: complex | None = None  # only the beam meets it
        self._way, self._now_s = 1 + 0j, 0.0
        self._past: list[tuple[float, float, float, float]] = []
        if troubled:
            self._distances_m = _without_low_things(floor, rng).distances_m
            self.walker_m = complex(*rng.choice(np.argwhere(floor.poses)) * CELL_M)

    def follow(self, body: Body, now_s: float) -> Scan | None:
        """Called as the body moves. Returns each turn as it ends, with that motion in it."""
        if self._past and now_s < self._past[-1][0]:  # a new run, on a clock of its own
            self._past.clear()
        self._past.append((now_s, body.x_m, body.y_m, body.heading_rad))
        if now_s - self._past[0][0] < TURN_S - 1e-6:
            return None
        past, self._past = np.array(self._past), self._past[-1:]
        times_s = np.linspace(now_s - TURN_S, now_s, BEAMS)
        x_m, y_m, heading_rad = (
            np.interp(times_s, past[:, 0], it) for it in (*past.T[1:3], np.unwrap(past[:, 3]))
        )
        scan = Scan(now_s, BEARINGS_RAD, self.ranges_m(x_m + 1j * y_m, heading_rad + BEARINGS_RAD, now_s))
        return from_the_middle(scan, 0j, 0.0)  # as from a driver

    def snapshot(self, body: Body, now_s: float) -> Scan:
        at_m = complex(body.x_m, body.y_m)
        return Scan(now_s, BEARINGS_RAD, self.ranges_m(at_m, body.heading_rad + BEARINGS_RAD, now_s))

    def ranges_m(
        self, from_m: ArrayLike, directions_rad: NDArray[np.float64], now_s: float
    ) -> NDArray[np.float64]:
        ways = np.exp(1j * directions_rad)
        origins = np.broadcast_to(np.asarray(from_m, complex), ways.shape)
        found_m = self._cast(origins, ways)
        hits = origins + ways * np.minimum(found_m, REACH_M)
        found_m[self._black[hits.real.astype(int) % 16, hits.imag.astype(int) % 16]] = math.inf
        for leg_m in self._legs(now_s):
            off_m = (leg_m - origins) / ways
            found_m = np.where(
                (np.abs(off_m.imag) < LEG_M) & (off_m.real > LEG_M),
                np.minimum(found_m, off_m.real - LEG_M),
                found_m,
            )
        noise_m = (NOISE_M + NOISE_SHARE * np.minimum(found_m, REACH_M)) * self._rng.standard_normal(
            len(ways)
        )
        return np.where(
            (found_m > REACH_M) | (self._rng.random(len(ways)) < MISSED), math.inf, found_m + noise_m
        )

    def _cast(self, origins: Points, ways: Points) -> NDArray[np.float64]:
        field, along_m, going = self._distances_m, np.zeros(len(ways)), np.arange(len(ways))
        while len(going):
            at = (origins[going] + ways[going] * along_m[going]) * CELLS_PER_M
            free_m = field.take(
                at.real.astype(np.intp) * field.shape[1] + at.imag.astype(np.intp), mode="clip"
            )
            along_m[going] += np.where(free_m > 0.0, np.maximum(free_m - CELL_M / 2, CELL_M / 2), -CELL_M / 4)
            going = going[(free_m > 0.0) & (along_m[going] <= REACH_M)]
        return along_m

    def _legs(self, now_s: float) -> list[complex]:
        if self.walker_m is None:
            return []
        next_m = self.walker_m + self._way * WALKING_M_S * min(0.3, abs(now_s - self._now_s))
        self._now_s = now_s
        if self._floor.poses[int(next_m.real * CELLS_PER_M), int(next_m.imag * CELLS_PER_M)]:
            self.walker_m = next_m
        else:
            self._way = complex(np.exp(1j * self._rng.uniform(0.0, math.tau)))
        return [self.walker_m + side * self._way for side in (0.1j, -0.1j)]


def _without_low_things(floor: Floor, rng: Generator) -> Floor:
    from scipy import ndimage

    pieces, count = ndimage.label(floor.kinds == SOLID)
    low = rng.random(count + 1) < 0.3
    low[pieces[0, 0]] = False
    return new_floor(np.where(low[pieces], np.uint8(OPEN), floor.kinds)[BORDER:-BORDER, BORDER:-BORDER])
