"""A sweeper's pose from a camera that nobody has calibrated.

The lens, its place in the home, the marker's turn and the latency are states of the joint filter. So the
wheels teach them, and the map that they drew changes with them. Out of view the wheels carry on alone.
"""

import cmath
import math

import numpy as np

from trundle.controller.locate.camera.calibration import (
    FIRST_DEVIATIONS,
    Calibration,
    all_to_floor,
    to_floor,
    to_picture,
)
from trundle.controller.locate.camera.view import View, whole_picture
from trundle.controller.locate.joint_filter import CAMERA, FIRST, POSE, Floats, JointFilter
from trundle.controller.locate.keyframe import Keyframe
from trundle.controller.locate.observations import Observations
from trundle.controller.raster import Points
from trundle.hal.interfaces import Frame

# Where it was first seen, the picture's turn, the lens as in `calibration.py`, and then these two.
TURN, LENS, MARKER, LATENCY = 2, slice(3, 9), 9, 10
STATES = np.arange(CAMERA, FIRST)
FIRST_M, FIRST_RAD, MOST_SAMPLES = 0.4, 0.6, 400  # of driving and of turning in view, for a first guess
# Standard deviations.
PRIOR = (0.03, 0.03, 0.2, 0.25, *FIRST_DEVIATIONS[1:4], 0.12, 0.12, 0.15, 0.08)
DRIFTS = (0.0, 0.0, 0.0, 2e-4, 2e-4, 1e-4, 1e-4, 1e-4, 1e-4, 0.0, 0.0)
SIGHTING_M, SIGHTING_UNITS, SIGHTING_RAD = 0.012, 0.7, 0.05
GATE, GATE_M, MOST_DOUBTED = 4.0, 0.1, 12
NUDGE = 1e-3
_UNUSED = np.zeros(0)  # the joint filter has the lens's covariance


