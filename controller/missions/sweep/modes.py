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
    RECALLING = 6  # hazards onto a wiped map
    DONE = 7


class Cue(IntEnum):
    LANE_CHOSEN = 0
    GOAL_WANTED = 1
    GOAL_FOUND = 2
    NEW_EDGE = 3
    OLD_EDGE = 4
    LEG_ENDED = 5
    PASS_ENDED = 6
    RECALLED = 7
    FLOOR_DONE = 8


_OFF_EDGES = [Mode.DECIDING, Mode.IN_LANE, Mode.SEARCHING]
TRANSITIONS = [
    (Cue.LANE_CHOSEN, [Mode.DECIDING], Mode.IN_LANE),
    (Cue.GOAL_WANTED, [Mode.DECIDING, Mode.DODGING], Mode.SEARCHING),
    (Cue.GOAL_FOUND, [Mode.SEARCHING], Mode.GOING),
    (Cue.NEW_EDGE, [*_OFF_EDGES, Mode.GOING], Mode.ON_EDGE),
    (Cue.OLD_EDGE, _OFF_EDGES, Mode.DECIDING),
    (Cue.OLD_EDGE, [Mode.GOING], Mode.DODGING),
    (Cue.LEG_ENDED, [*_OFF_EDGES, Mode.ON_EDGE, Mode.GOING, Mode.DODGING], Mode.DECIDING),
    (Cue.PASS_ENDED, [Mode.DECIDING, Mode.SEARCHING], Mode.RECALLING),
    (Cue.RECALLED, [Mode.RECALLING], Mode.DECIDING),
    (Cue.FLOOR_DONE, [Mode.DECIDING, Mode.SEARCHING], Mode.DONE),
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


def is_planless(plan: Plan) -> bool:
    return plan.chooser == Chooser.LCRS or plan.chooser == Chooser.BOUNCE
