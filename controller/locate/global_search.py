"""Finding the robot anywhere on a stored map, from the walls that it has drawn since it was lost.

One of those walls is tried on every stored one, a few on each tick.
"""

import math

import numpy as np

from trundle.controller.locate.joint_filter import Floats, Points
from trundle.controller.raster import cells_of, discs, patch_round

CELL_M, TOLERANCE_M = 0.1, 0.16
POINTS, AT_ONCE = 48, 40
TURNS = np.exp(1j * np.array([-0.16, -0.08, 0.0, 0.08, 0.16]))  # for a facing is only rough
FINE_TURNS = TURNS**0.4
LEAST_FIT, LEAD, FINE_LEAD = 0.8, 0.15, 0.12
ELSEWHERE_M, ELSEWHERE_RAD = 0.8, 0.4


def _octants(facings: Points) -> np.typing.NDArray[np.intp]:
    return np.rint(np.angle(facings) * 4 / math.pi).astype(np.intp) % 8


class GlobalSearch:
    def __init__(
        self, stored: Points, stored_facings: Points, walls: Points, facings: Points, by_lidar: int = 0
    ) -> None:
        """A lidar's walls are truer. Its searches are numbered, so that each tries another wall."""
        self._turns, self._lead = (FINE_TURNS, FINE_LEAD) if by_lidar else (TURNS, LEAD)
        self._stored, self._stored_facings, self.busy = stored, stored_facings, True
        self._bits = patch_round(stored, CELL_M, 4, np.uint8)  # the ways that a wall near each cell may face
        self._undrawn = list(range(8))
        chosen = np.linspace(0, len(walls) - 1, POINTS * (2 if by_lidar else 1)).astype(int)
        key = np.abs(walls - walls.mean()).argsort(kind="stable")[7 * by_lidar % (1 + len(walls) // 2)]
        self._key_m, self._key_facing = complex(walls[key]), complex(facings[key])
        self._offsets, self._facings = walls[chosen] - self._key_m, facings[chosen]
        self._fits: list[Floats] = []

    def advance(self) -> tuple[complex, complex] | None:
        """At the end, if one place fits clearly best: the turn and the shift that lead onto the map."""
        if self._undrawn:
            octant = self._undrawn.pop()
            cells = discs(self._stored[_octants(self._stored_facings) == octant], TOLERANCE_M, CELL_M)
            self._bits.put(cells, self._bits.at(cells) | sum(1 << (octant + it) % 8 for it in (-1, 0, 1)))
            return None
        tried = slice(len(self._fits) * AT_ONCE, (len(self._fits) + 1) * AT_ONCE)
        places, turns = self._guesses(tried)
        if len(places):
            bits = self._bits.at(cells_of(places[..., None] + turns[..., None] * self._offsets, CELL_M))
            self._fits.append(
                (bits >> (_octants(turns)[..., None] + _octants(self._facings)) % 8 & 1).mean(axis=2)
            )
            return None
        self.busy, fits, (places, turns) = False, np.concatenate(self._fits), self._guesses(slice(None))
        best = np.unravel_index(fits.argmax(), fits.shape)
        elsewhere = (np.abs(places - places[best]) > ELSEWHERE_M) | (
            np.abs(turns - turns[best]) > ELSEWHERE_RAD
        )
        if fits[best] < max(LEAST_FIT, fits[elsewhere].max(initial=0.0) + self._lead):
            return None
        return complex(turns[best]), complex(places[best] - turns[best] * self._key_m)

    def _guesses(self, which: slice) -> tuple[Points, Points]:
        turns = self._stored_facings[::2][which, None] / self._key_facing * self._turns
        return np.broadcast_to(self._stored[::2][which, None], turns.shape), turns
