"""An agent's overlaps with its neighbours, learned from seeing the robot at the same moment.

The robot names the spot where it is with a *mark*. Two agents that both saw it well under one mark have
found a *door*: the same piece of floor, which each knows by its own pixel.
"""

import math
from collections import Counter, deque
from typing import Any, NamedTuple

import msgspec
from numpy.random import Generator

from trundle.controller.behaviours.camera.stall import MOVED_UNITS
from trundle.controller.locate.camera.calibration import Point
from trundle.controller.locate.camera.view import clearance_px
from trundle.controller.missions.network.messages import MAX_DOORS, Seen
from trundle.controller.world.camera.cost_field import PAIRS_PER_TICK, CostField
from trundle.controller.world.camera.obstacles import floor_distance_m
from trundle.controller.world.camera.site import Site

DOORS_PER_NEIGHBOUR = 3
APART_M = 0.6
RECENT_MARKS = 4
DOORS_PER_TICK = 6
DOOR_PAIRS_PER_TICK = 3 * PAIRS_PER_TICK  # it takes a whole field for each door
EDGE_UNITS = 12.0  # a door is well inside the view,
ROOM_UNITS, PULSE_ROOM_UNITS = 4.0, 9.0  # and clear of keep-outs: more so where commissioning must follow


class Door(NamedTuple):
    mark: int
    at_px: Point
    neighbour: str
    neighbours_site: int


class _Stored(msgspec.Struct):
    site: int
    generation: int
    doors: list[Door]


class Doors:
    def __init__(self, stored: Any, rng: Generator) -> None:
        self._rng = rng
        self._recent: deque[tuple[int, Point]] = deque(maxlen=RECENT_MARKS)
        self._mark: int | None = None
        self._first_px: Point | None = None  # of the sightings in a row under that mark
        try:
            known = msgspec.convert(stored, _Stored)
        except msgspec.ValidationError:
            known = _Stored(int(rng.integers(2**48)), 0, [])
        self.site_number, self._generation, self.doors = known.site, known.generation, known.doors

    @property
    def marks(self) -> list[int]:
        return [mark for mark, _ in self._recent]

    def follow(self, site: Site) -> None:
        """A moved camera's doors are wrong, and so are its neighbours' doors to it."""
        if site.generation != self._generation:
            self.site_number, self._generation, self.doors = (
                int(self._rng.integers(2**48)),
                site.generation,
                [],
            )
            self._recent.clear()

    def see(self, site: Site, mark: int, at_px: Point | None) -> None:
        """Only the moment at which the mark changes counts: a robot can be carried about under one mark.

        The robot has driven since the last one, so a sighting that has not moved is of something else.
        """
        if at_px is None or self._first_px is None:
            self._first_px = at_px
        fresh, self._mark = self._mark not in (None, mark), mark
        if not fresh:
            return
        moved_px = math.dist(at_px, self._first_px) if at_px and self._first_px else 0.0
        self._first_px = at_px
        if at_px and moved_px >= MOVED_UNITS * site.eye.fov.unit_px and roomy(site, at_px):
            self._recent.append((mark, at_px))

    def drop(self, mark: int) -> None:
        """Nobody took over at that door."""
        self.doors = [door for door in self.doors if door.mark != mark]
        self._recent = deque((it for it in self._recent if it[0] != mark), RECENT_MARKS)

    def hear(self, site: Site, seen: Seen) -> None:
        doors = [it for it in self.doors if it.neighbour != seen.agent or it.neighbours_site == seen.site]
        for mark, at_px in self._recent:
            if mark in seen.marks:
                theirs = [complex(*it.at_px) for it in doors if it.neighbour == seen.agent]
                apart = all(floor_distance_m(site.eye, it, complex(*at_px)) >= APART_M for it in theirs)
                if apart and len(theirs) < DOORS_PER_NEIGHBOUR:
                    doors = _within_limit([*doors, Door(mark, at_px, seen.agent, seen.site)])
        if doors != self.doors:
            self.doors = doors

    def store(self) -> Any:
        return msgspec.json.decode(
            msgspec.json.encode(_Stored(self.site_number, self._generation, self.doors))
        )


def _within_limit(doors: list[Door]) -> list[Door]:
    """The neighbour with the most doors gives up its newest, so that a crowded hall keeps its ways out."""
    if len(doors) <= MAX_DOORS:
        return doors
    counts = Counter(door.neighbour for door in doors)
    spare = max(reversed(doors), key=lambda door: counts[door.neighbour])
    return [door for door in doors if door is not spare]


def roomy(site: Site, at_px: Point, share: float = 1.0) -> bool:
    view = site.eye.fov
    needed_units = ROOM_UNITS if site.commissioned else PULSE_ROOM_UNITS
    inside = clearance_px(view, *at_px) >= share * EDGE_UNITS * view.unit_px
    return inside and site.room_px(at_px) >= share * needed_units * view.unit_px


class Approaches:
    """The metres from each door that has a way to a field's goal, worked out a little on each tick."""

    def __init__(self, field: CostField, doors_px: dict[int, Point]) -> None:
        self.costs_m: dict[int, float] = {}
        self._field, self._left = field, list(doors_px.items())

    def advance(self, pairs: int) -> bool:
        """True once it is complete."""
        if not self._field.advance(pairs):
            return False
        for door, at_px in self._left[:DOORS_PER_TICK]:
            if way := self._field.way_from(at_px):
                self.costs_m[door] = round(way.cost_m, 2)
        del self._left[:DOORS_PER_TICK]
        return not self._left


class DoorCosts:
    """The metres between an agent's doors, round its obstacles, worked out a little on each tick."""

    def __init__(self, site: Site, doors: list[Door]) -> None:
        self.at_px = {door.mark: door.at_px for door in doors if roomy(site, door.at_px, share=0.5)}
        self.between: dict[int, dict[int, float]] = {}
        self._site, self._obstacles = site, site.obstacles()
        self._approaches: Approaches | None = None

    def advance(self) -> bool:
        """True once it is complete."""
        door = next((door for door in self.at_px if door not in self.between), None)
        if door is None:
            return True
        if self._approaches is None:
            field = CostField(self._site.eye, self._obstacles, [(self.at_px[door], 0.0)])
            self._approaches = Approaches(field, self.at_px)
        elif self._approaches.advance(DOOR_PAIRS_PER_TICK):
            self.between[door], self._approaches = self._approaches.costs_m, None
        return False
