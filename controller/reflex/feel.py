"""What the body feels on a tick, and what its wheels are asked to do."""

from dataclasses import dataclass

CLIFF_SENSORS_M = ((0.07, 0.14), (0.15, 0.04), (0.15, -0.04), (0.07, -0.14))  # ahead, and to the left


@dataclass(slots=True)
class Feel:
    """One tick's news. The movements are those since the tick before."""

    elapsed_s: float = 0.0
    forward_m: float = 0.0
    turned_rad: float = 0.0  # by the gyro, if there is one
    bump_left: bool = False
    bump_right: bool = False
    cliffs: int = 0  # one bit for each of CLIFF_SENSORS_M
    virtual_wall: bool = False
    stalled: bool = False
    near_dock: bool = False


@dataclass(slots=True)
class Motion:
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0


def halt(motion: Motion) -> None:
    motion.speed_m_s, motion.turn_rad_s = 0.0, 0.0
