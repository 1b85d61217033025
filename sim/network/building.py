"""Random buildings: a grid of rooms and corridors, joined by doorways, with a ceiling camera in each.

Walls hide the robot, so two views overlap only through a doorway. Points are complex: x + iy, in metres.
"""

import cmath
import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import shortest_path

from trundle.controller.locate.camera.calibration import Point
from trundle.controller.locate.camera.view import View
from trundle.sim.camera.lens import WIDEST_DEG, Lens, project, unified

DOORWAY_M = 1.2
STUB_M = 1.2  # of the floor beyond a doorway is left free of keep-outs
BODY_RADIUS_M = 0.15
EXTRA_DOORWAYS = 0.3  # the share of the remaining walls that get one, which makes loops

Span = tuple[complex, complex]


@dataclass
class Room:
    name: str
    low: complex  # its corners
    high: complex
    view: View
    lens: Lens
    turn: complex  # of the camera's axes, from the building's
    doorways: list[Span] = field(default_factory=list)  # each runs anticlockwise round the room

    @property
    def centre(self) -> complex:
        return (self.low + self.high) / 2

    @property
    def corners(self) -> list[complex]:
        return [
            self.low,
            complex(self.high.real, self.low.imag),
            self.high,
            complex(self.low.real, self.high.imag),
        ]

    def holds(self, point: complex) -> bool:
        return self.low.real <= point.real <= self.high.real and self.low.imag <= point.imag <= self.high.imag

    def in_sight(self, point: complex) -> bool:
        """In the room, or seen through a doorway, in the next room."""
        ray = point - self.centre
        return self.holds(point) or any(
            _cross(a - self.centre, ray) >= 0 >= _cross(b - self.centre, ray)
            and _cross(b - a, a - point) <= 2 * STUB_M * DOORWAY_M
            for a, b in self.doorways
        )

    def local(self, point: complex) -> complex:
        return (point - self.centre) / self.turn

    def pixel(self, point: complex) -> Point:
        local = self.local(point)
        return project(self.lens, self.view, local.real, local.imag)

    def walls(self) -> list[Span]:
        walls = []
        for start, end in pairwise([*self.corners, self.low]):
            gap = self._doorway_in(start, end)
            walls += [(start, gap[0]), (gap[1], end)] if gap else [(start, end)]
        return walls

    def keep_out(self) -> list[Point]:
        """As a user would draw it: everything but the room, and a stub of floor through each doorway."""
        free: list[complex] = []
        for start, end in pairwise([*self.corners, self.low]):
            gap, outwards = self._doorway_in(start, end), -1j * (end - start) / abs(end - start)
            free += (
                [start, gap[0], *(it + STUB_M * outwards for it in gap), gap[1]]
                if gap
                else [start, (start + end) / 2]
            )
        hole = [self.pixel(point) for point in free]
        middle = complex(self.view.centre_x_px, self.view.centre_y_px)
        away = complex(*hole[0]) - middle
        # A triangle round it all, run the other way, joined to the first corner by a slit.
        turn = cmath.rect(1, -math.tau / 3 if self.view.mirrored else math.tau / 3)
        outside = [middle + 4 * self.view.outer_px * away / abs(away) * turn**at for at in range(4)]
        return [*hole, hole[0], *((it.real, it.imag) for it in outside)]

    def _doorway_in(self, start: complex, end: complex) -> Span | None:
        return next((gap for gap in self.doorways if abs(_cross(end - start, gap[0] - start)) < 1e-6), None)


