"""Which behaviour is sweeping, and the one table of what may follow it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Mode(IntEnum):
    DECIDING = 0
    IN_LANE = 1
    ON_EDGE = 2
    SEARCHING = 3  # for unswept floor, standing still
    GOING = 4
    DODGING = 5
    REDRAWING = 6  # the grid, standing still
    DONE = 7  # with this pass
    UNDOCKING = 8
    FEELING_HOME = 9  # along the walls
    ARRIVED = 10  # by the dock, or where it was sent
    SPINNING = 11


class Cue(IntEnum):
    LANE_CHOSEN = 0
    GOAL_WANTED = 1
    GOAL_FOUND = 2
    NEW_EDGE = 3
    OLD_EDGE = 4
    LEG_ENDED = 5
    PASS_ENDED = 6
    MAP_CHANGED = 7
    REDRAWN = 8
    LEAVE_DOCK = 9
    UNDOCKED = 10
    NO_WAY_HOME = 11
    GOAL_REACHED = 12
    SPIN_DUE = 13
    SPUN = 14


_OFF_EDGES = [Mode.DECIDING, Mode.IN_LANE, Mode.SEARCHING]
_BY_MAP = [*_OFF_EDGES, Mode.ON_EDGE, Mode.GOING, Mode.DODGING]
TRANSITIONS = [
    (Cue.LANE_CHOSEN, [Mode.DECIDING], Mode.IN_LANE),
    (Cue.GOAL_WANTED, [Mode.DECIDING, Mode.DODGING], Mode.SEARCHING),
    (Cue.GOAL_FOUND, [Mode.SEARCHING], Mode.GOING),
    (Cue.NEW_EDGE, [*_OFF_EDGES, Mode.GOING], Mode.ON_EDGE),
    (Cue.OLD_EDGE, _OFF_EDGES, Mode.DECIDING),
    (Cue.OLD_EDGE, [Mode.GOING], Mode.DODGING),
    (Cue.LEG_ENDED, _BY_MAP, Mode.DECIDING),
    (Cue.PASS_ENDED, [Mode.DECIDING, Mode.SEARCHING], Mode.DONE),
    (Cue.MAP_CHANGED, list(Mode), Mode.REDRAWING),
    (Cue.REDRAWN, [Mode.REDRAWING], Mode.DECIDING),
    (Cue.LEAVE_DOCK, [Mode.DECIDING], Mode.UNDOCKING),
    (Cue.UNDOCKED, [Mode.UNDOCKING], Mode.IN_LANE),
    (Cue.SPIN_DUE, [Mode.ON_EDGE], Mode.SPINNING),
    (Cue.SPUN, [Mode.SPINNING], Mode.ON_EDGE),
    (Cue.NO_WAY_HOME, [*_BY_MAP, Mode.ARRIVED], Mode.FEELING_HOME),
    (Cue.GOAL_REACHED, [*_BY_MAP, Mode.FEELING_HOME], Mode.ARRIVED),
]
_NEXT = np.tile(np.arange(len(Mode)), (len(Cue), 1))  # a cue that the table does not list changes nothing
for _cue, _sources, _mode in TRANSITIONS:
    _NEXT[_cue, _sources] = _mode


class Chooser(IntEnum):
    """What picks the macro-actions."""

    TABLE = 0
    LEFT_FIRST = 1  # the baseline `spiral`
    NEAREST = 2
    BOUNCE = 3
    LCRS = 4


@dataclass(slots=True)
class Plan:
    """Compiled code keeps an enum's member as its number."""

    chooser: int = Chooser.TABLE
    asks: bool = False  # waits for an outside learner to make the table's choices
    mode: int = Mode.DECIDING
    homing: bool = False  # it drives to one place: the dock, unless it was
    sent: bool = False  # somewhere else
    choice: int = 0
    asking: bool = False
    blocked: bool = False  # the last choice ended against something
    began_m2: float = 0.0  # the area swept when it was made
    fruitless: int = 0  # choices in a row
    rest_x_m: float = 0.0  # where the robot has lately been
    rest_y_m: float = 0.0
    rest_s: float = 0.0


def fire(plan: Plan, cue: Cue) -> None:
    plan.mode = int(_NEXT[cue.value, plan.mode])


def is_following(plan: Plan) -> bool:
    return plan.mode == Mode.ON_EDGE or plan.mode == Mode.DODGING or plan.mode == Mode.FEELING_HOME


def stands(plan: Plan) -> bool:
    """It is for `clean.py` to say what comes next."""
    return plan.mode == Mode.DONE or plan.mode == Mode.REDRAWING or plan.mode == Mode.ARRIVED


def is_planless(plan: Plan) -> bool:
    return not plan.homing and (plan.chooser == Chooser.LCRS or plan.chooser == Chooser.BOUNCE)
