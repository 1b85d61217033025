"""Fitting a keyframe to the walls that are on the map already. Each try takes one tick."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle.controller.locate.cloud import Cloud
from trundle.controller.locate.joint_filter import FRAME, POSE, JointFilter, Points
from trundle.controller.locate.keyframe import Keyframe
from trundle.controller.locate.likelihood import Sensed, match
from trundle.controller.locate.locator import FACING
from trundle.controller.locate.marks import Marks

STORED = -math.inf  # any other wall mark's value is the odometer when it was made
NEAR_M = 3.5
RECENT_M = 3.0  # a wall that was drawn within this would only confirm the pose that drew it
WINDOW_POINTS, WINDOW_M = 56, 1.2
LOOSE_M, CLOSING_M, RESCUE_M, RESCUE_RAD_M = 0.1, 0.03, 0.25, 0.5
STRAIGHT_CLOSING_M, CORNER_CLOSING_M = 0.35, 0.6
SHORT_FIT, LONG_FIT = 0.5, 0.8


class Nearby(NamedTuple):
    walls: Points
    facings: Points
    anchors: NDArray[np.uint8]
    stored: NDArray[np.bool_]

    def chosen(self, which: NDArray[np.bool_]) -> "Nearby":
        return Nearby(self.walls[which], self.facings[which], self.anchors[which], self.stored[which])


class Matching:
    def __init__(self, joint: JointFilter, walls: Marks, *, drifts: bool, has_gyro: bool) -> None:
        self.cloud, self.anchor = Cloud(), FRAME  # that the robot is best known against
        self.fitted: Nearby | None = None  # the walls that the last keyframe fitted
        self._joint, self._walls, self._drifts = joint, walls, drifts
        self._rad_per_m = 0.0 if has_gyro else RESCUE_RAD_M
        self._window = np.zeros((0, 5))  # the points of the wall that it is passing
        self._tries: list[tuple[Nearby, float, float]] = []

    @property
    def known(self) -> bool:
        return self.fitted is not None and bool(self.fitted.stored.all())

    def begin(self, keyframe: Keyframe, *, knows_dock: bool) -> None:
        marks, points, was_fitted, self.fitted = self._walls, keyframe.points, self.fitted, None
        self._window = np.concatenate((self._window, points))[-WINDOW_POINTS:] if len(points) else points
        (walls, facings), made_m = marks.where(self._joint.poses), marks.values[: marks.count]
        near = (np.abs(walls - self._joint.here_m) < NEAR_M) & (made_m < keyframe.driven_m - RECENT_M)
        nearby = Nearby(walls, facings, marks.anchors[: marks.count], made_m == STORED).chosen(near)
        stored, window_m = nearby.chosen(nearby.stored), self._window[:, 0] + 1j * self._window[:, 1]
        is_long = bool(len(points) and np.abs(window_m - window_m.mean()).max() > WINDOW_M / 2)
        # Stored walls come first: one drawn today may be a stored one, drawn again while the pose was wrong.
        self._tries = []
        if len(stored.walls) and (len(points) or self._drifts):
            self._tries += [(stored, 0.0, math.inf), (stored, RESCUE_M, math.inf)][: 1 + is_long]
        if len(points) and not nearby.stored.all():
            # On a new edge any short stretch of wall looks like some other, so a loop takes a long one.
            # Where the doubt is as wide as a room, it takes a corner too, or better the dock.
            is_straight = abs(np.exp(1j * self._window[:, FACING]).mean()) > 0.85
            closing_m = STRAIGHT_CLOSING_M if is_straight else CORNER_CLOSING_M if knows_dock else math.inf
            most_m = LOOSE_M if keyframe.on_edge and not was_fitted else STRAIGHT_CLOSING_M
            self._tries += [(nearby, 0.0, most_m), (nearby, CLOSING_M, closing_m)][: 1 + is_long]

    def advance(self, keyframe: Keyframe) -> bool:
        """True when there is nothing left to try."""
        if self._tries:
            nearby, wider_m, most_doubt_m = self._tries.pop(0)
            if self._fit(keyframe.sensed(self._window if wider_m else None), nearby, wider_m, most_doubt_m):
                self.fitted, self._tries = nearby, []
        return not self._tries

    def _fit(self, sensed: Sensed, nearby: Nearby, wider_m: float, most_doubt_m: float) -> bool:
        """A long wall may be `wider_m` further off than the filter allows for, if it fits very well."""
        here_m, has_points = self._joint.here_m, len(sensed.places) > 0
        middle_m = complex(sensed.places.mean()) if has_points else here_m
        away_m, anchor = np.abs(nearby.walls - middle_m), self.anchor
        if has_points:
            facing = np.flatnonzero((nearby.facings * sensed.facings.sum().conjugate()).real > 0.0)
            if not len(facing):
                return False
            anchor = int(nearby.anchors[facing[away_m[facing].argmin()]])
        states, slopes = self._joint.slopes_against(anchor, here_m)
        wider = np.array([wider_m, wider_m, self._rad_per_m * wider_m])
        prior = slopes @ self._joint.covariance(states) @ slopes.T + np.diag(wider**2)
        doubt_m = math.sqrt(max(0.0, prior[0, 0] + prior[1, 1]))
        reached = (
            away_m
            < np.abs(np.append(sensed.places, sensed.path) - middle_m).max(initial=0.0) + 3.0 * doubt_m + 0.15
        )
        if doubt_m > most_doubt_m or not reached.any():
            return False
        moves = self.cloud.shaped(prior)
        found = match(sensed, here_m, moves, nearby.walls[reached], nearby.facings[reached])
        fits = found.chance > 0.5 and found.fit >= (LONG_FIT if wider_m else SHORT_FIT)
        if fits:
            self.anchor = anchor
        if self._drifts and (fits or (not wider_m and nearby.stored.all())):
            self._joint.add_noise(POSE, wider)
            self._joint.narrow(states, slopes, *self.cloud.weigh(moves, found.weights))
        return fits
