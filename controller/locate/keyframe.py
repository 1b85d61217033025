"""One keyframe: the locator's notes, their step in the joint filter, and where they lie on the map."""

import cmath

import numpy as np

from trundle.controller.locate.joint_filter import (
    AXIS,
    FIRST,
    HEADING,
    NAP_X,
    NAP_Y,
    PULL,
    SCALE,
    TURN_SCALE,
    Floats,
    JointFilter,
    Points,
    X,
    Y,
)
from trundle.controller.locate.likelihood import Sensed
from trundle.controller.locate.locator import DEVIATION, EDGE, FACING, KIND, Locator

# Standard deviations. Slip is for one step.
WHEEL_SLIP_RAD, GYRO_SLIP_RAD, SLIP_M = 0.02, 0.002, 0.004
BUMP_RAD, BUMP_M = 0.05, 0.015
ERRORS = np.arange(PULL, AXIS)
# How those change with each keyframe, since floors differ.
WHEEL_DRIFTS, GYRO_DRIFTS = (1e-4, 2e-4, 0.0, 3e-4, 3e-4), (1e-5, 2e-4, 0.0, 3e-4, 3e-4)


class Keyframe:
    def __init__(self, locator: Locator, joint: JointFilter) -> None:
        """It takes the notes, and leaves them blank."""
        notes, self._joint = locator.notes, joint
        self.raw_m, self.raw_rad = complex(locator.raw.x_m, locator.raw.y_m), float(locator.raw.heading_rad)
        self.driven_m, self.near_dock = float(locator.belief.driven_m), bool(notes.near_dock)
        self.points, self.rows = locator.points[: notes.points].copy(), locator.track[: notes.rows].copy()
        self.on_edge = bool((self.rows[:, KIND] == EDGE).any())
        self._forward_m, self._turned_rad = float(notes.forward_m), float(notes.turned_rad)
        self._steps, self._bumps = float(notes.steps), int(notes.bumps)
        notes.forward_m = notes.turned_rad = notes.steps = notes.looked_steps = 0.0
        notes.bumps = notes.points = notes.rows = 0
        notes.due = notes.near_dock = False

    def follow(self, last: "Keyframe", *, drifts: bool, has_gyro: bool) -> complex:
        """Move the filter on from the last one. Returns the step."""
        joint, mean, far_m = self._joint, self._joint.mean, abs(self._forward_m)
        moved = (self.raw_m - last.raw_m) * cmath.rect(1.0, mean[HEADING] - last.raw_rad)
        step = complex(moved * mean[SCALE] + far_m * complex(mean[NAP_X], mean[NAP_Y]))
        mean[:3] += step.real, step.imag, self.raw_rad - last.raw_rad
        if drifts:
            lever = np.array([-moved.imag / 2, moved.real / 2, 1.0])  # of a turn half way
            slopes = np.eye(3, FIRST)
            slopes[:2, HEADING], slopes[:2, SCALE] = 2 * lever[:2], (moved.real, moved.imag)
            slopes[:, PULL], slopes[:, TURN_SCALE] = lever * self._forward_m, lever * self._turned_rad
            slopes[X, NAP_X] = slopes[Y, NAP_Y] = far_m
            by_wheels = self._steps * WHEEL_SLIP_RAD**2 + self._bumps * BUMP_RAD**2
            noise = (self._steps * GYRO_SLIP_RAD**2 if has_gyro else by_wheels) * np.outer(lever, lever)
            noise[:2, :2] *= 4 / 3
            noise[[X, Y], [X, Y]] += self._steps * SLIP_M**2 + self._bumps * BUMP_M**2
            joint.predict(slopes, noise)
            joint.add_noise(ERRORS, GYRO_DRIFTS if has_gyro else WHEEL_DRIFTS)
        return step

    @property
    def turn_rad(self) -> float:
        """From the frame of raw odometry to the map's."""
        return float(self._joint.mean[HEADING]) - self.raw_rad

    def placed(self, raw: Floats) -> Points:
        turned = (raw[:, 0] + 1j * raw[:, 1] - self.raw_m) * cmath.rect(1.0, self.turn_rad)
        return np.asarray(turned + self._joint.here_m)

    def sensed(self, points: Floats | None = None) -> Sensed:
        points = self.points if points is None else points
        facings = np.exp(1j * (points[:, FACING] + self.turn_rad))
        return Sensed(self.placed(points), facings, points[:, DEVIATION], self.placed(self.rows[::-4]))
