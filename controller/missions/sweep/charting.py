"""This clean's map: begun from the home's, or from nothing by a lost robot until it finds itself again."""

import cmath
import math

import numpy as np

from trundle.controller.locate.global_search import GlobalSearch
from trundle.controller.locate.joint_filter import AXIS, DOCK, FRAME
from trundle.controller.locate.localiser import STORED, Localiser
from trundle.controller.locate.locator import TRACK_M, Locator
from trundle.controller.missions.sweep.bearings import Bearings
from trundle.controller.missions.sweep.draft import Draft
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.world.home import NO_ROWS, Home, PlainPose, Rows

MAP_M, LEAST_MAP_M = 0.04, 0.015  # the doubt of a stored wall after one clean, and after many
SEARCH_FROM, SEARCH_EVERY, SEARCH_WITH = 90, 40, 220  # wall marks
FIRST_LAP, SUSPECT_M = 150, 25.0
FOUND_M, DOCK_M, MOVED_DOCK_M = 0.15, 0.05, 0.5
MOVED_M = 0.12  # of any anchor, after which the grid is out of date


class Charting:
    def __init__(
        self,
        spec: RobotSpec,
        locator: Locator,
        home: Home | None,
        draft: Draft,
        deviation_m: float,
        *,
        knows_wheels: bool,
    ) -> None:
        """The draft's pose has that deviation."""
        self.home, self._spec, self._locator, self._knows_wheels = home, spec, locator, knows_wheels
        self.adrift = False  # lost, and on a map of its own
        self.bearings: Bearings | None = None
        self._search: GlobalSearch | None = None
        self._searched = self._trusted = self._suspect = 0  # counts of wall marks
        self._has_been_proven = False
        self._before = draft  # the map that it was lost on
        self._ages = NO_ROWS.values
        self._drawn = np.zeros((0, 3))  # the anchors' poses when the grid was drawn
        if draft.pose:
            self._begin(draft, deviation_m)
        else:
            self._cast_off(draft, None)

    @property
    def walls(self) -> Rows:
        marks = self.localiser.walls
        ages = np.pad(self._ages, (0, marks.count - len(self._ages)))
        return Rows(*marks.where(self.localiser.filter.poses), marks.kinds[: marks.count].copy(), ages)

    @property
    def track(self) -> Rows:
        marks = self.localiser.track
        return Rows(
            *marks.where(self.localiser.filter.poses),
            marks.kinds[: marks.count].copy(),
            marks.values[: marks.count].copy(),
        )

    @property
    def dock(self) -> PlainPose | None:
        return _plain(self.localiser.filter.poses[DOCK]) if self.localiser.knows_dock else None

    @property
    def axis_rad(self) -> float | None:
        belief = self._locator.belief
        if self.localiser.knows_axis and self._spec.drifts:
            return float(self.localiser.filter.mean[AXIS])
        return float(belief.axis_rad) if belief.axis_m else None

    def draft(self) -> Draft:
        """In the home's frame. Its rooms and its tally are those that it began with."""
        if self.adrift:
            return self._before._replace(pose=None)
        pose = self._locator.pose
        here = float(pose.x_m), float(pose.y_m), float(pose.heading_rad)
        return self._before._replace(
            walls=self.walls, track=self.track, pose=here, dock=self.dock, axis_rad=self.axis_rad
        )

    def has_moved(self) -> bool:
        poses = self.localiser.filter.poses
        self._drawn = np.concatenate((self._drawn, poses[len(self._drawn) :]))
        return bool(np.abs(poses - self._drawn)[DOCK + 1 :, :2].max(initial=0.0) > MOVED_M)

    def note_drawn(self) -> None:
        self._drawn = self.localiser.filter.poses.copy()

    def is_lost(self, *, on_edge: bool) -> bool:
        """Called after each keyframe."""
        if self.bearings:
            self.bearings.weigh(self.localiser)
        marks, driven_m = self.localiser.walls, self._locator.belief.driven_m
        made_m = marks.values[: marks.count]
        if not (self._trusted or self.adrift or on_edge) and marks.count > FIRST_LAP:
            made_m[:], self._trusted = STORED, marks.count  # the walls that it began with are the surest
        # Many new walls at once may be old ones, seen from the wrong place.
        first = marks.count - min(
            SEARCH_WITH, np.count_nonzero(made_m > (-1.0 if self.adrift else driven_m - SUSPECT_M))
        )
        if not self.searching and marks.count >= max(first + SEARCH_FROM, self._searched + SEARCH_EVERY):
            known = self._before.walls if self.adrift else self.walls.chosen(slice(self._trusted))
            if len(known.places):
                self._search, self._searched, self._suspect = (
                    GlobalSearch(*known[:2], *self.walls.chosen(slice(first, None))[:2]),
                    marks.count,
                    first,
                )
        return bool(self.bearings and self.bearings.lost)

    def start_afresh(self) -> None:
        """If nothing has fitted since the robot left its dock, it is the dock that has moved."""
        assert self.home and self.bearings
        proven = self.bearings.proven or self._has_been_proven
        before = self.draft()._replace(walls=self._before.walls) if proven else self._before
        self._cast_off(before, None if proven else self.dock)

    @property
    def searching(self) -> bool:
        return bool(self._search and self._search.busy)

    def look_for_home(self) -> bool:
        """Called between keyframes. True when it has just found itself somewhere else."""
        found = self._search.advance() if self._search and self._search.busy else None
        if found is None:
            return False
        pose, before, track, dock = self._locator.pose, self._before, self.track, self.dock
        here = _moved((pose.x_m, pose.y_m, pose.heading_rad), *found)
        if self.adrift:
            sure, suspect, dock = before.track, track, _moved(dock, *found) if dock else before.dock
        else:
            rows = round(
                (self._locator.belief.driven_m - self.localiser.walls.values[self._suspect]) / TRACK_M
            )
            sure, suspect = track.chosen(slice(-rows)), track.chosen(slice(-rows, None))
            before = self.draft()._replace(walls=self.walls.chosen(slice(self._suspect)))
            if self.bearings and not self.bearings.proven and dock and not self._has_been_proven:
                sure, suspect, dock = NO_ROWS, track, _moved(dock, *found)  # it is the dock that has moved
                before = before._replace(walls=self._before.walls)
        track = Rows(*map(np.concatenate, zip(sure, suspect.moved(*found), strict=True)))
        dock_m = DOCK_M if dock == self.dock or dock == before.dock else MOVED_DOCK_M
        self._begin(before._replace(track=track, pose=here, dock=dock), FOUND_M, dock_m)
        self._has_been_proven = True
        return True

    def _cast_off(self, before: Draft, dock: PlainPose | None) -> None:
        pose = self._locator.pose
        here = float(pose.x_m), float(pose.y_m), float(pose.heading_rad)
        self._begin(
            before._replace(walls=NO_ROWS, track=NO_ROWS, pose=here, dock=dock, axis_rad=None),
            0.0,
            MOVED_DOCK_M,
        )
        self._before, self.adrift, self.bearings, self._searched = before, True, None, 0

    def _begin(self, draft: Draft, deviation_m: float, dock_m: float = 0.0) -> None:
        assert draft.pose
        pose, belief, home = self._locator.pose, self._locator.belief, self.home
        pose.x_m, pose.y_m, pose.heading_rad = draft.pose
        belief.axis_m = belief.votes_x = belief.votes_y = 0.0
        self.localiser = localiser = Localiser(self._spec, self._locator, knows_wheels=self._knows_wheels)
        map_m = max(LEAST_MAP_M, MAP_M / math.sqrt(max(1, home.cleans if home else 1)))
        walls, track = draft.walls, draft.track
        self._ages = walls.values[
            localiser.load(walls.places, walls.arrows / np.abs(walls.arrows), walls.kinds, map_m)
        ]
        localiser.track.add(localiser.filter.poses, FRAME, *track)
        if draft.dock:
            localiser.mark_dock(np.array(draft.dock), dock_m or deviation_m)
        if draft.axis_rad is not None:
            localiser.set_axis(draft.axis_rad, map_m)
        localiser.doubt_pose(deviation_m, min(0.1, 2 * deviation_m))
        self._knows_wheels = True
        self._before, self.adrift, self._search, self.bearings = draft, False, None, home and Bearings(home)
        self._searched = self._trusted = localiser.walls.count
        self.note_drawn()


def _plain(pose: np.typing.NDArray[np.float64]) -> PlainPose:
    return float(pose[0]), float(pose[1]), float(pose[2])


def _moved(pose: PlainPose, turn: complex, shift_m: complex) -> PlainPose:
    at_m = turn * complex(*pose[:2]) + shift_m
    return at_m.real, at_m.imag, pose[2] + cmath.phase(turn)
