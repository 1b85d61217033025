"""Steering that adapts: it learns what the actions really do, and gives a worn robot a table of its own.

The policy's table is left alone meanwhile, and drives again once the robot is repaired.
"""

import cmath
import dataclasses
from collections import deque

import numpy as np

from trundle.controller.behaviours.camera.pilot import Pilot
from trundle.controller.command import Limits
from trundle.controller.geometry import clip, wrap
from trundle.controller.learning.actions import ACTION_OF, LEVEL, MIRROR_ACTIONS
from trundle.controller.learning.motion_model import SPEED, TURN, Floats, MotionModel
from trundle.controller.learning.replanning import SWEEPS, Replanner
from trundle.controller.learning.sarsa import Learner, Rule, new_learner
from trundle.controller.learning.steering import MIRROR_STATES
from trundle.controller.locate.camera.calibration import heading_on_floor, to_floor
from trundle.controller.locate.camera.handling import Handling
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.hal.interfaces import Sighting

WINDOW_S, LONGEST_WINDOW_S = 0.39, 0.8
HISTORY_TICKS = 100  # more than a window and the longest latency
PUSH_M, HELD_SHARE = 0.05, 0.4
FIRST_SWEEPS = 15  # before a new table may drive
REMODEL = 0.02, 0.08  # a change of speed or turn rate that is worth planning for


class Adapting:
    def __init__(self, limits: Limits, stored: object = None) -> None:
        self.model = MotionModel(limits, stored)
        self._told: deque[tuple[float, int | None]] = deque(maxlen=HISTORY_TICKS)  # from when, which action
        self._window: tuple[float, Sighting] | None = None  # its beginning
        self._plan: tuple[Replanner, Learner] | None = None
        self._planned_for: Floats | None = None
        self._sweeps = 0

    def interrupt(self) -> None:
        self._told.clear()
        self._window = None

    def note(self, now_s: float, eye: Eye, sighting: Sighting | None, wanted: tuple[float, float]) -> None:
        """Called on each tick of a journey, with the speed and turn rate that are wanted from now on."""
        self._told.append((now_s, ACTION_OF.get(wanted)))
        if sighting and not (self._window and now_s - self._window[0] < WINDOW_S):
            if self._window and now_s - self._window[0] < LONGEST_WINDOW_S:
                self._learn(eye, *self._window, now_s, sighting)
            self._window = now_s, sighting
        elif self.model.worn:  # no tick bears both
            self._replan()

    def pilot_for(self, pilot: Pilot) -> Pilot:
        """That pilot, or one on the same trip that steers by the worn robot's table."""
        if not (self.model.worn and self._plan and self._sweeps >= FIRST_SWEEPS):
            return pilot
        return pilot._replace(
            settings=dataclasses.replace(pilot.settings, refereed=False), learner=self._plan[1]
        )

    def _learn(self, eye: Eye, then_s: float, then: Sighting, now_s: float, now: Sighting) -> None:
        latency_s, spent_s = eye.handling.latency_s, np.zeros(len(LEVEL))
        if self._told[0][0] > then_s - latency_s:
            return
        until_s = now_s - latency_s
        for from_s, action in reversed(self._told):
            if from_s < until_s:
                if action is not None:
                    spent_s[action] += until_s - max(from_s, then_s - latency_s)
                if from_s <= then_s - latency_s:
                    break
                until_s = from_s
        if eye.estimate.dragging or not spent_s.any():
            return
        places = [complex(*to_floor(eye.fov, eye.lens, *it[:2])) for it in (then, now)]
        headings = [heading_on_floor(eye.fov, eye.lens, *it) - eye.handling.marker_rad for it in (then, now)]
        turned_rad = wrap(headings[1] - headings[0])
        forward_m = ((places[1] - places[0]) * cmath.rect(1.0, -headings[0] - turned_rad / 2)).real
        told_m = float(self.model.told[SPEED] @ spent_s)
        if told_m > PUSH_M and forward_m < HELD_SHARE * told_m:  # held by a box or a rug, which is no wear
            return
        was_worn = self.model.worn
        changed = self.model.learn(spent_s, forward_m, turned_rad)
        if was_worn and (changed or not self.model.worn):
            # The handling alone would take many trips to follow.
            (speeds, turns), handling = self.model.told, eye.handling
            fit = np.linalg.lstsq(np.transpose([turns, speeds]), self.model.motion[TURN])[0]
            handling.turn_gain, handling.pull_rad_m = (
                clip(float(fit[0]), 0.25, 4.0),
                clip(float(fit[1]), -3.0, 3.0),
            )
            handling.covariance[:] = Handling().covariance

    def _replan(self) -> None:
        if self._plan is None:
            planner = Replanner(len(LEVEL))
            visits, frozen = np.zeros(planner.table.shape, np.uint32), Rule(0.0, 1.0, 0.0, 0.0)
            self._plan = planner, new_learner(planner.table, visits, frozen, MIRROR_STATES, MIRROR_ACTIONS)
        planner, motion = self._plan[0], self.model.motion
        change = np.inf + motion if self._planned_for is None else np.abs(motion - self._planned_for)
        if change[SPEED].max() > REMODEL[SPEED] or change[TURN].max() > REMODEL[TURN]:
            planner.remodel(motion)
            self._planned_for = motion
        elif planner.sweeps < SWEEPS:
            planner.sweep()
            self._sweeps += 1
