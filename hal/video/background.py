"""Makes the background that a frame carries now and then."""

import cv2
import numpy as np

from trundle.hal.background import BACKGROUND_PX
from trundle.hal.video.finder import Picture

CONTRAST, NOISE = 0.04, 1.5  # a share of the surroundings' brightness, and grey levels


def background_of(picture: Picture) -> bytes:
    """The dark side of each edge, which stays where it is in any light."""
    step = max(1, picture.shape[1] // (4 * BACKGROUND_PX[0]))
    small = cv2.resize(picture[::step, ::step], BACKGROUND_PX, interpolation=cv2.INTER_AREA)
    grey = cv2.GaussianBlur(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32), (3, 3), 0.7)
    return np.packbits(grey < (1 - CONTRAST) * cv2.blur(grey, (7, 7)) - NOISE).tobytes()
