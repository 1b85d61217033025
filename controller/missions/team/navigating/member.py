"""The navigate mission of one robot among several."""

import math
from typing import Any

from numpy.random import Generator

from trundle.controller.behaviours.camera.journey import MARKER_WAIT_S, Journey
from trundle.controller.behaviours.camera.scheduled import ScheduledJourney
from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.core.orders import Order, Refused
from trundle.controller.failure import Code, GaveUp
from trundle.controller.learning.actions import FAST_M_S, FAST_RAD_S
from trundle.controller.learning.settings import Use
from trundle.controller.locate.camera.calibration import Point
from trundle.controller.missions.navigate.methods import new_pilot
from trundle.controller.missions.navigate.mission import SITE_KEY, Navigate
from trundle.controller.missions.navigate.orders import Absent, Commission
from trundle.controller.missions.navigate.scene import Activity
from trundle.controller.missions.orders import Dock
from trundle.controller.missions.team.navigating.common_site import Facts, LensShare, own_part
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.cost_field import CostField
from trundle.controller.world.camera.occupant import Occupant, names_of
from trundle.controller.world.camera.places import Places
from trundle.controller.world.camera.site import Mounting, Site
from trundle.controller.world.traffic.traffic import Traffic
from trundle.controller.world.traffic.traveller import Traveller

PACE_KEY = "pace"
OPEN_LOOP_M = 0.04  # more room for a robot without encoders, which may go faster than it is told
TURN_SHARE = 0.97  # of its turn rate, that a schedule counts on


