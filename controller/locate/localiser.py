"""Corrects the pose at each keyframe, and draws the walls that are new. A keyframe takes a few ticks.

By touch, three kinds of evidence go into the joint filter: walls that are on the map already, straight walls
that run square to the others, and the dock. A camera adds its sightings. A lidar's scans replace all three.
"""

import cmath
import math

import numpy as np

from trundle.controller.geometry import wrap
from trundle.controller.locate.camera.overhead import Overhead
from trundle.controller.locate.joint_filter import (
    DOCK,
    POSE,
    PULL,
    TURN_SCALE,
    Floats,
    JointFilter,
    states_of,
)
from trundle.controller.locate.keyframe import ERRORS, Keyframe
from trundle.controller.locate.lidar.scanning import Scanning
from trundle.controller.locate.locator import Locator
from trundle.controller.locate.matching import Matching
from trundle.controller.locate.observations import Observations
from trundle.controller.locate.squaring import Squaring
from trundle.controller.locate.wall_map import WallMap
from trundle.controller.raster import Points
from trundle.controller.robot_spec import RobotSpec, strays

# Standard deviations.
WHEELS, GYRO = (0.02, 0.08), (0.002, 0.007)  # of the pull and the turn scale, before any is learned
KNOWN_SHARE, SPIN_DOUBT = 0.2, 0.012
SCALE_DOUBT, NAP_DOUBT = 0.012, 0.01
UNCOUNTED = (0.02, 0.02, 0.06)  # of a keyframe's motion, where that is only what the wheels were told
NEAR_FIELD_M, DOCKED_M, DOCKED_RAD = 0.25, 0.03, 0.15
UNSURE, SURE = (0.8, 0.26), (0.12, 0.07)  # metres and radians
SEEN_M = 0.02
FIXING_M, RESPITE_M = 4.0, 3.0  # along a wall, for a better pose; and until the next such try
BY_WALL = 14  # marks
FIXING_STEPS, MOVED_DOCK_M = 1.1, 0.3  # with a lidar or a camera
_TAKE, _MATCH, _SQUARE, _SETTLE, _DRAW = range(5)


