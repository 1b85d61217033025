"""The motion gate. Every command passes here, and it knows only state, limits and time."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from trundle.controller.geometry import clip
from trundle.controller.states import State
from trundle.hal.interfaces import STOP, Drive


class Command(NamedTuple):
    drive: Drive
    source: str
    expires_s: float


MAX_BOOST_RAD_S = 2.5  # on a small robot, about a third of full power
DOCK = Drive(dock=True)
NO_COMMAND = Command(STOP, "nobody", -math.inf)


@dataclass(frozen=True)
class Limits:
    speed_m_s: float = 0.4
    turn_rad_s: float = 1.2
    robot_stale_s: float = 0.25
    camera_stale_s: float = 0.35
    docking_s: float = 600.0
    wheel_base_m: float = 0.235


def gate(command: Command, state: State, fresh: bool, limits: Limits, now_s: float) -> Drive:
    """What the motors may do."""
    drive = command.drive
    finite = math.isfinite(
        drive.speed_m_s + drive.turn_rad_s + drive.trim.boost_rad_s
    )  # clipping hides a NaN
    permitted = state is (State.DOCKING if drive.dock else State.RUNNING)
    if not (permitted and fresh and finite and now_s <= command.expires_s):
        return STOP
    if drive.dock:
        return DOCK
    return drive._replace(
        speed_m_s=clip(drive.speed_m_s, -limits.speed_m_s, limits.speed_m_s),
        turn_rad_s=clip(drive.turn_rad_s, -limits.turn_rad_s, limits.turn_rad_s),
        trim=drive.trim._replace(boost_rad_s=min(drive.trim.boost_rad_s, MAX_BOOST_RAD_S)),
    )
