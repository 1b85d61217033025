"""Going to unswept floor, by the map."""

from dataclasses import dataclass

from trundle.controller.behaviours.search import Search, begin_search, waypoint
from trundle.controller.behaviours.steer import steer
from trundle.controller.geometry import length
from trundle.controller.locate.pose import Pose, bearing_to
from trundle.controller.reflex.feel import Motion
from trundle.controller.robot_spec import RobotSpec, strays
from trundle.controller.world.floor_grid import CELL_M, DISMISSED, TRACK, FloorGrid, mark

MAX_SETBACKS = 4
MAX_ESCAPES = 4


@dataclass(slots=True)
class GoTo:
    goal_share: float  # of a small patch that must be unswept
    wide: bool = False  # the patch that it is after
    wide_left: bool = True  # there may still be a wide one
    setbacks: int = 0  # on the way to one goal
    escapes: int = 0  # in this pass


def new_go_to(spec: RobotSpec) -> GoTo:
    return GoTo(0.5 if spec.light_bumpers and strays(spec) else 0.3)


def seek_goal(go_to: GoTo, search: Search, pose: Pose) -> None:
    wide = go_to.wide and go_to.wide_left
    begin_search(search, pose, 2 if wide else 1, 0.85 if wide else go_to.goal_share)


def may_seek_again(go_to: GoTo, search: Search, grid: FloorGrid, pose: Pose, swept_m2: float) -> bool:
    """After a search that found nothing."""
    shut_in = search.state.cells * CELL_M * CELL_M < 0.4 * swept_m2 and not search.state.met_robot
    if shut_in and go_to.escapes < MAX_ESCAPES:
        # The map shows no way out, but the robot came in. So the map is wrong here: rub it out.
        go_to.escapes += 1
        mark(grid.ground, pose.x_m, pose.y_m, 0.4 * go_to.escapes, TRACK, 0)
        return True
    if go_to.wide and go_to.wide_left:
        go_to.wide_left = False
        return True
    return False


def drive_to_goal(search: Search, spec: RobotSpec, grid: FloorGrid, pose: Pose, motion: Motion) -> bool:
    """True once it is there."""
    x_m, y_m = waypoint(search, grid, pose)
    steer(motion, spec, bearing_to(pose, x_m, y_m), spec.cruise_m_s)
    there = search.state.left == search.state.last and length(x_m - pose.x_m, y_m - pose.y_m) < 0.1
    if there:
        mark(grid.ground, x_m, y_m, CELL_M / 2, DISMISSED, 0)
    return there


def gives_up_goal(go_to: GoTo, search: Search, grid: FloorGrid) -> bool:
    """After something was in the way."""
    go_to.setbacks += 1
    if go_to.setbacks >= MAX_SETBACKS:
        mark(grid.ground, search.state.goal_x_m, search.state.goal_y_m, 0.3, DISMISSED, 0)
    return go_to.setbacks >= MAX_SETBACKS
