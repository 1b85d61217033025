"""A sweeper's scene as its owner sees it: the home, the last clean on it, and the robot where it is."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trundle.controller.raster import Patch, grown
from trundle.controller.world import floor_grid as grid
from trundle.controller.world.home import NO_ROWS, Home, PlainPose
from trundle.controller.world.room_names import room_middle_m
from trundle.tools.sweep.pictures import BLANK, HAZARD, KEY, SWEPT, WALL

MAX_PATH_POINTS = 8000  # a phone gets them again every second
STROKE_M = 0.14


class Room(NamedTuple):
    name: str
    number: int
    cells: Patch
    middle_m: tuple[float, float]


class FloorMap:
    """A clean that has lost its place draws a map of its own. That is shown only while it lasts."""

    def __init__(self, floor: dict[str, Any], status: dict[str, Any]) -> None:
        self._floor, working = floor, status.get("activity") is not None
        self.shows_clean: bool = floor["aligned"] or (floor["begun"] and (working or not floor["home"]))
        self.home: Home | None = floor["home"] if floor["aligned"] or not self.shows_clean else None
        self.dock: PlainPose | None = self.home.dock if self.home else floor["dock"]
        self.pose: PlainPose | None = floor["pose"] if working and status["lost"] else status.get("pose_m")
        if status.get("docked") is None:
            self.dock = None  # it is only where a robot without one began
        zones: Any = ((), ()) if floor["home"] and not self.home else floor["zones"]
        self.fixed_zones, self.drawn_zones = zones

    def rooms(self) -> list[Room]:
        return [_room(self.home, *it) for it in sorted(self.home.room_names().items())] if self.home else []

    def walls_m(self) -> NDArray[np.float64]:
        """The two ends of a short stroke along the wall, for each cell in which one was felt."""
        walls = self.home.walls if self.home else NO_ROWS
        walls = walls.chosen(np.unique(np.rint(walls.places / grid.FINE_M), return_index=True)[1])
        half_m = 0.5j * STROKE_M * np.exp(1j * np.angle(walls.arrows))
        return np.column_stack([walls.places - half_m, walls.places + half_m]).view(float).reshape(-1, 2, 2)

    def path_m(self) -> NDArray[np.float64]:
        path_m = self._floor["path_m"][: None if self.shows_clean else 0]
        return np.asarray(path_m[:: 1 + len(path_m) // MAX_PATH_POINTS], float)

    def their_paths_m(self) -> list[NDArray[np.float64]]:
        """Of the other robots of a team."""
        paths_m = self._floor["their_paths_m"]
        return [np.asarray(it[:: 1 + len(paths_m) * len(it) // MAX_PATH_POINTS], float) for it in paths_m]

    def clean_box_m(self) -> tuple[float, float, float, float]:
        """West, south, width and height."""
        wide, high = self._floor["swept"].shape
        west, south = self._floor["corner_m"]
        return west, south, wide * grid.FINE_M, high * grid.FINE_M

    def box_m(self) -> tuple[float, float, float, float]:
        """Of all that is shown."""
        west, south, wide, high = self.clean_box_m()
        corners = [(west, south), (west + wide, south + high)]
        points = np.vstack([self.walls_m()[:, 0], self.path_m()] if self.home else [corners])
        low, high_m = np.floor(4 * points.min(axis=0) - 0.5) / 4, np.ceil(4 * points.max(axis=0) + 0.5) / 4
        return float(low[0]), float(low[1]), float(high_m[0] - low[0]), float(high_m[1] - low[1])

    def clean_picture(self) -> Image.Image:
        """In the colours of KEY, north up. A home has walls of its own, which are truer than the grid's."""
        swept, ground = all_swept(self._floor), self._floor["ground"]
        per_cell = len(swept) // len(ground)
        wall = BLANK if self.home else WALL
        kinds = np.select([ground & grid.HAZARD > 0, ground & grid.NEAR > 0], [HAZARD, wall], BLANK)
        kinds = kinds.astype(np.uint8).repeat(per_cell, 0).repeat(per_cell, 1)
        picture = Image.fromarray((np.where(swept, np.uint8(SWEPT), kinds) * self.shows_clean).T[::-1])
        picture.putpalette(bytes.fromhex("".join(colour[1:] for _, colour in KEY)))
        picture.info["transparency"] = BLANK
        return picture


def all_swept(floor: dict[str, Any]) -> NDArray[np.bool_]:
    """In the whole clean. The grid itself drops what it doubts, whenever it is redrawn."""
    swept, home = floor["swept"] > 0, floor["home"]
    if floor["errand"]:  # its brushes were off
        return np.zeros(swept.shape, bool)
    if len(floor["path_m"]) < 2:
        return np.asarray(swept)
    cells = np.floor((floor["path_m"] - floor["corner_m"]) / grid.FINE_M).astype(int)
    driven = np.zeros(swept.shape, bool)
    driven[*cells[((cells >= 0) & (cells < swept.shape)).all(axis=1)].T] = True
    driven = grown(driven, round(floor["width_m"] / 2 / grid.FINE_M - 0.5))
    if floor["rooms"] and floor["aligned"]:  # on the way to them, its brushes are off
        west, south = (round(it / grid.FINE_M) for it in floor["corner_m"])
        fine = Patch(west, south, swept).indices()
        wanted = [number for name, number in home.room_names().items() if name in floor["rooms"]]
        driven &= np.isin(home.rooms.at((fine[0] // 2, fine[1] // 2)), wanted)
    return np.asarray(swept | driven)


def runs(mask: NDArray[np.bool_]) -> list[tuple[int, int, int]]:
    """The row, start and length of each run of cells along the last axis."""
    ends = np.argwhere(np.diff(mask, axis=1, prepend=False, append=False)).tolist()
    return [(row, start, end - start) for (row, start), (_, end) in zip(ends[::2], ends[1::2], strict=True)]


def _room(home: Home, name: str, number: int) -> Room:
    """Cut out first, since finding its middle takes time by the area."""
    x, y = np.nonzero(home.rooms.cells == number)
    if not len(x):
        return Room(name, number, Patch(0, 0, np.zeros((1, 1), bool)), (0.0, 0.0))
    cells = np.pad(home.rooms.cells[x.min() : x.max() + 1, y.min() : y.max() + 1] == number, 1)
    patch = Patch(home.rooms.west + int(x.min()) - 1, home.rooms.south + int(y.min()) - 1, cells)
    middle_m = room_middle_m(home._replace(rooms=patch), 1)
    return Room(name, number, patch, (round(middle_m.real, 2), round(middle_m.imag, 2)))
