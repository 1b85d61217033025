"""Keeps a site up to date with what its camera sees, in every state, and notices a camera that has moved."""

import math
from collections.abc import Sequence
from typing import Any

from trundle.controller.core.mission import Senses
from trundle.controller.geometry import clip
from trundle.controller.locate.camera.background import BackgroundWatch
from trundle.controller.locate.camera.pose_estimate import SHORTEST_GAP_S, reckon
from trundle.controller.locate.camera.scale_watch import ScaleWatch
from trundle.controller.world.camera.occupant import Occupant
from trundle.controller.world.camera.sighting_check import SightingCheck, is_same
from trundle.controller.world.camera.site import Mounting, Site
from trundle.hal.interfaces import Frame, Sighting

LONGEST_GAP_S = 0.35
WRONG_IN_A_ROW = 3
ROLLED_M = 0.02


class SiteWatch:
    def __init__(self, mounting: Mounting, stored: Any) -> None:
        self.site = Site(mounting, 1, 1)  # a stand-in, until the first frame gives the picture's size
        self.size_px: tuple[int, int] | None = None
        self.check, self.scale = SightingCheck(), ScaleWatch()
        self.sighting: Sighting | None = None  # this tick's, if it is believed
        self.last_sighting: Sighting | None = None  # of the newest frame
        self.seen_s = self.frame_s = -math.inf
        self.wheels_m: tuple[float, float] | None = None
        self.others: Sequence[Occupant] = ()  # on the same floor
        self.unsaved = False  # the site has changed in a way that should not wait for the next save
        self._stored, self._background = stored, BackgroundWatch()
        self._frame_period_s, self._sensed_s = 0.0, -math.inf
        self._live_wheels_m: tuple[float, float] | None = None  # when the picture last changed

    def sense(self, senses: Senses) -> bool:
        """True if the robot was carried, a look-alike had been watched, or the camera was turned."""
        self.sighting = None
        reckon(self.site.eye, senses.now_s, senses.applied.speed_m_s, senses.applied.turn_rad_s)
        self.check.note_command(self.site, senses.now_s, senses.applied)
        self._note_travel(senses)
        self.site.background, displaced = self._background.compare(self.site.background)
        if senses.frame:
            displaced |= self._see(senses.frame, senses.now_s)
        if displaced:
            self.scale.suspect()
            if self.site.keep_outs:
                self.site.doubt_keep_outs()
                self.unsaved = True
        return displaced

    def camera_moved(self) -> None:
        self.site.camera_moved()
        self.unsaved = True

    def note_stall(self) -> None:
        """Wheels that rolled while the picture stayed the same mean that it may be frozen."""
        now_m, then_m = self.wheels_m, self._live_wheels_m
        held = now_m and then_m and math.dist(now_m, then_m) < ROLLED_M
        self.site.unproven, self.unsaved = True, True
        self.site.frozen_at = None if held else self.last_sighting

    def weigh_surprises(self, *, astray: bool) -> None:
        """The robot may move unlike the one commissioned. Only evidence about the camera blames that."""
        site, estimate = self.site, self.site.eye.estimate
        if self.check.stirred:
            self.check.stirred = False
            self.scale.suspect()
        if self.scale.blames_camera(site.eye):
            self.camera_moved()
        elif estimate.wrong_courses >= WRONG_IN_A_ROW:  # its marker has turned, or its wiring has changed
            site.commissioned = False
        elif estimate.wrong_turns >= WRONG_IN_A_ROW or astray:
            # A mirrored picture does that, and so does a weak wheel.
            estimate.wrong_turns, site.unproven = 0, True

    def _see(self, frame: Frame, now_s: float) -> bool:
        if self.size_px != (frame.width_px, frame.height_px):
            stored = self.site.store() if self.size_px else self._stored
            self.size_px = frame.width_px, frame.height_px
            self.site = Site(self.site.mounting, *self.size_px, stored)
        site, sighting = self.site, frame.sighting
        if frame.background:
            self._background.see(frame.background)
        if sighting and not (self.last_sighting and is_same(self.last_sighting, sighting)):
            self._live_wheels_m = self.wheels_m
        self.last_sighting, site.last_px = sighting, sighting and sighting[:2]
        # A slow camera may miss one frame without the robot stopping. The hazard filter looks that far ahead.
        self._frame_period_s += 0.1 * (min(now_s - self.frame_s, LONGEST_GAP_S) - self._frame_period_s)
        site.eye.estimate.gap_s = clip(2.2 * self._frame_period_s, SHORTEST_GAP_S, LONGEST_GAP_S)
        self.frame_s = now_s
        if sighting is None:
            return False
        if site.frozen_at and not is_same(site.frozen_at, sighting):
            site.frozen_at = None
        believed, displaced = self.check.believe(site, now_s, sighting)
        if believed:
            self.sighting, self.seen_s = sighting, now_s
            site.seen_at(sighting[:2])
        return displaced

    def _note_travel(self, senses: Senses) -> None:
        told_m = senses.applied.speed_m_s * clip(senses.now_s - self._sensed_s, 0.0, LONGEST_GAP_S)
        before, self._sensed_s = self.wheels_m, senses.now_s
        self.wheels_m = now = senses.robot.wheels_m if senses.robot else before
        counted_m, trim = told_m, self.site.trim
        if before and now:
            counted_m = (trim.left_sign * (now[0] - before[0]) + trim.right_sign * (now[1] - before[1])) / 2
        self.scale.note_travel(told_m, counted_m)
