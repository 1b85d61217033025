"""The camera's lens and mounting, learned from driving: nobody measures anything.

One family covers pinholes, fisheyes and mirrors, upright or at a slant. With (u, v) the offset from the
centre in ring radii,

    floor = scale * [[1 + stretch, skew], [skew, 1 - stretch]] (u, v) / (1 - bow |u, v|^2 + tilt . (u, v))

A Kalman filter fits it, so that each stretch seen in the picture is as long as the wheels were told to
drive. "Floor" metres are therefore commanded metres, from the spot in the middle of the view, with left
turns positive whether or not the picture is mirrored.
"""

import math
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import clip
from trundle.controller.locate.camera.kalman import SURPRISE, correct, variance_of
from trundle.controller.locate.camera.view import View

# For log(scale), bow, the two tilts, stretch and skew: the doubt about a new camera, and its growth with
# each stretch, since batteries sag and the family fits no lens exactly.
FIRST_DEVIATIONS = (0.6, 0.35, 0.2, 0.2, 0.08, 0.08)
DRIFTS = (0.004, 0.002, 0.001, 0.001, 0.0005, 0.0005)
STRETCH_VARIANCE = 0.12**2  # of the log of one stretch's length
TRUSTED_DOUBT = 0.5
MIRROR_BOW = 0.45  # a first guess
MAX_STRETCH = 0.45
LEAST_SQUEEZE = 0.08  # the divisor, which is 0 at the horizon

Point = tuple[float, float]
Points = NDArray[np.complex128]  # x + iy
Real = TypeVar("Real", float, NDArray[np.float64])


@dataclass(slots=True)
class Calibration:
    scale_m: float = 1.5
    bow: float = 0.25  # 0 for a pinhole; 0.59 for a mirror whose rim is 75 degrees from straight down
    tilt_u: float = 0.0
    tilt_v: float = 0.0
    stretch: float = 0.0
    skew: float = 0.0
    covariance: NDArray[np.float64] = field(default_factory=lambda: np.diag(np.square(FIRST_DEVIATIONS)))
    changes: NDArray[np.float64] = field(default_factory=lambda: np.zeros(6))  # working space
    doubt: float = 1.0  # the share by which recent stretches were foretold wrongly


def to_floor(view: View, lens: Calibration, x_px: float, y_px: float) -> Point:
    u, v = _offset(view, x_px, y_px)
    gain = _gain(lens, u, v)
    return _spread(lens, gain * u, gain * v)


def all_to_floor(view: View, lens: Calibration, points_px: Points) -> Points:
    u, v = _offset(view, points_px.real, points_px.imag)
    gain = 1.0 / np.maximum(LEAST_SQUEEZE, _squeeze(lens, u, v))
    x_m, y_m = _spread(lens, gain * u, gain * v)
    return x_m + 1j * y_m


def to_picture(view: View, lens: Calibration, x_m: float, y_m: float) -> Point:
    divisor = lens.scale_m * (1.0 - lens.stretch * lens.stretch - lens.skew * lens.skew)
    x = ((1.0 - lens.stretch) * x_m - lens.skew * y_m) / divisor
    y = ((1.0 + lens.stretch) * y_m - lens.skew * x_m) / divisor
    lean = 1.0 - lens.tilt_u * x - lens.tilt_v * y
    gain = (
        2.0
        * view.outer_px
        / max(1e-6, lean + math.sqrt(max(0.0, lean * lean + 4.0 * lens.bow * (x * x + y * y))))
    )
    return view.centre_x_px + gain * x, view.centre_y_px + gain * (y if view.mirrored else -y)


def heading_on_floor(view: View, lens: Calibration, x_px: float, y_px: float, heading_rad: float) -> float:
    x_m, y_m = to_floor(view, lens, x_px, y_px)
    ahead_x, ahead_y = to_floor(view, lens, x_px + math.cos(heading_rad), y_px + math.sin(heading_rad))
    return math.atan2(ahead_y - y_m, ahead_x - x_m)


def keep_below_horizon(view: View, lens: Calibration, x_px: float, y_px: float) -> bool:
    """A robot was seen there, so that is floor. True if the model had to be flattened to agree."""
    u, v = _offset(view, x_px, y_px)
    squeeze = _squeeze(lens, u, v)
    if squeeze > 1.25 * LEAST_SQUEEZE:
        return False
    share = (1.0 - 2.0 * LEAST_SQUEEZE) / (1.0 - squeeze)
    lens.bow, lens.tilt_u, lens.tilt_v = share * lens.bow, share * lens.tilt_u, share * lens.tilt_v
    return True


