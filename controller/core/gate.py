"""The motion gate. Every command passes here, and it knows only state, limits and time."""

import math

from trundle.controller.command import MAX_BOOST_RAD_S, Command, Limits
from trundle.controller.core.states import State
from trundle.controller.geometry import clip
from trundle.hal.interfaces import STOP, Drive

DOCK = Drive(dock=True)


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
    speed_m_s = clip(drive.speed_m_s, -limits.speed_m_s, limits.speed_m_s)
    turn_rad_s, trim = clip(drive.turn_rad_s, -limits.turn_rad_s, limits.turn_rad_s), drive.trim
    if trim.boost_rad_s > MAX_BOOST_RAD_S:
        trim = trim._replace(boost_rad_s=MAX_BOOST_RAD_S)
    return Drive(speed_m_s, turn_rad_s, drive.brushes, False, trim)
