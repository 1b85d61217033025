"""A robot without encoders has only the camera to go by, so the edge of what that sees is a virtual wall."""

import cmath

from trundle.controller.failure import Code, GaveUp
from trundle.controller.locate.pose import Pose
from trundle.hal.interfaces import Frame, Sighting

BLIND_M, BLIND_S, LIMIT_S = 0.09, 0.2, 20.0
UNSEEN = "The marker is out of view, and the robot has no encoders to go on by. Move it into view."


class InView:
    def __init__(self) -> None:
        self._sighting: Sighting | None = None
        self._seen_at_m, self._unseen_s = 0j, 0.0

    def note(self, frame: Frame, raw: Pose) -> None:
        if frame.sighting and frame.sighting != self._sighting:  # or the picture may be frozen
            self._sighting, self._seen_at_m, self._unseen_s = frame.sighting, complex(raw.x_m, raw.y_m), 0.0

    def is_leaving(self, raw: Pose) -> bool:
        away_m = complex(raw.x_m, raw.y_m) - self._seen_at_m
        outwards = (away_m * cmath.rect(1.0, -raw.heading_rad)).real > -0.5 * abs(away_m)
        return self._unseen_s > BLIND_S and abs(away_m) > BLIND_M and outwards

    def work(self, elapsed_s: float) -> None:
        self._unseen_s += elapsed_s
        if self._unseen_s > LIMIT_S:
            raise GaveUp(Code.CAMERA, UNSEEN)
