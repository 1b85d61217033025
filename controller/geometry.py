"""Angles and classes, shared by every mission. All are kernels: see docs/architecture.md."""

import math


def wrap(angle_rad: float) -> float:
    """The same direction, between -pi and pi."""
    return angle_rad - math.tau * math.floor(angle_rad / math.tau + 0.5)


def length(x: float, y: float) -> float:
    """Like math.hypot, which gives different last bits when compiled."""
    return math.sqrt(x * x + y * y)


def clip(value: float, low: float, high: float) -> float:
    """As max(low, min(high, value)), which takes Python four times as long."""
    value = min(high, value)
    return max(low, value)


def classify(value: float, edges: tuple[float, ...]) -> int:
    """How many of the rising edges lie below the value."""
    below = 0
    for edge in edges:
        below += value > edge
    return below
