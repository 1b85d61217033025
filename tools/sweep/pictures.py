"""Pictures of a path and the swept floor. They are drawn with Pillow, which a robot can afford to load."""

import io
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from trundle.controller.world import floor_grid as grid
from trundle.tools.files import write_whole

if TYPE_CHECKING:
    from trundle.sim.room.world import RoomWorld

SIDE_PX = 900
CAPTION_PX = 64
BLANK, SWEPT, MISSED, WALL, HAZARD = range(5)
KEY = (
    ("", "#f4f2ee"),
    ("swept", "#a8d5c2"),
    ("missed", "#f2b134"),
    ("obstacle", "#55595f"),
    ("stairs, virtual wall or dock", "#b5389b"),
)
PATH, START, INK = "#1f4e79", "#d7301f", "#202020"
PATHS = (PATH, "#b35806", "#6a3d9a", "#1b7837")


def draw_truth(path: Path, world: "RoomWorld", poses: NDArray[np.float64], caption: str) -> None:
    _save(path, truth_picture(world, poses, caption))


def truth_picture(world: "RoomWorld", poses: NDArray[np.float64], caption: str) -> Image.Image:
    from trundle.sim.room import floor

    kinds = world.floor.kinds
    shown = [
        world.dust == floor.SWEPT,
        world.dust == floor.UNSWEPT,
        kinds == floor.SOLID,
        kinds > floor.SOLID,
    ]
    return _draw(
        np.select(shown, [SWEPT, MISSED, WALL, HAZARD], BLANK), [poses[:, :2] / floor.CELL_M], caption
    )


def draw_belief(path: Path, floor: dict[str, Any], caption: str) -> None:
    """The robot's own map: the last pass's floor, and the whole path."""
    ground = floor["ground"].repeat(2, axis=0).repeat(2, axis=1)
    shown = [floor["swept"] > 0, ground & grid.HAZARD > 0, ground & grid.NEAR > 0]
    tracks = [(it - floor["corner_m"]) / grid.FINE_M for it in (floor["path_m"], *floor["their_paths_m"])]
    _save(path, _draw(np.select(shown, [SWEPT, HAZARD, WALL], BLANK), tracks, caption))


def _draw(cells: NDArray[Any], tracks: list[NDArray[Any]], caption: str) -> Image.Image:
    """`cells` is indexed [x, y], and each robot's track is in cells."""
    scale = SIDE_PX / max(cells.shape)
    wide, high = (max(1, round(scale * side)) for side in cells.shape)
    floor = Image.fromarray(cells.T[::-1].astype(np.uint8)).resize((wide, high), Image.Resampling.NEAREST)
    floor.putpalette(bytes.fromhex("".join(colour[1:] for _, colour in KEY)))
    picture = Image.new("RGB", (SIDE_PX, high + CAPTION_PX), "white")
    picture.paste(floor, (west := (SIDE_PX - wide) // 2, 0))
    pen = ImageDraw.Draw(picture)
    for track, colour in zip(tracks, itertools.cycle(PATHS)):
        points = track * (scale, -scale) + (west, high)
        pen.line(points.ravel().tolist(), colour)
        pen.ellipse([*(points[0] - 5), *(points[0] + 5)], START)
    pen.rectangle((0, high, SIDE_PX, high + CAPTION_PX), "white")
    pen.text((10, high + 8), caption, INK, font_size=16)
    shown = [KEY[kind] for kind in np.unique(cells) if kind != BLANK]
    left = 10.0
    for name, colour in (*shown, ("path", PATH), ("start", START)):
        pen.rectangle((left, high + 38, left + 14, high + 52), colour)
        pen.text((left + 20, high + 36), name, INK, font_size=14)
        left += 44 + pen.textlength(name, font_size=14)
    return picture


def _save(path: Path, picture: Image.Image) -> None:
    data = io.BytesIO()
    picture.save(data, "png")
    write_whole(path, data.getvalue())
