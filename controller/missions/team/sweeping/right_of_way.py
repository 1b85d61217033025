"""Keeping one sweeper clear of the others: on its grid, by its speed, and by making way."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from trundle.controller.behaviours.steer import steer
from trundle.controller.geometry import clip, wrap
from trundle.controller.missions.sweep.modes import Cue, Mode, fire
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.team.sweeping.peer import Peer, Role
from trundle.controller.raster import Cells, discs
from trundle.controller.reflex.feel import Motion
from trundle.controller.world.camera.occupant import run_before
from trundle.controller.world.edges import end_trail
from trundle.controller.world.floor_grid import (
    CELL_M,
    CLAIMED,
    HAZARD,
    NEAR,
    OCCUPIED,
    TRACK,
    WRAP,
    ground_at,
)

GAP_M = 0.14  # between two bodies: beyond the range at which one would take the other for a wall
MOST_DOUBT_M, PASSING_M = 0.15, 0.1
STOPPING_S = 0.45
CLAIM_M, BERTH_M = 0.7, 0.06  # round another's place and goal; and what routes add to the gap
MARK_EVERY_S = 0.1
HELD_M_S = 0.04  # any slower, and it counts as held
TURN_AWAY_S, ASK_S, GIVE_UP_S = 0.4, 1.5, 4.0  # of being held
MAKE_WAY_M, MAKE_WAY_S, CHANCE_M, WAYS = 0.5, 5.0, 0.15, 16
RESPITE_S = 2.0  # for its plan to get it off whatever it met while it made way
OPENING_M, OPENING_RAD, OPENING_M_S = 0.4, 0.9, 0.15


class Other(NamedTuple):
    peer: Peer
    offset_m: complex
    apart_m: float  # the least between their middles


class Move(NamedTuple):
    heading_rad: float  # by raw odometry
    speed_m_s: float
    until_m: float  # on the odometer
    until_s: float


class RightOfWay:
    def __init__(self, sweeper: Sweeper, own: Peer, peers: Sequence[Peer], rng: Generator) -> None:
        self.others: list[Other] = []
        self._sweeper, self._own, self._peers, self._rng = sweeper, own, peers, rng
        self._move: Move | None = None
        self._marked: list[Cells] = []
        self._marked_s = self._turned_away_s = self._met_s = -math.inf
        self._held_s = math.inf  # since when
        self._held_at_m = 0j

    def begin_opening(self) -> None:
        """It is blind to the others until it knows the lens, which takes a turn and a short drive."""
        self._begin_move(self._sweeper.locator.raw.heading_rad + OPENING_RAD, OPENING_M, OPENING_M_S)

    def look(self) -> None:
        own, lens, sweeper = self._own, self._own.lens, self._sweeper
        peers = [it for it in self._peers if it is not own] if lens else []
        bodies = [(it, pixel) for it in peers for pixel in it.points_px]
        if not (lens and bodies):
            self.others = []
            return self._mark([])
        pose = sweeper.locator.pose
        places = lens.to_home(np.array([pixel for _, pixel in bodies])) - complex(pose.x_m, pose.y_m)
        apart_m = 2 * sweeper.spec.radius_m + GAP_M
        self.others = [
            Other(it, offset_m, apart_m + min(MOST_DOUBT_M, own.doubt_m + it.doubt_m))
            for (it, _), offset_m in zip(bodies, places.tolist(), strict=True)
        ]
        if own.now_s > self._marked_s + MARK_EVERY_S or sweeper.plan.mode == Mode.REDRAWING:
            claims = lens.to_home(np.array([pixel for it in peers for pixel in it.claims_px], complex))
            bodies_m = places + complex(pose.x_m, pose.y_m)
            self._mark([discs(bodies_m, apart_m + BERTH_M, CELL_M), discs(claims, CLAIM_M, CELL_M)])

    def safe_speed_m_s(self, wanted_m_s: float) -> float:
        way = cmath.rect(math.copysign(1.0, wanted_m_s), self._sweeper.locator.pose.heading_rad)
        runs_m = [run_before(it.offset_m, way, it.apart_m) for it in self.others]
        safe_m_s = min(runs_m, default=math.inf) / STOPPING_S
        if safe_m_s < min(HELD_M_S, abs(wanted_m_s)):
            self.note_held(self.others[runs_m.index(min(runs_m))])
        return math.copysign(min(safe_m_s, abs(wanted_m_s)), wanted_m_s)

    def in_way_to(self, target_m: complex) -> Other | None:
        """Whoever it would come too near, if it drove straight there without minding them."""
        pose, apart_m = self._sweeper.locator.pose, 2 * self._sweeper.spec.radius_m + PASSING_M
        way_m = target_m - complex(pose.x_m, pose.y_m)
        for other in self.others:
            if _off_way_m(other.offset_m, way_m) < apart_m:
                return other
        return None

    def note_held(self, by: Other) -> None:
        own, raw, plan = self._own, self._sweeper.locator.raw, self._sweeper.plan
        if self._held_s == math.inf:
            self._held_s = self._turned_away_s = own.now_s
            self._held_at_m = complex(raw.x_m, raw.y_m)
        own.waits_for = by.peer.name if own.now_s > self._held_s + ASK_S else None
        if own.now_s > self._held_s + GIVE_UP_S:
            self._make_way(by)
        elif own.now_s > self._turned_away_s + TURN_AWAY_S and not self._move:
            self._turned_away_s, plan.blocked = own.now_s, True
            self._end_leg()

    def move(self) -> Motion | None:
        """What it does in place of its plan, if anything."""
        own, sweeper = self._own, self._sweeper
        plan, locator, raw = sweeper.plan, sweeper.locator, sweeper.locator.raw
        if abs(complex(raw.x_m, raw.y_m) - self._held_at_m) > MAKE_WAY_M / 3 or own.role is Role.STANDING_BY:
            self._held_s, own.waits_for = math.inf, None
        free = not self._move and own.now_s > self._met_s + RESPITE_S
        if free and (asking := next((it for it in self.others if self._yields_to(it.peer)), None)):
            self._make_way(asking)
        if not (move := self._move):
            return None
        met = sweeper.reflex.contact.retreat_m > 0.0 or plan.mode == Mode.ON_EDGE
        if met or locator.belief.driven_m > move.until_m or own.now_s > move.until_s:
            self._move, self._met_s = None, own.now_s if met else self._met_s
            if plan.mode == Mode.ARRIVED:
                fire(plan, Cue.MAP_CHANGED)
                fire(plan, Cue.REDRAWN)
            elif not met:
                self._end_leg()
            return None
        steer(motion := Motion(), sweeper.spec, wrap(move.heading_rad - raw.heading_rad), move.speed_m_s)
        return motion

    def _yields_to(self, peer: Peer) -> bool:
        """Of two that wait for each other, the later in the config gives way."""
        own = self._own
        keeps_way = own.waits_for == peer.name and self._peers.index(own) < self._peers.index(peer)
        return peer.waits_for == own.name and not keeps_way and self._sweeper.plan.mode != Mode.UNDOCKING

    def _make_way(self, other: Other) -> None:
        """Over open floor, to wherever is farthest from it and its way to dock. Chance breaks a deadlock."""
        grid, pose, raw = self._sweeper.grid, self._sweeper.locator.pose, self._sweeper.locator.raw
        to_dock_m = 0j
        if self._own.lens and other.peer.docking_px:
            (dock_m,) = self._own.lens.to_home(np.array(other.peer.docking_px)).tolist()
            to_dock_m = dock_m - complex(pose.x_m, pose.y_m) - other.offset_m

        def gain_m(way: complex) -> float:
            run_m = min(MAKE_WAY_M, *(run_before(it.offset_m, way, it.apart_m) for it in self.others))
            for ahead_m in np.arange(CELL_M, run_m, CELL_M).tolist():
                ground = ground_at(grid, pose.x_m + ahead_m * way.real, pose.y_m + ahead_m * way.imag)
                if ground & (NEAR | TRACK) == NEAR or ground & HAZARD:
                    run_m = min(run_m, ahead_m - CELL_M)
            return _off_way_m(run_m * way - other.offset_m, to_dock_m) + self._rng.uniform(0.0, CHANCE_M)

        way = max(np.exp(1j * np.linspace(0.0, math.tau, WAYS, endpoint=False)).tolist(), key=gain_m)
        self._end_leg()
        self._begin_move(cmath.phase(way) - pose.heading_rad + raw.heading_rad, MAKE_WAY_M, math.inf)
        self._held_s, self._own.waits_for = math.inf, None

    def _begin_move(self, heading_rad: float, far_m: float, speed_m_s: float) -> None:
        until_m = self._sweeper.locator.belief.driven_m + far_m
        speed_m_s = min(speed_m_s, self._sweeper.spec.cruise_m_s)
        self._move = Move(heading_rad, speed_m_s, until_m, self._own.now_s + MAKE_WAY_S)

    def _end_leg(self) -> None:
        sweeper = self._sweeper
        if sweeper.plan.mode == Mode.ON_EDGE:
            end_trail(sweeper.grid, sweeper.spec, sweeper.behaviours.leg.edge_points)
        fire(sweeper.plan, Cue.LEG_ENDED)

    def _mark(self, discs_of_each: list[Cells]) -> None:
        ground = self._sweeper.grid.ground
        for x, y in self._marked:
            ground[x, y] &= 255 - OCCUPIED - CLAIMED
        self._marked, self._marked_s = [(x & WRAP, y & WRAP) for x, y in discs_of_each], self._own.now_s
        for (x, y), bit in zip(self._marked, (OCCUPIED, CLAIMED), strict=False):
            ground[x, y] |= bit


def _off_way_m(point_m: complex, way_m: complex) -> float:
    """From the nearest point of a straight way that begins at the origin."""
    return abs(point_m - way_m * clip((point_m / way_m).real, 0.0, 1.0) if way_m else point_m)
