"""How this robot answers its commands, as the camera sees it. Refined while driving."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import clip, wrap
from trundle.controller.locate.camera.kalman import correct

MAX_LATENCY_S = 1.0
# For the latency, the turn gain and the pull: the doubt about a new robot, and its growth with each swing.
FIRST_DEVIATIONS = (0.1, 0.15, 0.2)
DRIFTS = (0.0005, 0.001, 0.001)
SWING_VARIANCE = 0.1**2  # of one swing's turn
COURSE_VARIANCE = 0.12**2  # of one stretch's direction


@dataclass(slots=True)
class Handling:
    latency_s: float = 0.2  # from a command to its effect in a sighting: motor lag plus camera delay
    turn_gain: float = 1.0
    pull_rad_m: float = 0.0
    marker_rad: float = 0.0  # the marker points this far left of the way that the robot drives
    marker_variance: float = 0.05**2
    fixed: bool = False  # for measuring what learning it is worth
    covariance: NDArray[np.float64] = field(default_factory=lambda: np.diag(np.square(FIRST_DEVIATIONS)))
    changes: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))  # working space


def refine_turning(
    handling: Handling, error_rad: float, rate_change_rad_s: float, told_rad: float, told_m: float
) -> None:
    """Learn from one swing, in which the robot turned `error_rad` more than we thought it would."""
    if handling.fixed:
        return
    changes = handling.changes
    # After the turn rate rises, a later robot is seen to have turned less.
    correct(handling.covariance, (-rate_change_rad_s, told_rad, told_m), error_rad, SWING_VARIANCE, changes)
    handling.latency_s = clip(handling.latency_s + float(changes[0]), 0.0, MAX_LATENCY_S)
    handling.turn_gain = clip(handling.turn_gain + float(changes[1]), 0.25, 4.0)
    handling.pull_rad_m = clip(handling.pull_rad_m + float(changes[2]), -3.0, 3.0)
    for at in range(len(DRIFTS)):
        handling.covariance[at, at] += DRIFTS[at] * DRIFTS[at]


def refine_marker(handling: Handling, left_rad: float, lens_doubt: float) -> float:
    """Learn from one stretch, which went `left_rad` left of the heading.

    Returns the change to the heading.
    """
    # A poor lens model bends the angle between the marker and the course, by an amount that varies.
    bent_rad = 0.5 * lens_doubt * min(1.0, abs(handling.marker_rad))
    variance = handling.marker_variance + 0.002**2 + bent_rad * bent_rad
    gain = variance / (variance + COURSE_VARIANCE)
    handling.marker_variance = (1.0 - gain) * variance
    handling.marker_rad = wrap(handling.marker_rad - gain * left_rad)
    return gain * left_rad
