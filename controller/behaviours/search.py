"""The way to the nearest unswept floor, or to one place: a breadth-first search, a little on each tick."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.geometry import length
from trundle.controller.locate.pose import Pose
from trundle.controller.world.floor_grid import (
    CELL_M,
    CLAIMED,
    DISMISSED,
    FINE_WRAP,
    HAZARD,
    KNOWN,
    NEAR,
    OCCUPIED,
    TRACK,
    WRAP,
    FloorGrid,
    Layer,
    cell_of,
    ground_at,
)

NODES_PER_TICK = 120
QUEUE = 1 << 13
LONGEST_PATH = 1024  # cells; a longer one is cut, and searched again from its end
UNKNOWN_COST = 6  # on the way to one place
TIGHT_COST = 5  # of a cell that is close to something, against 1 for an open one
OCCUPIED_COST = 30  # since a robot in the only way home must be made to move
SHORTCUT_M = 2.5
NOT_YET, FOUND, NOTHING = 0, 1, 2
WAYS = ((1, 0), (0, 1), (-1, 0), (0, -1))
START = 5


@dataclass(slots=True)
class SearchState:
    start_i: int = 0
    start_j: int = 0
    reach: int = 0  # a goal is the middle of a square of floor, this many fine cells beyond its own cell,
    share: float = 0.0  # of which this much is unswept
    aimed: bool = False  # at goal_x_m and goal_y_m, whether that is swept or not
    head: int = 0
    tail: int = 0
    cells: int = 0  # looked at so far
    met_robot: bool = False
    goal_x_m: float = 0.0
    goal_y_m: float = 0.0
    found_i: int = 0  # while the path is traced back
    found_j: int = 0
    traced: int = -1
    left: int = 0  # the waypoint's place in the path, counting down to `last`
    last: int = 0


class Search(NamedTuple):
    came_by: Layer  # 0 if not reached, or else 1 + an index of WAYS
    queue: NDArray[np.int32]  # a ring of (i, j, turns still to wait)
    path: NDArray[np.int32]  # a ring of (i, j), from the goal backwards
    state: SearchState


def new_search() -> Search:
    came_by = np.zeros((WRAP + 1, WRAP + 1), np.uint8)
    return Search(
        came_by, np.zeros((QUEUE, 3), np.int32), np.zeros((LONGEST_PATH, 2), np.int32), SearchState()
    )


def begin_search(search: Search, pose: Pose, reach: int, share: float) -> None:
    state = search.state
    state.start_i, state.start_j = cell_of(pose.x_m), cell_of(pose.y_m)
    state.reach, state.share = reach, share
    state.head, state.tail, state.cells, state.traced, state.met_robot = 0, 0, 0, -1, False
    search.came_by[:] = 0
    search.came_by[state.start_i & WRAP, state.start_j & WRAP] = START
    _push(search, state.start_i, state.start_j, 0)


def go_on_searching(search: Search, grid: FloorGrid) -> int:
    state, queue = search.state, search.queue
    if state.traced >= 0:
        return _trace(search)
    for _ in range(NODES_PER_TICK):
        if state.head == state.tail:
            return NOTHING
        at = state.head % QUEUE
        i, j, wait = int(queue[at, 0]), int(queue[at, 1]), int(queue[at, 2])
        state.head += 1
        if wait > 0:
            _push(search, i, j, wait - 1)
        elif _is_goal(grid, state, i, j):
            if not state.aimed:
                state.goal_x_m, state.goal_y_m = (i + 0.5) * CELL_M, (j + 0.5) * CELL_M
            state.found_i, state.found_j, state.traced = i, j, 0
            return _trace(search)
        else:
            _expand(search, grid, i, j)
    return NOT_YET


def waypoint(search: Search, grid: FloorGrid, pose: Pose) -> tuple[float, float]:
    """The point of the path to drive at. It moves on as later ones come into clear sight."""
    state = search.state
    for _ in range(3):
        x_m, y_m = _path_point(search, state.left)
        if state.left == state.last:
            break
        next_x_m, next_y_m = _path_point(search, state.left - 1)
        if length(x_m - pose.x_m, y_m - pose.y_m) > 0.13 and not _in_sight(grid, pose, next_x_m, next_y_m):
            break
        state.left -= 1
    return _path_point(search, state.left)


def _path_point(search: Search, at: int) -> tuple[float, float]:
    i, j = int(search.path[at % LONGEST_PATH, 0]), int(search.path[at % LONGEST_PATH, 1])
    return (i + 0.5) * CELL_M, (j + 0.5) * CELL_M


def _in_sight(grid: FloorGrid, pose: Pose, x_m: float, y_m: float) -> bool:
    dx_m, dy_m = x_m - pose.x_m, y_m - pose.y_m
    far_m = length(dx_m, dy_m)
    if far_m > SHORTCUT_M:
        return False
    samples = math.ceil(far_m / 0.07)
    for at in range(samples, 1, -1):
        if ground_at(grid, pose.x_m + dx_m * at / samples, pose.y_m + dy_m * at / samples) & (
            NEAR | OCCUPIED
        ):
            return False
    return True


def _expand(search: Search, grid: FloorGrid, i: int, j: int) -> None:
    state, came_by = search.state, search.came_by
    state.cells += 1
    shut = 0 if state.aimed or grid.ground[i & WRAP, j & WRAP] & OCCUPIED else OCCUPIED
    for way in range(4):
        to_i, to_j = i + WAYS[way][0], j + WAYS[way][1]
        if came_by[to_i & WRAP, to_j & WRAP] == 0:
            ground = int(grid.ground[to_i & WRAP, to_j & WRAP])
            beside_start = abs(to_i - state.start_i) <= 1 and abs(to_j - state.start_j) <= 1
            if ground & shut:
                state.met_robot = True
            elif ground & NEAR == 0 or ground & TRACK or beside_start:
                came_by[to_i & WRAP, to_j & WRAP] = way + 1
                wait = TIGHT_COST - 1 if ground & NEAR else 0
                if state.aimed and ground & (KNOWN | TRACK) == 0:
                    wait = UNKNOWN_COST - 1
                if ground & OCCUPIED:
                    wait = OCCUPIED_COST - 1
                _push(search, to_i, to_j, 4 * wait if ground & HAZARD else wait)


def _push(search: Search, i: int, j: int, wait: int) -> None:
    state = search.state
    if state.tail - state.head < QUEUE:
        at = state.tail % QUEUE
        search.queue[at, 0], search.queue[at, 1], search.queue[at, 2] = i, j, wait
        state.tail += 1


def _is_goal(grid: FloorGrid, state: SearchState, i: int, j: int) -> bool:
    if state.aimed:
        return abs(i - cell_of(state.goal_x_m)) + abs(j - cell_of(state.goal_y_m)) <= 1
    swept, fine_i, fine_j = grid.swept, 2 * i & FINE_WRAP, 2 * j & FINE_WRAP
    if (swept[fine_i, fine_j] and swept[fine_i + 1, fine_j + 1]) or grid.ground[i & WRAP, j & WRAP] & (
        NEAR | DISMISSED | OCCUPIED | CLAIMED
    ):
        return False
    side = 2 + 2 * state.reach
    spare = (1.0 - state.share) * side * side
    for a in range(fine_i - state.reach, fine_i + 2 + state.reach):
        for b in range(fine_j - state.reach, fine_j + 2 + state.reach):
            if swept[a & FINE_WRAP, b & FINE_WRAP]:
                spare -= 1.0
        if spare < 0.0:
            return False
    return True


def _trace(search: Search) -> int:
    state = search.state
    for _ in range(2 * NODES_PER_TICK):
        i, j, at = state.found_i, state.found_j, state.traced % LONGEST_PATH
        search.path[at, 0], search.path[at, 1] = i, j
        way = int(search.came_by[i & WRAP, j & WRAP])
        if way == START:
            state.left, state.last = state.traced, max(0, state.traced - LONGEST_PATH + 1)
            return FOUND
        state.found_i, state.found_j = i - WAYS[way - 1][0], j - WAYS[way - 1][1]
        state.traced += 1
    return NOT_YET
