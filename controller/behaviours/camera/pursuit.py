"""The hand-written baseline. It gets the table's pose, route and hazard filter, and any speed."""

import math

from trundle.controller.geometry import clip
from trundle.controller.learning.actions import FAST_M_S, FAST_RAD_S, LEVEL_M_S

# The best of a grid search in the reference world.
TURN_GAIN_PER_S = 10.0
DRIVE_WITHIN_RAD = 1.45


def pursue(bearing_rad: float, remaining_m: float, top_level: int) -> tuple[float, float]:
    """Speed and turn rate: face the way, and go as fast as still lets the arc reach the target."""
    turn_rad_s = clip(TURN_GAIN_PER_S * bearing_rad, -FAST_RAD_S, FAST_RAD_S)
    if abs(bearing_rad) > DRIVE_WITHIN_RAD:
        return 0.0, turn_rad_s
    arc_m_s = FAST_RAD_S * remaining_m / (2.0 * abs(math.sin(bearing_rad)) + 1e-9)
    return min(FAST_M_S, LEVEL_M_S[top_level], arc_m_s), turn_rad_s