class Overhead:
    def __init__(self, joint: JointFilter, observations: Observations) -> None:
        self.view: View | None = None  # once there is a first guess
        self.fitted = False  # the last keyframe was seen
        self._joint, self._observations = joint, observations
        self._samples = np.zeros((0, 4), complex)  # pixel, heading in the picture, raw place, raw heading
        self._first_px, self._doubted = 0j, 0

    def correct(self, keyframe: Keyframe) -> None:
        frames, self.fitted = self._observations.take_frames(), False
        if not frames:
            return
        times_s, seen = np.array([it.at_s for it in frames]), np.array([it.sighting for it in frames])
        pixels, view = seen[:, 0] + 1j * seen[:, 1], self.view
        if view is None or (view.width_px, view.height_px) != frames[-1][1:3]:
            self._guess(
                keyframe,
                frames[-1],
                np.array([pixels, seen[:, 2], *self._observations.raw_at(times_s - 0.1)]).T,
            )
            return
        joint = self._joint
        joint.add_noise(STATES, DRIFTS)
        nudged = joint.mean[STATES] + NUDGE * np.eye(len(STATES) + 1, len(STATES), -1)
        floor_m, headings_rad = np.array(
            [self._on_floor(it, pixels, seen[:, 2]) for it in nudged[:-1]]
        ).transpose(1, 0, 2)
        places, raw_rad = self._observations.raw_at(times_s - nudged[[0, -1], LATENCY, None])
        rows = [0] * len(STATES) + [1]  # only the latency moves the robot
        arms_m = (places[rows] - keyframe.raw_m) * cmath.rect(1.0, keyframe.turn_rad)
        off_m = (floor_m[[*range(len(STATES)), 0]] - joint.here_m - arms_m).mean(axis=1)
        turns = headings_rad.real[[*range(len(STATES)), 0]] - raw_rad[rows] - keyframe.turn_rad
        off_rad = np.angle(np.exp(1j * turns).mean(axis=1))
        offs, arm_m = np.array([off_m.real, off_m.imag, off_rad]), arms_m[0].mean()
        by_pose = [[1.0, 0.0, -arm_m.imag], [0.0, 1.0, arm_m.real], [0.0, 0.0, 1.0]]
        slopes, states = (
            np.hstack((by_pose, (offs[:, :1] - offs[:, 1:]) / NUDGE)),
            np.concatenate((POSE, STATES)),
        )
        pixel_m = abs(np.diff(self.to_home(pixels[-1] + np.array([0, 1 + 1j])))[0]) * view.unit_px
        noise_m = math.hypot(SIGHTING_M, SIGHTING_UNITS * pixel_m / math.sqrt(len(frames)))
        noises = np.square([noise_m, noise_m, SIGHTING_RAD])
        spreads = np.sqrt((slopes @ joint.covariance(states) * slopes).sum(axis=1) + noises)
        if (np.abs(offs[:, 0]) > GATE * spreads + (GATE_M, GATE_M, 0.3)).any():
            self._doubted += 1  # a look-alike; or if it lasts, a camera that has moved
            self.view = None if self._doubted > MOST_DOUBTED else view
            return
        before, self._doubted, self.fitted = joint.mean[states], 0, True
        for row, off, noise in zip(slopes, offs[:, 0], noises, strict=True):
            joint.correct(states, row, off - row @ (joint.mean[states] - before), noise)

    def to_home(self, pixels: Points) -> Points:
        return self._to_home(self._joint.mean[STATES], pixels)

    def to_picture(self, places: Points) -> Points:
        assert self.view
        view, camera = self.view, self._joint.mean[STATES]
        lens, back = _lens(camera), cmath.rect(1.0, -camera[TURN])
        first_m = complex(*to_floor(view, lens, self._first_px.real, self._first_px.imag))
        floor_m = ((places - complex(*camera[:2])) * back + first_m).tolist()
        return np.array([complex(*to_picture(view, lens, it.real, it.imag)) for it in floor_m], complex)

    def _to_home(self, camera: Floats, pixels: Points) -> Points:
        assert self.view
        floor_m = all_to_floor(self.view, _lens(camera), np.append(pixels, self._first_px))
        return np.asarray(complex(*camera[:2]) + cmath.rect(1.0, camera[TURN]) * (floor_m[:-1] - floor_m[-1]))

    def _on_floor(self, camera: Floats, pixels: Points, headings_rad: Floats) -> tuple[Points, Floats]:
        at_m, ahead_m = self._to_home(camera, np.append(pixels, pixels + np.exp(1j * headings_rad))).reshape(
            2, -1
        )
        return at_m, np.angle(ahead_m - at_m) - camera[MARKER]

    def _guess(self, keyframe: Keyframe, frame: Frame, samples: Points) -> None:
        """An even lens, scaled and turned to lay the path that was seen on the one that was driven."""
        self._samples, self.view = np.concatenate((self._samples, samples))[-MOST_SAMPLES:], None
        pixels, seen_rad, places, raw_rad = self._samples.T
        if np.abs(places - places.mean()).max() < FIRST_M / 2 or np.ptp(raw_rad.real) < FIRST_RAD:
            return
        mirrored = abs(np.exp(1j * (seen_rad - raw_rad)).mean()) > abs(
            np.exp(1j * (seen_rad + raw_rad)).mean()
        )
        view, lens = whole_picture(frame.width_px, frame.height_px, bool(mirrored)), Calibration(1.0)
        floor_m = all_to_floor(view, lens, pixels)
        spread_m = floor_m - floor_m.mean()
        if np.abs(pixels - pixels.mean()).max() < 3.0 * view.unit_px:  # that is not this robot
            return
        gain = np.vdot(spread_m, places - places.mean()) / np.vdot(spread_m, spread_m)
        joint, at_m = self._joint, keyframe.placed(np.array([[places[-1].real, places[-1].imag]]))[0]
        joint.forget(STATES)
        joint.copy_pose(STATES[:3])
        turn_rad = cmath.phase(gain) + keyframe.turn_rad
        joint.mean[STATES] = at_m.real, at_m.imag, turn_rad, math.log(abs(gain)), lens.bow, *[0.0] * 5, 0.1
        self.view, self._first_px, self._samples, self._doubted = (
            view,
            complex(pixels[-1]),
            self._samples[:0],
            0,
        )
        headings_rad = self._on_floor(joint.mean[STATES], pixels, seen_rad.real)[1]
        joint.mean[STATES[MARKER]] = np.angle(
            np.exp(1j * (headings_rad - raw_rad - keyframe.turn_rad)).mean()
        )
        joint.add_noise(STATES, PRIOR)


def _lens(camera: Floats) -> Calibration:
    log_scale, bow, tilt_u, tilt_v, stretch, skew = camera[LENS].tolist()
    return Calibration(math.exp(log_scale), bow, tilt_u, tilt_v, stretch, skew, _UNUSED, _UNUSED)
