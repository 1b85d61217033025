"""What a mission asks of the wheels, and the limits that it is held to."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from trundle.hal.interfaces import STOP, Drive


class Command(NamedTuple):
    drive: Drive
    source: str
    expires_s: float


MAX_BOOST_RAD_S = 2.5  # on a small robot, about a third of full power
NO_COMMAND = Command(STOP, "nobody", -math.inf)


@dataclass(frozen=True)
class Limits:
    speed_m_s: float = 0.4
    turn_rad_s: float = 1.2
    robot_stale_s: float = 0.25
    camera_stale_s: float = 0.35
    wheel_base_m: float = 0.235
    stall_s: float = 0.0  # for which work waits for a stale device, before that is a fault
