"""The lasting map of a home, and how it is kept in flash. docs/flash.md gives the format.

Its frame is that of the dock when the map was made: from a docked robot's middle, with x out of the dock.
"""

import math
import zlib
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from trundle.controller.locate.wall_map import MAX_TRACK, MAX_WALLS
from trundle.controller.raster import Patch, Points, cells_of
from trundle.controller.world.floor_grid import CELL_M, SPAN_CELLS

HOME_KEY, STUCK_KEY = "home", "stuck"
ON_THE_DOCK = (0.0, 0.0, math.pi)
MEMORY_CLEANS = 10  # for which a wall or a patch of floor is kept without being met
MAX_ROOMS, MAX_STUCK = 100, 16
_UNIT_M = 0.01
_COLUMNS = 6

Metres = Annotated[float, Meta(ge=-1e4, le=1e4)]
Place = tuple[Metres, Metres]
PlainPose = tuple[Metres, Metres, Metres]
Stuck = tuple[Metres, Metres, int]  # with the cleans for which it is still avoided


class Rows(NamedTuple):
    """Marks in the home's frame. For a wall, the value is the cleans since it was last met."""

    places: Points
    arrows: Points
    kinds: NDArray[np.uint8]
    values: NDArray[Any]

    def moved(self, turn: complex, shift_m: complex) -> "Rows":
        return self._replace(places=turn * self.places + shift_m, arrows=turn * self.arrows)

    def chosen(self, which: Any) -> "Rows":
        return Rows(*(it[which] for it in self))

    def joined(self, more: "Rows") -> "Rows":
        return Rows(*(np.append(self[at], more[at]) for at in range(len(self))))

    def pack(self) -> bytes:
        points = (np.rint(it / _UNIT_M) for pair in self[:2] for it in (pair.real, pair.imag))
        columns = np.array([*points, self.kinds, self.values]).astype("<i2")
        return zlib.compress(np.diff(columns, prepend=np.int16(0)).astype("<i2").tobytes(), 1)

    @classmethod
    def unpack(cls, data: bytes) -> "Rows":
        most_bytes = 2 * _COLUMNS * max(MAX_TRACK, MAX_WALLS)
        steps = np.frombuffer(zlib.decompressobj().decompress(data, most_bytes), "<i2").reshape(_COLUMNS, -1)
        x, y, to_x, to_y, kinds, values = steps.cumsum(axis=1, dtype=np.int16)
        return cls((x + 1j * y) * _UNIT_M, (to_x + 1j * to_y) * _UNIT_M, kinds.astype(np.uint8), values)


NO_ROWS = Rows(np.zeros(0, complex), np.zeros(0, complex), np.zeros(0, np.uint8), np.zeros(0, np.int16))


class _Stored(msgspec.Struct):
    walls: bytes
    corner: tuple[int, int]
    shape: tuple[
        Annotated[int, Meta(ge=1, le=SPAN_CELLS + 32)], Annotated[int, Meta(ge=1, le=SPAN_CELLS + 32)]
    ]
    layers: bytes
    dock: PlainPose
    axis_rad: Metres | None
    cleans: Annotated[int, Meta(ge=0)]
    names: dict[str, Place]


class Home(NamedTuple):
    walls: Rows  # each arrow leads into its wall
    floor: Patch  # that the brush can reach: the cleans for which each cell is still kept
    rooms: Patch  # of the same cells: the number of each one's room, from 1
    dock: PlainPose  # of a robot on it; or where a robot without one began
    axis_rad: float | None
    cleans: int
    names: dict[str, Place]  # that the user gave, each with a point in its room

    def room_names(self) -> dict[str, int]:
        """Each room's number, by its name."""
        numbers = {
            name: int(self.rooms.at(cells_of(np.array(complex(*at)), CELL_M)))
            for name, at in self.names.items()
        }
        named = {name: number for name, number in numbers.items() if number}
        rest = (it for it in range(1, int(self.rooms.cells.max()) + 1) if it not in named.values())
        return {f"room{it}": it for it in rest} | named

    def store(self) -> dict[str, Any]:
        layers = zlib.compress(np.array([self.floor.cells, self.rooms.cells], np.uint8).tobytes(), 1)
        wide, high = self.floor.cells.shape
        return as_site_data(_Stored(self.walls.pack(), self.floor[:2], (wide, high), layers, *self[3:]))


def as_site_data(stored: msgspec.Struct) -> dict[str, Any]:
    """As it will come back from flash."""
    return dict(msgspec.json.decode(msgspec.json.encode(stored)))


def stored_home(site: dict[str, Any]) -> Home | None:
    """None if there is none that can be read."""
    try:
        it = msgspec.convert(site.get(HOME_KEY), _Stored)
        data = zlib.decompressobj().decompress(it.layers, 2 * math.prod(it.shape) + 1)
        floor, rooms = (
            Patch(*it.corner, cells) for cells in np.frombuffer(data, np.uint8).reshape(2, *it.shape)
        )
        walls = Rows.unpack(it.walls)
    except (ValueError, zlib.error):
        return None
    return Home(walls, floor, rooms, it.dock, it.axis_rad, it.cleans, it.names) if len(walls.places) else None


def stored_stuck(site: dict[str, Any]) -> list[Stuck]:
    try:
        return msgspec.convert(site.get(STUCK_KEY), list[Stuck])[-MAX_STUCK:]
    except ValueError:
        return []