class Localiser:
    def __init__(
        self, spec: RobotSpec, locator: Locator, observations: Observations, *, knows_wheels: bool
    ) -> None:
        self.filter = joint = JointFilter()
        self.map, self.keyframe = WallMap(joint), Keyframe(locator, joint)
        self.matching = Matching(joint, self.map.walls, drifts=spec.drifts, has_gyro=spec.has_gyro)
        self.squaring = Squaring(joint, by_light=spec.light_bumpers)
        self.scanning = Scanning(joint, self.map, observations, spec.radius_m) if spec.has_lidar else None
        self.overhead = Overhead(joint, observations) if spec.has_camera else None
        self.knows_dock = False
        self.local_doubt_m = self._local_doubt_rad = 0.0  # against the walls near by
        self._spec, self._locator, self._stage, self._unsure_m = spec, locator, _TAKE, -math.inf
        belief, pose = locator.belief, locator.pose
        joint.mean[: TURN_SCALE + 1] = (
            pose.x_m,
            pose.y_m,
            pose.heading_rad,
            belief.pull_rad_m,
            belief.turn_scale,
        )
        if spec.drifts:
            turning = np.multiply(GYRO if spec.has_gyro else WHEELS, KNOWN_SHARE if knows_wheels else 1.0)
            joint.add_noise(ERRORS, (*turning, SCALE_DOUBT, NAP_DOUBT, NAP_DOUBT))
        locator.notes.kept = self.keyframe.near_dock = True
        if self.scanning or self.overhead:
            locator.notes.most_steps, locator.notes.due = FIXING_STEPS, True

    @property
    def busy(self) -> bool:
        return bool(self._stage != _TAKE or self._locator.notes.due)

    @property
    def anchor(self) -> int:
        """That the robot is best known against."""
        return (self.scanning or self.matching).anchor

    @property
    def evidence(self) -> tuple[Points, float]:
        """The walls that the last keyframe sensed, and the share of them that fitted stored ones."""
        if self.scanning:
            return self.scanning.places, self.scanning.known
        return self.keyframe.placed(self.keyframe.points), float(self.matching.known)

    def doubt_pose(self, deviation_m: float, deviation_rad: float) -> None:
        if self._spec.drifts:
            self.filter.add_noise(POSE, (deviation_m, deviation_m, deviation_rad))

    def place_dock(self, pose: Floats, deviation_m: float) -> None:
        self.filter.mean[states_of(DOCK)], self.knows_dock = pose, True
        self.filter.add_noise(states_of(DOCK), (deviation_m, deviation_m, deviation_m))

    def meet_dock(self) -> float:
        """The robot stands on it. Returns how far from it it was thought to be."""
        for _ in range(2):  # the keyframe under way, and one for the rest
            while self.busy:
                self.advance(0.0)
            self._locator.notes.due = self._locator.notes.steps > 0.0
        if self.scanning and self.scanning.fitted:  # then it is the dock that is in doubt
            if (
                math.dist(self.filter.poses[DOCK, :2], self.filter.mean[:2]) < MOVED_DOCK_M
                and self.knows_dock
            ):
                return 0.0
            self.knows_dock = False
        if not self.knows_dock:
            self.filter.copy_pose(states_of(DOCK))
        off, self.knows_dock = self.filter.poses[DOCK] - self.filter.mean[POSE], True
        self._measure_dock(np.array([off[0], off[1], wrap(off[2])]), (DOCKED_M, DOCKED_M, DOCKED_RAD))
        while not self.filter.settle():
            pass
        self._give_pose()
        return math.hypot(off[0], off[1])

    def advance(self, value: float) -> bool:
        """One stage of the keyframe. True after the last. `value` is kept with its stretch of the track."""
        matching, done = self.matching, True
        if self._stage == _TAKE:
            self._take_notes()
        elif self._stage == _MATCH:
            done = (self.scanning or matching).advance(self.keyframe)
        elif self._stage == _SQUARE:
            if self._spec.drifts and len(self.keyframe.points) and not self.scanning:
                by_dock = (
                    self.knows_dock
                    and not self.filter.poses[DOCK, :2].any()
                    and abs(self.filter.here_m) < 2.0
                )
                self.squaring.take(
                    self.keyframe, matching.fitted, by_dock=by_dock and not self._spec.has_gyro
                )
            self._give_pose()
            self._ask_for_walls()
        elif self._stage == _SETTLE:
            done = self.filter.settle()
        elif self.scanning:
            self.scanning.draw(self.keyframe)
            self.map.draw(self.keyframe, self.anchor, value, fitted=True)
        else:
            matching.anchor = self.map.draw(
                self.keyframe, matching.anchor, value, fitted=bool(matching.fitted)
            )
        self._stage = (self._stage + done) % (_DRAW + 1)
        return self._stage == _TAKE

    def _take_notes(self) -> None:
        joint, belief, last, spec = self.filter, self._locator.belief, self.keyframe, self._spec
        self.keyframe = Keyframe(self._locator, joint)
        self.matching.cloud.drive(self.keyframe.follow(last, drifts=spec.drifts, has_gyro=spec.has_gyro))
        if spun_scale := float(belief.spun_scale):
            belief.spun_scale = 0.0
            joint.correct(
                np.array([TURN_SCALE]), np.ones(1), spun_scale - joint.mean[TURN_SCALE], SPIN_DOUBT**2
            )
        if not spec.has_encoders:
            joint.add_noise(POSE, UNCOUNTED)
        if self.scanning:
            return self.scanning.begin()
        if self.overhead:
            self.overhead.correct(self.keyframe)
        if strays(spec) and self.knows_dock and self.keyframe.near_dock and not last.near_dock:
            x_m, y_m, heading_rad = joint.poses[DOCK].tolist()
            off_m = complex(x_m, y_m) - cmath.rect(0.15, heading_rad) - joint.here_m
            self._measure_dock(np.array([off_m.real, off_m.imag]), (NEAR_FIELD_M, NEAR_FIELD_M))
        self.matching.begin(self.keyframe, knows_dock=self.knows_dock)

    def _measure_dock(self, off: Floats, deviations: tuple[float, ...]) -> None:
        """There is only one dock, so it is believed however far off it seems."""
        joint = self.filter
        states, slopes = joint.slopes_against(DOCK, joint.here_m)
        prior = slopes[:2] @ joint.covariance(states) @ slopes[:2].T + deviations[0] ** 2 * np.eye(2)
        if off[:2] @ np.linalg.solve(prior, off[:2]) > 9.0:
            self.doubt_pose(math.hypot(off[0], off[1]), 0.05 if self._spec.has_gyro else 0.3)
        before = joint.mean[states]
        for row, part, deviation in zip(slopes, off, deviations, strict=False):
            joint.correct(states, row, part - row @ (joint.mean[states] - before), deviation**2)

    def _give_pose(self) -> None:
        """The robot has driven on since the keyframe."""
        raw, pose, belief, joint = self._locator.raw, self._locator.pose, self._locator.belief, self.filter
        at_m = complex(self.keyframe.placed(np.array([[raw.x_m, raw.y_m]]))[0])
        pose.x_m, pose.y_m, pose.heading_rad = at_m.real, at_m.imag, raw.heading_rad + self.keyframe.turn_rad
        belief.pull_rad_m, belief.turn_scale = joint.mean[PULL : TURN_SCALE + 1].tolist()
        states, slopes = joint.slopes_against(self.anchor, at_m)
        covariance = joint.covariance(states)
        x, y, heading = np.maximum(0.0, (slopes @ covariance @ slopes.T).diagonal()).tolist()
        belief.doubt_m = math.sqrt(max(0.0, covariance[0, 0], covariance[1, 1]))
        self.local_doubt_m, self._local_doubt_rad = math.sqrt(x + y), math.sqrt(heading)
        if self.overhead and self.overhead.fitted:  # however the lens errs, it errs alike for all near by
            self.local_doubt_m = min(self.local_doubt_m, SEEN_M)

    def _ask_for_walls(self) -> None:
        belief, keyframe, fitted = self._locator.belief, self.keyframe, self.matching.fitted
        doubt_m, doubt_rad, driven_m = self.local_doubt_m, self._local_doubt_rad, keyframe.driven_m
        if belief.unsure:
            away_m = np.abs(self.map.walls.where(self.filter.poses)[0] - self.filter.here_m)
            belief.by_wall = int(np.count_nonzero(away_m < 0.8 + doubt_m)) >= BY_WALL
            if fitted and doubt_m < SURE[0] and doubt_rad < SURE[1]:
                belief.unsure, self._unsure_m = False, -math.inf
            elif not (len(keyframe.points) and belief.by_wall):  # it has yet to find one
                self._unsure_m = driven_m
            elif driven_m - self._unsure_m > FIXING_M:
                belief.unsure, self._unsure_m = False, driven_m
        elif (
            strays(self._spec)
            and driven_m - self._unsure_m > RESPITE_M
            and (doubt_m > UNSURE[0] or doubt_rad > UNSURE[1])
        ):
            belief.unsure, self._unsure_m = True, driven_m
