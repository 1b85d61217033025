"""The sweep job's own map, as a browser needs it."""

import base64
import io
from typing import Any

import numpy as np

from trundle.controller.world.floor_grid import CELL_M
from trundle.tools.sweep.floor_map import FloorMap, Room, runs
from trundle.tools.sweep.pictures import HAZARD, KEY, SWEPT, WALL


def describe_marks(floor: dict[str, Any], status: dict[str, Any]) -> dict[str, Any]:
    """What is small, and must be as fresh as the status."""
    shown = FloorMap(floor, status)
    return {
        "pose": shown.pose,
        "robots": floor["robots"],
        "radius_m": floor["radius_m"],
        "dock": shown.dock,
        "config_zones": shown.fixed_zones,
        "drawn_zones": shown.drawn_zones,
        "has_lidar": floor["has_lidar"],
        "in_picture": floor["camera"] is not None,
        "stuck_m": floor["stuck"] if shown.home else [],
        "chosen_rooms": floor["rooms"] if status.get("activity") else [],
    }


def describe_floor(floor: dict[str, Any], status: dict[str, Any]) -> dict[str, Any]:
    shown, png = FloorMap(floor, status), io.BytesIO()
    shown.clean_picture().save(png, "png", compress_level=3)
    box_m = shown.clean_box_m()
    return {
        "corner_m": box_m[:2],
        "size_m": box_m[2:],
        "box_m": shown.box_m(),
        "png": base64.b64encode(png.getvalue()).decode(),
        "key": [KEY[SWEPT], KEY[WALL], KEY[HAZARD]],
        "path_m": shown.path_m().round(2),
        "their_paths_m": [it.round(2) for it in shown.their_paths_m()],
        "walls_m": shown.walls_m().round(2),
        "cell_m": CELL_M,
        "rooms": [_outlined(it) for it in shown.rooms() if it.cells.cells.any()],
    }


def _outlined(room: Room) -> dict[str, Any]:
    """With SVG paths, in cells."""
    west, south, cells = room.cells
    area = (f"M{west + x} {south + y}h1v{length}h-1z" for x, y, length in runs(cells))
    upright = (f"M{west + x + 1} {south + y}v{length}" for x, y, length in runs(np.diff(cells, axis=0)))
    level = (f"M{west + x} {south + y + 1}h{length}" for y, x, length in runs(np.diff(cells.T, axis=0)))
    about = {"name": room.name, "number": room.number, "middle_m": room.middle_m}
    return about | {"area": "".join(area), "outline": "".join([*upright, *level])}
