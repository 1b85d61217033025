"""Whether the robot is where it believes, on the home's map."""

from collections import deque

import numpy as np

from trundle.controller.locate.localiser import Localiser
from trundle.controller.raster import Mask, Patch, Points, cells_of, discs, grown, patch_round
from trundle.controller.world.floor_grid import CELL_M
from trundle.controller.world.home import Home

WINDOW, PROOF = 30, 0.5  # keyframes with a wall in them, and the share of the first ones that must fit
SCANS, KNOWN_SHARE, REMEMBERED_SHARE = 3, 0.5, 0.8  # the same for a lidar; and of one scan's points
LOST_SHARE = 0.7
FEWEST_POINTS = 3
MOST_MOVED = 0.25  # of the walls that a clean meets on mapped floor, which may be new
MOST_UNMET, PASSING_M = 0.25, 0.2  # of the stored walls that it passes this closely


class Bearings:
    """A wall that fits speaks for the pose, and one on the map's open floor against it."""

    def __init__(self, home: Home, vouched: bool) -> None:
        self._first_share = KNOWN_SHARE if vouched else REMEMBERED_SHARE
        self.proven = self.lost = False
        self._open = Patch(*home.floor[:2], ~grown(home.floor.cells == 0, 2))
        self._mapped = Patch(*home.floor[:2], grown(home.floor.cells > 0, 2))
        self._fitted: list[bool] = []
        self._against: deque[bool] = deque(maxlen=WINDOW)

    def weigh(self, localiser: Localiser) -> None:
        places, share = localiser.evidence
        window = SCANS if localiser.scanning and not self.proven else WINDOW
        known = share > (KNOWN_SHARE if self.proven else self._first_share)
        if len(places) < FEWEST_POINTS:
            return
        if not self.proven:
            self._fitted.append(known)
            self.proven = sum(self._fitted) > window * PROOF
            self.lost = len(self._fitted) - sum(self._fitted) > window * (1 - PROOF)
        elif known or np.mean(self._open.at(cells_of(places, CELL_M))) > (0.3 if localiser.scanning else 0.5):
            self._against.append(not known)
            self.lost = sum(self._against) > WINDOW * LOST_SHARE

    def vouches_for(self, new: Points, stored: Points, met: Mask, track: Points) -> bool:
        """That a whole clean was of this home. Furniture adds walls, but another home also lacks some."""
        moved = int(np.count_nonzero(self._mapped.at(cells_of(new, CELL_M))))
        if not self.proven or moved <= MOST_MOVED * (moved + np.count_nonzero(met)):
            return self.proven
        driven = patch_round(track, CELL_M, 4)
        driven.put(discs(track[::2], PASSING_M, CELL_M), True)
        passed = driven.at(cells_of(stored, CELL_M))
        return bool(np.count_nonzero(passed & ~met) <= MOST_UNMET * np.count_nonzero(passed))
