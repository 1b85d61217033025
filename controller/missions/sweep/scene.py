"""What a picture of a clean needs."""

from typing import Any

import numpy as np

from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.world.floor_grid import CELL_M, SWEPT, Layer

MARGIN_CELLS = 6


def sweep_scene(sweeper: Sweeper, clean: Clean | None, memory: Memory) -> dict[str, Any]:
    return {"floor": _floor(sweeper, clean)}


def _floor(sweeper: Sweeper, clean: Clean | None) -> dict[str, Any]:
    """The layers are indexed [x, y] from `corner_m`."""
    grid, pose = sweeper.grid, sweeper.locator.pose
    west, east = grid.extent.west - MARGIN_CELLS, grid.extent.east + MARGIN_CELLS + 1
    south, north = grid.extent.south - MARGIN_CELLS, grid.extent.north + MARGIN_CELLS + 1
    path_m = np.append(clean.chart.track.places if clean else [], complex(pose.x_m, pose.y_m))

    def cut(layer: Layer, per_cell: int) -> Layer:
        columns = layer.take(np.arange(west * per_cell, east * per_cell), 0, mode="wrap")
        return columns.take(np.arange(south * per_cell, north * per_cell), 1, mode="wrap")

    return {
        "corner_m": (west * CELL_M, south * CELL_M),
        "swept": (cut(grid.swept, 2) == SWEPT).view(np.uint8),
        "ground": cut(grid.ground, 1),
        "path_m": path_m.astype(np.complex64).view(np.float32).reshape(-1, 2),
        "pose": (float(pose.x_m), float(pose.y_m), float(pose.heading_rad)),
        "radius_m": sweeper.spec.radius_m,
    }
