"""The navigate mission: for each target in turn, ready the site if it needs that, and then drive there."""

import dataclasses
import math
from typing import Any

from numpy.random import Generator

from trundle.controller.behaviours.camera.commissioning import Unfit
from trundle.controller.behaviours.camera.facing import Facing
from trundle.controller.behaviours.camera.going_round import GoingRound, is_passable, put_barrier
from trundle.controller.behaviours.camera.journey import Journey, Stalled
from trundle.controller.behaviours.camera.readying import COMMAND_TTL_S, Readying
from trundle.controller.behaviours.dock import Docking
from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.orders import Order
from trundle.controller.failure import Code, Failure, GaveUp, Unreachable
from trundle.controller.learning.guard import FAILED
from trundle.controller.learning.settings import Use
from trundle.controller.locate.camera.calibration import Point, heading_on_floor, to_floor
from trundle.controller.missions.navigate.checks import check_order
from trundle.controller.missions.navigate.experience import Experience
from trundle.controller.missions.navigate.methods import BASELINES, JOB, new_pilot
from trundle.controller.missions.navigate.orders import (
    ORDERS,
    Commission,
    Confirm,
    ForgetPlace,
    KeepOut,
    Patrol,
    SetPlace,
)
from trundle.controller.missions.navigate.scene import Activity, NavigateStatus, navigate_scene
from trundle.controller.missions.navigate.stops import Stop, first_stop, new_place
from trundle.controller.missions.navigate.targets import Targets
from trundle.controller.missions.orders import Dock, Goto
from trundle.controller.reflex.contact import Contact
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.cost_field import CostField
from trundle.controller.world.camera.places import Place, Places
from trundle.controller.world.camera.site import Mounting, Site
from trundle.controller.world.camera.site_watch import SiteWatch
from trundle.hal.interfaces import Drive

ARRIVALS_TO_CONFIRM = 5
SITE_KEY = "camera"
UNCONFIRMED = (
    "The camera or the robot has been moved. Check that the keep-outs still fit the room, and send confirm."
)


