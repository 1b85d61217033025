"""This clean's map: begun from the home's, or from nothing by a lost robot until it finds itself again."""

import cmath
import math

import numpy as np

from trundle.controller.locate.global_search import GlobalSearch
from trundle.controller.locate.joint_filter import AXIS, DOCK, FRAME
from trundle.controller.locate.localiser import Localiser
from trundle.controller.locate.locator import CLIFF, SPOT, TRACK_M, Locator
from trundle.controller.locate.matching import STORED
from trundle.controller.locate.observations import Observations
from trundle.controller.locate.wall_map import FRESH, GONE, SEEN
from trundle.controller.missions.sweep.bearings import Bearings
from trundle.controller.missions.sweep.draft import Draft
from trundle.controller.raster import Points
from trundle.controller.robot_spec import RobotSpec, strays
from trundle.controller.world.home import NO_ROWS, Home, PlainPose, Rows

MAP_M, LEAST_MAP_M = 0.04, 0.015  # the doubt of a stored wall after one clean, and after many
SEARCH_FROM, SEARCH_EVERY, SEARCH_WITH = 90, 40, 220  # wall marks
LAP_M, CLOSED_M, SUSPECT_M, UNCLOSED_KEYFRAMES = 8.0, 0.2, 25.0, 200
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
        docked: bool,
    ) -> None:
        """The draft's pose has that deviation."""
        self.home, self._spec, self._locator, self._knows_wheels = home, spec, locator, knows_wheels
        self._began_docked = docked
        self.observations = Observations()
        self.adrift = False  # lost, and on a map of its own
        self.bearings: Bearings | None = None
        self._search: GlobalSearch | None = None
        self._searched = self._trusted = self._suspect = self._off_edge = 0  # counts of wall marks
        self._has_been_proven = False
        self._was_on_edge, self._edge_from_m = False, 0.0
        self.lap_m2 = 0.0  # inside its first lap of the walls, if that came back to where it began
        self._before = draft  # the map that it was lost on
        self._ages = NO_ROWS.values
        self._drawn = np.zeros((0, 3))  # the anchors' poses when the grid was drawn
        if draft.pose:
            self._begin(draft, deviation_m, vouched=docked)
        else:
            self._cast_off(draft, None)

    @property
    def walls(self) -> Rows:
        marks = self.localiser.map.walls
        ages = np.pad(self._ages, (0, marks.count - len(self._ages)))
        walls = Rows(*marks.where(self.localiser.filter.poses), marks.kinds[: marks.count].copy(), ages)
        return walls.chosen(walls.kinds & (GONE | FRESH) == 0) if self._spec.has_lidar else walls

    @property
    def track(self) -> Rows:
        return self.track_rows(0, self.localiser.map.track.count)

    def track_rows(self, first: int, most: int) -> Rows:
        marks = self.localiser.map.track
        rows = slice(first, min(marks.count, first + most))
        return Rows(
            *marks.where(self.localiser.filter.poses, rows),
            marks.kinds[rows].copy(),
            marks.values[rows].copy(),
        )

    @property
    def early_box_m2(self) -> float:
        """Round the first quarter of the track."""
        marks = self.localiser.map.track
        places = np.append(marks.where(self.localiser.filter.poses, slice(0, marks.count // 4, 16))[0], 0j)
        places *= cmath.rect(1.0, -self._locator.belief.axis_rad)
        return float(np.ptp(places.real) * np.ptp(places.imag))

    @property
    def dock(self) -> PlainPose | None:
        return _plain(self.localiser.filter.poses[DOCK]) if self.localiser.knows_dock else None

    @property
    def axis_rad(self) -> float | None:
        belief = self._locator.belief
        if self.localiser.squaring.knows_axis and strays(self._spec):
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

    @property
    def unchecked(self) -> bool:
        """Its lidar has yet to fit the stored walls."""
        return bool(self._spec.has_lidar and self.bearings and not self.bearings.proven)

    @property
    def is_of_home(self) -> bool:
        if self.adrift or not self.bearings:
            return not self.adrift
        marks, stored = self.localiser.map.walls, len(self._ages)
        places, kinds = marks.where(self.localiser.filter.poses)[0], marks.kinds[: marks.count]
        new = places[stored:][kinds[stored:] & (GONE | FRESH) == 0]
        return self.bearings.vouches_for(new, places[:stored], kinds[:stored] & SEEN > 0, self.track.places)

    def has_moved(self) -> bool:
        poses = self.localiser.filter.poses
        self._drawn = np.concatenate((self._drawn, poses[len(self._drawn) :]))
        moved_m = np.abs(poses - self._drawn)[DOCK + 1 :, :2].max(initial=0.0)
        return bool(moved_m > MOVED_M) and not self.localiser.map.track.full

    def forget_track(self) -> None:
        self.localiser.map.track.count = 0

    def square_lanes(self) -> None:
        """Not among lanes that are under way, which would no longer meet."""
        if self.axis_rad is not None:
            self._locator.belief.axis_rad = self.axis_rad

    def way_to_a_wall_rad(self) -> float | None:
        """The nearest that is more than a chair's leg."""
        walls, pose = self.walls, self._locator.pose
        offsets = walls.places - complex(pose.x_m, pose.y_m)
        offsets = offsets[(walls.kinds & CLIFF == 0) & ((offsets * walls.arrows.conj()).real > 0)]
        nearest = offsets[np.abs(offsets).argsort()[:60]]
        long = nearest[(np.abs(nearest[:, None] - nearest) < 0.4).sum(axis=1) >= 8]
        return cmath.phase(long[0]) if len(long) else None

    def note_drawn(self) -> None:
        self._drawn = self.localiser.filter.poses.copy()

    def is_lost(self, *, on_edge: bool) -> bool:
        """Called after each keyframe."""
        if self.bearings:
            self.bearings.weigh(self.localiser)
        marks, driven_m = self.localiser.map.walls, self._locator.belief.driven_m
        if self._was_on_edge and not on_edge and driven_m > self._edge_from_m + LAP_M:
            lap = self.track.places[-round((driven_m - self._edge_from_m) / TRACK_M) :]
            self.lap_m2 = self.lap_m2 or _area_m2(lap)
        self._was_on_edge, self._edge_from_m = on_edge, self._edge_from_m if on_edge else driven_m
        self._off_edge += not on_edge
        if not self._spec.has_lidar:
            self._suspect_new_walls()
        elif self.adrift and not self.searching and marks.count:
            self._search_by_scans()
        return bool(self.bearings and self.bearings.lost)

    def _search_by_scans(self) -> None:
        """Again and again, each time from another of the walls that it sees."""
        walls, known = self.walls, self._before.walls
        walls, known = (it.chosen(it.kinds & (SPOT | CLIFF) == 0) for it in (walls, known))
        if len(walls.places) >= SEARCH_FROM and len(known.places):
            self._searched += 1
            self._search = GlobalSearch(*known[:2], *walls[:2], by_lidar=self._searched)

    def _suspect_new_walls(self) -> None:
        marks, driven_m = self.localiser.map.walls, self._locator.belief.driven_m
        made_m = marks.values[: marks.count]
        closed = self.lap_m2 and self.localiser.matching.fitted and self.localiser.local_doubt_m < CLOSED_M
        if (closed or self._off_edge > UNCLOSED_KEYFRAMES) and not (self._trusted or self.adrift):
            made_m[:], self._trusted = STORED, marks.count  # from now on, it finds its way by these first
        # Many new walls at once may be old ones, seen from the wrong place.
        first = marks.count - min(
            SEARCH_WITH, int(np.count_nonzero(made_m > (-1.0 if self.adrift else driven_m - SUSPECT_M)))
        )
        if not self.searching and marks.count >= max(first + SEARCH_FROM, self._searched + SEARCH_EVERY):
            known = self._before.walls if self.adrift else self.walls.chosen(slice(self._trusted))
            if len(known.places):
                self._search, self._searched, self._suspect = (
                    GlobalSearch(*known[:2], *self.walls.chosen(slice(first, None))[:2]),
                    marks.count,
                    first,
                )

    def start_afresh(self) -> None:
        """If nothing has fitted since the robot left its dock, it is the dock that has moved."""
        proven = self._is_proven
        before = self.draft()._replace(walls=self._before.walls) if proven else self._before
        self._cast_off(before, self.dock if self._began_docked and not proven else None)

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
            first_m, (turn, shift_m) = self.walls.places[self._suspect], found
            near = abs(turn * first_m + shift_m - first_m) < (1.0 if self._spec.has_gyro else 2.0)
            if self._is_proven and not (near and (abs(turn - 1) < 0.15 or not self._spec.has_gyro)):
                return False  # it cannot have strayed so far: two parts of the home are alike
            rows = round(
                (self._locator.belief.driven_m - self.localiser.map.walls.values[self._suspect]) / TRACK_M
            )
            sure, suspect = track.chosen(slice(-rows)), track.chosen(slice(-rows, None))
            before = self.draft()._replace(walls=self.walls.chosen(slice(self._suspect)))
            if dock and self._began_docked and not self._is_proven:
                sure, suspect, dock = NO_ROWS, track, _moved(dock, *found)  # it is the dock that has moved
                before = before._replace(walls=self._before.walls)
        track = sure.joined(suspect.moved(*found))
        dock_m = DOCK_M if dock == self.dock or dock == before.dock else MOVED_DOCK_M
        self._begin(before._replace(track=track, pose=here, dock=dock), FOUND_M, dock_m)
        self._has_been_proven = True
        return True

    @property
    def _is_proven(self) -> bool:
        return self._has_been_proven or not self.bearings or self.bearings.proven

    def _cast_off(self, before: Draft, dock: PlainPose | None) -> None:
        pose = self._locator.pose
        here = float(pose.x_m), float(pose.y_m), float(pose.heading_rad)
        self._begin(
            before._replace(walls=NO_ROWS, track=NO_ROWS, pose=here, dock=dock, axis_rad=None),
            0.0,
            MOVED_DOCK_M,
        )
        self._before, self.adrift, self.bearings, self._searched = before, True, None, 0

    def _begin(self, draft: Draft, deviation_m: float, dock_m: float = 0.0, *, vouched: bool = True) -> None:
        """The dock or a search has `vouched` for the pose, or else it is only remembered."""
        assert draft.pose
        pose, belief, home = self._locator.pose, self._locator.belief, self.home
        pose.x_m, pose.y_m, pose.heading_rad = draft.pose
        belief.axis_m = belief.votes_x = belief.votes_y = 0.0
        self.localiser = localiser = Localiser(
            self._spec, self._locator, self.observations, knows_wheels=self._knows_wheels
        )
        map_m = max(LEAST_MAP_M, MAP_M / math.sqrt(max(1, home.cleans if home else 1)))
        walls, track = draft.walls, draft.track
        off_m = 0.0 if self._spec.has_lidar else map_m
        self._ages = walls.values[
            localiser.map.load(walls.places, walls.arrows / np.abs(walls.arrows), walls.kinds, off_m)
        ]
        localiser.map.track.add(localiser.filter.poses, FRAME, *track)
        if draft.dock:
            localiser.place_dock(np.array(draft.dock), dock_m or deviation_m)
        if draft.axis_rad is not None:
            localiser.squaring.set_axis(draft.axis_rad, map_m)
            belief.axis_rad, belief.axis_m = draft.axis_rad, math.inf
        localiser.doubt_pose(deviation_m, min(0.1, 2 * deviation_m))
        self._knows_wheels = True
        self._before, self.adrift, self._search, self.bearings = (
            draft,
            False,
            None,
            home and Bearings(home, vouched),
        )
        self._searched = self._trusted = localiser.map.walls.count
        self.note_drawn()


def _area_m2(track: Points) -> float:
    closed = abs(track[-1] - track[0]) < 2.0
    return max(0.0, float((track.conj() * np.roll(track, -1)).imag.sum()) / 2) if closed else 0.0


def _plain(pose: np.typing.NDArray[np.float64]) -> PlainPose:
    return float(pose[0]), float(pose[1]), float(pose[2])


def _moved(pose: PlainPose, turn: complex, shift_m: complex) -> PlainPose:
    at_m = turn * complex(*pose[:2]) + shift_m
    return at_m.real, at_m.imag, pose[2] + cmath.phase(turn)