class Member(Navigate):
    in_team = True

    def __init__(
        self,
        policy: Policy,
        stored: dict[str, Any],
        mounting: Mounting,
        rng: Generator,
        use: Use,
        *,
        traffic: Traffic,
        traveller: Traveller,
        places: Places,
        unplaced: list[Occupant],
    ) -> None:
        """`unplaced` are the robots that could be anywhere. All members share that list."""
        super().__init__(policy, stored, mounting, rng, use)
        self.traveller, self._traffic, self._places, self._unplaced = traveller, traffic, places, unplaced
        self.watch.others = [it for it in traffic.planner.occupants if it is not traveller]
        pace = stored.get(PACE_KEY)
        self._share = LensShare(pace if isinstance(pace, float) else 1.0)
        self._facts: Facts | None = None  # as it was last told them
        self._was_commissioned = False
        self._now_s = self._held_since_s = math.inf

    def take_from(self, common: Site, *, steers: bool) -> None:
        """Before its tick."""
        site, facts = self.site, Facts.of(common)
        if facts != self._facts:
            if (facts.generation, facts.drawn, facts.unconfirmed) != Facts.of(site)[:3]:
                self._drop_behaviours()
            facts.tell(site)
            self._facts = facts
        self._was_commissioned = site.commissioned
        if site.commissioned and steers:
            common.commissioned = True
            self._share.give(common.eye, site.eye)

    def give_to(self, common: Site, *, camera_stands: bool) -> None:
        """After its tick. If the camera is known to stand, a robot that has changed places was carried."""
        site = self.site
        if camera_stands and site.generation == common.generation and site.unconfirmed:
            site.unconfirmed = common.unconfirmed
        if (facts := Facts.of(site)) != self._facts:
            facts.tell(common)
            self._facts = facts
        if site.commissioned and self._was_commissioned:
            self._share.take(common.eye, site.eye)
        elif site.commissioned and self.watch.sighting:
            self._share.join(common, site.eye, self.watch.sighting)

    def stored(self) -> dict[str, Any]:
        return self.experience.store({SITE_KEY: own_part(self.site), PACE_KEY: round(self._share.pace, 3)})

    def sense(self, senses: Senses) -> None:
        super().sense(senses)
        self._now_s, who, lattice = senses.now_s, self.traveller, self._traffic.lattice
        if senses.robot:
            who.radius_m = self.site.mounting.body_radius_m + OPEN_LOOP_M * (senses.robot.wheels_m is None)
        if sighting := self.watch.sighting:
            who.see(senses.now_s, sighting, self.site.eye.fov.unit_px)
            if lattice:
                who.place(lattice.view, lattice.lens)
            if not (self._targets.queue and self.site.commissioned):
                who.way = None
            elif not self.site.eye.estimate.locked:
                self._traffic.locate(who, self.site.eye, sighting)

    def settle(self, *, running: bool) -> None:
        """After its tick: tell the traffic whether it makes way."""
        who, site = self.traveller, self.site
        working = running and bool(self._targets.queue)
        who.is_testing = working and not site.commissioned
        free = working and not (
            who.is_testing or self._facing or site.needs_confirming or self._readying.testing
        )
        seen = free and not who.is_hidden(self._now_s)
        who.head_for(complex(*self._targets.queue[0].place.point_px) if seen else None, self._now_s)

    def check(self, order: Order) -> None:
        if isinstance(order, Dock):
            raise Refused("A robot that docks itself would not keep clear of the others. Carry it there.")
        if not isinstance(order, Absent):
            return super().check(order)
        if not self._occupant(order.name).is_hidden(self._now_s):
            raise Refused(f"The camera sees {order.name}. Take it off the floor first.")

    def accept(self, order: Order) -> None:
        if isinstance(order, Absent):
            gone = self._occupant(order.name)
            gone.leave()
            self._unplaced[:] = [it for it in self._unplaced if it is not gone]
        elif isinstance(order, Commission) and order.robot:  # what is known of the camera stays
            self._drop_behaviours()
            self.site.commissioned = False
        else:
            super().accept(order)

    def keep_apart(self, command: Command) -> Command:
        who, speed_m_s = self.traveller, command.drive.speed_m_s
        if not self.site.commissioned:  # its pulses mind the others themselves
            return command
        if speed_m_s:
            way = who.way and who.way * math.copysign(1.0, speed_m_s)
            safe_m_s = self._traffic.safe_speed_m_s(who, way) / self._share.pace if way else 0.0
            if abs(speed_m_s) > safe_m_s:
                speed_m_s = math.copysign(safe_m_s, speed_m_s)
                command = command._replace(drive=command.drive._replace(speed_m_s=speed_m_s))
        if self._journey:
            self._traffic.reserve(who, speed_m_s * self._share.pace)
        return command

    def scene(self) -> dict[str, Any]:
        schedule, lattice = self.traveller.schedule, self._traffic.lattice
        route = [lattice.to_picture(it) for it in schedule.ahead_m()[::2]] if schedule and lattice else []
        own = {key: it for key, it in super().scene().items() if key in ("sighting", "targets", "patrol_px")}
        return own | {"route_px": [(round(it.real, 1), round(it.imag, 1)) for it in route]}

    @property
    def _activity(self) -> Activity | None:
        return Activity.WAITING if self.traveller.held_up else super()._activity

    def _occupant(self, name: str) -> Occupant:
        occupants = {it.name: it for it in self._traffic.planner.occupants}
        if name not in occupants:
            raise Refused(
                f"No robot or obstacle is called {name[:32]!r}. Choose from: {', '.join(occupants)}."
            )
        return occupants[name]

    def _use_policy(self, policy: Policy) -> None:
        """All steer by the one table, unchanged: in traffic, an action's reward says nothing."""
        self._policy, self._pilot = policy, new_pilot(policy, "frozen", self.site.eye)
        self._adapts = self._learns and policy.method == "default"

    def _judge(self, pace: float | None) -> None:
        """Nor does the time of a trip."""

    def _leave_target(self) -> None:
        super()._leave_target()
        self.traveller.head_for(None, self._now_s)
        self._held_since_s = math.inf

    def _new_journey(self, target_px: Point, now_s: float, field: CostField | None) -> Journey:
        return ScheduledJourney(self.site, self._pilot, target_px, now_s, self._traffic, self.traveller)

    def _work_on(self, senses: Senses) -> Progress:
        who = self.traveller
        if self._unplaced and (missing := names_of(it for it in self._unplaced if it is not who)):
            why = f"The camera has not seen {missing}, which could be anywhere. Show it, or send absent."
            self._held_since_s = min(self._held_since_s, senses.now_s)
            if senses.now_s - self._held_since_s > MARKER_WAIT_S:
                raise GaveUp(Code.CAMERA, why)
            return Progress(NO_COMMAND, waiting=why)
        if senses.frame:
            turn_rad_s = min(FAST_RAD_S, senses.reflex.limits.turn_rad_s)
            who.speed_m_s = min(FAST_M_S, senses.reflex.top_speed_m_s) * self._share.pace
            who.turn_rad_s = TURN_SHARE * turn_rad_s * min(1.0, self.site.eye.handling.turn_gain)
        progress = super()._work_on(senses)
        return progress._replace(waiting=who.held_up) if who.held_up and not progress.waiting else progress
