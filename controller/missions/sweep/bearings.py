"""Whether the robot is where it believes, on the home's map."""

from collections import deque

import numpy as np

from trundle.controller.locate.localiser import Localiser
from trundle.controller.raster import Patch, Points, cells_of, grown
from trundle.controller.world.floor_grid import CELL_M
from trundle.controller.world.home import Home

WINDOW, PROOF = 30, 0.5  # keyframes with a wall in them, and the share of the first ones that must fit
LOST_SHARE = 0.7
FEWEST_POINTS = 3
MOST_MOVED = 0.25  # of the walls that a clean meets on mapped floor, which may be new


class Bearings:
    """A wall that fits speaks for the pose, and one on the map's open floor against it."""

    def __init__(self, home: Home) -> None:
        self.proven = self.lost = False
        self._open = Patch(*home.floor[:2], ~grown(home.floor.cells == 0, 2))
        self._mapped = Patch(*home.floor[:2], grown(home.floor.cells > 0, 2))
        self._fitted: list[bool] = []
        self._against: deque[bool] = deque(maxlen=WINDOW)

    def weigh(self, localiser: Localiser) -> None:
        places = localiser.keyframe.placed(localiser.keyframe.points)
        if len(places) < FEWEST_POINTS:
            return
        if not self.proven:
            self._fitted.append(localiser.matching.known)
            self.proven = sum(self._fitted) > WINDOW * PROOF
            self.lost = len(self._fitted) - sum(self._fitted) > WINDOW * (1 - PROOF)
        elif localiser.matching.known or np.mean(self._open.at(cells_of(places, CELL_M))) > 0.5:
            self._against.append(not localiser.matching.known)
            self.lost = sum(self._against) > WINDOW * LOST_SHARE

    def vouches_for(self, new_walls: Points, met_again: int) -> bool:
        """That a whole clean was of this home. Any corner fits the first of another."""
        moved = int(np.count_nonzero(self._mapped.at(cells_of(new_walls, CELL_M))))
        return self.proven and moved <= MOST_MOVED * (moved + met_again)
