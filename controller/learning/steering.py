"""States and reward of the default method: how to steer, given the way to go and the safe speed.

The state holds nothing about the camera, so one table serves any lens.
"""

import math

import numpy as np

from trundle.controller.geometry import classify
from trundle.controller.learning.actions import FAST_M_S, FAST_RAD_S

BEARING_EDGES_DEG = (2.0, 5.0, 10.0, 17.0, 26.0, 37.0, 50.0, 65.0, 80.0, 95.0, 120.0)
DISTANCE_EDGES_M = (0.06, 0.1, 0.15, 0.22, 0.3, 0.4, 0.52, 0.7, 1.2)
TOLERANCE_EDGES_M = (0.03, 0.07)
SHAPE = (2 * len(BEARING_EDGES_DEG) + 1, len(DISTANCE_EDGES_M) + 1, len(TOLERANCE_EDGES_M) + 1, 3)
STATES = math.prod(SHAPE)
MIRROR_STATES = np.arange(STATES).reshape(SHAPE)[::-1].flatten()
TURN_COST_S_PER_RAD = 0.04
LAYOUT = ("steering", BEARING_EDGES_DEG, DISTANCE_EDGES_M, TOLERANCE_EDGES_M)


def encode(bearing_rad: float, remaining_m: float, tolerance_m: float, top_level: int) -> int:
    off_course = classify(math.degrees(abs(bearing_rad)), BEARING_EDGES_DEG)
    state = len(BEARING_EDGES_DEG) + (off_course if bearing_rad > 0.0 else -off_course)
    state = state * SHAPE[1] + classify(remaining_m, DISTANCE_EDGES_M)
    state = state * SHAPE[2] + classify(tolerance_m, TOLERANCE_EDGES_M)
    return state * SHAPE[3] + top_level


def reward(saved_par_s: float, duration_s: float, turn_rad_s: float) -> float:
    """Minus the time lost. Turning costs a little too, or weaving would be as good as driving straight."""
    return saved_par_s - duration_s * (1.0 + TURN_COST_S_PER_RAD * abs(turn_rad_s))


def par_s(bearing_rad: float, remaining_m: float) -> float:
    """About how long a perfect driver would need."""
    off_rad = abs(bearing_rad)
    # Turning at full speed loses only the sideways part of the motion, up to a right angle.
    return remaining_m / FAST_M_S + (off_rad - math.sin(min(off_rad, math.pi / 2.0))) / FAST_RAD_S
