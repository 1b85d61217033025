"""The navigate job: a queue of targets, commissioning before the first, and a journey to each."""

import dataclasses
import math
from collections import deque
from typing import Any

from numpy.random import Generator

from trundle.controller.gate import NO_COMMAND, Command
from trundle.controller.geometry import clip
from trundle.controller.job import Progress, Senses, dropped
from trundle.controller.learning.settings import Use
from trundle.controller.navigate.background import BackgroundWatch
from trundle.controller.navigate.calibration import Point
from trundle.controller.navigate.commissioning import Commissioning, Unfit
from trundle.controller.navigate.cost_field import CostField
from trundle.controller.navigate.journey import (
    MARKER_WAIT_S,
    UNSEEN,
    GaveUp,
    Journey,
    Stalled,
    Unreachable,
    why_unreachable,
)
from trundle.controller.navigate.lookout import Lookout, is_same
from trundle.controller.navigate.methods import BASELINES, JOB, new_pilot
from trundle.controller.navigate.obstacles import MAX_CORNERS
from trundle.controller.navigate.scale_watch import ScaleWatch
from trundle.controller.navigate.site import Mounting, Site
from trundle.controller.navigate.spin_test import SpinTest
from trundle.controller.navigate.tracker import SHORTEST_GAP_S, reckon
from trundle.controller.orders import Order, Refused
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import Drive, Frame, Sighting

MAX_TARGETS = 256
ARRIVALS_TO_CONFIRM = 5
WRONG_IN_A_ROW = 3
LIVE_WAIT_S = 2.0
ROLLED_M = 0.02
MOST_COMMISSIONINGS = 4  # and spin tests, on the way to one target
SITE_KEY = "camera"
LONGEST_GAP_S = 0.35
COMMISSIONING_LIMIT_S = 120.0
COMMAND_TTL_S = 0.06
FROZEN = (
    "The picture has not changed since the marker stopped following the robot. "
    "Restart the camera. If its picture is live, move the robot a little."
)
UNCONFIRMED = (
    "The camera or the robot has been moved. Check that the keep-outs still fit the room, and send confirm."
)


