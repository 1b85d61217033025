"""Looking for the dock without a map. It stands against an outer wall, so that wall leads to it."""

import math
from dataclasses import dataclass

from trundle.controller.behaviours.steer import steer
from trundle.controller.behaviours.wall_follower import Edge, follow
from trundle.controller.locate.pose import Pose
from trundle.controller.locate.range_sensors import RangeSensors
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import RobotSpec

ISLAND_RAD = 3.2 * math.pi  # turned towards the edge; the inside of a home turns the other way
LEAVING_RAD = 0.9


@dataclass(slots=True)
class DockSearch:
    following: bool = False
    heading_rad: float = 0.0  # to hold; or along an edge, the farthest to the left that it has faced


def begin_dock_search(search: DockSearch, raw: Pose) -> None:
    search.following, search.heading_rad = False, raw.heading_rad


def search_for_dock(
    search: DockSearch,
    edge: Edge,
    spec: RobotSpec,
    sensors: RangeSensors,
    raw: Pose,
    met: bool,
    forward_m: float,
    motion: Motion,
) -> None:
    """`met` is true on the tick that something is in the way."""
    if met and not search.following:
        search.following, search.heading_rad, edge.side = True, raw.heading_rad, -1
    if search.following:
        search.heading_rad = max(search.heading_rad, raw.heading_rad)
        if search.heading_rad - raw.heading_rad > ISLAND_RAD:
            search.following, search.heading_rad = False, raw.heading_rad + LEAVING_RAD
    if search.following:
        follow(edge, spec, sensors, raw, edge.gap_m, forward_m, motion)
    else:
        steer(motion, spec, search.heading_rad - raw.heading_rad, spec.cruise_m_s)