class Building:
    def __init__(self, cameras: int, rng: Generator) -> None:
        columns = math.ceil(math.sqrt(2 * cameras))
        rows = math.ceil(cameras / columns)
        xs = np.cumsum([0, *rng.uniform(3.5, 4.8, columns)]).tolist()
        ys = np.cumsum(
            [0, *(rng.uniform(1.8, 2.2) if row % 2 else rng.uniform(3.5, 4.8) for row in range(rows))]
        ).tolist()
        self.rooms: list[Room] = []
        for index in range(cameras):
            row, column = divmod(index, columns)
            low, high = complex(xs[column], ys[row]), complex(xs[column + 1], ys[row + 1])
            self.rooms.append(_room(f"{'hall' if row % 2 else 'room'}{index}", low, high, not row % 2, rng))
        pairs = [(at, at + 1) for at in range(cameras - 1) if (at + 1) % columns]
        pairs += [(at, at + columns) for at in range(cameras - columns)]
        group = list(range(cameras))
        # Corridors are joined first, so that they run the length of the building.
        for a, b in sorted(
            pairs, key=lambda it: rng.random() - (it[1] - it[0] == 1 and it[0] // columns % 2)
        ):
            if group[a] != group[b] or rng.random() < EXTRA_DOORWAYS:
                group = [group[a] if it == group[b] else it for it in group]
                _open_doorway(self.rooms[a], self.rooms[b], rng)
        self._walls = {room.name: room.walls() for room in self.rooms}

    def room_at(self, point: complex) -> Room | None:
        return next((room for room in self.rooms if room.holds(point)), None)

    def touches_wall(self, point: complex) -> bool:
        room = self.room_at(point)
        return room is None or any(_distance(point, *wall) < BODY_RADIUS_M for wall in self._walls[room.name])

    def shortest_m(self, start: complex, end: complex) -> float:
        """Through points across each doorway. Rooms are convex, so legs within one are straight."""
        shares = np.linspace(BODY_RADIUS_M / DOORWAY_M, 1 - BODY_RADIUS_M / DOORWAY_M, 7)
        across = (a + share * (b - a) for room in self.rooms for a, b in room.doorways for share in shares)
        points = np.array([start, end, *{complex(round(it.real, 6), round(it.imag, 6)) for it in across}])
        legs = np.zeros((len(points), len(points)))
        for room in self.rooms:
            inside = np.flatnonzero(
                (abs((points - room.centre).real) <= (room.high - room.centre).real + 1e-5)
                & (abs((points - room.centre).imag) <= (room.high - room.centre).imag + 1e-5)
            )
            legs[np.ix_(inside, inside)] = abs(points[inside, None] - points[inside])
        return float(shortest_path(legs, "D", indices=0)[1])


def _room(name: str, low: complex, high: complex, wide: bool, rng: Generator) -> Room:
    """A mirror's blind disc would block a corridor, so only wide rooms get one."""
    height_m, kind = rng.uniform(2.4, 3.0), rng.integers(3 if wide else 2)
    if kind == 2:
        view = View(640.0, 480.0, 320.0, 240.0, 20.0, 240.0, mirrored=True)
        lens = unified(rng.uniform(0.8, 1.0), view.outer_px, WIDEST_DEG, height_m)
    elif kind == 1:
        view = View(1024.0, 1024.0, 512.0, 512.0, 0.0, 500.0, mirrored=False)
        lens = unified(rng.uniform(0.8, 1.3), view.outer_px, WIDEST_DEG, height_m)
    else:
        view = View(1280.0, 1024.0, 640.0, 512.0, 0.0, 512.0, mirrored=False)
        lens = unified(rng.uniform(0.0, 0.4), view.outer_px, 60.0, height_m)
    return Room(name, low, high, view, lens, cmath.rect(1, rng.uniform(0, math.tau)))


def _open_doorway(first: Room, second: Room, rng: Generator) -> None:
    """`second` lies to the right of `first`, or above it."""
    start, end = first.corners[1:3] if second.low.imag == first.low.imag else first.corners[2:4]
    along, play_m = (end - start) / abs(end - start), min(0.4, (abs(end - start) - DOORWAY_M) / 2 - 0.25)
    middle = (start + end) / 2 + along * rng.uniform(-play_m, play_m)
    gap = middle - along * DOORWAY_M / 2, middle + along * DOORWAY_M / 2
    first.doorways.append(gap)
    second.doorways.append((gap[1], gap[0]))


def _cross(a: complex, b: complex) -> float:
    return (a.conjugate() * b).imag


def _distance(point: complex, start: complex, end: complex) -> float:
    share = min(1.0, max(0.0, ((point - start) / (end - start)).real))
    return abs(point - start - share * (end - start))
