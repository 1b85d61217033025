"""Prioritised planning: one robot at a time gets a schedule that keeps clear of all the others'.

If there is none, it takes less and less notice of the robots that can make way, and those are then planned
again. So one that would park in a doorway lets the rest through first. A robot without work never moves.
"""

import cmath
import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from trundle.controller.world.camera.occupant import CLEARANCE_M, Occupant, names_of
from trundle.controller.world.traffic.lattice import HEADINGS, STEP_CELLS, Lattice
from trundle.controller.world.traffic.schedule import Schedule
from trundle.controller.world.traffic.search import STEP_COST_CELLS, Search, Track
from trundle.controller.world.traffic.traveller import Traveller

BERTH_M = 0.15  # between two bodies on their schedules: the clearance, and room to steer
TIGHT_M = CLEARANCE_M + 0.03  # a target with less than this is taken
MAKE_WAY_S, MOST_MAKE_WAY_S = 3.0, 12.0  # for a robot without a schedule to get out of the way
FORESEE_S = 3.0  # of an obstacle that moves
RETRY_S = 1.5
ARRIVING_M = 0.25  # two that are this near their targets do not wait for each other
CELLS_PER_S = 4_000_000  # that are searched, about
TESTING_M = 0.1  # for the strides of commissioning
_AUDIT_S = np.arange(0.5, 30.0, 0.3)


class Regard(IntEnum):
    """What a search takes notice of. They are tried in this order."""

    ALL = 0
    NO_PARKING = 1  # others keep their routes, but may have to leave the ends of them
    NO_ROUTES = 2  # others may have to get out of the way
    EMPTY_FLOOR = 3  # only to find out what is in the way
    REFUGE = 4  # it gives up its goal for now, and keeps out of the way itself


