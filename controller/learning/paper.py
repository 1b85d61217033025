"""States and reward of Menegatti et al.; docs/training.md says how we read the unclear parts."""

import math

import numpy as np

from trundle.controller.geometry import classify, length, wrap
from trundle.controller.locate.camera.view import View

DISTANCE_EDGES_UNITS = (4.0, 8.0, 12.0, 30.0, 60.0, 120.0, 240.0)
ZONE_EDGES_UNITS = (50.0, 110.0, 145.0, 225.0)
TARGET_ZONE_EDGES_UNITS = (110.0, 145.0)
CAMERA_EDGES_DEG = (45.0, 135.0)
TARGET_EDGES_DEG = (10.0, 30.0, 112.5, 157.5)
BLOCKED_UNITS = 28.0
SHAPE = (8, 5, 6, 4, 8)  # distance, zone, target zone and free or not, camera sector, target sector
STATES = math.prod(SHAPE)
_MIRRORED_CAMERA = np.arange(STATES).reshape(SHAPE)[:, :, :, -np.arange(4)]
MIRROR_STATES = _MIRRORED_CAMERA[..., -np.arange(8)].flatten()
LAYOUT = (
    "paper",
    DISTANCE_EDGES_UNITS,
    ZONE_EDGES_UNITS,
    TARGET_ZONE_EDGES_UNITS,
    CAMERA_EDGES_DEG,
    TARGET_EDGES_DEG,
    BLOCKED_UNITS,
)
ARRIVAL_REWARD, LOST_REWARD = 10.0, -60.0


def encode(
    view: View, x_px: float, y_px: float, heading_rad: float, target_x_px: float, target_y_px: float
) -> tuple[int, float]:
    """The state, and the target's bearing in the picture (left is positive)."""
    unit, left = view.unit_px, 1.0 if view.mirrored else -1.0
    x, y = (x_px - view.centre_x_px) / unit, (y_px - view.centre_y_px) / unit
    to_x, to_y = (target_x_px - view.centre_x_px) / unit, (target_y_px - view.centre_y_px) / unit
    dx, dy = to_x - x, to_y - y
    distance = length(dx, dy)
    passes_centre = view.inner_px > 0.0 and x * dx + y * dy < 0.0 < to_x * dx + to_y * dy
    blocked = passes_centre and abs(x * to_y - y * to_x) < BLOCKED_UNITS * distance
    bearing_rad = left * wrap(math.atan2(dy, dx) - heading_rad)

    state = max(1, classify(distance, DISTANCE_EDGES_UNITS))  # class 0 is the goal, where nothing is chosen
    state = state * SHAPE[1] + classify(length(x, y), ZONE_EDGES_UNITS)
    state = state * SHAPE[2] + 2 * classify(length(to_x, to_y), TARGET_ZONE_EDGES_UNITS) + blocked
    state = state * SHAPE[3] + _sector(left * wrap(math.atan2(-y, -x) - heading_rad), CAMERA_EDGES_DEG)
    return state * SHAPE[4] + _sector(bearing_rad, TARGET_EDGES_DEG), bearing_rad


def reward(level: int, bearing_rad: float) -> float:
    """Better for speed and for facing the target, but always negative, or circling would pay.

    The paper gives no scale. A much larger one drowns the arrival's reward, and greedy trials loop.
    """
    return -0.05 + 0.02 * level * math.cos(bearing_rad) - 0.1 * abs(bearing_rad) / math.pi


def _sector(bearing_rad: float, edges_deg: tuple[float, ...]) -> int:
    """Sectors are numbered leftwards from the front."""
    off = classify(math.degrees(abs(bearing_rad)), edges_deg)
    return (off if bearing_rad > 0.0 else -off) % (2 * len(edges_deg))
