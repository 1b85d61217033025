"""Making a site fit to drive on: waiting for a live picture, commissioning, and the spin test."""

import math

from trundle.controller.behaviours.camera.commissioning import Commissioning
from trundle.controller.behaviours.camera.journey import MARKER_WAIT_S, UNSEEN
from trundle.controller.behaviours.camera.spin_test import SpinTest
from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.mission import Progress
from trundle.controller.failure import Code, GaveUp
from trundle.controller.locate.camera.scale_watch import ScaleWatch
from trundle.controller.world.camera.site_watch import LONGEST_GAP_S, SiteWatch

COMMAND_TTL_S = 0.06
LIVE_WAIT_S = 2.0
LIMIT_S = 120.0
MOST_TESTS = 4  # commissionings and spin tests, on the way to one target
FROZEN = (
    "The picture has not changed since the marker stopped following the robot. "
    "Restart the camera. If its picture is live, move the robot a little."
)


class Readying:
    def __init__(self) -> None:
        self.tests = 0
        self._test: Commissioning | SpinTest | None = None
        self._resumed_s = -math.inf

    @property
    def testing(self) -> bool:
        return self._test is not None

    def is_due(self, watch: SiteWatch, now_s: float) -> bool:
        site = watch.site
        if self._test or site.frozen_at or site.unproven or not site.commissioned:
            return True
        return watch.sighting is not None and watch.check.looks_frozen(now_s)

    def step(self, watch: SiteWatch, now_s: float) -> Progress:
        """Raises GaveUp and Unfit."""
        if watch.site.frozen_at:
            if self._resumed_for_s(now_s) > LIVE_WAIT_S:
                raise GaveUp(Code.CAMERA, FROZEN)
            return Progress(NO_COMMAND)
        test = self._test = self._test or self._begin(watch)
        if self._resumed_for_s(now_s) > LIMIT_S:
            why = "The marker is lost too often for test pulses. Check the light and the stream."
            raise GaveUp(Code.CAMERA, why)
        # Pulses are short and slow, so a frame that is merely late does not spoil one.
        gap_s = watch.site.eye.estimate.gap_s if watch.frame_s > watch.seen_s else LONGEST_GAP_S
        if now_s - watch.seen_s > gap_s:
            test.interrupt()
            if now_s - max(watch.seen_s, self._resumed_s) > MARKER_WAIT_S:
                raise GaveUp(Code.CAMERA, UNSEEN)
            return Progress(NO_COMMAND, waiting="The marker is not in view.")
        return (
            self._spin(test, watch, now_s)
            if isinstance(test, SpinTest)
            else self._commission(test, watch, now_s)
        )

    def interrupt(self) -> None:
        self._resumed_s = -math.inf
        if self._test:
            self._test.interrupt()

    def drop(self) -> None:
        self._test, self._resumed_s = None, -math.inf

    def _begin(self, watch: SiteWatch) -> Commissioning | SpinTest:
        site = watch.site
        self.tests += site.unproven or not site.commissioned
        if self.tests > MOST_TESTS:
            why = "The robot keeps moving unlike it did a moment ago. Check its wheels and its marker."
            raise GaveUp(Code.SENSOR, why)
        return SpinTest(site) if site.commissioned else Commissioning(site.eye.fov, site.mounting.limits)

    def _commission(self, test: Commissioning, watch: SiteWatch, now_s: float) -> Progress:
        site = watch.site
        if watch.sighting:
            test.see(
                now_s, watch.sighting, watch.wheels_m, site.room_px, watch.others, site.mounting.body_radius_m
            )
        if test.done:
            site.eye, site.trim, site.commissioned, site.unproven = test.eye, test.trim, True, False
            watch.scale, watch.check.stirred, watch.unsaved = ScaleWatch(), False, True
            self.drop()
        return Progress(Command(test.command(now_s), "commissioning", now_s + COMMAND_TTL_S))

    def _spin(self, test: SpinTest, watch: SiteWatch, now_s: float) -> Progress:
        if watch.sighting:
            test.see(now_s, watch.sighting)
        if test.mirrored is None:
            return Progress(Command(test.command(now_s), "the spin test", now_s + COMMAND_TTL_S))
        self.drop()
        watch.site.unproven = False
        if test.mirrored != watch.site.eye.fov.mirrored:
            watch.camera_moved()
        return Progress(NO_COMMAND)

    def _resumed_for_s(self, now_s: float) -> float:
        self._resumed_s = now_s if self._resumed_s == -math.inf else self._resumed_s
        return now_s - self._resumed_s
