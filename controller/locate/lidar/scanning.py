"""Correcting the pose by a keyframe's scan. Each step takes a tick.

The scan is *tracked* on the walls that are well known against the robot's own anchor. Walls that are not,
because the way from them was long, are searched for in it: finding them closes a loop.
"""

import cmath
from enum import IntEnum

import numpy as np

from trundle.controller.locate.joint_filter import FRAME, POSE, Floats, Indices, JointFilter
from trundle.controller.locate.keyframe import Keyframe
from trundle.controller.locate.lidar.drawing import Drawing, seen_from_here
from trundle.controller.locate.lidar.icp import CoarseSearch, Fit, Walls, fit, moved
from trundle.controller.locate.lidar.outline import FEWEST_POINTS, REACH_M, Outline, outline_of
from trundle.controller.locate.locator import SPOT
from trundle.controller.locate.matching import STORED
from trundle.controller.locate.nearest import Nearest
from trundle.controller.locate.observations import Observations
from trundle.controller.locate.wall_map import WallMap
from trundle.controller.raster import Mask, Points

# Standard deviations.
SLIP, RESCUE = (0.02, 0.02, 0.04), (0.2, 0.2, 0.22)
TIGHT_M, LEVER_M = 0.2, 3.0  # of a wall that far off, against the robot's anchor
GOOD_SHARE, BETTER, GUESSING_M = 0.8, 1.15, 0.05
CLOSING_MARKS, CLOSING_ACROSS, CLOSING_SHARE, CLOSING_EVERY = 40, 8, 0.55, 4
WIDEST_M, WIDEST_RAD = 2.0, 0.3
SKEW_GAIN, TURNING_RAD = 0.1, 0.04


class _Step(IntEnum):
    OUTLINE = 0
    GATHER = 1
    TRACK = 2
    RESCUE = 3
    LOOK_BACK = 4
    CLOSE = 5
    DONE = 6


