"""Whether two colours are the marker's inks. The step between them is not enough: two woods have it too."""

import cv2
import numpy as np

from trundle.hal.video.finder import Find, Picture, cut_out
from trundle.hal.video.plate import chroma

PURITY = 0.12  # of chroma: magenta has this much less green than both red and blue, and green this much more
MOST_CAST = np.array([0.6, 0.35])  # that a lamp gives white paper
DARKEST, DARKEST_SHARE = 18, 0.12  # a half's brightest channel: of 255, and of the picture's white


class Light:
    """As the brightest parts of a picture show it."""

    def __init__(self, picture: Picture) -> None:
        step = max(1, picture.shape[1] // 40)
        pixels = picture[::step, ::step].reshape(-1, 1, 3)
        brightest = pixels[np.argsort(pixels.sum(axis=(1, 2)))[-max(1, len(pixels) // 10) :]]
        self._white = float(np.median(brightest.max(axis=2)))
        self._cast = np.median(chroma(brightest), axis=(0, 1)).clip(-MOST_CAST, MOST_CAST)

    def shows_inks(self, picture: Picture, find: Find) -> bool:
        assert find.colours is not None
        halves = (
            cut_out(picture, find.centre_px + way * find.axes_px[:, 0] / 4, find.axes_px / 12, 3)
            for way in (1, -1)
        )
        if min(max(cv2.mean(half)) for half in halves) < max(DARKEST, DARKEST_SHARE * self._white):
            return False
        # The brightest things may be coloured themselves, so the light may also be white.
        return any(
            min(front[0] - abs(front[1]), -rear[0] - abs(rear[1])) > PURITY
            for front, rear in (find.colours, find.colours - self._cast)
        )
