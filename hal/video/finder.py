"""What the tracker needs of each kind of marker."""

import math
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from trundle.hal.interfaces import Sighting

Picture = NDArray[Any]  # rows, columns, and 8 bits each of blue, green and red
Floats = NDArray[np.floating[Any]]

WORST_MISFIT = 0.65  # that a new find may have; it is assumed where no edge was probed


class Find(NamedTuple):
    """Something that looks like the marker. Positions count from the middle of the first pixel."""

    centre_px: Floats
    ahead_px: Floats  # from the centre towards the front
    axes_px: Floats  # 2 x 2: its columns are two sides of the marker
    flaw: float = 0.0  # how unlike the marker it is; 1 is barely acceptable
    colours: Floats | None = None  # of the front and rear halves
    drift_px: Floats | float = 0.0  # how far it has been moving in a frame
    misfit: float = WORST_MISFIT  # the share of its edges that are not where a square has them
    tag_id: int | None = None

    @property
    def sighting(self) -> Sighting:
        x_px, y_px = self.centre_px.tolist()
        return Sighting(x_px, y_px, math.atan2(self.ahead_px[1], self.ahead_px[0]))

    @property
    def side_px(self) -> float:
        (a, b), (c, d) = self.axes_px.tolist()
        return math.sqrt(abs(a * d - b * c))

    def sides_from(self, other: "Find") -> float:
        return math.dist(self.centre_px, other.centre_px) / self.side_px


class Finder(Protocol):
    def search(self, picture: Picture, known: Find | None) -> list[Find]:
        """Everything in the whole picture that looks like the marker, which last looked like `known`."""

    def follow(self, picture: Picture, last: Find) -> Find | None:
        """The same thing in a later picture, if it is still near."""

    def why_unseen(self, picture: Picture) -> str:
        """The likely cause and the next step, as sentences."""


def cut_out(picture: Picture, centre_px: Floats, step_px: Floats, size: int, beyond: int = 0) -> Picture:
    """A square patch, whose pixels lie the columns of `step_px` apart. It costs the same in any picture."""
    matrix = np.empty((2, 3))
    matrix[:, :2] = step_px
    matrix[:, 2] = centre_px - step_px.sum(axis=1) * (size - 1) / 2
    return cv2.warpAffine(
        picture,
        matrix,
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(beyond,) * 3,
    )


def shrink(picture: Picture, factor: int) -> Picture:
    """Pixel i of the result is centred on (i + 0.5) * factor - 0.5."""
    if factor == 1:
        return picture
    rows, columns = (max(1, length // factor) for length in picture.shape[:2])
    whole = picture[: rows * factor, : columns * factor]
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