class Navigate:
    by_touch = False

    def __init__(
        self,
        policy: Policy,
        stored_site: dict[str, Any],
        mounting: Mounting,
        rng: Generator,
        use: Use = "online",
        baseline: str | None = None,
    ) -> None:
        self._stored, self._rng, self._use, self._baseline = stored_site, rng, use, baseline
        self.site = Site(mounting, 1, 1)  # a stand-in, until the first frame gives the picture's size
        self._size_px: tuple[int, int] | None = None
        self.lookout, self._background, self._scale = Lookout(), BackgroundWatch(), ScaleWatch()
        self._targets: deque[Point] = deque()
        self._work: Commissioning | SpinTest | Journey | None = None
        self._field: CostField | None = None  # for the next journey
        self.sighting: Sighting | None = None  # this tick's
        self._last_sighting: Sighting | None = None  # of the newest frame
        self._seen_s = self._resumed_s = self._frame_s = -math.inf
        self._frame_period_s = 0.0
        self._wheels_m: tuple[float, float] | None = None
        self._live_wheels_m: tuple[float, float] | None = None  # when the picture last changed
        self._skipped: list[str] = []  # why each of these targets was left out
        self._sensed_s = -math.inf
        self._arrivals = self._earlier_updates = self._commissionings = 0
        self._site_changed = False
        self.target_was_unreachable = False  # and that was all that the last failure was
        self._use_policy(policy)

    def sense(self, senses: Senses) -> None:
        now_s, frame, self.sighting = senses.now_s, senses.frame, None
        reckon(self.site.eye, now_s, senses.applied.speed_m_s, senses.applied.turn_rad_s)
        self.lookout.note_command(self.site, now_s, senses.applied)
        self._note_travel(senses)
        self.site.background, turned = self._background.compare(self.site.background)
        if turned:
            self._displaced()
        if frame is None:
            return
        if self._size_px != (frame.width_px, frame.height_px):
            self._meet_camera(frame)
        if frame.background:
            self._background.see(frame.background)
        if frame.sighting and not (self._last_sighting and is_same(self._last_sighting, frame.sighting)):
            self._live_wheels_m = self._wheels_m
        self._last_sighting, self.site.last_px = frame.sighting, frame.sighting and frame.sighting[:2]
        # A slow camera may miss one frame without the robot stopping. The hazard filter looks that far ahead.
        self._frame_period_s += 0.1 * (min(now_s - self._frame_s, LONGEST_GAP_S) - self._frame_period_s)
        self.site.eye.tracker.gap_s = clip(2.2 * self._frame_period_s, SHORTEST_GAP_S, LONGEST_GAP_S)
        self._frame_s = now_s
        if frame.sighting:
            if self.site.frozen_at and not is_same(self.site.frozen_at, frame.sighting):
                self.site.frozen_at = None
            believed, displaced = self.lookout.believe(self.site, now_s, frame.sighting)
            if displaced:
                self._displaced()
            if believed:
                self.sighting, self._seen_s = frame.sighting, now_s
                self.site.seen_at(frame.sighting[:2])

    def check(self, order: Order) -> None:
        if order.verb == "goto" and order.point_px and not order.camera:
            if why := why_unreachable(self.site, order.point_px):
                raise Refused(why)
            if len(self._targets) >= MAX_TARGETS:
                raise Refused(f"{MAX_TARGETS} targets are waiting already. Send it later.")
        elif order.verb == "keep_out":
            polygons = [*self.site.mounting.keep_outs, *order.polygons_px]
            if sum(map(len, polygons)) > MAX_CORNERS or not all(len(polygon) >= 3 for polygon in polygons):
                raise Refused(f"Keep-outs have at least 3 corners each, and at most {MAX_CORNERS} in all.")
        elif order.camera or order.verb == "survey":
            raise Refused("This controller is not part of a network of cameras.")
        elif order.verb not in ("confirm", "commission") and not self._targets:
            raise Refused("There is no target to drive to. Give one with goto X,Y.")

    def accept(self, order: Order) -> None:
        if order.verb == "goto" and order.point_px:
            self._targets.append(order.point_px)
        elif order.verb == "confirm":
            self.site.confirm()
        elif order.verb == "keep_out":
            self._drop_work()
            self.site.draw(order.polygons_px)
        elif order.verb == "commission":
            self._drop_work()
            self.site.forget()

    def head_for(self, target_px: Point, field: CostField | None = None) -> None:
        """Drop all other work for this target, which `field` leads to."""
        self.abandon()
        self._targets.append(target_px)
        self._field = field

    def step(self, senses: Senses) -> Progress:
        return self._attempt(senses, only_commission=False)

    def commission(self, senses: Senses) -> Progress:
        """A step that needs no target, for as long as the site is not commissioned."""
        return self._attempt(senses, only_commission=True)

    def interrupt(self) -> None:
        self._resumed_s = -math.inf
        if self._work:
            self._work.interrupt()

    def abandon(self) -> None:
        self._drop_work()
        self._targets.clear()
        self._commissionings, self._skipped = 0, []

    def adopt(self, policy: Policy) -> None:
        self._earlier_updates = self.updates
        self._use_policy(policy)

    @property
    def updates(self) -> int:
        return self._earlier_updates + self._pilot.learner.memory.updates

    @property
    def queued(self) -> int:
        return max(0, len(self._targets) - 1)

    @property
    def experience(self) -> int:
        """All the updates that the table has had."""
        return self._policy.updates + self._pilot.learner.memory.updates

    @property
    def has_picture(self) -> bool:
        return self._size_px is not None

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        site = {SITE_KEY: self.site.store()} if self._size_px else {}
        return dataclasses.replace(self._policy.copy(), updates=self.experience), self._stored | site

    def status(self) -> dict[str, Any]:
        return {
            "job": JOB,
            "commissioned": self.site.commissioned,
            "position_px": self._last_sighting and self._last_sighting[:2],
            "targets_px": list(self._targets),
            "arrivals": self._arrivals,
            "skipped": list(self._skipped),
        }

    def scene(self) -> dict[str, Any]:
        """What a picture of the job needs."""
        site, sighting = self.site, self._last_sighting
        return {
            "view": dataclasses.asdict(site.eye.fov) if self._size_px else None,
            "sighting": sighting and sighting._asdict(),
            "config_keep_outs": site.mounting.keep_outs,
            "drawn_keep_outs": site.drawn,
            "blind_spots": site.blind_spots,
            "needs_confirming": site.needs_confirming,
        }

    def _use_policy(self, policy: Policy) -> None:
        self._policy = policy.copy()
        self._pilot = new_pilot(self._policy, self._use, self.site.eye)
        if self._baseline:
            self._pilot.style.driver = BASELINES[self._baseline]

    def _meet_camera(self, frame: Frame) -> None:
        stored = self.site.store() if self._size_px else self._stored.get(SITE_KEY)
        self.abandon()  # targets were pixels of another picture
        self._size_px = frame.width_px, frame.height_px
        self.site = Site(self.site.mounting, *self._size_px, stored)

    def _note_travel(self, senses: Senses) -> None:
        told_m = senses.applied.speed_m_s * clip(senses.now_s - self._sensed_s, 0.0, LONGEST_GAP_S)
        before, self._sensed_s = self._wheels_m, senses.now_s
        self._wheels_m = now = senses.robot.wheels_m if senses.robot else before
        counted_m, trim = told_m, self.site.trim
        if before and now:
            counted_m = (trim.left_sign * (now[0] - before[0]) + trim.right_sign * (now[1] - before[1])) / 2
        self._scale.note_travel(told_m, counted_m)

    def _displaced(self) -> None:
        """The robot was carried, a look-alike had been watched, or the camera was turned."""
        self._scale.suspect()
        if self.site.keep_outs or not isinstance(self._work, Journey):
            self._drop_work()
        if self.site.keep_outs:
            self.site.doubt_keep_outs()
            self._site_changed = True

    def _camera_moved(self) -> None:
        self._drop_work()
        self.site.camera_moved()
        self._site_changed = True

    def _drop_work(self) -> None:
        self.interrupt()
        self._work = self._field = None

    def _attempt(self, senses: Senses, *, only_commission: bool) -> Progress:
        spots = self.site.blind_spots
        try:
            progress = self._work_on(senses, only_commission)
        except GaveUp as failure:
            progress = self._give_up(failure)
        except Unfit as fault:
            progress = Progress(NO_COMMAND, fault=str(fault))
        save, self._site_changed = self._site_changed or spots != self.site.blind_spots, False
        return progress._replace(save=True) if save else progress

    def _give_up(self, failure: GaveUp) -> Progress:
        self.target_was_unreachable = isinstance(failure, Unreachable)
        if self.target_was_unreachable and self.queued:
            self._skipped.append(str(failure))
            return self._next_target()
        if isinstance(failure, Stalled):
            wheels = self._wheels_m, self._live_wheels_m
            held = wheels[0] and wheels[1] and math.dist(wheels[0], wheels[1]) < ROLLED_M
            self.site.unproven, self._site_changed = True, True
            self.site.frozen_at = None if held else self._last_sighting
        why = " ".join([*self._skipped, str(failure), dropped(self.queued)]).strip()
        self.abandon()
        return Progress(NO_COMMAND, finished=True, failure=why, blame=failure.blame)

    def _next_target(self, credit: float = 0.0) -> Progress:
        self._targets.popleft()
        self._commissionings = 0
        self._drop_work()
        if self._targets:
            return Progress(NO_COMMAND, credit=credit)
        skipped, self._skipped = self._skipped, []
        return Progress(NO_COMMAND, finished=True, failure=" ".join(skipped) or None, credit=credit)

    def _weigh_surprises(self, journey: Journey) -> None:
        """The robot may move unlike the one commissioned. Only evidence about the camera blames that."""
        site, tracker = self.site, self.site.eye.tracker
        if self.lookout.stirred:
            self.lookout.stirred = False
            self._scale.suspect()
        if self._scale.blames_camera(site.eye):
            self._camera_moved()
        elif tracker.wrong_courses >= WRONG_IN_A_ROW:  # its marker has turned, or its wiring has changed
            self._drop_work()
            site.commissioned = False
        elif tracker.wrong_turns >= WRONG_IN_A_ROW or (journey.astray and not self._commissionings):
            # A mirrored picture does that, and so does a weak wheel.
            tracker.wrong_turns, site.unproven = 0, True

    def _work_on(self, senses: Senses, only_commission: bool) -> Progress:
        site, now_s = self.site, senses.now_s
        if not (self._targets or only_commission):
            raise GaveUp("The camera's picture changed size, so its targets were dropped.")
        if isinstance(self._work, Journey):
            self._weigh_surprises(self._work)
        if site.needs_confirming:
            return Progress(NO_COMMAND, waiting=UNCONFIRMED)
        if site.frozen_at:
            if self._resumed_for_s(now_s) > LIVE_WAIT_S:
                raise GaveUp(FROZEN)
            return Progress(NO_COMMAND)
        if not site.commissioned:
            return self._commission(now_s)
        if (
            site.unproven
            or isinstance(self._work, SpinTest)
            or (self.sighting and self.lookout.looks_frozen(now_s))
        ):
            return self._prove_marker(now_s)
        if not isinstance(self._work, Journey):
            self._pilot = self._pilot._replace(eye=site.eye)
            self._work = Journey(site, self._pilot, self._targets[0], now_s, self._field)
            self._field = None
            if site.last_px:
                self._scale.set_off(site.eye, site.last_px)
        journey = self._work
        drive = Drive(*journey.step(now_s, senses.applied, self.sighting, self._rng), trim=site.trim)
        if not journey.arrived:
            return Progress(Command(drive, JOB, now_s + COMMAND_TTL_S), waiting=journey.waiting)
        site.parked_px = self.sighting and self.sighting[:2]
        self._arrivals += 1
        # Finding itself on the target already says nothing about the policy.
        return self._next_target(credit=journey.drove / ARRIVALS_TO_CONFIRM)

    def _commission(self, now_s: float) -> Progress:
        site = self.site
        if not isinstance(self._work, Commissioning):
            self._count_commissioning()
            self._work = Commissioning(site.eye.fov, site.mounting.limits)
        work = self._work
        if waiting := self._without_marker(work, now_s):
            return waiting
        if self.sighting:
            work.see(now_s, self.sighting, self._wheels_m, site.room_px)
        if work.done:
            site.eye, site.trim, site.commissioned, site.unproven = work.eye, work.trim, True, False
            self._work, self._field, self._site_changed = None, None, True
            self._scale, self.lookout.stirred = ScaleWatch(), False
        return Progress(Command(work.command(now_s), "commissioning", now_s + COMMAND_TTL_S))

    def _prove_marker(self, now_s: float) -> Progress:
        if not isinstance(self._work, SpinTest):
            if self.site.unproven:
                self._count_commissioning()
            self.interrupt()
            self._work = SpinTest(self.site)
        work = self._work
        if waiting := self._without_marker(work, now_s):
            return waiting
        if self.sighting:
            work.see(now_s, self.sighting)
        if work.mirrored is None:
            return Progress(Command(work.command(now_s), "the spin test", now_s + COMMAND_TTL_S))
        self.interrupt()
        self._work, self.site.unproven = None, False
        if work.mirrored != self.site.eye.fov.mirrored:
            self._camera_moved()
        return Progress(NO_COMMAND)

    def _count_commissioning(self) -> None:
        self._commissionings += 1
        if self._commissionings > MOST_COMMISSIONINGS:
            raise GaveUp(
                "The robot keeps moving unlike it did a moment ago. Check its wheels and its marker."
            )

    def _resumed_for_s(self, now_s: float) -> float:
        self._resumed_s = now_s if self._resumed_s == -math.inf else self._resumed_s
        return now_s - self._resumed_s

    def _without_marker(self, work: Commissioning | SpinTest, now_s: float) -> Progress | None:
        if self._resumed_for_s(now_s) > COMMISSIONING_LIMIT_S:
            raise GaveUp("The marker is lost too often for test pulses. Check the light and the stream.")
        # Pulses are short and slow, so a frame that is merely late does not spoil one.
        gap_s = self.site.eye.tracker.gap_s if self._frame_s > self._seen_s else LONGEST_GAP_S
        if now_s - self._seen_s <= gap_s:
            return None
        work.interrupt()
        if now_s - max(self._seen_s, self._resumed_s) > MARKER_WAIT_S:
            raise GaveUp(UNSEEN)
        return Progress(NO_COMMAND, waiting="The marker is not in view.")
