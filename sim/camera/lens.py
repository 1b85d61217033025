"""True lenses: any camera that is the same all round its axis, upright or at a slant."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import clip, length
from trundle.controller.locate.camera.view import View

SAMPLES = 128
WIDEST_DEG = 75.0  # beyond this a pixel is too much floor to steer by


@dataclass(slots=True)
class Lens:
    height_m: float
    # Pixel radius over tan(angle / 2), at even steps of tan(angle / 2) from the axis to a right angle.
    # That ratio is nearly flat for every real lens, so straight lines between samples are exact enough.
    gains_px: NDArray[np.float64]
    tilt_sin: float = 0.0  # of the axis's lean from straight down, towards the floor's y
    tilt_cos: float = 1.0
    roll_sin: float = 0.0  # of the camera's turn about its axis
    roll_cos: float = 1.0


def from_table(radii_px: NDArray[np.float64], angles_deg: NDArray[np.float64], height_m: float) -> Lens:
    off_axis = angles_deg > 0.0
    halves = np.tan(np.radians(angles_deg[off_axis]) / 2)
    return Lens(height_m, np.interp(np.linspace(0, 1, SAMPLES + 1), halves, radii_px[off_axis] / halves))


def unified(xi: float, rim_px: float, rim_deg: float, height_m: float) -> Lens:
    """The unified mirror model: xi 0 is a pinhole, and 1 a parabolic mirror."""
    angles_deg = np.append(np.linspace(0.25, 88.0, 352), rim_deg)
    radii = np.sin(np.radians(angles_deg)) / (np.cos(np.radians(angles_deg)) + xi)
    return from_table(radii[:-1] * rim_px / radii[-1], angles_deg[:-1], height_m)


def tilted(lens: Lens, tilt_deg: float) -> Lens:
    return Lens(
        lens.height_m, lens.gains_px, math.sin(math.radians(tilt_deg)), math.cos(math.radians(tilt_deg))
    )


def project(lens: Lens, view: View, x_m: float, y_m: float) -> tuple[float, float]:
    """The pixel of a point on the floor, which is measured from the camera's foot."""
    up_m = y_m * lens.tilt_cos - lens.height_m * lens.tilt_sin
    depth_m = y_m * lens.tilt_sin + lens.height_m * lens.tilt_cos
    reach_m = math.sqrt(x_m * x_m + up_m * up_m + depth_m * depth_m) + depth_m
    gain = _gain_px(lens, length(x_m, up_m) / reach_m) / reach_m
    x_m, up_m = x_m * lens.roll_cos - up_m * lens.roll_sin, x_m * lens.roll_sin + up_m * lens.roll_cos
    return view.centre_x_px + gain * x_m, view.centre_y_px + gain * (up_m if view.mirrored else -up_m)


def unproject(lens: Lens, view: View, x_px: float, y_px: float) -> tuple[float, float]:
    """A pixel at or above the horizon gives a point very far away."""
    right_px, up_px = x_px - view.centre_x_px, (y_px - view.centre_y_px) * (1.0 if view.mirrored else -1.0)
    right_px, up_px = (
        right_px * lens.roll_cos + up_px * lens.roll_sin,
        up_px * lens.roll_cos - right_px * lens.roll_sin,
    )
    radius_px = length(right_px, up_px)
    low, high = 0.0, 1.0
    for _ in range(26):  # bisection on tan(angle / 2), to about a micrometre
        middle = 0.5 * (low + high)
        if middle * _gain_px(lens, middle) < radius_px:
            low = middle
        else:
            high = middle
    across, depth = 2.0 * low / max(radius_px, 1e-9), 1.0 - low * low
    reach_m = lens.height_m / max(1e-6, depth * lens.tilt_cos - across * up_px * lens.tilt_sin)
    return reach_m * across * right_px, reach_m * (across * up_px * lens.tilt_cos + depth * lens.tilt_sin)


def farthest_deg(lens: Lens, view: View) -> float:
    """How far from straight down the view reaches."""
    rim = [cmath.rect(view.outer_px, math.radians(turn)) for turn in range(0, 360, 5)]
    pixels = [
        (
            clip(view.centre_x_px + it.real, 0, view.width_px),
            clip(view.centre_y_px + it.imag, 0, view.height_px),
        )
        for it in rim
    ]
    return math.degrees(math.atan(max(length(*unproject(lens, view, *it)) for it in pixels) / lens.height_m))


def _gain_px(lens: Lens, half_tangent: float) -> float:
    position = min(1.0, half_tangent) * SAMPLES
    below = min(int(position), SAMPLES - 1)
    return float(
        lens.gains_px[below] + (position - below) * (lens.gains_px[below + 1] - lens.gains_px[below])
    )
