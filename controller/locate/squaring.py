"""The heading from straight walls. Most long ones run square; short ones are often furniture."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from trundle.controller.geometry import wrap
from trundle.controller.locate.joint_filter import AXIS, HEADING, JointFilter, Points
from trundle.controller.locate.keyframe import Keyframe
from trundle.controller.locate.likelihood import Sensed
from trundle.controller.locate.locator import BESIDE, KIND, TOUCH_M
from trundle.controller.locate.matching import Nearby

SQUARE_RAD, SNAP_RAD, DOCK_SQUARE_RAD = 0.08, 0.6, 0.3
LONG_M, LONG_SHARE, SHORT_SHARE = 1.2, 0.9, 0.5  # the shares of such walls that are square
EDGE_LINE, TURN_LINE, MAPPED_LINE = (0.009, 0.18), (0.015, 0.2), (0.025, 0.3)  # the roughest and the shortest
EDGE_RAD, TURN_RAD, AXIS_RAD = 0.022, 0.08, 0.1  # standard deviations
_STATES, _SLOPES = np.array([HEADING, AXIS]), np.array([1.0, -1.0])


class _Line(NamedTuple):
    direction_rad: float
    variance: float
    length_m: float


def _line_through(points: Points, rough_m: float, shortest_m: float) -> _Line | None:
    """None unless they lie on one."""
    if len(points) < 5:
        return None
    offsets = points - points.mean()
    spread, lean = (
        float(np.vdot(offsets, offsets).real) / len(points),
        complex(offsets @ offsets) / len(points),
    )
    along, across = (spread + abs(lean)) / 2, (spread - abs(lean)) / 2
    straight = across < rough_m**2 and 12 * along > shortest_m**2
    return _Line(cmath.phase(lean) / 2, 0.3 * across / along, math.sqrt(12 * along)) if straight else None


def _mapped_line(nearby: Nearby, sensed: Sensed) -> _Line | None:
    off_m = np.abs(nearby.walls[:, None] - sensed.places[:: 1 + len(sensed.places) // 8]).min(
        axis=1, initial=np.inf
    )
    facing = (nearby.facings * sensed.facings.sum().conjugate()).real > 0.0
    return _line_through(nearby.walls[(off_m < 0.2) & facing], *MAPPED_LINE)


def _off_square_rad(rad: float) -> float:
    return wrap(4 * rad) / 4


class Squaring:
    def __init__(self, joint: JointFilter, *, by_light: bool) -> None:
        self.knows_axis = self._guessed = False
        self._joint, self._turn_rad = joint, TURN_RAD if by_light else EDGE_RAD
        self._run_rad = self._run_m = 0.0  # of the straight wall that it is passing, by raw odometry

    def set_axis(self, axis_rad: float, deviation_rad: float) -> None:
        self._joint.mean[AXIS], self.knows_axis = axis_rad, True
        self._joint.add_noise(np.array([AXIS]), (deviation_rad,))

    def take(self, keyframe: Keyframe, fitted: Nearby | None, *, by_dock: bool) -> None:
        """`by_dock`: this may be the wall against which the dock, and so the map's frame, stands square."""
        sensed, joint = keyframe.sensed(), self._joint
        if keyframe.on_edge:  # or after a corner, its end
            beside = sensed.places[keyframe.points[:, KIND] == BESIDE]
            line = _line_through(beside, *EDGE_LINE) or _line_through(beside[-6:], *EDGE_LINE)
        else:
            line = _line_through(sensed.places[sensed.deviations_m != TOUCH_M], *TURN_LINE)
        if line is None:
            return
        raw_rad = line.direction_rad - keyframe.turn_rad
        goes_on = keyframe.on_edge and abs(wrap(2 * (raw_rad - self._run_rad))) < 0.3
        self._run_rad, self._run_m = raw_rad, line.length_m + goes_on * self._run_m
        is_long, mapped = self._run_m > LONG_M, fitted and _mapped_line(fitted, sensed)
        self._find_axis(_off_square_rad(line.direction_rad), is_long, by_dock and keyframe.on_edge)
        slanted = fitted and not (
            mapped and abs(_off_square_rad(mapped.direction_rad - joint.mean[AXIS])) < SQUARE_RAD
        )
        if slanted or not self.knows_axis:
            return
        off_rad = _off_square_rad(joint.mean[AXIS] - line.direction_rad)
        noise = line.variance + (EDGE_RAD if keyframe.on_edge else self._turn_rad) ** 2
        taken = self._turn_by(off_rad, noise, LONG_SHARE if mapped or is_long else SHORT_SHARE)
        if is_long and abs(off_rad) < SNAP_RAD and not (taken or fitted):  # some furniture has misled it
            joint.add_noise(np.array([HEADING]), (0.5 * off_rad,))

    def _find_axis(self, axis_rad: float, is_long: bool, by_dock: bool) -> None:
        if not self.knows_axis and by_dock and abs(axis_rad) < DOCK_SQUARE_RAD:
            self._guessed = True
            self.set_axis(0.0, 0.03)
        elif not self.knows_axis and is_long:
            self.set_axis(axis_rad, AXIS_RAD)
        elif self._guessed and is_long:
            self._guessed = False
            if (
                abs(_off_square_rad(self._joint.mean[AXIS] - axis_rad)) > DOCK_SQUARE_RAD
            ):  # it stands by furniture
                self.set_axis(axis_rad, DOCK_SQUARE_RAD)

    def _turn_by(self, off_rad: float, noise: float, share: float) -> bool:
        """False if the wall is probably not square."""
        own = max(0.0, float(_SLOPES @ self._joint.covariance(_STATES) @ _SLOPES))
        density = share * math.exp(-0.5 * off_rad**2 / (own + noise)) / math.sqrt(math.tau * (own + noise))
        chance, gain = density / (density + (1.0 - share) * 2 / math.pi), own / (own + noise)
        # The heading moves by the chance's share of a whole correction, and keeps the doubt of both cases.
        shrunk = chance * gain * own - chance * (1.0 - chance) * (gain * off_rad) ** 2
        if chance > 0.5 and shrunk > 0.05 * own:
            self._joint.correct(
                _STATES, _SLOPES, chance * gain * off_rad * own / shrunk, own * (own / shrunk - 1.0)
            )
        return chance > 0.5
