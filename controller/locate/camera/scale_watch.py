"""When the robot's travel in the picture has the wrong length, is it the camera that has changed?

A rug, a weak wheel or a tired battery does that too. But a camera that is raised or zoomed also shifts a
marker that stands anywhere but in the middle, the lengths are wrong from then on, and the wheels
show nothing.
"""

import math

from trundle.controller.locate.camera.calibration import Point
from trundle.controller.locate.camera.pose_estimate import Eye

LENGTH_SURPRISE = 1.0  # a running mean, in standard deviations
MIDDLE_UNITS = 5.0
STRETCHES = 10  # within which a change shows, if there was one
WHEELS_AGREE = 0.8, 1.25  # counted over commanded
REFIT_DEVIATION = 0.3  # of log(scale)


class ScaleWatch:
    def __init__(self) -> None:
        self._stretches = 0  # left, for which the camera is under suspicion
        self._surprise = self._told_m = self._counted_m = 0.0

    def suspect(self) -> None:
        self._stretches, self._told_m, self._counted_m = STRETCHES, 0.0, 0.0

    def set_off(self, eye: Eye, at_px: Point) -> None:
        view = eye.fov
        if math.dist(at_px, (view.centre_x_px, view.centre_y_px)) < MIDDLE_UNITS * view.unit_px:
            self.suspect()

    def note_travel(self, told_m: float, counted_m: float) -> None:
        self._told_m, self._counted_m = self._told_m + told_m, self._counted_m + counted_m

    def blames_camera(self, eye: Eye) -> bool:
        """If the lengths are wrong for another reason, the lens model is left to follow them."""
        estimate = eye.estimate
        if estimate.length_surprise != self._surprise:  # another stretch has been measured
            self._stretches, self._surprise = max(0, self._stretches - 1), estimate.length_surprise
        if abs(estimate.length_surprise) <= LENGTH_SURPRISE:
            return False
        low, high = WHEELS_AGREE
        if self._stretches and low * self._told_m <= self._counted_m <= high * self._told_m:
            return True
        if estimate.length_surprise < 0.0:  # faster than it is thought to be, which is the dangerous way
            eye.lens.covariance[0, 0] += REFIT_DEVIATION**2
        estimate.length_surprise = self._surprise = 0.0
        return False
