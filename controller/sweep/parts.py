"""Everything that a sweeping robot holds in mind. It is allocated once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.learning.referee import Referee
from trundle.controller.learning.sarsa import Learner
from trundle.controller.reflex.brink import Brink
from trundle.controller.reflex.contact import Contact
from trundle.controller.reflex.feel import Feel, Motion
from trundle.controller.sweep.build import Build, Feelers
from trundle.controller.sweep.chart import Chart
from trundle.controller.sweep.edge import Edge
from trundle.controller.sweep.lanes import Lane
from trundle.controller.sweep.lcrs import Trees
from trundle.controller.sweep.locator import Locator
from trundle.controller.sweep.manner import Manner
from trundle.controller.sweep.search import Search

TABLE, SPIRAL, NEAREST, BOUNCE, LCRS = 0, 1, 2, 3, 4  # who chooses
DECIDING, IN_LANE, ON_EDGE, SEARCHING, GOING, DODGING, RECALLING, DONE = 0, 1, 2, 3, 4, 5, 6, 7
MODES = 8
TRAIL = 16  # points of an edge that are too recent to count as followed


@dataclass(slots=True)
class Style:
    driver: int = TABLE
    refereed: bool = False
    passes: int = 1
    asks: bool = False  # waits for an outside learner to make the table's choices
    outline_weight: float = 0.0


@dataclass(slots=True)
class Plan:
    """The macro-action under way."""

    mode: int = DECIDING
    choice: int = 0
    began_m: float = 0.0  # the odometer then
    began_rad: float = 0.0
    began_m2: float = 0.0  # and the area swept
    checked_m: float = 0.0
    checked_m2: float = 0.0
    stale_m: float = 0.0  # driven for nothing
    trail: int = 0
    asking: bool = False
    blocked: bool = False  # it ended against something
    fruitless: int = 0  # choices in a row
    setbacks: int = 0  # on the way to one goal
    escapes: int = 0
    wide_left: bool = True  # there may still be a wide patch
    reward: float = 0.0
    steps: float = 0.0
    stint_choices: int = 0
    stint_reward: float = 0.0


@dataclass(slots=True)
class Stride:
    """A straight run or a turn, of LCRS or of the bouncing baseline."""

    heading_rad: float = 0.0
    left_m: float = 0.0
    turning: bool = False
    way: int = 0
    swept_m2: float = 0.0  # when it began
    bumped: bool = False


@dataclass(slots=True)
class Tally:
    painted_x_m: float = 0.0
    painted_y_m: float = 0.0
    swept_m2: float = 0.0  # in this pass
    edges_m2: float = 0.0  # of that, along edges
    contacts: int = 0  # in this pass
    largest_m2: float = 0.0  # in any finished pass
    pass_began_m: float = 0.0
    passes: float = 0.0  # finished; a short or a doubtful one counts for less
    tries: int = 0
    tiles: int = 0
    recalled: int = 0
    rest_x_m: float = 0.0  # where it has lately been
    rest_y_m: float = 0.0
    rest_s: float = 0.0


class Sweeper(NamedTuple):
    build: Build
    style: Style
    manner: Manner
    feel: Feel
    feelers: Feelers
    motion: Motion
    contact: Contact
    brink: Brink
    locator: Locator
    chart: Chart
    search: Search
    edge: Edge
    lane: Lane
    probe: Lane
    plan: Plan
    stride: Stride
    tally: Tally
    learner: Learner
    referee: Referee
    trees: Trees
    allowed: NDArray[np.bool_]
    trail: NDArray[np.float64]  # rows of (x, y, the edge's direction as a bit)
    visited: NDArray[np.uint8]  # coarse tiles, which no wipe clears
