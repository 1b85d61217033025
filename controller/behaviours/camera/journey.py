"""Getting to one target on a real floor: round keep-outs, and through times when the marker is not seen."""

import cmath
import math

import numpy as np
from numpy.random import Generator

from trundle.controller.behaviours.camera.backing import Trail
from trundle.controller.behaviours.camera.detour import Detour
from trundle.controller.behaviours.camera.hazard import reach
from trundle.controller.behaviours.camera.pilot import TRIP_LIMIT_S, Pilot, begin, give_up, halt, steer
from trundle.controller.behaviours.camera.stall import GRACE_S, StallWatch
from trundle.controller.failure import Code, GaveUp, Unreachable
from trundle.controller.learning.actions import FAST_M_S
from trundle.controller.learning.sarsa import forget
from trundle.controller.locate.camera.calibration import Point, beyond_horizon, to_picture
from trundle.controller.locate.camera.pose_estimate import observe
from trundle.controller.locate.camera.view import clearance_px
from trundle.controller.world.camera.barriers import standing
from trundle.controller.world.camera.cost_field import SPARE_UNITS, CostField
from trundle.controller.world.camera.obstacles import floor_distance_m
from trundle.controller.world.camera.route import BERTH_UNITS
from trundle.controller.world.camera.sighting_check import is_same
from trundle.controller.world.camera.site import Site
from trundle.hal.interfaces import Drive, Sighting

MARKER_WAIT_S = 10.0  # for whoever stands in the way to move on
EDGE_WAIT_S = 1.0
MOST_LOSSES = 8
ASTRAY_S, TELLING_S = 20.0, 2.0
SPOT_M, SPOT_UNITS = 0.2, 10.0  # the least radius of a blind spot
UNSEEN = (
    f"The camera has not seen the marker for {MARKER_WAIT_S:.0f} s. Check the light, and that it is in view."
)
INSIDE = "The robot stands inside a keep-out. Carry it out, or redraw the keep-out."
STALLED = "The marker does not move when the robot drives. Check that the robot is free and the picture live."


class Stalled(GaveUp):
    def __init__(self, *, pushed: bool = False) -> None:
        super().__init__(Code.STUCK, STALLED)
        self.pushed = pushed  # forwards, so that something may be in the way


def why_unreachable(site: Site, target_px: Point) -> str | None:
    view, name = site.eye.fov, "Target {:g},{:g}".format(*target_px)
    margin_px = BERTH_UNITS * view.unit_px
    if not clearance_px(view, *target_px) >= margin_px:
        where = f"the {view.width_px:g} x {view.height_px:g} picture"
        if ring := site.mounting.ring:
            where += f" and its ring, {ring.inner:g} to {ring.outer:g} px from {ring.centre}"
        return f"{name} is outside the view. Pick one {margin_px:.0f} px inside {where}."
    if beyond_horizon(view, site.eye.lens, *target_px):
        return f"{name} is not on the floor: it lies at the horizon or above it. Pick a nearer one."
    if any(math.dist(spot[:2], target_px) < spot[2] + margin_px for spot in site.blind_spots):
        return f"{name} is where the camera cannot see the robot. If it can now, send commission."
    target = np.array([complex(*target_px)])
    if site.keep_outs and site.obstacles().least_room_px(target)[0] < SPARE_UNITS * view.unit_px:
        return f"{name} is in a keep-out, or too near one for the robot to fit. Pick another."
    return None


