"""Backing off the dock, and turning round. The pose begins at zero, on the dock."""

import math

from trundle.controller.behaviours.steer import steer
from trundle.controller.locate.pose import Pose
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import RobotSpec

BACK_M, BACK_M_S, LIMIT_S = 0.3, 0.1, 15.0


def undock(spec: RobotSpec, raw: Pose, for_s: float, motion: Motion) -> bool:
    """True once it has."""
    if raw.x_m > -BACK_M and for_s < 1.5 * BACK_M / BACK_M_S:
        motion.speed_m_s, motion.turn_rad_s = -BACK_M_S, 0.0
    elif raw.heading_rad < math.pi - 0.1 and for_s < LIMIT_S:
        steer(motion, spec, math.pi - raw.heading_rad, 0.0)
    else:
        return True
    return False
