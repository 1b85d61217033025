"""What has been swept in this pass."""

import math
from dataclasses import dataclass

from trundle.controller.geometry import length
from trundle.controller.locate.pose import Pose
from trundle.controller.world.floor_grid import (
    SWEPT,
    TILE_M,
    TILE_WRAP,
    FloorGrid,
    lay_track,
    sweep_grid,
)

PAINT_M = 0.03
JUMP_M = 0.1  # a longer move between two paintings is a correction of the pose, and swept nothing


@dataclass(slots=True)
class Coverage:
    width_m: float  # that it counts on: less than the brush's, by as much as two lanes may stray apart
    painted_x_m: float = 0.0
    painted_y_m: float = 0.0
    swept_m2: float = 0.0
    tiles: int = 0  # visited, in any pass


def paint(
    coverage: Coverage,
    grid: FloorGrid,
    pose: Pose,
    least_m: float,
    most_m: float,
) -> tuple[float, float]:
    """Draw the way since the last painting. Returns the fresh area, and the unswept outline's growth."""
    x_m, y_m = coverage.painted_x_m, coverage.painted_y_m
    moved_m = length(pose.x_m - x_m, pose.y_m - y_m)
    if moved_m < least_m:
        return 0.0, 0.0
    if moved_m > most_m:
        x_m, y_m = pose.x_m, pose.y_m
    fresh_m2, outline_m = sweep_grid(grid, x_m, y_m, pose.x_m, pose.y_m, coverage.width_m, SWEPT)
    lay_track(grid, x_m, y_m, pose.x_m, pose.y_m)
    i, j = math.floor(pose.x_m / TILE_M) & TILE_WRAP, math.floor(pose.y_m / TILE_M) & TILE_WRAP
    if grid.visited[i, j] == 0:
        grid.visited[i, j] = 1
        coverage.tiles += 1
    coverage.painted_x_m, coverage.painted_y_m = pose.x_m, pose.y_m
    coverage.swept_m2 += fresh_m2
    return fresh_m2, outline_m