def beyond_horizon(view: View, lens: Calibration, x_px: float, y_px: float) -> bool:
    """Is that pixel surely not floor, or so near the horizon that it is tens of metres away?"""
    u, v = _offset(view, x_px, y_px)
    short = 2 * LEAST_SQUEEZE - _squeeze(lens, u, v)
    if short <= 0.0:
        return False
    slopes = np.array([0.0, -(u * u + v * v), u, v, 0.0, 0.0])
    return short > SURPRISE * math.sqrt(slopes @ lens.covariance @ slopes)


def refine(
    view: View, lens: Calibration, from_px: Point, to_px: Point, driven_m: float
) -> tuple[float, float]:
    """Learn from one stretch: the robot was told to go `driven_m`, and went between these two pixels.

    Returns how surprising its length was, in standard deviations, and how many times too slow, or else 1.
    A floor can slow a robot and never hasten it, so a stretch that is far too slow teaches a lens that has
    proved itself nothing.
    """
    u0, v0 = _offset(view, from_px[0], from_px[1])
    u1, v1 = _offset(view, to_px[0], to_px[1])
    gain0, gain1 = _gain(lens, u0, v0), _gain(lens, u1, v1)
    du, dv = gain1 * u1 - gain0 * u0, gain1 * v1 - gain0 * v0
    dx, dy = _spread(lens, du, dv)
    square_m = dx * dx + dy * dy
    # The slopes of log(length): `along` is that in (du, dv), and each end's `pull` that in its divisor.
    along_u, along_v = _spread(lens, dx / square_m, dy / square_m)
    pull0 = gain0 * gain0 * (along_u * u0 + along_v * v0)
    pull1 = -gain1 * gain1 * (along_u * u1 + along_v * v1)
    slopes = (
        1.0,
        -pull0 * (u0 * u0 + v0 * v0) - pull1 * (u1 * u1 + v1 * v1),
        pull0 * u0 + pull1 * u1,
        pull0 * v0 + pull1 * v1,
        lens.scale_m * (dx * du - dy * dv) / square_m,
        lens.scale_m * (dx * dv + dy * du) / square_m,
    )
    error, changes = math.log(driven_m / math.sqrt(square_m)), lens.changes
    if lens.doubt < TRUSTED_DOUBT and error > SURPRISE * math.sqrt(
        variance_of(lens.covariance, slopes, STRETCH_VARIANCE, changes)
    ):
        return SURPRISE, math.exp(error)
    surprise = correct(lens.covariance, slopes, error, STRETCH_VARIANCE, changes)
    lens.scale_m *= math.exp(changes[0])
    lens.bow = max(0.0, lens.bow + float(changes[1]))
    lens.tilt_u += float(changes[2])
    lens.tilt_v += float(changes[3])
    lens.stretch = clip(lens.stretch + float(changes[4]), -MAX_STRETCH, MAX_STRETCH)
    lens.skew = clip(lens.skew + float(changes[5]), -MAX_STRETCH, MAX_STRETCH)
    for at in range(len(DRIFTS)):
        lens.covariance[at, at] += DRIFTS[at] * DRIFTS[at]
    lens.doubt += 0.3 * (min(1.0, abs(error)) - lens.doubt)
    return surprise, 1.0


def _offset(view: View, x_px: Real, y_px: Real) -> tuple[Real, Real]:
    down = (y_px - view.centre_y_px) / view.outer_px
    return (x_px - view.centre_x_px) / view.outer_px, down if view.mirrored else -down


def _squeeze(lens: Calibration, u: Real, v: Real) -> Real:
    return 1.0 - lens.bow * (u * u + v * v) + lens.tilt_u * u + lens.tilt_v * v


def _gain(lens: Calibration, u: float, v: float) -> float:
    return 1.0 / max(LEAST_SQUEEZE, _squeeze(lens, u, v))


def _spread(lens: Calibration, u: Real, v: Real) -> tuple[Real, Real]:
    x, y = (1.0 + lens.stretch) * u + lens.skew * v, lens.skew * u + (1.0 - lens.stretch) * v
    return lens.scale_m * x, lens.scale_m * y