class Journey:
    def __init__(
        self, site: Site, pilot: Pilot, target_px: Point, now_s: float, field: CostField | None
    ) -> None:
        """`field` leads to the target round keep-outs, if one has been worked out already."""
        self.arrived = False
        self.waiting: str | None = None
        self._site, self._pilot, self._target_px = site, pilot, target_px
        self._name = "Target {:g},{:g}".format(*target_px)
        self._delays = site.slow_floor.delays()
        self._barriers = standing(site.barriers, target_px, BERTH_UNITS * site.eye.fov.unit_px)
        self._field = None if self._barriers or self._delays else field
        self._detour: Detour | None = None
        self._seeking = self._had_way = False
        self._held: tuple[float, Sighting] | None = None  # since it stood, in case the picture is frozen
        self._trail = Trail()
        self._stall: StallWatch | None = None
        self._stepped_s: float | None = None
        self._seen_s = now_s
        self._driven_s = 0.0  # without pauses and waits
        self._backing = False
        self._overdue_s = 0.0  # since there was nothing more to back along
        self._losses = 0
        begin(pilot, now_s, *target_px)

    @property
    def drove(self) -> bool:
        return self._pilot.trip.chose_s > self._pilot.trip.began_s

    @property
    def pace(self) -> float | None:
        """None for a trip that is too short to tell."""
        par_s = self._pilot.trip.first_par_s
        return round(math.log(self._driven_s / par_s), 3) if min(par_s, self._driven_s) > TELLING_S else None

    @property
    def astray(self) -> bool:
        """It has long been driving without getting nearer."""
        trip = self._pilot.trip
        return self.drove and trip.chose_s - trip.progress_s > ASTRAY_S

    def steer_by(self, pilot: Pilot) -> None:
        """Another pilot, on the same trip."""
        if pilot.learner is not self._pilot.learner:
            forget(self._pilot.learner)
            forget(pilot.learner)
            self._pilot = pilot

    def interrupt(self) -> None:
        self._stand()
        self._trail.clear()
        self._stepped_s, self._backing, self._overdue_s, self._seeking = None, False, 0.0, False

    def step(
        self, now_s: float, applied: Drive, sighting: Sighting | None, rng: Generator
    ) -> tuple[float, float]:
        """The speed and turn rate for this tick. Raises GaveUp."""
        gap_s = self._pilot.eye.estimate.gap_s
        if self._stepped_s is None:
            self._stepped_s = self._seen_s = now_s
        elapsed_s, unseen_s, self._stepped_s = now_s - self._stepped_s, now_s - self._seen_s, now_s
        if not self._backing:
            self._trail.lay(applied, elapsed_s)
        if self._field and self._seeking:
            self._field.advance()
        if self._stall:
            self._stall.note_command(applied, elapsed_s)
        if unseen_s > gap_s:
            self._stand()
        if sighting:
            if self._backing:
                self._learn_blind_spot()
            self._seen_s, self.waiting = now_s, None
            self._driven_s += min(unseen_s, gap_s)
            self._steer(now_s, sighting, rng)
        elif unseen_s > gap_s:
            return self._without_marker(unseen_s, elapsed_s)
        return self._pilot.trip.speed_m_s, self._pilot.trip.turn_rad_s

    def _stand(self) -> None:
        halt(self._pilot)
        self._pilot.eye.estimate.locked = False  # unseen, it may be carried anywhere

    def _steer(self, now_s: float, sighting: Sighting, rng: Generator) -> None:
        pilot = self._pilot
        observe(pilot.eye, *sighting)
        if self._stall is None or self._stall.has_moved(pilot.eye.fov.unit_px, sighting):
            self._stall = StallWatch(pilot.eye, sighting)
            self._held = None
            # Driving teaches the lens, which may now show where the horizon is.
            if beyond_horizon(pilot.eye.fov, pilot.eye.lens, *self._target_px):
                raise Unreachable(str(why_unreachable(self._site, self._target_px)))
        elif self._stall.overdue(pilot.eye):
            raise Stalled(pushed=self._stall.blind_px(pilot.eye) is not None)
        if self._driven_s > TRIP_LIMIT_S:
            give_up(pilot)
            raise GaveUp(
                Code.TIMEOUT,
                f"{self._name} was not reached in {TRIP_LIMIT_S:.0f} s. Check that nothing is in the way.",
                blame=True,
            )
        if not self._holds_back(now_s, self._stall, sighting) and self._has_way(sighting[:2]):
            pilot.trip.began_s = now_s - self._driven_s
            self.arrived = steer(pilot, now_s, *sighting, rng)
        else:
            halt(pilot)

    def _holds_back(self, now_s: float, stall: StallWatch, sighting: Sighting) -> bool:
        """Were the picture frozen, the robot would be nearing a keep-out. So it waits to be seen moving."""
        eye = self._pilot.eye
        if self._held is None:
            blind_px = self._site.keep_outs and stall.blind_px(eye)
            if not blind_px or self._site.room_px(blind_px) >= min(0.0, self._site.room_px(sighting[:2])):
                return False
            self._held = now_s, sighting
        if now_s - self._held[0] > eye.handling.latency_s + GRACE_S:
            if is_same(self._held[1], sighting) or not stall.has_moved(0.6 * eye.fov.unit_px, sighting):
                raise Stalled(pushed=True)
            self._stall = None
        return True

    def _has_way(self, here_px: Point) -> bool:
        """False while a route is being looked for."""
        eye = self._pilot.eye
        if self._field is None:
            if not (self._site.keep_outs or self._site.blind_spots or self._barriers or self._delays):
                return True
            if why := why_unreachable(self._site, self._target_px):
                raise Unreachable(why)
            self._field = CostField(
                eye, self._site.obstacles(self._barriers), [(self._target_px, 0.0)], self._delays
            )
            self._seeking = False
        if self._detour and self._detour.guide(eye, self._pilot.trip):
            return True
        self._detour = None
        start_px = to_picture(eye.fov, eye.lens, eye.estimate.x_m, eye.estimate.y_m)
        if not self._seeking:
            self._field.seek(start_px)
            self._field.advance()  # among few corners that is all, and the robot need not stop
        self._seeking = not self._field.ready
        if self._seeking:
            return False
        obstacles = self._field.obstacles
        if obstacles.inside_keep_out(np.array([complex(*here_px)]))[0]:
            raise GaveUp(Code.OBSTACLE, INSIDE)
        way = self._field.way_from(start_px)
        if way is None and not self._field.done:
            return False  # it has moved since the search began
        if way is None and self._barriers and not self._had_way:  # the older ones may be wrong, or gone
            self._field, self._barriers = None, self._barriers[: len(self._barriers) // 2]
            return False
        if way is None and not self._had_way:
            raise Unreachable(f"{self._name} has no route: keep-outs or blind spots close every way.")
        # A robot that has strayed into a corner stops, and is looked at once more when it stands.
        forbidden = self._site.obstacles() if self._barriers else None
        self._detour, self._had_way = (
            way and Detour(eye, self._field, way.corners, forbidden),
            way is not None,
        )
        return self._detour is not None and self._detour.guide(eye, self._pilot.trip)

    def _without_marker(self, unseen_s: float, elapsed_s: float) -> tuple[float, float]:
        if unseen_s > EDGE_WAIT_S:
            self.waiting = "The marker is not in view."
        if unseen_s > (EDGE_WAIT_S if self._lost_at_an_edge() else MARKER_WAIT_S):
            if backwards := self._trail.back(elapsed_s):
                self._backing = True
                return backwards
            self._overdue_s += elapsed_s
            if unseen_s > MARKER_WAIT_S and self._overdue_s > EDGE_WAIT_S:
                raise GaveUp(Code.CAMERA, UNSEEN)
        return 0.0, 0.0

    def _lost_at_an_edge(self) -> bool:
        view, ahead_px = self._pilot.eye.fov, reach(self._pilot.eye, FAST_M_S)
        near_spot = any(math.dist(spot[:2], ahead_px) < 3 * spot[2] for spot in self._site.blind_spots)
        return near_spot or clearance_px(view, *ahead_px) < BERTH_UNITS * view.unit_px

    def _learn_blind_spot(self) -> None:
        """Backing up brought the marker back, so what hid it lies just beyond where it was last seen."""
        view, lens, _, estimate = eye = self._pilot.eye
        last = complex(*to_picture(view, lens, estimate.seen_x_m, estimate.seen_y_m))
        ahead = complex(estimate.seen_x_m, estimate.seen_y_m) + cmath.rect(0.01, estimate.seen_rad)
        way = complex(*to_picture(view, lens, ahead.real, ahead.imag)) - last
        way /= abs(way)
        radius_px = max(SPOT_UNITS * view.unit_px, SPOT_M / floor_distance_m(eye, last, last + 1j * way))
        centre = last + radius_px * way
        self._site.add_blind_spot((centre.real, centre.imag, radius_px))
        self._trail.clear()
        self._field, self._detour, self._had_way, self._backing, self._overdue_s = (
            None,
            None,
            False,
            False,
            0.0,
        )
        self._losses += 1
        if self._losses >= MOST_LOSSES:
            self._site.add_blind_spot((*self._target_px, radius_px))
            raise Unreachable(
                f"{self._name} is where the camera cannot see the robot: it was lost {MOST_LOSSES} times."
            )
