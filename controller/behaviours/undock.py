"""Backing off the dock, and turning to face the wall beside it, where the map is surest."""

from trundle.controller.behaviours.leg import Leg
from trundle.controller.behaviours.steer import steer
from trundle.controller.locate.locator import Locator
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import RobotSpec

BACK_M, BACK_M_S, LIMIT_S = 0.3, 0.1, 15.0
TURN_RAD = 1.2


def undock(leg: Leg, spec: RobotSpec, locator: Locator, elapsed_s: float, motion: Motion) -> bool:
    """True once it has."""
    leg.spent_s += elapsed_s
    to_turn_rad = leg.began_rad + TURN_RAD - locator.raw.heading_rad
    if locator.belief.driven_m - leg.began_m < BACK_M and leg.spent_s < 1.5 * BACK_M / BACK_M_S:
        motion.speed_m_s, motion.turn_rad_s = -BACK_M_S, 0.0
    elif to_turn_rad > 0.1 and leg.spent_s < LIMIT_S:
        steer(motion, spec, to_turn_rad, 0.0)
    else:
        return True
    return False
