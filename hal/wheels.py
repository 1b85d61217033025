"""From a speed and a turn rate to the two motor channels."""

import math
from typing import NamedTuple

CROSSED = (
    "The motors are crossed: each channel drives the wheel that the other one's encoder counts. "
    "Swap the two motors' plugs, and leave the encoders' wires as they are."
)


class Trim(NamedTuple):
    """What commissioning has found out about the motors. It applies after the motion gate's limits."""

    left_sign: int = 1  # -1 for a motor that is wired backwards
    right_sign: int = 1
    boost_rad_s: float = 0.0  # a dead zone, as the spin that it swallows; added to each wheel that turns
    open_loop: bool = False  # bypass the board's speed control if it allows that, to test the encoders


def wheel_speeds(speed_m_s: float, turn_rad_s: float, trim: Trim, wheel_base_m: float) -> tuple[float, float]:
    """Left and right, in metres a second."""
    spin_m_s, boost_m_s = turn_rad_s * wheel_base_m / 2, trim.boost_rad_s * wheel_base_m / 2

    def boosted(wheel_m_s: float) -> float:
        size_m_s = max(abs(wheel_m_s) + boost_m_s, abs(wheel_m_s) / 10)  # a negative boost never reverses it
        return math.copysign(size_m_s, wheel_m_s) if wheel_m_s else 0.0

    return trim.left_sign * boosted(speed_m_s - spin_m_s), trim.right_sign * boosted(speed_m_s + spin_m_s)
