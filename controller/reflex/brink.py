"""Keeping the wheels on the floor beside a cliff.

A stairwell's corner fits between two cliff sensors, and between the outer one and its wheel. Once it is
nearer to the robot's middle than a wheel is, any turn on the spot may drop that wheel. So the robot
does not drive at a cliff that it has just felt, and does not circle one tightly.
"""

import math
from dataclasses import dataclass

from trundle.controller.geometry import clip
from trundle.controller.reflex.feel import CLIFF_SENSORS_M, Feel, Motion

CLIFF_SAFE_M_S = 0.3  # a corner between two sensors is felt only 5 cm before it reaches a wheel
FRESH_M = 1.0  # of driving, after which only the map knows of a cliff
AHEAD_M, ASIDE_M = 0.19, 0.135  # the floor between the cliff sensors, and a little beyond the front ones
SAFE_ARC_M = 0.4  # in an arc of under 0.24 m, the inner wheel cuts inside its cliff sensor
LEG_M = 0.08  # carries a corner from beside the cliff sensor to behind the wheel


@dataclass(slots=True)
class Brink:
    """Where a cliff sensor was last set, as seen from where the robot is now."""

    ahead_m: float = 0.0
    left_m: float = 0.0
    since_m: float = FRESH_M  # driven since
    leg_m: float = 0.0  # driven since the last turn on the spot


def track_brink(brink: Brink, feel: Feel) -> None:
    if feel.cliffs != 0:
        ahead_m, left_m, sensors = 0.0, 0.0, 0
        for which in range(len(CLIFF_SENSORS_M)):
            if feel.cliffs >> which & 1:
                ahead_m += CLIFF_SENSORS_M[which][0]
                left_m += CLIFF_SENSORS_M[which][1]
                sensors += 1
        brink.ahead_m, brink.left_m, brink.since_m = ahead_m / sensors, left_m / sensors, 0.0
    elif brink.since_m < FRESH_M:
        cos, sin = math.cos(feel.turned_rad), math.sin(feel.turned_rad)
        ahead_m, left_m = brink.ahead_m - feel.forward_m, brink.left_m
        brink.ahead_m, brink.left_m = cos * ahead_m + sin * left_m, cos * left_m - sin * ahead_m
        brink.since_m = max(0.0, brink.since_m + feel.forward_m)


def faces_brink(brink: Brink) -> bool:
    return brink.since_m < FRESH_M and 0.0 < brink.ahead_m < AHEAD_M and abs(brink.left_m) < ASIDE_M


def widen_arc(brink: Brink, feel: Feel, motion: Motion, wary: bool) -> None:
    """Near a cliff, a tight arc becomes turns on the spot with wide arcs between them.

    Each of those arcs runs its length. Short ones would add up to the tight arc again.
    """
    if motion.speed_m_s < 0.0 or (not wary and brink.since_m >= FRESH_M):
        return
    widest_rad_s = motion.speed_m_s / SAFE_ARC_M
    if motion.speed_m_s > 0.0 and 0.0 < brink.leg_m < LEG_M:
        motion.turn_rad_s = clip(motion.turn_rad_s, -widest_rad_s, widest_rad_s)
    if abs(motion.turn_rad_s) > widest_rad_s:
        motion.speed_m_s, brink.leg_m = 0.0, 0.0
    else:
        brink.leg_m += max(feel.forward_m, 1e-6)
