"""What a picture of a home and its last clean needs."""

import math
from typing import Any

import numpy as np

from trundle.controller.geometry import wrap
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.world.floor_grid import CELL_M, SWEPT, Layer
from trundle.controller.world.home import Home

MARGIN_CELLS, TILES = 6, 48
SAME_DOCK_M, SAME_DOCK_RAD = 0.3, 0.2


def sweep_scene(sweeper: Sweeper, clean: Clean | None, memory: Memory) -> dict[str, Any]:
    """A home is never changed, only replaced, so it needs no copy."""
    lasting = {
        "home": memory.home,
        "zones": (memory.fixed_zones, memory.drawn_zones),
        "stuck": [it[:2] for it in memory.stuck],
        "begun": clean is not None,
        "errand": bool(clean and clean.is_errand),
        "aligned": bool(clean and memory.home and _is_aligned(clean, memory.home)),
        "dock": clean and clean.chart.dock,
        "has_lidar": sweeper.spec.has_lidar,
        "camera": _camera(clean) if clean else None,
        "robots": [],  # and their paths: a team fills these in
        "their_paths_m": [],
        "rooms": clean.rooms if clean else (),
    }
    return {"floor": _floor(sweeper, clean) | lasting}


def _camera(clean: Clean) -> dict[str, Any] | None:
    """The picture's size, and the place on the floor of each of some tiles of it, by rows."""
    overhead = clean.chart.localiser.overhead
    if not (overhead and (view := overhead.view)):
        return None
    shares = (np.arange(TILES) + 0.5) / TILES
    pixels = np.add.outer(1j * shares * view.height_px, shares * view.width_px)
    size_px = round(view.width_px), round(view.height_px)
    return {"size_px": size_px, "floor_m": overhead.to_home(pixels.ravel()).reshape(pixels.shape)}


def _is_aligned(clean: Clean, home: Home) -> bool:
    """A first clean may begin anywhere, and its map is then moved to the dock's frame."""
    dock = clean.chart.dock or home.dock
    near = (
        math.dist(dock[:2], home.dock[:2]) < SAME_DOCK_M and abs(wrap(dock[2] - home.dock[2])) < SAME_DOCK_RAD
    )
    return near and not clean.chart.adrift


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
        "width_m": sweeper.spec.width_m,
    }
