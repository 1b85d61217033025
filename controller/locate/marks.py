"""A list of fixed size, of points that are pinned to anchors and so move with them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trundle.controller.locate.joint_filter import Floats, Indices, Points

Which = slice | Indices | NDArray[np.bool_]


class Marks:
    """Each has a place and an arrow, a kind and a value. What they mean is up to the owner."""

    def __init__(self, capacity: int) -> None:
        self.count = 0
        self.anchors, self.kinds = np.zeros((2, capacity), np.uint8)
        self.values = np.zeros(capacity, np.float32)
        self._places, self._arrows = np.zeros((2, capacity), np.complex64)

    @property
    def full(self) -> bool:
        return self.count == len(self.kinds)

    def add(
        self, poses: Floats, anchor: int, places: Points, arrows: Points, kinds: ArrayLike, values: ArrayLike
    ) -> None:
        """Those that do not all fit are left out."""
        new = slice(self.count, self.count + len(places))
        if new.stop <= len(self.kinds):
            self._pin(poses, anchor, new, places, arrows)
            self.kinds[new], self.values[new], self.count = kinds, values, new.stop

    def where(self, poses: Floats, which: Which | None = None) -> tuple[Points, Points]:
        """Their places and arrows now."""
        which = slice(self.count) if which is None else which
        anchors = self.anchors[which]
        turns = np.exp(1j * poses[:, 2]).take(anchors)
        places = (poses[:, 0] + 1j * poses[:, 1]).take(anchors) + turns * self._places[which]
        return places, turns * self._arrows[which]

    def move_over(self, poses: Floats, old: int, new: int) -> None:
        which = np.flatnonzero(self.anchors[: self.count] == old)
        self._pin(poses, new, which, *self.where(poses, which))

    def move(self, poses: Floats, which: Indices, places: Points, arrows: Points) -> None:
        self._pin(poses, self.anchors[which], which, places, arrows)

    def keep(self, which: Indices) -> None:
        self.count = len(which)
        for column in (self.anchors, self.kinds, self.values, self._places, self._arrows):
            column[: self.count] = column[which]

    def _pin(
        self, poses: Floats, anchor: int | NDArray[np.uint8], which: Which, places: Points, arrows: Points
    ) -> None:
        x_m, y_m, heading_rad = poses[anchor].T
        back = np.exp(-1j * heading_rad)
        self._places[which], self._arrows[which] = (places - x_m - 1j * y_m) * back, arrows * back
        self.anchors[which] = anchor