class Planner:
    def __init__(self, travellers: Sequence[Traveller], obstacles: Sequence[Occupant]) -> None:
        self.travellers, self.occupants = travellers, [*travellers, *obstacles]
        self.caution = 1.0  # bodies count as this much larger, while the lens is in doubt
        self._turn: tuple[Traveller, complex | None, Regard] | None = None
        self._search: Search | None = None
        self._start_s = self._step_s = 0.0
        self._newest_last = list(travellers)  # by the age of their schedules
        self._audits = 0

    def may_park(self, who: Traveller, goal_m: complex) -> bool:
        """A parked robot never moves. So not while someone's way is unknown, or is late in passing there."""
        for it in self.travellers:
            if it.is_testing or (it.goal_px is not None and not it.schedule):
                return False
            route = it.schedule if it.is_bound and it is not who else None
            ahead_m = route.ahead_m() if route and route.length_m - route.done_m > ARRIVING_M else []
            if any(abs(point_m - goal_m) < self.apart_m(who, it) + TIGHT_M for point_m in ahead_m):
                return False
        return True

    def apart_m(self, one: Occupant, other: Occupant) -> float:
        """Between their middles, for the bodies not to touch."""
        testing = isinstance(other, Traveller) and other.is_testing
        return self.caution * (one.radius_m + other.radius_m) + other.spread_m + TESTING_M * testing

    def redraw(self, old: Lattice | None, new: Lattice) -> None:
        """Everything keeps its place in the picture."""
        self._turn = self._search = None
        for it in self.occupants:
            it.place(new.view, new.lens)
        for it in self.travellers:
            if old and it.way is not None:
                nose_m = new.to_floor(old.to_picture(it.rest_m + 0.02 * it.way))
                it.rest_m = new.to_floor(old.to_picture(it.rest_m))
                it.way = cmath.rect(1.0, cmath.phase(nose_m - it.rest_m))
            if old and it.schedule:
                it.schedule = it.schedule.redrawn(old, new)

    def work(self, lattice: Lattice, now_s: float, cells: int) -> None:
        """Do about so many cells' worth of searching."""
        self._audit(now_s)
        if self._turn:
            who, goal_px, _ = self._turn
            more_urgent = who.held_up and who.schedule and self._next(now_s, urgent_only=True)
            if who.goal_px != goal_px or more_urgent:
                self._turn = self._search = None
        if self._search is None:
            if who_next := self._next(now_s, urgent_only=True) or self._next(now_s, urgent_only=False):
                self._begin(lattice, now_s, who_next, Regard.ALL)
            cells //= 2
        if search := self._search:
            search.advance(cells)
            if search.done:
                self._conclude(lattice, now_s, search)

    def _next(self, now_s: float, *, urgent_only: bool) -> Traveller | None:
        due = [it for it in self.travellers if it.due_s <= now_s and it.way is not None]
        urgent = (it for it in due if not (urgent_only and it.held_up and it.schedule))
        return min(urgent, key=lambda it: it.due_s, default=None)

    def _begin(self, lattice: Lattice, now_s: float, who: Traveller, regard: Regard) -> None:
        self._turn = self._search = None
        if who.goal_px is None or who.way is None:
            return
        goal_m = lattice.to_floor(who.goal_px)
        if regard is Regard.ALL and (takers := self._takers(who, goal_m)):
            who.held_up, regard = f"Its target is taken by {names_of(takers)}.", Regard.REFUGE
        step_m = STEP_CELLS * lattice.cell_m
        self._step_s = max(step_m / who.speed_m_s, math.tau / HEADINGS / who.turn_rad_s)
        steps = 0.0 if regard is Regard.REFUGE else abs(goal_m - who.rest_m) / step_m
        self._start_s = now_s + steps * (lattice.cells + STEP_COST_CELLS) / CELLS_PER_S
        others = [] if regard is Regard.EMPTY_FLOOR else self._others(who)
        tracks = [self._track(who, it, regard) for it in others]
        self._turn = who, who.goal_px, regard
        self._search = Search(
            lattice, who.rest_m, who.way, None if regard is Regard.REFUGE else goal_m, tracks
        )

    def _conclude(self, lattice: Lattice, now_s: float, search: Search) -> None:
        assert self._turn
        who, _, regard = self._turn
        points_m = search.points_m
        if regard is Regard.EMPTY_FLOOR:
            who.walled_off = points_m is None
            blockers = [
                it
                for it in self._others(who)
                if points_m is not None
                and not _makes_way(it)
                and np.abs(points_m - it.at_m).min() < self.apart_m(who, it) + BERTH_M
            ]
            who.held_up = f"Its way is blocked by {names_of(blockers) or 'other robots'}."
        if regard is Regard.EMPTY_FLOOR or (points_m is None and regard is not Regard.REFUGE):
            self._begin(lattice, now_s, who, Regard(regard + 1))
            return
        self._turn = self._search = None
        points_m = np.array([who.rest_m]) if points_m is None else points_m
        who.schedule = Schedule(self._start_s, self._step_s, points_m)
        who.is_bound = regard is not Regard.REFUGE
        who.held_up, who.due_s = (None, math.inf) if who.is_bound else (who.held_up, now_s + RETRY_S)
        who.insisted += regard in (Regard.NO_PARKING, Regard.NO_ROUTES)
        self._newest_last.remove(who)
        self._newest_last.append(who)
        if regard is not Regard.ALL:
            for other in self._newest_last[:-1]:
                if other.schedule and self._clashes(other, [who], now_s):
                    other.lose_schedule(now_s)

    def _others(self, who: Traveller) -> list[Occupant]:
        return [it for it in self.occupants if it is not who and it.at_px is not None]

    def _takers(self, who: Traveller, goal_m: complex) -> list[Occupant]:
        """Those that stand on that spot and will not make way, or that are bound for it."""
        takers = []
        for it in self._others(who):
            bound = isinstance(it, Traveller) and it.is_bound and it.schedule
            spot_m = complex(bound.points_m[-1]) if bound else None if _makes_way(it) else it.at_m
            if spot_m is not None and abs(spot_m - goal_m) < self.apart_m(who, it) + TIGHT_M:
                takers.append(it)
        return takers

    def _track(self, who: Traveller, other: Occupant, regard: Regard) -> Track:
        apart_m = self.apart_m(who, other) + BERTH_M
        if not (isinstance(other, Traveller) and _makes_way(other)):
            ahead_s = np.arange(0.0, FORESEE_S if other.velocity_m_s else self._step_s / 2, self._step_s)
            return Track(other.at_m + other.velocity_m_s * ahead_s, apart_m, stays=not other.velocity_m_s)
        make_way_s = min(MAKE_WAY_S * (1 + who.insisted / 2), MOST_MAKE_WAY_S)
        if other.schedule is None or regard is Regard.NO_ROUTES:
            at_m = other.at_m if other.way is None else other.rest_m
            return Track(np.full(math.ceil(make_way_s / self._step_s), at_m), apart_m, stays=False)
        stays = regard is not Regard.NO_PARKING
        until_s = max(other.schedule.end_s, self._start_s + make_way_s * (not stays)) + self._step_s
        return Track(other.schedule.at(np.arange(self._start_s, until_s, self._step_s)), apart_m, stays)

    def _audit(self, now_s: float) -> None:
        """One schedule on each call, against whatever has stopped or turned up since it was made."""
        self._audits += 1
        who = self.travellers[self._audits % len(self.travellers)]
        if who.schedule and who.is_bound and who.due_s > now_s:
            fixed = [it for it in self._others(who) if not _makes_way(it)]
            if self._clashes(who, fixed, now_s):
                who.due_s = now_s

    def _clashes(self, who: Traveller, others: Sequence[Occupant], now_s: float) -> bool:
        if not (others and who.schedule):
            return False
        own_m = who.schedule.at(now_s + _AUDIT_S)
        for it in others:
            schedule = it.schedule if isinstance(it, Traveller) else None
            there_m = schedule.at(now_s + _AUDIT_S) if schedule else it.at_m
            if it.velocity_m_s and not schedule:
                there_m = it.at_m + it.velocity_m_s * np.where(_AUDIT_S < FORESEE_S, _AUDIT_S, 1e6)
            least_m = min(self.apart_m(who, it) + CLEARANCE_M, abs(it.at_m - who.at_m) - CLEARANCE_M)
            if np.abs(own_m - there_m).min() < least_m:
                return True
        return False


def _makes_way(occupant: Occupant) -> bool:
    return isinstance(occupant, Traveller) and occupant.goal_px is not None
