"""The sweep mission's memory, room by room. It is allocated once, and only the mission sees it whole."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.behaviours.dock_search import DockSearch
from trundle.controller.behaviours.go_to import GoTo
from trundle.controller.behaviours.lane import Lane
from trundle.controller.behaviours.leg import Leg
from trundle.controller.behaviours.search import Search
from trundle.controller.behaviours.spin import Spin
from trundle.controller.behaviours.stride import Stride
from trundle.controller.behaviours.wall_follower import Edge
from trundle.controller.learning.lane_table import Account
from trundle.controller.learning.lcrs import Trees
from trundle.controller.learning.referee import Referee
from trundle.controller.learning.sarsa import Learner
from trundle.controller.locate.locator import Locator
from trundle.controller.locate.range_sensors import RangeSensors
from trundle.controller.missions.sweep.modes import Plan
from trundle.controller.missions.sweep.passes import Pass
from trundle.controller.reflex.contact import ReflexState
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.world.coverage import Coverage
from trundle.controller.world.floor_grid import FloorGrid


class Behaviours(NamedTuple):
    leg: Leg
    lane: Lane
    edge: Edge
    go_to: GoTo
    search: Search
    stride: Stride
    dock_search: DockSearch
    spin: Spin


class Tables(NamedTuple):
    learner: Learner
    referee: Referee
    account: Account
    allowed: NDArray[np.bool_]
    unswept_m: NDArray[np.float64]  # in each lane: what the newest state was made of
    trees: Trees


class Sweeper(NamedTuple):
    spec: RobotSpec
    reflex: ReflexState
    sensors: RangeSensors
    locator: Locator
    grid: FloorGrid
    coverage: Coverage
    behaviours: Behaviours
    tables: Tables
    plan: Plan
    this_pass: Pass