class Scanning:
    def __init__(
        self, joint: JointFilter, wall_map: WallMap, observations: Observations, radius_m: float
    ) -> None:
        self.anchor, self.loops = FRAME, 0
        self.places: Points = np.zeros(0, complex)  # of the last scan, on the map
        self.known = 0.0  # the share of them that fitted stored walls
        self.fitted = False  # they fitted any
        self._joint, self._marks, self._observations, self._radius_m = (
            joint,
            wall_map.walls,
            observations,
            radius_m,
        )
        self._drawing = Drawing(joint, wall_map)
        self._step, self._skew, self._keyframes, self._closed = _Step.DONE, 1.0, 0, False
        self._guessing = True
        self._outline: Outline | None = None  # along the map's axes, once it has been gathered
        self._walls: Walls | None = None
        self._fit: Fit | None = None
        self._search: CoarseSearch | None = None
        self._loose = np.zeros(0, np.intp)

    def begin(self) -> None:
        self._step, self._keyframes = _Step.OUTLINE, self._keyframes + 1
        self._outline = self._walls = self._fit = None
        self.known, self.fitted, self._closed = 0.0, False, False
        self.places = self.places[:0]

    def advance(self, keyframe: Keyframe) -> bool:
        """True once the pose is corrected."""
        if self._step == _Step.OUTLINE:
            self._step = self._take_outline(keyframe)
        elif self._outline:
            steps = self._gather, self._track, self._rescue, self._look_back, self._close
            self._step = steps[self._step - _Step.GATHER](self._outline)
        return self._step == _Step.DONE

    def draw(self, keyframe: Keyframe) -> None:
        """Once the filter has settled. After a loop, all has moved since the walls were gathered."""
        if self._outline is None or self._closed:
            return
        if self._fit and self.fitted:
            self.anchor = self._commonest_anchor(self._fit.marks[self._fit.on_wall])
            self._joint.pin_pose(self.anchor, self._fit.covariance)
            self._drawing.note_doubt(self._fit)
        self.anchor = self._drawing.draw(
            self._outline, self._tight_with(self.anchor), self.anchor, keyframe.driven_m
        )
        if self._fit and self.fitted:
            self._joint.pin_pose(self.anchor, self._fit.covariance)

    def _take_outline(self, keyframe: Keyframe) -> _Step:
        scan, turn = self._observations.take_scan(), cmath.rect(1.0, keyframe.turn_rad)
        found = scan and outline_of(scan, self._observations, keyframe.raw_m, self._radius_m, self._skew)
        if found is None:
            return _Step.DONE
        self._outline = found._replace(points=turn * found.points, facings=turn * found.facings, turn=turn)
        return _Step.GATHER

    def _gather(self, outline: Outline) -> _Step:
        marks, joint = self._marks, self._joint
        self.places = joint.here_m + outline.points
        places, facings = marks.where(joint.poses)
        places -= joint.here_m
        in_sight = seen_from_here(places, facings, marks.kinds[: marks.count])
        tight = self._tight_with(self.anchor)
        self._loose, self._walls = (
            np.flatnonzero(in_sight & ~tight),
            self._walls_of(np.flatnonzero(in_sight & tight)),
        )
        return _Step.TRACK if self._walls else _Step.LOOK_BACK

    def _track(self, outline: Outline) -> _Step:
        assert self._walls
        self._joint.add_noise(POSE, SLIP)
        # Along a lone wall nothing shows a slip, so when others come into sight they must be searched for.
        self._guessing = self._keyframes == 1 or self._prior(self.anchor)[:2, :2].trace() > GUESSING_M**2
        self._fit = fit(outline, self._walls, self._prior(self.anchor), np.zeros(4))
        if self._fit.on_wall.mean() > GOOD_SHARE and not self._guessing:
            return self._believe(outline, self._fit)
        reach_m, reach_rad = (3 if self._guessing else 2) * RESCUE[0], 2 * RESCUE[2]
        self._search = CoarseSearch(outline.points, self._walls, reach_m, reach_rad)
        return _Step.RESCUE

    def _rescue(self, outline: Outline) -> _Step:
        """Much of the scan is new, or else the wheels have slipped."""
        assert self._search and self._fit
        if not self._search.advance():
            return _Step.RESCUE
        prior = self._prior(self.anchor) + np.diag(np.square(RESCUE))
        other = fit(outline, self._search.walls, prior, self._search.best()[0])
        better = 1.03 if self._guessing else BETTER
        if other.on_wall.sum() > max(better * self._fit.on_wall.sum(), 0.3 * len(other.on_wall)):
            self._joint.add_noise(POSE, RESCUE)
            self._fit = other
        return self._believe(outline, self._fit)

    def _believe(self, outline: Outline, found: Fit) -> _Step:
        if found.on_wall.sum() < FEWEST_POINTS:
            return _Step.LOOK_BACK
        self._correct(outline, found, self.anchor)
        stored = self._marks.values[found.marks[found.on_wall]] == STORED
        self.fitted, self.known = True, float(stored.sum() / len(found.on_wall))
        if np.abs(outline.lags_rad).max() > TURNING_RAD and found.on_wall.mean() > GOOD_SHARE:
            self._skew = float(np.clip(self._skew + SKEW_GAIN * found.move[3], -1.5, 1.5))
        return _Step.LOOK_BACK if len(self._loose) >= CLOSING_MARKS else _Step.DONE

    def _look_back(self, outline: Outline) -> _Step:
        if (
            len(self._loose) < CLOSING_MARKS
            or len(self.places) < CLOSING_MARKS
            or self._keyframes % CLOSING_EVERY
        ):
            return _Step.DONE
        anchor = self._commonest_anchor(self._loose)
        walls = self._walls_of(self._loose[self._tight_with(anchor)[self._loose]])
        assert walls
        x_m, y_m, rad = 3.0 * np.sqrt(self._prior(anchor).diagonal())
        reach = min(WIDEST_M, max(0.3, x_m, y_m)), min(WIDEST_RAD, max(0.04, rad))
        self._search = CoarseSearch(outline.points, walls, *reach)
        return _Step.CLOSE

    def _close(self, outline: Outline) -> _Step:
        assert self._search
        if not self._search.advance():
            return _Step.CLOSE
        (start, alone), walls = self._search.best(), self._search.walls
        anchor = self._commonest_anchor(walls.marks)
        found = fit(outline, walls, self._prior(anchor), start)
        # A corridor's walls fit wherever along it the robot is, so enough others must run across them.
        facings = outline.facings[found.on_wall & outline.straight]
        across = (len(facings) - abs(facings @ facings)) / 2
        if alone and across > CLOSING_ACROSS and found.on_wall.mean() > CLOSING_SHARE:
            self._correct(outline, found, anchor)
            self._closed, self.loops = True, self.loops + 1
        return _Step.DONE

    def _correct(self, outline: Outline, found: Fit, anchor: int) -> None:
        joint, before_m = self._joint, self._joint.here_m
        joint.narrow(*joint.slopes_against(anchor, before_m), found.move[:3], found.covariance)
        turn, points = cmath.rect(1.0, found.move[2]), moved(outline.points, outline.lags_rad, found.move)
        self._outline = outline._replace(
            points=points - complex(*found.move[:2]), facings=turn * outline.facings, turn=turn * outline.turn
        )
        self.places = before_m + points

    def _prior(self, anchor: int) -> Floats:
        states, slopes = self._joint.slopes_against(anchor, self._joint.here_m)
        return np.asarray(slopes @ self._joint.covariance(states) @ slopes.T + 1e-6 * np.eye(3))

    def _tight_with(self, anchor: int) -> Mask:
        return (self._joint.doubts_m(anchor, LEVER_M) < TIGHT_M).take(
            self._marks.anchors[: self._marks.count]
        )

    def _commonest_anchor(self, marks: Indices) -> int:
        return int(np.bincount(self._marks.anchors[marks]).argmax())

    def _walls_of(self, marks: Indices) -> Walls | None:
        places, facings = self._marks.where(self._joint.poses, marks)
        places -= self._joint.here_m
        return (
            Walls(marks, places, facings, self._marks.kinds[marks] & SPOT == 0, Nearest(places, REACH_M))
            if len(marks)
            else None
        )
