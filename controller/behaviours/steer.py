"""Turning towards a direction."""

from trundle.controller.geometry import clip
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import RobotSpec

TURN_GAIN = 4.0  # per second: quick, yet no overshoot with motors that lag by 0.1 s
FULL_SPEED_RAD = 0.15
PIVOT_RAD = 0.8  # further off course than this, it turns on the spot


def steer(motion: Motion, spec: RobotSpec, off_rad: float, speed_m_s: float) -> None:
    """Turn towards a direction that is `off_rad` to the left, and drive as far as it faces that way."""
    motion.turn_rad_s = clip(TURN_GAIN * off_rad, -spec.turn_rad_s, spec.turn_rad_s)
    motion.speed_m_s = speed_m_s * clip((PIVOT_RAD - abs(off_rad)) / (PIVOT_RAD - FULL_SPEED_RAD), 0.0, 1.0)


def slow_down(motion: Motion, room_m: float) -> None:
    motion.speed_m_s = min(motion.speed_m_s, 0.08 + 3.0 * max(0.0, room_m))
