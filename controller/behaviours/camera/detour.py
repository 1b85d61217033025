"""Following a route round obstacles."""

import math
from itertools import pairwise

import numpy as np

from trundle.controller.behaviours.camera.hazard import reach
from trundle.controller.behaviours.camera.pilot import Trip
from trundle.controller.learning.actions import FAST, FAST_M_S, SLOW, SLOW_M_S, TURN_ONLY
from trundle.controller.locate.camera.calibration import Points, to_picture
from trundle.controller.locate.camera.pose_estimate import Eye
from trundle.controller.world.camera.cost_field import SPARE_UNITS, CostField
from trundle.controller.world.camera.obstacles import Obstacles, on_floor
from trundle.controller.world.camera.route import way_to

CRUMB_UNITS = 2.0
AIMS = np.array([1, 2, 4, 7, 11, 16, 24, 36])  # crumbs ahead
LOOK_EVERY_UNITS = 4.0
OFF_ROUTE_UNITS = 30.0
SHORT_CUT_UNITS = 8.0
FACING_RAD = 0.3


class Detour:
    """A route as a trail of crumbs.

    Its legs are straight in the picture, so a poor lens model cannot bend them.
    """

    def __init__(self, eye: Eye, field: CostField, corners: Points, forbidden: Obstacles | None) -> None:
        """`forbidden` is the field's obstacles without the barriers, if it has any."""
        self._forbidden = forbidden
        step_px = CRUMB_UNITS * eye.fov.unit_px
        legs = [np.linspace(a, b, math.ceil(abs(b - a) / step_px) + 1)[:-1] for a, b in pairwise(corners)]
        self._obstacles, self._delays = field.obstacles, field.delays
        self._crumbs: Points = np.concatenate([*legs, corners[-1:]])
        along_m = np.abs(np.diff(on_floor(eye, self._crumbs), prepend=0)).cumsum()
        self._beyond_m = along_m[-1] - along_m
        if self._delays:
            before = np.append(self._crumbs[0], self._crumbs[:-1])
            self._costs_px = (
                np.abs(self._crumbs - before) * self._delays.slowness(before, self._crumbs)
            ).cumsum()
        self._at = 0
        self._looked_from, self._room_px = complex(math.inf), 0.0

    def guide(self, eye: Eye, trip: Trip) -> bool:
        """Aim the trip at the farthest crumb in plain sight, and cap its speed.

        False if the robot has strayed.
        """
        view, estimate = eye.fov, eye.estimate
        here = complex(*to_picture(view, eye.lens, estimate.x_m, estimate.y_m))
        reaches = [complex(*reach(eye, speed)) for speed in (SLOW_M_S, FAST_M_S)]
        moved_px = abs(here - self._looked_from)
        if moved_px < LOOK_EVERY_UNITS * view.unit_px and moved_px + abs(reaches[1] - here) < self._room_px:
            return True  # far from everything, the last look still holds
        self._looked_from = here
        self._room_px = float(self._obstacles.room_px(np.array([here])).min(initial=np.inf))
        gaps_px = np.abs(self._crumbs[self._at : self._at + AIMS[3]] - here)
        self._at += int(gaps_px.argmin())
        ahead = np.minimum(self._at + AIMS, len(self._crumbs) - 1)
        berths_px = np.append(np.full(len(AIMS), 0.4 * SPARE_UNITS * view.unit_px), [0.0, 0.0])
        *in_sight, slow, fast = self._obstacles.passable(
            here, np.append(self._crumbs[ahead], reaches), berths_px
        ).tolist()
        if not any(in_sight) or gaps_px.min() > OFF_ROUTE_UNITS * view.unit_px:
            return False
        ahead = ahead[in_sight]
        if self._delays:  # no short cut over slow floor
            straight_px = np.abs(self._crumbs[ahead] - here) * self._delays.slowness(
                here, self._crumbs[ahead]
            )
            saved_px = self._costs_px[ahead] - self._costs_px[self._at] - straight_px
            ahead = ahead[saved_px >= saved_px.max() - SHORT_CUT_UNITS * view.unit_px]
        aim = ahead[-1]
        trip.aim_x_px, trip.aim_y_px = float(self._crumbs[aim].real), float(self._crumbs[aim].imag)
        trip.beyond_m = float(self._beyond_m[aim])
        if not slow and self._forbidden and abs(way_to(eye, trip.aim_x_px, trip.aim_y_px)[0]) < FACING_RAD:
            # Along a barrier's rim only one exact heading is clear, and the rim is only a guess.
            slow, fast = self._forbidden.passable(here, np.array(reaches[:1]), 0.0)[0], False
        trip.ceiling = FAST if slow and fast else SLOW if slow else TURN_ONLY
        return True
