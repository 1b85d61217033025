"""A journey among other robots. The pilot steers as ever, and the schedule says where to aim and how fast."""

import cmath
import math

import numpy as np
from numpy.random import Generator

from trundle.controller.behaviours.camera.journey import INSIDE, Journey, why_unreachable
from trundle.controller.behaviours.camera.pilot import Pilot
from trundle.controller.failure import Code, GaveUp, Unreachable
from trundle.controller.geometry import classify
from trundle.controller.learning.actions import FAST, FAST_M_S, FAST_RAD_S, SLOW_M_S, SLOW_RAD_S, TURN_ONLY
from trundle.controller.locate.camera.calibration import Point
from trundle.controller.world.camera.route import way_to
from trundle.controller.world.camera.site import Site
from trundle.controller.world.traffic.schedule import Schedule
from trundle.controller.world.traffic.traffic import Traffic
from trundle.controller.world.traffic.traveller import Traveller
from trundle.hal.interfaces import Sighting

AIM_M, LAST_M = 0.25, 0.1
EARLY_S, ROOM_M = 0.4, (0.04, 0.09)  # what the schedule must soon allow, for slow and for fast
ARC_RAD, FACING_RAD = 0.8, 0.2  # beyond the first, an arc would swing wide
SPIN_RAD_S = 0.0, SLOW_RAD_S, FAST_RAD_S
LATE_S, SETTLING_S, ASTRAY_M = 0.8, 4.0, 0.16  # after which it is planned for again
BLOCKED_S, ASIDE_RAD = 0.4, (0.0, 0.35, -0.35, 0.7, -0.7, 1.1, -1.1)
PATIENCE_S = 120.0


class ScheduledJourney(Journey):
    def __init__(
        self, site: Site, pilot: Pilot, target_px: Point, now_s: float, traffic: Traffic, traveller: Traveller
    ) -> None:
        super().__init__(site, pilot, target_px, now_s, None)
        self._traffic, self._traveller = traffic, traveller
        self._followed: Schedule | None = None
        self._looked_s, self._free_s, self._waited_s = now_s, now_s, 0.0
        self._spin_rad_s, self._unchecked = 0.0, bool(site.keep_outs)

    def _steer(self, now_s: float, sighting: Sighting, rng: Generator) -> None:
        self._spin_rad_s = 0.0
        super()._steer(now_s, sighting, rng)
        if self._spin_rad_s:
            self._pilot.trip.turn_rad_s = self._spin_rad_s

    def _has_way(self, here_px: Point) -> bool:
        traffic, who, trip, now_s = self._traffic, self._traveller, self._pilot.trip, self._seen_s
        traffic.locate(who, self._pilot.eye)
        elapsed_s, self._looked_s = min(now_s - self._looked_s, self._pilot.eye.estimate.gap_s), now_s
        if self._unchecked:  # a keep-out may have been drawn over both it and its target
            self._unchecked = False
            if self._site.obstacles().inside_keep_out(np.array([complex(*here_px)]))[0]:
                raise GaveUp(Code.OBSTACLE, INSIDE)
        if who.walled_off:
            self._refuse()
        goes = self._guide(now_s)
        if not goes or who.schedule is not self._followed:  # neither is any lack of progress
            trip.first_par_s, self._followed = -1.0, who.schedule
        if not (goes and who.is_bound):
            self._driven_s -= elapsed_s
            self._waited_s += elapsed_s
            if self._waited_s > PATIENCE_S * (1 + who.is_bound):  # with a way, it is worth waiting longer
                why = who.held_up or "Other robots kept it waiting."
                raise Unreachable(
                    f"{self._name} was given up after {self._waited_s:.0f} s. {why} Clear the way."
                )
        return goes

    def _refuse(self) -> None:
        if not self._site.barriers:
            closed = f"{self._name} has no route: keep-outs or blind spots close every way."
            raise Unreachable(why_unreachable(self._site, self._target_px) or closed)
        # The older ones may be wrong, or gone.
        self._site.barriers = self._site.barriers[: len(self._site.barriers) // 2]
        self._traveller.walled_off = False

    def _guide(self, now_s: float) -> bool:
        """Aim the trip, and cap its speed. False if it is to stand."""
        traffic, who, trip = self._traffic, self._traveller, self._pilot.trip
        lattice, schedule, target_px = traffic.lattice, who.schedule, complex(*self._target_px)
        if lattice is None or who.way is None:
            return False
        target_m = lattice.to_floor(target_px)
        away_m = abs(target_m - who.rest_m)
        aim_m, left_m, level, arriving = target_m, away_m, TURN_ONLY, False
        if schedule:
            off_m, due_m = schedule.note(who.rest_m), schedule.due_m(now_s + EARLY_S)
            aim_m, left_m = schedule.aim_m(AIM_M), schedule.length_m - schedule.done_m
            arriving = who.is_bound and left_m < AIM_M and due_m > schedule.length_m - LAST_M
            level = FAST if arriving else classify(due_m - schedule.done_m, ROOM_M)
            if off_m > ASTRAY_M or schedule.late_s(now_s) > (SETTLING_S if arriving else LATE_S):
                who.due_s = min(who.due_s, now_s) if who.is_bound or left_m > LAST_M else who.due_s
        if arriving:
            aim_m, left_m = target_m, away_m
            if away_m < LAST_M and not traffic.planner.may_park(who, target_m):
                return False
        elif left_m < LAST_M / 2 or (schedule is None and away_m < AIM_M):
            return False
        safe_level = classify(traffic.safe_speed_m_s(who, who.way), (SLOW_M_S, FAST_M_S))
        if safe_level != TURN_ONLY or level == TURN_ONLY:
            self._free_s = now_s
        elif now_s - self._free_s > BLOCKED_S and away_m > LAST_M:
            aim_m, arriving = self._sidestep(aim_m), False
        off_rad = abs(cmath.phase((aim_m - who.rest_m) / who.way))
        level = min(level, safe_level) if arriving or off_rad < ARC_RAD else TURN_ONLY
        aim_px = target_px if arriving else lattice.to_picture(aim_m)
        if level == TURN_ONLY and not (arriving and away_m < LAST_M):
            # The table knows that level only beside an edge, where turning away is what pays.
            bearing_rad = way_to(self._pilot.eye, aim_px.real, aim_px.imag)[0]
            rate_rad_s = SPIN_RAD_S[classify(abs(bearing_rad), (FACING_RAD / 2, FACING_RAD))]
            self._spin_rad_s = math.copysign(rate_rad_s, bearing_rad)
            return False
        trip.aim_x_px, trip.aim_y_px, trip.ceiling = aim_px.real, aim_px.imag, level
        trip.beyond_m = max(0.0, left_m - abs(aim_m - who.rest_m))
        # A route may lead over its own target, and the pilot must not stop there.
        stop_px = (
            lattice.to_picture(who.rest_m + AIM_M * who.way) if away_m < AIM_M and not arriving else target_px
        )
        trip.target_x_px, trip.target_y_px = stop_px.real, stop_px.imag
        return True

    def _sidestep(self, aim_m: complex) -> complex:
        """It has strayed, and the way back to its route grazes something. So it slides along that."""
        who = self._traveller
        for aside_rad in ASIDE_RAD:
            way_rad = cmath.phase(aim_m - who.rest_m) + aside_rad
            ways = (cmath.rect(1.0, way_rad + it) for it in (-FACING_RAD, FACING_RAD))
            if all(self._traffic.safe_speed_m_s(who, it) > SLOW_M_S for it in ways):
                return who.rest_m + cmath.rect(AIM_M, way_rad)
        return aim_m
