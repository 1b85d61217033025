"""The hazard filter: no forward motion into the blind disc or out of the view. It runs in training too."""

import math

from trundle.controller.learning.actions import FAST, FAST_M_S, SLOW, SLOW_M_S, TURN_ONLY
from trundle.controller.locate.camera.calibration import Point, to_picture
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.controller.locate.camera.view import MARGIN_UNITS, clearance_px


def top_level(eye: Eye) -> int:
    """The highest speed level that is safe on the present heading."""
    margin_px = MARGIN_UNITS * eye.fov.unit_px
    slow_px = _clearance_ahead(eye, SLOW_M_S)
    if slow_px < margin_px:
        return SLOW if slow_px > _clearance_ahead(eye, 0.0) else TURN_ONLY
    if _clearance_ahead(eye, 0.6 * FAST_M_S) < margin_px or _clearance_ahead(eye, FAST_M_S) < margin_px:
        return SLOW
    return FAST


def reach(eye: Eye, speed_m_s: float) -> Point:
    """The farthest pixel that the robot might get to before it could be stopped from this speed."""
    estimate = eye.estimate
    # Beyond the predicted stop: a robot twice as late as we think, and a camera that is nearer.
    ahead_m = speed_m_s * (estimate.gap_s + eye.handling.latency_s) * (1.0 + eye.lens.doubt)
    x_m = estimate.x_m + ahead_m * math.cos(estimate.heading_rad)
    return to_picture(eye.fov, eye.lens, x_m, estimate.y_m + ahead_m * math.sin(estimate.heading_rad))


def _clearance_ahead(eye: Eye, speed_m_s: float) -> float:
    x_px, y_px = reach(eye, speed_m_s)
    return clearance_px(eye.fov, x_px, y_px)