class Navigate(Mission):
    name, orders = JOB, ORDERS

    def __init__(
        self,
        policy: Policy,
        stored_site: dict[str, Any],
        mounting: Mounting,
        rng: Generator,
        use: Use = "online",
        baseline: str | None = None,
    ) -> None:
        super().__init__(policy, stored_site)
        self._rng, self._use, self._baseline, self._learns = rng, use, baseline, use == "online"
        self.watch = SiteWatch(mounting, stored_site.get(SITE_KEY))
        self._targets: Targets[Stop] = Targets()
        self._places = Places(mounting.places, stored_site)
        self._readying, self._going_round = Readying(), GoingRound()
        self._contact, self.experience = Contact(), Experience(mounting.limits, stored_site)
        self._journey: Journey | None = None
        self._facing: Facing | None = None
        self._from_px: Point | None = None  # where it set off for this target
        self._docking: Docking | None = None
        self._field: CostField | None = None  # for the next journey
        self._targets_void = False
        self.arrivals = self._earlier_updates = 0
        self._use_policy(policy)

    @property
    def site(self) -> Site:
        return self.watch.site

    def sense(self, senses: Senses) -> None:
        size_px, self._contact = self.watch.size_px, senses.reflex.contact
        if self.watch.sense(senses) and (self.site.keep_outs or not self._journey):
            self._drop_behaviours()
        if self.watch.size_px != size_px:
            self._drop_behaviours()
            self._targets_void = bool(self._targets.queue)  # they were pixels of another picture
        if self._places.generation is None and self.watch.size_px:
            self._places.generation = self.site.generation

    def check(self, order: Order) -> None:
        check_order(order, self.watch, self._places, self._targets)

    def accept(self, order: Order) -> None:
        match order:
            case Goto() | Patrol():
                self._targets.queue.append(first_stop(order, self.site, self._places))
            case SetPlace():
                self._places.keep(new_place(order, self.watch, self._places), self.site.generation)
            case ForgetPlace():
                self._places.forget(order.name)
            case Confirm():
                self.site.confirm()
                self._places.generation = self.site.generation
            case KeepOut():
                self._drop_behaviours()
                self.site.draw(order.polygons_px)
            case Commission():
                self._drop_behaviours()
                self.site.forget()
            case Dock():
                self.abandon()
                self._docking = Docking()

    def head_for(self, target_px: Point, field: CostField | None = None) -> None:
        """Drop all other work for this target, which `field` leads to."""
        self.abandon()
        self._targets.queue.append(Stop(Place(None, target_px)))
        self._field = field

    def note_touch(self, bearing_rad: float) -> None:
        """Another node's reflex has backed the robot off something."""
        if self._learns and self.site.commissioned and self.watch.last_sighting:
            put_barrier(self.site, self.watch.last_sighting, bearing_rad)
            self.watch.unsaved = True

    def step(self, senses: Senses) -> Progress:
        return self._docking.step(senses) if self._docking else self._attempt(senses)

    def interrupt(self) -> None:
        self._readying.interrupt()
        self.experience.adapting.interrupt()
        self._facing = None  # it may be carried off meanwhile, so it must arrive again
        if self._journey:
            self._journey.interrupt()

    def drop(self, verb: str, older: int) -> None:
        at = [at for at, it in enumerate(self._targets.queue) if it.verb == verb][older]
        del self._targets.queue[at]
        if at == 0:
            self._leave_target()

    def abandon(self) -> None:
        self._leave_target()
        self._targets, self._docking, self._targets_void = Targets(), None, False

    def goes_on_after(self, failure: Failure) -> bool:
        return is_passable(failure, self._contact) and self._tries_again(self._contact.bearing_rad)

    def fail(self, failure: Failure) -> Failure:
        return super().fail(self._targets.account_for(failure, len(self._targets.queue) - 1))

    def adopt(self, policy: Policy) -> None:
        self._earlier_updates = self.updates
        self._use_policy(policy)

    @property
    def updates(self) -> int:
        return self._earlier_updates + self._pilot.learner.memory.updates

    @property
    def table_updates(self) -> int:
        """All the updates that the table has had."""
        return self._policy.updates + self._pilot.learner.memory.updates

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        site = {SITE_KEY: self.site.store()} if self.watch.size_px else {}
        return dataclasses.replace(self._policy.copy(), updates=self.table_updates), self.experience.store(
            self._places.store(self._site | site)
        )

    def status(self) -> NavigateStatus:
        site, stops, seen = self.site, self._targets.queue, self.watch.last_sighting
        on_floor_m = to_floor(site.eye.fov, site.eye.lens, *seen[:2]) if seen and site.commissioned else None
        return NavigateStatus(
            commissioned=site.commissioned,
            position_px=seen and seen[:2],
            position_m=on_floor_m and (round(on_floor_m[0], 3), round(on_floor_m[1], 3)),
            heading_deg=seen and round(math.degrees(seen.heading_rad), 1),
            targets_px=[it.place.point_px for it in stops],
            arrivals=self.arrivals,
            skipped=[*self._targets.skipped],
            adapted=self._adapts and self.experience.adapting.model.worn,
            activity=self._activity,
            progress=stops[0].progress(self._from_px, site.last_px) if stops else None,
            bound_for=stops[0].place.name if stops else None,
            lap=stops[0].round.lap if stops and stops[0].round else None,
            places=self._places.names,
        )

    def believed_pose(self) -> tuple[float, float, float] | None:
        seen, eye = self.watch.last_sighting, self.site.eye
        return seen and (*to_floor(eye.fov, eye.lens, *seen[:2]), heading_on_floor(eye.fov, eye.lens, *seen))

    def scene(self) -> dict[str, Any]:
        return navigate_scene(self.watch, self._places, self._targets.queue)

    @property
    def _activity(self) -> Activity | None:
        if not self._targets.queue:
            return Activity.DOCKING if self._docking else None
        if not self.site.commissioned:
            return Activity.LEARNING
        if self._facing:
            return Activity.TURNING
        return Activity.CHECKING if self._readying.testing else Activity.DRIVING

    def _use_policy(self, policy: Policy) -> None:
        self._policy = policy.copy()
        self._pilot = new_pilot(self._policy, self._use, self.site.eye)
        self._adapts = self._learns and policy.method == "default" and not self._baseline
        if self._baseline:
            self._pilot.settings.steering = BASELINES[self._baseline]

    def _drop_journey(self) -> None:
        self.experience.adapting.interrupt()
        if self._journey:
            self._journey.interrupt()
        self._journey = self._facing = None

    def _drop_behaviours(self) -> None:
        self._drop_journey()
        self._readying.drop()
        self._field = None

    def _leave_target(self) -> None:
        self._drop_behaviours()
        self._readying, self._going_round, self._from_px = Readying(), GoingRound(), None

    def _attempt(self, senses: Senses) -> Progress:
        spots = self.site.blind_spots
        try:
            progress = self._work_on(senses)
        except GaveUp as gave_up:
            progress = self._give_up(gave_up)
        except Unfit as fault:
            progress = Progress(NO_COMMAND, fault=str(fault))
        save, self.watch.unsaved = self.watch.unsaved or spots != self.site.blind_spots, False
        return progress._replace(save=True) if save else progress

    def _work_on(self, senses: Senses) -> Progress:
        watch, site, now_s = self.watch, self.site, senses.now_s
        if self._targets_void:
            raise GaveUp(Code.CAMERA, "The camera's picture changed size, so its targets were dropped.")
        if self._journey:
            watch.weigh_surprises(astray=self._journey.astray and not self._readying.tests)
        if not site.commissioned:
            self._drop_journey()
            self._field = None
            self.experience.forget()
        if site.needs_confirming:
            return Progress(NO_COMMAND, waiting=UNCONFIRMED)
        if self._facing:
            return self._face(self._facing, now_s)
        if self._targets.queue and not self._journey:  # a network's agent commissions without a target
            self._targets.queue[0].check_in_turn(site, self._places, senses.reflex.reading.battery)
        if self._readying.is_due(watch, now_s):
            self._drop_journey()
            return self._readying.step(watch, now_s)
        journey = self._journey = self._journey or self._set_off(now_s)
        wanted = journey.step(now_s, senses.applied, watch.sighting, self._rng)
        if self._learns:
            self.experience.note_floor(site)
        if self._adapts:
            self.experience.adapting.note(now_s, site.eye, watch.sighting, wanted)
            journey.steer_by(self.experience.adapting.pilot_for(self._pilot))
        drive = Drive(*wanted, trim=site.trim)
        if not journey.arrived:
            return Progress(Command(drive, JOB, now_s + COMMAND_TTL_S), waiting=journey.waiting)
        site.parked_px = watch.sighting and watch.sighting[:2]
        pace = journey.pace if self.experience.tells_of_policy() else None
        self._judge(journey.pace)
        progress, heading_deg = Progress(NO_COMMAND), self._targets.queue[0].place.heading_deg
        if heading_deg is None:
            progress = self._next_target(None)
        else:
            self._drop_journey()
            self._facing = Facing(site, heading_deg)
        time_ratio = None if journey.pace is None else math.exp(journey.pace)
        # Finding itself on the target already says nothing about the policy.
        return progress._replace(credit=journey.drove / ARRIVALS_TO_CONFIRM, pace=pace, time_ratio=time_ratio)

    def _face(self, facing: Facing, now_s: float) -> Progress:
        drive = facing.step(now_s, self.watch.sighting)
        if not facing.done:
            return Progress(Command(drive, JOB, now_s + COMMAND_TTL_S), waiting=facing.waiting)
        self.site.parked_px = self.site.last_px
        return self._next_target(None)

    def _set_off(self, now_s: float) -> Journey:
        site, field, self._field = self.site, self._field, None
        self.watch.unsaved |= self._going_round.mark(site, self.watch.last_sighting)
        self._pilot = self._pilot._replace(eye=site.eye)
        self.experience.set_off(site, self._pilot)
        if site.last_px:
            self.watch.scale.set_off(site.eye, site.last_px)
        self._from_px = self._from_px or site.last_px
        return self._new_journey(self._targets.queue[0].place.point_px, now_s, field)

    def _new_journey(self, target_px: Point, now_s: float, field: CostField | None) -> Journey:
        return Journey(self.site, self._pilot, target_px, now_s, field)

    def _give_up(self, gave_up: GaveUp) -> Progress:
        if isinstance(gave_up, Unreachable) and len(self._targets.queue) > 1:
            return self._next_target(gave_up.failure)
        if gave_up.blame:
            self._judge(FAILED)
        if isinstance(gave_up, Stalled):
            self.watch.note_stall()  # so a spin test tells a box from a frozen picture
            if gave_up.pushed and self._tries_again(0.0):
                return Progress(NO_COMMAND)
        elif self._going_round.undecided and self.site.frozen_at:
            gave_up = Stalled()
        return Progress(NO_COMMAND, finished=True, failure=self.fail(gave_up.failure), blame=gave_up.blame)

    def _judge(self, pace: float | None) -> None:
        if self._learns:
            self.experience.judge(self.site, self._pilot, pace)

    def _tries_again(self, bearing_rad: float) -> bool:
        sighting = self.watch.last_sighting
        if not (self._learns and self._journey and sighting):
            return False
        self._drop_behaviours()
        self._readying = Readying()
        return self._going_round.may_try_again(self.site, sighting, bearing_rad)

    def _next_target(self, failure: Failure | None) -> Progress:
        stop = self._targets.queue[0]
        following = None if failure else stop.next()
        progress = self._targets.end_first(failure)._replace(
            ended=None if following else (stop.verb, failure)
        )
        if following:  # behind any targets that were given meanwhile
            self._targets.queue.append(following)
        self.arrivals += failure is None
        self._leave_target()
        if self._learns:
            self.experience.end_trip(self.site)
        return progress if self._targets.queue else self._targets.finish(progress)
